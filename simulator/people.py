"""Where pretend tags are: people going from room to room, and a surveyor."""

from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from simulator.building import BAND_M, BAY_M, ROOM_M, Building

_STAIRS_S = 12.0


@dataclass(frozen=True)
class Journey:
    """Straight lines between timed waypoints."""

    time: Floats
    place: Floats  # [waypoint, 3] x, y and the floor, which is fractional on the stairs
    heading: Floats  # [waypoint] radians, on the way to it

    def at(self, time: Floats) -> tuple[Floats, Floats]:
        """Places [moment, 3] and headings [moment]."""
        places = np.column_stack([np.interp(time, self.time, axis) for axis in self.place.T])
        return places, self.heading[np.minimum(np.searchsorted(self.time, time), len(self.time) - 1)]


def floor_of(places: Floats) -> Ints:
    return np.rint(places[:, 2]).astype(int)


def wander(
    building: Building,
    seconds: float,
    rng: np.random.Generator,
    pace_m_s: tuple[float, float] = (0.5, 1.3),
    stay_s: tuple[float, float] = (3, 25),
) -> Journey:
    """Someone who walks to a room, stays a while, and goes on."""
    places, times, headings = [_somewhere(building, rng)], [0.0], [0.0]
    while times[-1] < seconds:
        goal, pace = _somewhere(building, rng), rng.uniform(*pace_m_s)
        if rng.random() < 0.6:
            goal[2] = places[-1][2]
        for place in _way(building, places[-1], goal, rng):
            east, north, up = place - places[-1]
            times.append(times[-1] + np.hypot(east, north) / pace + abs(up) * _STAIRS_S + 1e-3)
            headings.append(np.arctan2(north, east))
            places.append(place)
        times.append(times[-1] + rng.uniform(*stay_s))
        headings.append(headings[-1])
        places.append(places[-1])
    return Journey(np.array(times), np.array(places), np.array(headings))


def survey_points(building: Building, spacing_m: float, rng: np.random.Generator) -> Floats:
    """[point, 3]: a rough grid over every floor."""
    axes = [np.arange(spacing_m / 2, side, spacing_m) for side in building.size]
    floor, x, y = (axis.ravel() for axis in np.meshgrid(np.arange(building.floors), *axes, indexing="ij"))
    xy = np.column_stack([x, y]) + rng.uniform(-0.4, 0.4, (len(x), 2))
    return np.column_stack([np.clip(xy, 0, building.size).round(2), floor])


def _somewhere(building: Building, rng: np.random.Generator) -> Floats:
    x = rng.integers(building.bays) * BAY_M + rng.uniform(0.6, BAY_M - 0.6)
    y = rng.integers(building.bands) * BAND_M + rng.integers(2) * (BAND_M - ROOM_M) + rng.uniform(0.6, ROOM_M - 0.6)
    return np.array([x, y, rng.integers(building.floors)], float)


def _way(building: Building, start: Floats, goal: Floats, rng: np.random.Generator) -> list[Floats]:
    if start[2] != goal[2]:
        foot, head = (np.array([*building.stairs_xy, floor]) for floor in (start[2], goal[2]))
        return [*_way(building, start, foot, rng), head, *_way(building, head, goal, rng)]

    def way_out(x: float, y: float) -> list[tuple[float, float]]:
        door_x, corridor_y = (x // BAY_M + 0.5) * BAY_M, (y // BAND_M + 0.5) * BAND_M
        return [(door_x, corridor_y + 1.4 * np.sign(y - corridor_y)), (door_x, corridor_y + rng.uniform(-0.4, 0.4))]

    leaving, arriving = way_out(*start[:2]), way_out(*goal[:2])[::-1]
    if start[1] // BAND_M != goal[1] // BAND_M:
        halls_x = (building.halls + 0.5) * BAY_M
        hall_x = halls_x[np.abs(halls_x - (start[0] + goal[0]) / 2).argmin()] + rng.uniform(-1.5, 1.5)
        leaving += [(hall_x, leaving[-1][1]), (hall_x, arriving[0][1])]
    return [*(np.array([x, y, goal[2]]) for x, y in leaving + arriving), goal]


def standing(points: Floats, seconds_each: float, rng: np.random.Generator) -> Journey:
    """At each of `points` [point, 3] in turn, with no time between them."""
    starts = np.arange(len(points)) * seconds_each
    times = np.column_stack([starts, starts + seconds_each - 1e-6]).ravel()
    return Journey(times, points.repeat(2, axis=0), rng.uniform(0, 2 * np.pi, len(points)).repeat(2))
