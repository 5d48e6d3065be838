"""Early stopping and training curves, for every model that learns step by step."""

from collections.abc import Callable

import numpy as np

from host.arrays import Floats
from training.study.lesson import Lesson
from training.study.measures import error_m
from training.workers import Result

Locator = Callable[[Floats], Floats]  # from levels [row, receiver] to positions [row, 2]


class Watch:
    """Shown a model now and then, it keeps the answers that the model gave when it did best on the validation rows."""

    def __init__(self, lesson: Lesson) -> None:
        self._watched, self._asked_dbm = lesson.watched, lesson.asked_dbm
        self._trails: dict[str, list[Floats]] = {part: [] for part in self._watched}
        self._xy = np.full((len(lesson.asked), 2), np.nan)
        self.best_m = np.inf

    def look(self, locate: Locator) -> bool:
        """Whether this is the best so far."""
        for part, rows in self._watched.items():
            self._trails[part].append(locate(rows.rssi_dbm))
        validation_m = float(error_m(self._trails["validation"][-1], self._watched["validation"].xy).mean())
        if improved := validation_m < self.best_m:
            self.best_m, self._xy = validation_m, locate(self._asked_dbm)
        return improved

    def result(self) -> Result:
        """The answers, and each watched part's positions [look, row, 2]."""
        return {"xy": self._xy, **{part: np.array(trail, np.float32) for part, trail in self._trails.items()}}
