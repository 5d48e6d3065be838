"""A survey as the places that it visited."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from host.arrays import Floats, Ints
from training.radio_map import Spots
from training.survey import Survey

_MEDIAN_STEPS = 30
_SOFTENING_M = 0.3


@dataclass(frozen=True)
class Places:
    xy: Floats  # [place, 2]
    of_row: Ints
    odds: Floats  # [place] that a tag is there: half by how long the survey stayed, and half evenly
    step_m: float  # from a place to the nearest other, usually

    @classmethod
    def of(cls, rows: Survey) -> "Places":
        spots = Spots.of(rows)
        odds = (np.bincount(spots.of_entry) / len(rows) + 1 / len(spots.xy)) / 2
        return cls(spots.xy, spots.of_entry, odds, float(np.median(KDTree(spots.xy).query(spots.xy, 2)[0][:, 1])))

    def median(self, beliefs: Floats) -> Floats:
        """[row, 2]: for unscaled beliefs [row, place], the point of least mean error, by Weiszfeld's iteration."""
        pulls = beliefs
        for _ in range(_MEDIAN_STEPS):
            guess = pulls @ self.xy / pulls.sum(axis=1, keepdims=True)
            pulls = beliefs / np.hypot(cdist(guess, self.xy), _SOFTENING_M)
        return guess
