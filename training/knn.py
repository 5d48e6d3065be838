"""Weighted k-nearest-neighbours with exponential smoothing: the yardstick that users know."""

import itertools
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats
from training.held_back import Tracks
from training.judging import Judged
from training.radio_map import Spots
from training.survey import Survey

_UNHEARD_DBM = -100.0
_NEIGHBOURS = (2, 4, 8)
_KEPT_SHARES = (0.3, 0.5, 0.7, 0.85, 0.95)


@dataclass(frozen=True)
class SmoothedKnn:
    fingerprints: Spots
    neighbours: int
    kept_share: float  # of a smoothed level, from one second to the next

    @classmethod
    def tuned(cls, survey: Survey, tracks: Tracks) -> "SmoothedKnn":
        spots = Spots.of(survey)
        choices = [cls(spots, *setting) for setting in itertools.product(_NEIGHBOURS, _KEPT_SHARES)]
        return min(choices, key=lambda choice: choice.judge(tracks).fitness_m)

    def judge(self, tracks: Tracks) -> Judged:
        known_dbm = np.nan_to_num(self.fingerprints.rssi_dbm, nan=_UNHEARD_DBM)
        total = np.zeros_like(tracks.rssi_dbm[:, 0])
        weight, xy = total.copy(), np.empty_like(tracks.xy)
        for second, rssi_dbm in enumerate(tracks.rssi_dbm.swapaxes(0, 1)):
            total = self.kept_share * total + np.nan_to_num(rssi_dbm)
            weight = self.kept_share * weight + ~np.isnan(rssi_dbm)
            heard = (weight > 1e-3).astype(float)
            xy[:, second] = self._nearest(heard * total / np.maximum(weight, 1e-3), heard, known_dbm)
        return Judged(tracks, xy, np.ones(xy.shape[:2]))

    def _nearest(self, level_dbm: Floats, heard: Floats, known_dbm: Floats) -> Floats:
        squares = (level_dbm**2).sum(axis=1, keepdims=True) - 2 * level_dbm @ known_dbm.T + heard @ known_dbm.T**2
        nearest = np.argsort(squares, axis=1)[:, : self.neighbours]
        pull = 1 / np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0) + 1e-3)
        return (self.fingerprints.xy[nearest] * pull[..., None]).sum(axis=1) / pull.sum(axis=1, keepdims=True)
