"""The pretend radio. It is deliberately unlike the smooth map that training fits.

Loss comes in steps at each wall and floor, its slope changes at a break point, and each advertising channel fades by
the interference of waves. Antennas have lobes, and a body shadows the tag.
"""

from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from simulator.building import Building

_POWER_AT_1_M_DBM = -55.0
_BREAK_POINT_M = 8.0
_FAR_SLOPE = 3.2
_WALL_DB = 3.5
_SLAB_DB = 13.0
_STAIRWELL_DB = 4.0  # the slab has a hole there
_STAIRWELL_M = 3.0
_STOREY_M = 3.4
_TAG_HEIGHT_M = 1.2
_BODY_DB = 5.0
_SENSITIVITY_DBM = -96.0
_HEARD_SHARE = 0.8  # the rest collide, or arrive while WiFi has the radio
_REACH_M = 45.0
_WAVES = 6
_WAVELENGTHS_M = np.array([0.1248, 0.1236, 0.1209])
_ADVERTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Packets:
    advert: Ints
    receiver: Ints
    rssi_dbm: Ints


class Radio:
    def __init__(self, building: Building) -> None:
        self._building, receivers = building, len(building.layout)
        rng = np.random.default_rng(building.seed + 1)
        self._gain_db = rng.normal(0, 2, receivers)
        self._lobes = rng.uniform(0, 2 * np.pi, (receivers, 2))
        angles = rng.uniform(0, 2 * np.pi, (receivers, _WAVES))
        self._directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        self._phases = rng.uniform(0, 2 * np.pi, (receivers, len(_WAVELENGTHS_M), _WAVES))

    def hear(self, places: Floats, headings: Floats, rng: np.random.Generator) -> Packets:
        """What is received of one advert from each of `places` [advert, 3]."""
        parts = [np.zeros((3, 0), int)]
        for start in range(0, len(places), _ADVERTS_AT_ONCE):
            some = slice(start, start + _ADVERTS_AT_ONCE)
            apart_m = np.linalg.norm(places[some, None, :2] - self._building.layout.xyz[:, :2], axis=2)
            advert, receiver = np.nonzero((apart_m < _REACH_M) & (rng.random(apart_m.shape) < _HEARD_SHARE))
            advert += start
            rssi_dbm = self._level_dbm(places[advert], headings[advert], receiver, rng)
            heard = rssi_dbm > _SENSITIVITY_DBM + rng.normal(0, 1.5, len(advert))
            parts.append(np.stack([advert, receiver, rssi_dbm.round().astype(int)])[:, heard])
        return Packets(*np.concatenate(parts, axis=1))

    def _level_dbm(self, places: Floats, headings: Floats, receiver: Ints, rng: np.random.Generator) -> Floats:
        xy, layout = places[:, :2], self._building.layout[receiver]
        east, north = (layout.xyz[:, :2] - xy).T
        floors_up = layout.floor - places[:, 2]
        distance_m = np.sqrt(east**2 + north**2 + (layout.xyz[:, 2] - _TAG_HEIGHT_M + _STOREY_M * floors_up) ** 2)
        distance_m = np.maximum(distance_m, 0.5)
        loss_db = 20 * np.log10(distance_m) + 10 * (_FAR_SLOPE - 2) * np.log10(
            np.maximum(distance_m / _BREAK_POINT_M, 1)
        )
        walls = self._building.walls_between(xy, layout.xyz[:, :2])
        on_stairs = np.linalg.norm(xy - self._building.stairs_xy, axis=1) < _STAIRWELL_M
        loss_db += _WALL_DB * walls**0.85 + np.abs(floors_up) * np.where(on_stairs, _STAIRWELL_DB, _SLAB_DB)
        bearing = np.arctan2(north, east)
        loss_db += _BODY_DB * np.maximum(-np.cos(bearing - headings), 0) ** 2
        lobes_db = 1.5 * np.cos(bearing + self._lobes[receiver, 0]) + np.cos(3 * bearing + self._lobes[receiver, 1])
        fading_db = self._fading_db(xy, receiver, direct_share=0.75 / (1 + walls), rng=rng)
        return _POWER_AT_1_M_DBM + self._gain_db[receiver] + lobes_db - loss_db + fading_db + rng.normal(0, 1, len(xy))

    def _fading_db(self, xy: Floats, receiver: Ints, direct_share: Floats, rng: np.random.Generator) -> Floats:
        channel = rng.integers(len(_WAVELENGTHS_M), size=len(xy))
        waves = np.einsum("pwa,pa->pw", self._directions[receiver], xy) / _WAVELENGTHS_M[channel, None]
        phases = (2 * np.pi * waves + self._phases[receiver, channel]).astype(np.float32)
        echo = np.sqrt((1 - direct_share) / _WAVES)
        power = (np.sqrt(direct_share) + echo * np.cos(phases).sum(axis=1)) ** 2 + (
            echo * np.sin(phases).sum(axis=1)
        ) ** 2
        return 10 * np.log10(power + 1e-4)
