"""Yang's Bat algorithm."""

import numpy as np

from host.arrays import Floats
from training.optimizers.optimizer import RememberingOptimizer
from training.optimizers.swarm import next_position

MAX_FREQUENCY = 1.0
FINAL_PULSE_RATE = 0.5
PULSE_GROWTH = 0.9  # gamma
LOUDNESS_DECAY = 0.9  # alpha
WALK_STEP = 0.2  # of the cube's side, at full loudness


class Bats(RememberingOptimizer):
    """Bats fly at random frequencies or walk near the best one, and grow quieter with each gain that they accept."""

    def __init__(self, dimensions: int, population: int, seed: int, start: Floats | None = None) -> None:
        super().__init__(dimensions, population, seed, start)
        self._velocity: Floats = np.zeros((population, dimensions))
        self._loudness = np.ones(population)
        self._pulse_rate = np.zeros(population)
        self._step = 0

    def _keep(self, fitness: Floats) -> None:
        self._step += 1
        accepted = (fitness <= self._kept_fitness) & (self._random.random(len(fitness)) < self._loudness)
        super()._keep(np.where(accepted, fitness, np.inf))
        gained = accepted & np.isfinite(fitness)
        self._loudness[gained] *= LOUDNESS_DECAY
        self._pulse_rate[gained] = FINAL_PULSE_RATE * (1 - np.exp(-PULSE_GROWTH * self._step))

    def _move(self) -> Floats:
        population = len(self._kept)
        frequency = self._random.uniform(0, MAX_FREQUENCY, (population, 1))
        # Towards the best: the sign as usually printed sends every bat away from it.
        flown, self._velocity = next_position(self._kept, self._velocity + frequency * (self.best - self._kept))
        walked = self.best + WALK_STEP * self._loudness.mean() * (2 * self._anywhere() - 1)
        # The leader has nowhere to fly to, and measuring it again would waste an evaluation.
        walks = (self._random.random(population) > self._pulse_rate) | (self._kept == self.best).all(axis=1)
        return np.where(walks[:, None], walked, flown)
