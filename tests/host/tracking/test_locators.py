import numpy as np

from host.tracking.heat_map import Grid
from host.tracking.locators import _routing_places
from host.tracking.map_match import MapMatch
from host.tracking.model import Tile
from host.tracking.path_loss import Layout, PathLoss

HALL = Layout(np.array([(x, y, 2.2) for x in range(2, 60, 5) for y in (2, 8)], float), np.zeros(24, int))


def tile_from(left):
    grid, own = Grid.spanning((left, 0), (left + 15, 10), 1), np.flatnonzero(abs(HALL.xyz[:, 0] - left - 7.5) < 7.5)
    expected_dbm = PathLoss().rssi_dbm(*HALL[own].paths(grid.points, 0)).tolist()
    serves = grid.low, grid.high
    return Tile(
        floor=0, grid=grid, serves=serves, receivers=own.tolist(), history=1, radius_scale=1, expected_dbm=expected_dbm
    )


def test_a_tag_heard_far_beyond_its_tile_is_not_sent_to_a_distant_one():
    tile_of_place, expected_dbm = _routing_places([tile_from(left) for left in (0, 15, 30, 45)], HALL)
    match = MapMatch(expected_dbm, np.zeros_like(tile_of_place))
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, (60, 10), (500, 2))
    levels_dbm = PathLoss().rssi_dbm(*HALL.paths(xy, 0)) + rng.normal(0, 3, (len(xy), len(HALL)))
    unknown = np.full(len(xy), -1)
    place = match.best_place(match.log_odds(levels_dbm, 1.0 * (levels_dbm > -85)), unknown, unknown)
    assert np.abs(15 * tile_of_place[place] + 7.5 - xy[:, 0]).max() < 7.5 + 4
