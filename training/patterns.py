"""The ways in which a receiver that no survey has heard may stray from path loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.tracking.heat_map import Grid
from training.shadowing import Observed, Shadowing

_DRAWS = 128


@dataclass(frozen=True)
class Patterns:
    grid: Grid
    receivers: Ints
    draws: Floats  # [draw, point, one of those receivers] of unit variance

    @classmethod
    def of(
        cls, heard: Sequence[Observed], shadowing: Shadowing, grid: Grid, rng: np.random.Generator
    ) -> "Patterns | None":
        receivers, draws = np.flatnonzero([not len(one.xy) for one in heard]), []
        for receiver in receivers.tolist():
            covariance = shadowing.covariance(grid.points, heard[receiver].receiver_xy) + 1e-3 * np.eye(len(grid))
            white = rng.standard_normal((_DRAWS, len(grid)))
            draws.append(white @ np.linalg.cholesky(covariance).T / np.sqrt(covariance.diagonal()))
        return cls(grid, receivers, np.stack(draws, axis=2).astype(np.float32)) if draws else None

    def along(self, tracks: Floats, rng: np.random.Generator) -> Floats:
        """[track, second, receiver]. Each track blends two draws, so that a network cannot learn them by heart."""
        first, second = self.draws[rng.integers(_DRAWS, size=(2, len(tracks), 1)), self.grid.nearest(tracks)]
        blend = rng.uniform(0, 2 * np.pi, (len(tracks), 1, 1)).astype(np.float32)
        return first * np.cos(blend) + second * np.sin(blend)
