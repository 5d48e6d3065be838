"""The models of Table 2 that scikit-learn has. Validation rows choose a setting, and then all training rows teach."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from host.arrays import Floats
from training.radio_map import Spots
from training.study.lesson import Lesson, thinned
from training.study.measures import error_m
from training.study.watch import Locator
from training.survey import Survey
from training.workers import Result

_UNHEARD_DBM = -100.0
_SCALE_DB = 20.0
_MOST_ROWS = 6_000  # an SVM's time grows with the square of them


def levels(rssi_dbm: Floats) -> Floats:
    """0 for not heard, and about 2 for a strong signal. The data's own -200 would drown the differences in level."""
    return np.nan_to_num(rssi_dbm - _UNHEARD_DBM) / _SCALE_DB


def decision_tree(lesson: Lesson, seed: int) -> Result:
    return _tuned(lesson, DecisionTreeRegressor(random_state=seed), min_samples_leaf=[1, 3, 8, 20])


def nearest_neighbours(lesson: Lesson, seed: int) -> Result:
    counts = [count for count in (3, 5, 10, 20, 40) if count <= len(lesson.fitting)]
    return _tuned(lesson, KNeighborsRegressor(weights="distance"), n_neighbors=counts)


def logistic_regression(lesson: Lesson, seed: int) -> Result:
    return _tuned(lesson, LogisticRegression(max_iter=100), C=[1, 30])


def support_vectors(lesson: Lesson, seed: int) -> Result:
    return _tuned(lesson, MultiOutputRegressor(SVR()), estimator__C=[3, 30])


def random_forest(lesson: Lesson, seed: int) -> Result:
    return _tuned(lesson, RandomForestRegressor(random_state=seed), min_samples_leaf=[1, 3, 8])


def _tuned(lesson: Lesson, model: Any, **choices: list[int]) -> Result:
    def validation_m(setting: dict[str, int]) -> float:
        locate = _fitted(model.set_params(**setting), lesson.fitting)
        return float(error_m(locate(lesson.validation.rssi_dbm), lesson.validation.xy).mean())

    best = min(ParameterGrid(choices), key=validation_m)
    return {"xy": _fitted(model.set_params(**best), lesson.training)(lesson.asked_dbm)}


def _fitted(model: Any, rows: Survey) -> Locator:
    rows = thinned(rows, _MOST_ROWS)
    if not isinstance(model, LogisticRegression):
        model.fit(levels(rows.rssi_dbm), rows.xy)
        return lambda rssi_dbm: model.predict(levels(rssi_dbm))
    # A classifier, whose classes are the surveyed places.
    places = Spots.of(rows)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(levels(rows.rssi_dbm), places.of_entry)
    return lambda rssi_dbm: places.xy[model.predict(levels(rssi_dbm))]
