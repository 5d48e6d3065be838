import numpy as np

from host.heat_map import Grid, summarise
from training.study.following import follow
from training.study.places import Places

GRID = Grid((0, 0), (40, 2), (21, 2))
PLACES = Places(GRID.points[::2], np.arange(21), np.full(21, 1 / 21), step_m=2)


def heat_around(x):
    return np.exp(-0.5 * ((GRID.points[:, 0] - np.array(x)[:, None]) / 4) ** 2) * (GRID.points[:, 1] == 0)


def test_history_steadies_a_tag_that_lingers():
    true_x = np.repeat(np.arange(10, 32, 2), 12)
    heat = heat_around(np.random.default_rng(0).normal(true_x, 4))
    alone, followed = summarise(heat, GRID)[0], follow(heat, np.arange(len(heat)), PLACES, GRID)
    assert abs(followed[:, 0] - true_x).mean() < 0.6 * abs(alone[:, 0] - true_x).mean()


def test_later_rows_change_nothing():
    first, second = (follow(heat_around([10, 12, 11, last]), np.arange(4), PLACES, GRID) for last in (10, 20))
    assert np.array_equal(first[:3], second[:3])
    assert first[3, 0] < second[3, 0]


def test_after_a_long_silence_the_past_is_forgotten():
    soon, late = (follow(heat_around([10] * 9 + [18]), np.r_[0:9, last], PLACES, GRID)[-1, 0] for last in (9, 100))
    assert soon < 13
    assert abs(late - 18) < 0.5
