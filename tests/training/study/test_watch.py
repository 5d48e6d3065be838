import numpy as np

from training.study.lesson import prepare_lesson
from training.study.sample import LAST
from training.study.watch import Watch


def test_the_answers_are_those_of_the_best_look_at_the_validation_rows(sample):
    lesson = prepare_lesson(sample, sample.tested(LAST, 0), 0)
    watch, middle = Watch(lesson), np.median(lesson.validation.xy, axis=0)
    guesses = [middle + 50, middle, middle + 20]
    assert [watch.look(lambda dbm, xy=xy: np.tile(xy, (len(dbm), 1))) for xy in guesses] == [True, True, False]
    assert np.array_equal(watch.result()["xy"], np.tile(middle, (len(lesson.asked), 1)))
