"""The paper's swarm for costly, noisy trials: a model of the trials so far chooses its moves, and its winner."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from host.arrays import Floats
from training.optimizers.swarm import ImprovedSwarm

_MOVES = 32  # drawn for each particle at each step
_KICK = 0.1  # of the cube's side, so that even the leader has moves to choose from
_REACH = 1.5
_NOISE = 0.02  # of the fitnesses' variance
_MOST_TRIALS = 100  # the best ones


class ScreenedSwarm(ImprovedSwarm):
    _trials: Floats | None = None  # [trial, dimension and then fitness] that succeeded

    @property
    def winner(self) -> Floats:
        """The trial that the model likes best. The best of noisy trials is often only the luckiest."""
        if self._trials is None:
            return self.best
        return self._trials[self._expected(self._trials[:, :-1]).argmin(), :-1]

    def _keep(self, fitness: Floats) -> None:
        super()._keep(fitness)
        trials = np.column_stack([self._candidates, fitness])[np.isfinite(fitness)]
        if len(trials):
            trials = trials if self._trials is None else np.vstack([self._trials, trials])
            self._trials = trials[np.argsort(trials[:, -1], kind="stable")[:_MOST_TRIALS]]

    def _expected(self, points: Floats) -> Floats:
        assert self._trials is not None
        model = GaussianProcessRegressor(Matern(_REACH, nu=2.5), alpha=_NOISE, optimizer=None, normalize_y=True)
        return model.fit(self._trials[:, :-1], self._trials[:, -1]).predict(points)

    def _move(self) -> Floats:
        velocity, moves = self._velocity, []
        for _ in range(_MOVES):
            self._velocity = velocity + self._random.normal(0, _KICK, velocity.shape)
            moves.append((super()._move(), self._velocity))
        positions, velocities = np.swapaxes(moves, 0, 1)
        chosen = self._expected(np.concatenate(positions)).reshape(_MOVES, -1).argmin(axis=0), np.arange(len(velocity))
        self._velocity = velocities[chosen]
        return positions[chosen]
