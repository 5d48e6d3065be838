"""The two ways from remembered windows to a place: the model's tiles, or receiver coordinates alone."""

import math
import time
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.site.schema import Site
from host.tracking.batches import batches, groups
from host.tracking.features import feature_columns
from host.tracking.heat_map import GAUSSIAN_RADIUS_SCALE, Grid, summarise
from host.tracking.map_match import MapMatch
from host.tracking.model import Model
from host.tracking.path_loss import Layout, PathLoss
from host.tracking.routing import Router
from host.tracking.runtime import Network
from host.tracking.tag_memory import TagMemory

_PATH_LOSS_PLACES = 1500
_PATH_LOSS_SMOOTHING, _PATH_LOSS_LOYALTY = 0.7, 1.3


@dataclass(frozen=True)
class Fixes:
    xy: Floats  # [tag, 2]
    floor: Ints
    radius_m: Floats
    tile: Ints

    @classmethod
    def blank(cls, tags: int) -> "Fixes":
        return cls(np.zeros((tags, 2)), np.zeros(tags, np.intp), np.zeros(tags), np.zeros(tags, np.intp))


def heat_of(log_odds: Floats) -> Floats:
    return np.exp(np.maximum(log_odds - log_odds.max(axis=1, keepdims=True), -30))


def read_head(outputs: Floats, head: str, grid: Grid) -> tuple[Floats, Floats]:
    """Positions [tag, 2] and their spreads [tag] from a network's outputs."""
    if head == "heat-map":
        return summarise(heat_of(outputs), grid)
    return grid.low + np.clip(outputs, 0, 1) * np.subtract(grid.high, grid.low), np.ones(len(outputs))


class TileLocator:
    def __init__(self, model: Model) -> None:
        self.tiles = model.manifest.tiles
        self.inference_s = 0.0
        receivers = len(model.site.placed_receivers)
        widest = max((len(tile.receivers) for tile in self.tiles if len(tile.receivers) < receivers), default=0)
        self.memory = TagMemory(receivers, max(tile.history for tile in self.tiles), Router.smoothing, widest)
        self.networks = [Network(tflite) for tflite in model.tflites]
        self._columns = [feature_columns(np.array(tile.receivers), receivers) for tile in self.tiles]
        self._floor_of_tile = np.array([tile.floor for tile in self.tiles])
        self._router = Router(self.tiles, Layout.of(model.site)) if len(self.tiles) > 1 else None

    def locate(self, slots: Ints, rssi_dbm: Floats) -> Fixes:
        self.memory.record(slots, rssi_dbm)
        fixes = Fixes.blank(len(slots))
        if self._router:
            fixes.tile[:] = self._router.tiles(self.memory, slots, rssi_dbm)
        fixes.floor[:] = self._floor_of_tile[fixes.tile]
        for index, rows in groups(fixes.tile):
            tile = self.tiles[index]
            recent = self.memory.recent(slots[rows], tile.history, index, self._columns[index])
            started = time.perf_counter()
            outputs = self.networks[index](recent)
            self.inference_s += time.perf_counter() - started
            fixes.xy[rows], spread_m = read_head(outputs, tile.head, tile.grid)
            fixes.radius_m[rows] = tile.radius_scale * spread_m
        return fixes


class PathLossLocator:
    """Needs only the receivers' coordinates, so a user sees something before any survey."""

    inference_s = 0.0

    def __init__(self, site: Site) -> None:
        layout = Layout.of(site)
        self.memory = TagMemory(len(layout), 1, _PATH_LOSS_SMOOTHING)
        spacing_m = math.sqrt(sum(math.prod(floor.size) for floor in site.floors) / _PATH_LOSS_PLACES)
        self._grids = [Grid.spanning((0, 0), floor.size, spacing_m) for floor in site.floors]
        floor = np.repeat(np.arange(len(self._grids)), [len(grid) for grid in self._grids])
        places = np.concatenate([grid.points for grid in self._grids])
        self._match = MapMatch(PathLoss().rssi_dbm(*layout.paths(places, floor)), floor, _PATH_LOSS_LOYALTY)

    def locate(self, slots: Ints, rssi_dbm: Floats) -> Fixes:
        fixes = Fixes.blank(len(slots))
        level_dbm, weight = self.memory.smooth(slots, rssi_dbm)
        for batch in batches(np.arange(len(slots))):
            log_odds = self._match.log_odds(level_dbm[batch], weight[batch])
            floors = self._match.floor[self._match.best_place(log_odds, *self.memory.floors(slots[batch]))]
            fixes.floor[batch] = floors
            for floor, rows in groups(floors):
                heat = heat_of(log_odds[rows][:, self._match.floor == floor])
                fixes.xy[batch[rows]], spread_m = summarise(heat, self._grids[floor])
                fixes.radius_m[batch[rows]] = GAUSSIAN_RADIUS_SCALE * spread_m
        return fixes
