"""Synthetic tracks: where tags go, and how fast."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from host.arrays import Floats, Ints
from host.tracking.heat_map import Grid
from training.survey import Survey

_STILL_SHARE = 0.25
_AT_STANDS_SHARE = 0.5  # of still tags
_POTTERING_SHARE = 0.3
_BLOCKED_REST_ODDS, _BLOCKED_GOAL_ODDS, _UNTRODDEN_ODDS = 0.8, 0.03, 0.02
_ELBOW_ROOM_M = 0.6
_SWAY_M = 0.17
_PAUSES_PER_S = 0.01
_GOALS = 320
_ROUTES = 1024
_BLOCKED_TOLL = 150  # a thin wall must cost more than the way round it
_SLOWEST_M_S, _FASTEST_M_S = 0.12, 1.6
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 3, 90
_WALKED_REACH_M = 0.35


@dataclass(frozen=True)
class Ground:
    """How welcome each point of a grid is. Nothing is impossible: tags lie on desks, and maps are wrong."""

    grid: Grid
    free: Floats  # [x, y] 1 where people can walk, 0 where they cannot
    trodden: Floats  # [x, y] up to 1; lower away from a walked survey, where it is the only map
    stands: Ints  # the points at which the survey stood

    @classmethod
    def of(cls, grid: Grid, walkable: Floats | None, survey: Survey) -> "Ground":
        everywhere, stands = np.ones(grid.shape), np.unique(grid.nearest(survey.xy[survey.standing]))
        if walkable is not None and walkable.any():
            return cls(grid, walkable, everywhere, stands)
        if not survey.has_walks:
            return cls(grid, everywhere, everywhere, stands)
        unvisited = np.bincount(grid.nearest(survey.xy), minlength=len(grid)).reshape(grid.shape) == 0
        away_m = ndimage.distance_transform_edt(unvisited, sampling=grid.spacing_m)
        return cls(grid, everywhere, np.maximum(np.exp(-((away_m / _WALKED_REACH_M) ** 2)), _UNTRODDEN_ODDS), stands)

    def clearance_m(self) -> Floats:
        walled = np.pad(self.free > 0.5, 1)
        return ndimage.distance_transform_edt(walled, sampling=self.grid.spacing_m)[1:-1, 1:-1]

    def places(self, blocked_odds: float, count: int, rng: np.random.Generator) -> Ints:
        odds = (np.maximum(self.free, blocked_odds) * self.trodden).ravel().astype(float)
        return rng.choice(len(odds), count, p=odds / odds.sum())


def draw_tracks(
    ground: Ground, count: int, seconds: int, rng: np.random.Generator, still_share: float = _STILL_SHARE
) -> Floats:
    """[track, second, 2]: walks with pauses, and tags that never move."""
    routes, step_m = _routes(ground, seconds * _FASTEST_M_S, rng)
    along = _travel_m(count, seconds, rng) / step_m
    along += rng.random((count, 1)) * np.maximum(routes.shape[1] - 1 - along[:, -1:], 0)
    tracks = _between(routes, rng.integers(len(routes), size=count), along)
    still = rng.random(count) < still_share
    rests = ground.places(_BLOCKED_REST_ODDS, count, rng)
    if len(ground.stands):
        # People survey the desks and shelves on which their tags will lie.
        rests = np.where(rng.random(count) < _AT_STANDS_SHARE, rng.choice(ground.stands, count), rests)
    tracks[still] = ground.grid.points[rests[still], None]
    return np.clip(tracks, ground.grid.low, ground.grid.high).astype(np.float32)


def _between(routes: Floats, route: Ints, along: Floats) -> Floats:
    before = np.clip(along, 0, routes.shape[1] - 2).astype(int)
    share = np.clip(along - before, 0, 1)[..., None]
    return routes[route[:, None], before] * (1 - share) + routes[route[:, None], before + 1] * share


def _routes(ground: Ground, length_m: float, rng: np.random.Generator) -> tuple[Floats, float]:
    """Smooth chains of cheapest paths between random places [route, step, 2], and a step's usual length."""
    grid, clearance_m = ground.grid, ground.clearance_m()
    toll = np.where(clearance_m > 0, 1 + 2 * np.exp(-clearance_m / _ELBOW_ROOM_M), _BLOCKED_TOLL) / ground.trodden
    goals = ground.places(_BLOCKED_GOAL_ODDS, _GOALS, rng)
    next_point = np.concatenate([_ways_to(some, toll, grid, rng) for some in np.split(goals, 16)])
    step_m = float(grid.spacing_m.mean()) * 1.1
    visited = np.empty((int(length_m / step_m) + 2, _ROUTES), np.intp)
    home = goal = rng.integers(_GOALS, size=_ROUTES)
    here = goals[goal]
    # Some tags potter about one room. With long trips alone, the middle of a site would seem the likeliest place.
    by_distance = np.argsort(cdist(grid.points[goals], grid.points[goals]), axis=1)
    choices = np.where(rng.random(_ROUTES) < _POTTERING_SHARE, _GOALS // 6, _GOALS)
    for step in range(len(visited)):
        goal = np.where(here == goals[goal], by_distance[home, rng.integers(choices)], goal)
        visited[step] = here = np.where(here == goals[goal], here, next_point[goal, here])
    routes = ndimage.gaussian_filter1d(grid.points[visited.T], 0.4 / step_m, axis=1, mode="nearest")
    sway = ndimage.gaussian_filter1d(rng.standard_normal(routes.shape, np.float32), 1.5 / step_m, axis=1)
    room = np.clip(ndimage.gaussian_filter1d(clearance_m.ravel()[visited.T], 1 / step_m, axis=1), 0.7, 1.5)
    return routes + sway * (_SWAY_M / sway.std() * room[..., None]).astype(np.float32), step_m


def _ways_to(goals: Ints, toll: Floats, grid: Grid, rng: np.random.Generator) -> Ints:
    """[goal, point]: the next point on the way. Each call has its own whims, as people differ in their routes."""
    whim = ndimage.gaussian_filter(rng.standard_normal(grid.shape), 2 / grid.spacing_m)
    cost = (toll * np.exp(0.25 * whim / whim.std())).ravel()
    x, y = np.indices(grid.shape).reshape(2, -1)
    graph = sparse.csr_array((len(grid), len(grid)))
    for step in ((0, 1), (1, -1), (1, 0), (1, 1)):
        start = np.flatnonzero((x + step[0] < grid.shape[0]) & (y + step[1] >= 0) & (y + step[1] < grid.shape[1]))
        stop = start + step[0] * grid.shape[1] + step[1]
        weights = (cost[start] + cost[stop]) * np.linalg.norm(grid.spacing_m * step)
        graph += sparse.csr_array((weights, (start.astype(np.int32), stop.astype(np.int32))), shape=graph.shape)
    return dijkstra(graph, directed=False, indices=goals, return_predecessors=True)[1]


def _travel_m(count: int, seconds: int, rng: np.random.Generator) -> Floats:
    """[track, second] metres covered. Each tag has its own pace, from a trolley's to a brisk walker's."""
    pace = np.exp(rng.uniform(np.log(_SLOWEST_M_S), np.log(_FASTEST_M_S), (count, 1)))
    drift = ndimage.gaussian_filter1d(rng.standard_normal((count, seconds)), 4, axis=1, mode="wrap")
    speed = np.minimum(pace * np.exp(rng.uniform(0.05, 0.35, (count, 1)) * drift / drift.std()), _FASTEST_M_S * 1.1)
    second = np.arange(seconds)
    stops = rng.random((count, seconds)) < 2 * _PAUSES_PER_S * rng.random((count, 1))
    pause_s = np.exp(rng.uniform(np.log(_SHORTEST_PAUSE_S), np.log(_LONGEST_PAUSE_S), (count, seconds)))
    paused = np.maximum.accumulate(np.where(stops, second + pause_s, -1), axis=1) > second
    return np.cumsum(np.where(paused, 0, speed), axis=1)
