"""Zones as geometry: which one a position lies in."""

import numpy as np

from host.arrays import Bools, Floats, Ints
from host.site import Site, Zone


def contains(zone: Zone, xy: Floats) -> Bools:
    """Whether each of `xy` [place, 2] is inside the polygon, by the even-odd rule."""
    x, y = xy.T
    inside = np.zeros(len(xy), dtype=bool)
    for (x1, y1), (x2, y2) in zip(zone.polygon, (*zone.polygon[1:], zone.polygon[0]), strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * ((x2 - x1) / (y2 - y1)))
    return inside


def area_m2(zone: Zone) -> float:
    x, y = np.array(zone.polygon).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


class ZoneMap:
    """Finds the smallest zone around each position."""

    def __init__(self, site: Site) -> None:
        largest_first = sorted(enumerate(site.zones), key=lambda numbered: -area_m2(numbered[1]))
        self._zones = [(index, zone, site.floor_index(zone)) for index, zone in largest_first]

    def zone_at(self, xy: Floats, floor: Ints) -> Ints:
        """Indices into the site's zones, or -1."""
        found = np.full(len(xy), -1)
        for index, zone, zone_floor in self._zones:
            found[contains(zone, xy) & (floor == zone_floor)] = index
        return found
