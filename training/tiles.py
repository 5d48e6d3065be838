"""Cutting a site into tiles, each with its receivers, and preparing a tile's course."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from host.arrays import Bools, Floats, Ints
from host.site.images import walkable_share
from host.site.schema import Site
from host.tracking.heat_map import Grid
from host.tracking.path_loss import Layout, PathLoss
from training.course import Course
from training.noise import learn_noise
from training.patterns import Patterns
from training.radio_map import Surveyor
from training.self_labelling import improved_map
from training.shadowing import Shadowing
from training.survey import Survey
from training.walks import Ground

_MOST_OWN_RECEIVERS = 16
_MOST_RECEIVERS = 28  # its own, and the nearest of its neighbours'
_MARGIN_M = 4.0  # a tag that is sent to the wrong tile is still on its grid
_HEAT_POINTS = 400
_MAP_POINTS = 12_000
_FINEST_MAP_M = 0.25
_MOST_UNLABELLED_S = 20_000

Corners = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Region:
    floor: int
    serves: Corners
    grid: Grid  # of the heat map
    fine: Grid  # of the radio map
    receivers: Ints
    walkable: Floats | None  # over `fine`

    def holds(self, floor: Ints, xy: Floats) -> Bools:
        # A survey point may be a little off the floor.
        within = (xy >= np.array(self.grid.low) - 0.5) & (xy <= np.array(self.grid.high) + 0.5)
        return (floor == self.floor) & within.all(axis=1)


def plan_regions(site: Site, site_dir: Path) -> list[Region]:
    layout, regions = Layout.of(site), []
    for index, floor in enumerate(site.floors):
        own_xy = layout.xyz[layout.floor == index, :2]
        if not len(own_xy):
            continue
        whole = Grid.spanning((0, 0), floor.size, max(_FINEST_MAP_M, max(floor.size) / 2000))
        walkable = walkable_share(site_dir / floor.walkable, whole.shape).ravel() if floor.walkable else None
        for serves in _split(((0.0, 0.0), floor.size), own_xy, math.ceil(len(own_xy) / _MOST_OWN_RECEIVERS)):
            (left, bottom), (right, top) = serves
            low = max(0.0, left - _MARGIN_M), max(0.0, bottom - _MARGIN_M)
            high = min(floor.size[0], right + _MARGIN_M), min(floor.size[1], top + _MARGIN_M)
            area_m2 = (high[0] - low[0]) * (high[1] - low[1])
            grid = Grid.spanning(low, high, math.sqrt(area_m2 / _HEAT_POINTS) * 1.05)
            fine = Grid.spanning(low, high, max(_FINEST_MAP_M, math.sqrt(area_m2 / _MAP_POINTS)))
            free = None if walkable is None else walkable[whole.nearest(fine.points)].reshape(fine.shape)
            regions.append(Region(index, serves, grid, fine, _nearest_receivers(layout, index, serves), free))
    return regions


def _split(corners: Corners, receiver_xy: Floats, parts: int) -> list[Corners]:
    """Cut across the longer side, again and again, so that the parts hold equally many receivers."""
    if parts == 1:
        return [corners]
    (left, bottom), (right, top) = corners
    axis = int(top - bottom > right - left)
    ordered = receiver_xy[np.argsort(receiver_xy[:, axis], kind="stable")]
    count = len(ordered) * (parts // 2) // parts
    start, end = corners[0][axis], corners[1][axis]
    cut = float(np.clip(ordered[count - 1 : count + 1, axis].mean(), 0.8 * start + 0.2 * end, 0.2 * start + 0.8 * end))
    first, second = (((left, bottom), (cut, top)), ((cut, bottom), (right, top)))
    if axis:
        first, second = (((left, bottom), (right, cut)), ((left, cut), (right, top)))
    return _split(first, ordered[:count], parts // 2) + _split(second, ordered[count:], parts - parts // 2)


def _nearest_receivers(layout: Layout, floor: int, serves: Corners) -> Ints:
    closest_xy = np.clip(layout.xyz[:, :2], *serves)
    loudest_dbm = np.diag(PathLoss().rssi_dbm(*layout.paths(closest_xy, floor)))
    return np.sort(np.argsort(-loudest_dbm, kind="stable")[:_MOST_RECEIVERS])


def prepare_course(
    region: Region, survey: Survey, layout: Layout, path_loss: PathLoss, rng: np.random.Generator
) -> Course:
    """`survey` is all that the course may know, with its tags brought to one strength."""
    loudest = np.nan_to_num(survey.rssi_dbm, nan=-np.inf).argmax(axis=1)
    nearby = region.holds(layout.floor, layout.xyz[:, :2])[loudest]
    unlabelled = survey[nearby & ~survey.labelled].heard_by(region.receivers)
    layout, survey = layout[region.receivers], survey.heard_by(region.receivers)
    own = survey[region.holds(survey.floor, survey.xy)]
    ground = Ground.of(region.fine, region.walkable, own)
    surveyor = Surveyor(layout, path_loss, region.floor, region.fine)
    heard = surveyor.observe(survey)
    shadowing = Shadowing.learn(heard)
    radio_map = improved_map(surveyor, heard, shadowing, unlabelled, ground, region.grid)
    noise = learn_noise(own, radio_map, surveyor, shadowing, Patterns.of(heard, shadowing, region.grid, rng), rng)
    return Course(region.grid, layout.xyz[:, :2], radio_map, noise, ground, unlabelled.rssi_dbm[-_MOST_UNLABELLED_S:])


def at_one_strength(survey: Survey, tag_db: Floats) -> Survey:
    """`tag_db` is the strength of each labelled entry's tag."""
    rssi_dbm = survey.rssi_dbm.copy()
    rssi_dbm[survey.labelled] -= tag_db[:, None].astype(np.float32)
    return replace(survey, rssi_dbm=rssi_dbm)
