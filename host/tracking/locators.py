"""The two ways from remembered windows to a place: the model's tiles, or receiver coordinates alone."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.site.schema import Site
from host.tracking.features import feature_columns
from host.tracking.heat_map import GAUSSIAN_RADIUS_SCALE, Grid, summarise
from host.tracking.map_match import MapMatch
from host.tracking.model import Model, Tile
from host.tracking.path_loss import Layout, PathLoss
from host.tracking.runtime import Network
from host.tracking.tag_memory import TagMemory

_TAGS_AT_ONCE = 256  # keeps the heat maps in the processor's cache
_PATH_LOSS_PLACES = 1500
_ROUTING_SPACING_M = 3.0
_FAINTEST_HEARD_DBM = -100.0


@dataclass(frozen=True)
class Fixes:
    xy: Floats  # [tag, 2]
    floor: Ints
    radius_m: Floats
    part: Ints  # the tile, or the floor, that gave it

    @classmethod
    def blank(cls, tags: int) -> "Fixes":
        return cls(np.zeros((tags, 2)), np.zeros(tags, np.intp), np.zeros(tags), np.zeros(tags, np.intp))


def groups(part: Ints, most: int = _TAGS_AT_ONCE) -> Iterator[tuple[int, Ints]]:
    """Each value of `part`, with the indices that hold it, a batch at a time."""
    for value in np.flatnonzero(np.bincount(part)).tolist():
        members = np.flatnonzero(part == value)
        for start in range(0, len(members), most):
            yield value, members[start : start + most]


def heat_of(log_odds: Floats) -> Floats:
    return np.exp(np.maximum(log_odds - log_odds.max(axis=1, keepdims=True), -30))


def read_head(outputs: Floats, head: str, grid: Grid) -> tuple[Floats, Floats]:
    """Positions [tag, 2] and their spreads [tag] from a network's outputs."""
    if head == "heat-map":
        return summarise(heat_of(outputs), grid)
    return grid.low + np.clip(outputs, 0, 1) * np.subtract(grid.high, grid.low), np.ones(len(outputs))


class TileLocator:
    smoothing = 0.35  # short, since it only picks the floor and the tile

    def __init__(self, model: Model) -> None:
        self.tiles = model.manifest.tiles
        self.history = max(tile.history for tile in self.tiles)
        self.inference_s = 0.0
        receivers = len(model.site.placed_receivers)
        self._networks = [Network(tflite) for tflite in model.tflites]
        self._columns = [feature_columns(np.array(tile.receivers), receivers) for tile in self.tiles]
        self._floor_of_tile = np.array([tile.floor for tile in self.tiles])
        self._tile_of_place, expected_dbm = _routing_places(self.tiles, Layout.of(model.site))
        self._match = MapMatch(expected_dbm, self._floor_of_tile[self._tile_of_place])

    def locate(self, memory: TagMemory, slots: Ints, rssi_dbm: Floats) -> Fixes:
        memory.record(slots, rssi_dbm)
        fixes = Fixes.blank(len(slots))
        if len(self.tiles) > 1:
            for _, rows in groups(fixes.floor):
                level_dbm, weight = memory.smooth(slots, rssi_dbm, rows)
                place = self._match.best_place(self._match.log_odds(level_dbm, weight), *memory.floors(slots[rows]))
                fixes.part[rows] = self._tile_of_place[place]
        fixes.floor[:] = self._floor_of_tile[fixes.part]
        for index, rows in groups(fixes.part):
            tile = self.tiles[index]
            recent = memory.recent(slots[rows], tile.history, self._columns[index])
            started = time.perf_counter()
            outputs = self._networks[index](recent)
            self.inference_s += time.perf_counter() - started
            fixes.xy[rows], spread_m = read_head(outputs, tile.head, tile.grid)
            fixes.radius_m[rows] = tile.radius_scale * spread_m
        return fixes


def _routing_places(tiles: Sequence[Tile], layout: Layout) -> tuple[Ints, Floats]:
    """A thinned radio map of the whole site: each place's tile, and its levels [place, receiver]."""
    owners, levels = [], []
    for index, tile in enumerate(tiles):
        low, high = np.array(tile.serves)
        counts = np.ceil((high - low) / _ROUTING_SPACING_M).clip(1, max(tile.grid.shape)).astype(int)
        places = low + (np.indices(counts).reshape(2, -1).T + 0.5) * (high - low) / counts
        known_dbm = np.array(tile.expected_dbm)[tile.grid.nearest(places)]
        # Carry the tile's fall with distance on to the other receivers. One flat level would suit any weak tag.
        usual_dbm = PathLoss().rssi_dbm(*layout.paths(places, tile.floor))
        terms = np.stack([usual_dbm, np.ones_like(usual_dbm)], axis=2)
        expected_dbm = (
            terms @ np.linalg.lstsq(terms[:, tile.receivers].reshape(-1, 2), known_dbm.ravel(), rcond=None)[0]
        )
        expected_dbm = np.maximum(expected_dbm, _FAINTEST_HEARD_DBM)
        expected_dbm[:, tile.receivers] = known_dbm
        owners.append(np.full(len(places), index))
        levels.append(expected_dbm)
    return np.concatenate(owners), np.concatenate(levels)


class PathLossLocator:
    """Needs only the receivers' coordinates, so a user sees something before any survey."""

    history = 1
    smoothing = 0.7
    inference_s = 0.0

    def __init__(self, site: Site) -> None:
        layout = Layout.of(site)
        spacing_m = math.sqrt(sum(math.prod(floor.size) for floor in site.floors) / _PATH_LOSS_PLACES)
        self._grids = [Grid.spanning((0, 0), floor.size, spacing_m) for floor in site.floors]
        floor = np.repeat(np.arange(len(self._grids)), [len(grid) for grid in self._grids])
        places = np.concatenate([grid.points for grid in self._grids])
        self._match = MapMatch(PathLoss().rssi_dbm(*layout.paths(places, floor)), floor)

    def locate(self, memory: TagMemory, slots: Ints, rssi_dbm: Floats) -> Fixes:
        fixes = Fixes.blank(len(slots))
        for _, batch in groups(fixes.part):
            log_odds = self._match.log_odds(*memory.smooth(slots, rssi_dbm, batch))
            floors = self._match.floor[self._match.best_place(log_odds, *memory.floors(slots[batch]))]
            fixes.floor[batch] = floors
            for floor, rows in groups(floors):
                heat = heat_of(log_odds[rows][:, self._match.floor == floor])
                fixes.xy[batch[rows]], spread_m = summarise(heat, self._grids[floor])
                fixes.radius_m[batch[rows]] = GAUSSIAN_RADIUS_SCALE * spread_m
        return fixes
