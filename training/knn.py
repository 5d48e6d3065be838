"""Weighted k-nearest-neighbours with exponential smoothing: the yardstick that users know."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from host.arrays import Floats
from host.tracking.windows import to_dbm, to_milliwatts
from training.held_back import Tracks
from training.judging import Judged
from training.radio_map import Spots
from training.survey import Survey

_UNHEARD_DBM = -100.0
_NEIGHBOURS = (3, 5, 9)
_KEPT_SHARES = (0.0, 0.5, 0.7, 0.85)  # of a smoothed value, from one second to the next


def _smoothed(values: Floats, kept_share: float) -> Floats:
    """The exponential mean along each track's seconds, skipping NaN."""
    total, weight = lfilter([1], [1, -kept_share], [np.nan_to_num(values), ~np.isnan(values)], axis=2)
    return np.where(weight > 1e-3, total / np.maximum(weight, 1e-3), np.nan)


@dataclass(frozen=True)
class SmoothedKnn:
    fingerprints: Spots
    neighbours: int
    levels_kept: float
    positions_kept: float = 0.0

    @classmethod
    def tuned(cls, survey: Survey, tracks: Tracks) -> "SmoothedKnn":
        spots, errors_m = Spots.of(survey), []
        for setting in itertools.product(_NEIGHBOURS, _KEPT_SHARES):
            raw = cls(spots, *setting).judge(tracks)
            errors_m += [(_calmed(raw, kept).fitness_m, (*setting, kept)) for kept in _KEPT_SHARES]
        return cls(spots, *min(errors_m)[1])

    def judge(self, tracks: Tracks) -> Judged:
        known_dbm = np.nan_to_num(self.fingerprints.rssi_dbm, nan=_UNHEARD_DBM)
        levels_dbm = to_dbm(_smoothed(to_milliwatts(tracks.rssi_dbm), self.levels_kept))
        xy = np.array([self._nearest(np.nan_to_num(one), 1.0 - np.isnan(one), known_dbm) for one in levels_dbm])
        return _calmed(Judged(tracks, xy, np.ones(xy.shape[:2])), self.positions_kept)

    def _nearest(self, level_dbm: Floats, heard: Floats, known_dbm: Floats) -> Floats:
        squares = (level_dbm**2).sum(axis=1, keepdims=True) - 2 * level_dbm @ known_dbm.T + heard @ known_dbm.T**2
        nearest = np.argsort(squares, axis=1)[:, : self.neighbours]
        pull = 1 / np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0) + 1e-3)
        return (self.fingerprints.xy[nearest] * pull[..., None]).sum(axis=1) / pull.sum(axis=1, keepdims=True)


def _calmed(judged: Judged, kept_share: float) -> Judged:
    heard_xy = np.where(judged.tracks.heard[..., None], judged.xy, np.nan)
    return replace(judged, xy=np.nan_to_num(_smoothed(heard_xy, kept_share)))
