"""All that a model is given of one split. The positions of the test rows are not in it."""

from dataclasses import dataclass, replace

import numpy as np

from host.arrays import Bools, Floats, Ints
from host.errors import SwarmlocError
from host.tracking.path_loss import Layout
from training.course import Course
from training.held_back import SEARCH_FOLD, deal_folds
from training.radio_map import fit_path_loss
from training.study.sample import Sample
from training.survey import Survey
from training.tiles import at_one_strength, prepare_course

_FORGOTTEN_S = 70  # longer than any network's history, so a longer silence need not be kept
_FEWEST_ROWS = 5
_MOST_WATCHED_ROWS = 250


@dataclass(frozen=True)
class Lesson:
    course: Course  # as `fit` would prepare it from the training rows
    training: Survey
    validating: Bools  # [training row] whole points and stretches, which steer every choice
    timeline_dbm: Floats  # [second, receiver] every row's levels, for the models that use the past
    asked: Ints  # [test row] its second in the timeline

    @property
    def fitting(self) -> Survey:
        return self.training[~self.validating]

    @property
    def validation(self) -> Survey:
        return self.training[self.validating]

    @property
    def watched(self) -> dict[str, Survey]:
        """The rows behind a training curve."""
        return {"training": thinned(self.fitting, _MOST_WATCHED_ROWS), "validation": self.validation}

    @property
    def asked_dbm(self) -> Floats:
        return self.timeline_dbm[self.asked]

    def without(self, receivers: Ints) -> "Lesson":
        """As if those receivers had never heard anything."""
        training_dbm, timeline_dbm = self.training.rssi_dbm.copy(), self.timeline_dbm.copy()
        training_dbm[:, receivers] = timeline_dbm[:, receivers] = np.nan
        return replace(self, training=replace(self.training, rssi_dbm=training_dbm), timeline_dbm=timeline_dbm)


def thinned(rows: Survey, most: int) -> Survey:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def timeline_seconds(rows: Survey) -> Ints:
    """[row] its place on one clock for all tags, with long silences cut short."""
    gaps_s = np.where(np.diff(rows.tag) == 0, np.minimum(np.diff(rows.end), _FORGOTTEN_S), _FORGOTTEN_S)
    return np.concatenate([[0], np.cumsum(gaps_s)])


def prepare_lesson(sample: Sample, tested: Bools, seed: int) -> Lesson:
    rng, layout, training = np.random.default_rng(seed), Layout.of(sample.site), sample.rows[~tested]
    validating = deal_folds(training, rng) == SEARCH_FOLD
    if min(validating.sum(), (~validating).sum()) < _FEWEST_ROWS:
        raise SwarmlocError("The survey is too small to hold back both test and validation rows. Record more points.")
    known = sample.survey[np.delete(np.arange(len(sample.survey)), sample.studied[tested])]
    path_loss, tag_db = fit_path_loss(known[known.labelled], layout)
    course = prepare_course(sample.region, at_one_strength(known, tag_db), layout, path_loss, rng)
    seconds = timeline_seconds(sample.rows)
    timeline_dbm = np.full((seconds[-1] + 1, len(sample.layout)), np.nan, np.float32)
    timeline_dbm[seconds] = sample.rows.rssi_dbm
    return Lesson(course, training, validating, timeline_dbm, seconds[tested])
