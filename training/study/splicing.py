"""Courses of real rows: as they were recorded, or cut up and spliced into rows that never happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from host.arrays import Floats, Ints
from host.tracking.features import features
from training.course import Batch, Course
from training.study.places import Places
from training.survey import Survey

_STRAY_STEPS = 0.45  # how far "nearby" is, in steps between places
_BORROWED_SHARE = 0.45
_WHOLE_SHARE = 0.3
_LENGTH_SPREAD = 0.08  # of a logarithm
_STRENGTH_DB = 1.0
_MOST_JITTER_DB = 1.5
_COPIES = 16  # of each link, blurred apart, so that links of equal length are drawn equally often


@dataclass(frozen=True)
class RecordedCourse(Course):
    """Single rows as they are, which is how the paper trains."""

    rows: Survey
    batch_rows: int

    @classmethod
    def of(cls, course: Course, rows: Survey, batch_rows: int = 96) -> Self:
        return cls(**vars(course), rows=rows, batch_rows=batch_rows)

    def batches(self, steps: int, walks: int, history: int, rng: np.random.Generator) -> Iterator[Batch]:
        for chosen in rng.integers(len(self.rows), size=(steps, self.batch_rows)):
            yield _batch(self.rows.rssi_dbm[chosen], self.rows.xy[chosen])


class SplicedCourse(RecordedCourse):
    """For surveys in which most receivers hear nothing: a splice keeps real silences, which a radio map must guess."""

    def batches(self, steps: int, walks: int, history: int, rng: np.random.Generator) -> Iterator[Batch]:
        splicer = Splicer(self.rows, self.receiver_xy, rng)
        for place in rng.choice(len(splicer.places.xy), (steps, self.batch_rows), p=splicer.places.odds):
            yield _batch(splicer.hear(place), splicer.places.xy[place])


def _batch(rssi_dbm: Floats, xy: Floats) -> Batch:
    encoded = features(rssi_dbm[:, None])
    return Batch(encoded, xy[:, None].astype(np.float32), np.asarray(encoded.any(axis=2), np.float32))


class Splicer:
    """Gives each receiver a real reading or silence: its own from nearby, or any receiver's from as far away."""

    def __init__(self, rows: Survey, receiver_xy: Floats, rng: np.random.Generator) -> None:
        self.places, self._rng = Places.of(rows), rng
        self._tree = KDTree(self.places.xy)
        self._rssi_dbm = rows.rssi_dbm[np.argsort(self.places.of_row, kind="stable")]
        self._counts = np.bincount(self.places.of_row)
        self._firsts = np.cumsum(self._counts) - self._counts

        # A link is a place and a receiver. One that never heard anything neither lends nor borrows.
        self._alive = ~np.isnan(rows.rssi_dbm).all(axis=0)
        self._log_length = np.log(cdist(self.places.xy, receiver_xy) + self.places.step_m)
        links = np.flatnonzero(np.broadcast_to(self._alive, self._log_length.shape)).repeat(_COPIES)
        blurred = rng.normal(self._log_length.ravel()[links], _LENGTH_SPREAD)
        self._links, self._sorted_log_length = links[np.argsort(blurred)], np.sort(blurred)

    def hear(self, place: Ints) -> Floats:
        """[row, receiver] for tags at places [row]."""
        rng, shape = self._rng, (len(place), self._rssi_dbm.shape[1])
        strayed_xy = rng.normal(self.places.xy[place, None], _STRAY_STEPS * self.places.step_m, (*shape, 2))
        near, visit = self._tree.query(strayed_xy)[1], rng.random(shape)
        # Some rows stay whole, since receivers do not fade independently.
        whole = rng.random(len(place)) < _WHOLE_SHARE
        near[whole], visit[whole] = near[whole, :1], visit[whole, :1]

        alike = np.searchsorted(self._sorted_log_length, rng.normal(self._log_length[place], _LENGTH_SPREAD))
        any_place, any_receiver = np.divmod(self._links.take(alike, mode="clip"), shape[1])
        borrows = (rng.random(shape) < _BORROWED_SHARE) & ~whole[:, None] & self._alive
        lender, receiver = np.where(borrows, any_place, near), np.where(borrows, any_receiver, np.arange(shape[1]))
        rssi_dbm = self._rssi_dbm[self._firsts[lender] + (visit * self._counts[lender]).astype(int), receiver]
        strength_db, jitter_db = (
            rng.normal(0, _STRENGTH_DB, (shape[0], 1)),
            rng.uniform(0, _MOST_JITTER_DB, (shape[0], 1)),
        )
        return rssi_dbm + rng.normal(strength_db, jitter_db, shape)
