"""Real readings that a radio map never saw, arranged as tracks to judge a network on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial.distance import cdist

from host.arrays import Bools, Floats, Ints
from training.course import Course
from training.survey import Survey

SEEN, SEARCH_FOLD, CHECK_FOLD = range(3)
TRACK_S = 64

_ONE_IN = 6  # each fold takes one stretch in this many
_SAME_POINT_M = 0.5
_LEG_M = 2.0  # about as far as a map's error stays the same
_NEIGHBOURS = 12
_FAINT_DB = 2.0  # above the level at which half is heard


def deal_folds(survey: Survey, rng: np.random.Generator) -> Ints:
    """Each entry's fold. Whole points, with all their visits, and whole stretches of a walk go together."""
    point = np.where(survey.standing[:, None], np.rint(survey.xy / _SAME_POINT_M), survey.stretch[:, None])
    units, unit = np.unique(np.column_stack([survey.standing, survey.floor, point]), axis=0, return_inverse=True)
    # Deal each run of neighbours separately, so that both folds cover the whole site.
    hands = [rng.permutation(_ONE_IN) for _ in range(-(-len(units) // _ONE_IN))]
    card = np.concatenate([np.zeros(0, int), *hands])[unit.ravel()]
    return np.select([card == 0, card == 1], [SEARCH_FOLD, CHECK_FOLD], SEEN)


@dataclass(frozen=True)
class Tracks:
    """Tags that start cold and are followed for TRACK_S seconds."""

    rssi_dbm: Floats  # [track, second, receiver]; NaN where nothing was heard
    xy: Floats  # [track, second, 2]
    moving: Bools  # [track]

    def __len__(self) -> int:
        return len(self.moving)

    def __getitem__(self, tracks: Ints | Bools | slice) -> "Tracks":
        return Tracks(self.rssi_dbm[tracks], self.xy[tracks], self.moving[tracks])

    def __add__(self, other: "Tracks") -> "Tracks":
        return Tracks(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    @property
    def heard(self) -> Bools:
        """[track, second]: the seconds that get a position."""
        return np.asarray(~np.isnan(self.rssi_dbm).all(axis=2))


def recorded_tracks(stretches: Sequence[Survey], seconds: int = TRACK_S) -> Tracks:
    """The first seconds of each stretch, as they were recorded."""
    rssi_dbm = np.full((len(stretches), seconds, stretches[0].rssi_dbm.shape[1]), np.nan, np.float32)
    xy = np.zeros((len(stretches), seconds, 2), np.float32)
    for track, stretch in enumerate(stretches):
        early = stretch[stretch.end < stretch.end[0] + seconds]
        second = early.end - early.end[0]
        rssi_dbm[track, second], xy[track, second] = early.rssi_dbm, early.xy
    return Tracks(rssi_dbm, xy, np.array([not stretch.standing.all() for stretch in stretches]))


def held_back_tracks(held: Survey, course: Course, walks: Floats, rng: np.random.Generator) -> Tracks:
    """The fold as it was recorded and, where it has too little walking, spliced along `walks` too.

    Standing points alone would reward a network that lags.
    """
    recorded = recorded_tracks([held[entries] for entries in held.stretches()])
    if held.has_walks:
        return recorded
    return recorded + Tracks(_splice(held, course, walks, rng), walks, np.ones(len(walks), bool))


def _splice(held: Survey, course: Course, walks: Floats, rng: np.random.Generator) -> Floats:
    """Real readings of nearby held-back points, each moved along the map's slope to where the walk is.

    A point strays from the map by the map's error, which lasts a few steps, and by fading, which a moving tag meets
    afresh every second. So a second keeps to its leg's point, or takes any other, in the ratio of those two.
    """
    radio_map, (count, seconds, _) = course.radio_map, walks.shape
    firsts, lengths = np.array([(entries[0], len(entries)) for entries in held.stretches()]).T
    travel_m = np.cumsum(np.linalg.norm(np.diff(walks, axis=1, prepend=walks[:, :1]), axis=2), axis=1)
    leg = (travel_m / _LEG_M + rng.random((count, 1))).astype(int)
    leg_start = np.maximum.accumulate(np.where(np.diff(leg, axis=1, prepend=0) > 0, np.arange(seconds), 0), axis=1)
    nearest = np.argsort(cdist(walks.reshape(-1, 2), held.xy[firsts]), axis=1)[:, :_NEIGHBOURS]
    any_point = nearest[np.arange(len(nearest)), rng.integers(nearest.shape[1], size=len(nearest))].reshape(count, -1)
    map_variance = np.mean(radio_map.doubt_db[radio_map.grid.nearest(walks)] ** 2)
    keeps = rng.random((count, seconds)) < np.sqrt(map_variance / (map_variance + course.noise.fading_db**2))
    point = np.where(keeps, np.take_along_axis(any_point, leg_start, axis=1), any_point)
    entry = firsts[point] + (np.arange(seconds) + rng.integers(TRACK_S, size=(count, 1))) % lengths[point]
    expected_dbm, faint_dbm = radio_map.at(walks), course.noise.half_heard_dbm + _FAINT_DB
    rssi_dbm = _surplus_db(held, radio_map.at(held.xy), faint_dbm)[entry] + expected_dbm
    return np.where((expected_dbm < faint_dbm) & (rssi_dbm < course.noise.half_heard_dbm), np.nan, rssi_dbm)


def _surplus_db(held: Survey, expected_dbm: Floats, faint_dbm: float) -> Floats:
    """Each reading over the map. A receiver that is out of range of a point takes the part of one that is not."""
    near = expected_dbm >= faint_dbm
    own, loudest_first = np.arange(near.shape[1]), np.argsort(-expected_dbm, axis=1)
    stand_in = np.take_along_axis(loudest_first, own % np.maximum(near.sum(axis=1, keepdims=True), 1), axis=1)
    return np.take_along_axis(held.rssi_dbm - expected_dbm, np.where(near, own, stand_in), axis=1)
