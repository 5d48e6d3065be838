import numpy as np
import pytest

from host.site.schema import Site
from host.site.zones import ZoneMap
from host.tracking.heat_map import Grid, summarise

GRID = Grid.spanning((100, 0), (120, 10), 0.5)


def blob(x, y, spread_m):
    heat = np.exp(-((GRID.points - (x, y)) ** 2).sum(axis=1) / (2 * spread_m**2))
    return (heat / heat.sum())[None].astype(np.float32)


def test_a_round_blob_gives_its_centre_between_the_points_and_its_spread():
    xy, spread_m = summarise(blob(107.2, 4.9, 1), GRID)
    assert xy[0] == pytest.approx((107.2, 4.9), abs=0.01)
    assert spread_m[0] == pytest.approx(np.sqrt(2), abs=0.01)


def test_of_two_likely_places_the_guess_is_at_the_likelier_and_not_between():
    xy, _ = summarise(0.8 * blob(104, 5, 0.5) + 0.2 * blob(116, 5, 0.5), GRID)
    assert xy[0] == pytest.approx((104, 5), abs=0.5)


def test_a_position_is_in_the_smallest_zone_around_it_on_its_floor():
    site = Site(
        floors=[{"id": floor, "size": [10, 10]} for floor in "ab"],
        zones=[
            {"id": "desk", "floor": "a", "polygon": [[1, 1], [2, 1], [2, 2], [1, 2]]},
            {"id": "ell", "floor": "a", "polygon": [[0, 0], [8, 0], [8, 4], [4, 4], [4, 8], [0, 8]]},
        ],
    )
    xy = np.array([[1.5, 1.5], [7, 1], [7, 7], [1.5, 1.5]])
    assert ZoneMap(site).zone_at(xy, np.array([0, 0, 0, 1])).tolist() == [0, 1, -1, -1]
