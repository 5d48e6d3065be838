"""A candidate for the product: the paper's swarm, with each move chosen among many by a model of the trials so far."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from host.arrays import Floats
from training.optimizers.swarm import ImprovedSwarm

_MOVES = 32  # drawn for each particle at each step
_KICK = 0.1  # of the cube's side, so that even the leader has moves to choose from
_REACH = 1.5
_NOISE = 0.02


class ScreenedSwarm(ImprovedSwarm):
    _trials: tuple[tuple[Floats, Floats], ...] = ()

    def _keep(self, fitness: Floats) -> None:
        super()._keep(fitness)
        succeeded = np.isfinite(fitness)
        self._trials += ((self._candidates[succeeded], np.log(fitness[succeeded])),)

    def _move(self) -> Floats:
        model = GaussianProcessRegressor(Matern(_REACH, nu=2.5), alpha=_NOISE, optimizer=None, normalize_y=True)
        model.fit(*map(np.concatenate, zip(*self._trials, strict=True)))
        velocity, moves = self._velocity, []
        for _ in range(_MOVES):
            self._velocity = velocity + self._random.normal(0, _KICK, velocity.shape)
            moves.append((super()._move(), self._velocity))
        positions, velocities = np.swapaxes(moves, 0, 1)
        expected = model.predict(np.concatenate(positions)).reshape(_MOVES, -1)
        chosen = expected.argmin(axis=0), np.arange(len(velocity))
        self._velocity = velocities[chosen]
        return positions[chosen]
