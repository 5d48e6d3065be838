"""Matching smoothed levels against a radio map: it picks the floor and the tile, and stands in for a missing model."""

import numpy as np

from host.arrays import Floats, Ints

_MAP_ERROR_DB = 5.0
_TAG_SPREAD_DB = 10.0
_FLOOR_LOYALTY = 1.3  # log-odds by which another floor must win
_STAIRS_LOYALTY, _STAIRS_S = 6.0, 6  # just after a change, when a tag is still between floors and would flap
_MIDDLE_DBM = -80.0


class MapMatch:
    def __init__(self, expected_dbm: Floats, floor: Ints) -> None:
        """`expected_dbm` is [place, receiver] and `floor` [place]."""
        self._expected = np.ascontiguousarray(expected_dbm.T - _MIDDLE_DBM, np.float32)
        self._terms = np.concatenate([self._expected**2, -2 * self._expected])
        self.floor = floor

    def log_odds(self, level_dbm: Floats, weight: Floats) -> Floats:
        """[tag, place], up to a constant for each tag, whose own strength is allowed for."""
        weighted = weight * (level_dbm - _MIDDLE_DBM)
        squares = np.hstack([weight, weighted]) @ self._terms
        surplus = weighted.sum(axis=1, keepdims=True) - weight @ self._expected
        surplus *= surplus
        surplus /= weight.sum(axis=1, keepdims=True) + (_MAP_ERROR_DB / _TAG_SPREAD_DB) ** 2
        surplus -= squares
        surplus /= 2 * _MAP_ERROR_DB**2
        return surplus

    def best_place(self, log_odds: Floats, last_floor: Ints, there_s: Ints) -> Ints:
        loyalty = np.where(there_s <= _STAIRS_S, _STAIRS_LOYALTY, _FLOOR_LOYALTY).astype(np.float32)
        return (log_odds + loyalty[:, None] * (self.floor == last_floor[:, None])).argmax(axis=1)
