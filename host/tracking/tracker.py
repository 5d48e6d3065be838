"""The one tracker: windows in, positions out, for replay and for the live gateway alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.identity import canonical_id
from host.site.schema import Receiver, Site
from host.site.zones import ZoneMap
from host.tracking.drift import DriftWatch
from host.tracking.locators import Fixes, PathLossLocator, TileLocator
from host.tracking.model import Model
from host.tracking.positions import Positions
from host.tracking.runtime import Network
from host.tracking.windows import Window

_FEWEST_RECEIVERS = 3


@dataclass(frozen=True)
class Step:
    """Positions, with what a second look at them needs."""

    positions: Positions
    rssi_dbm: Floats  # [tag, receiver] masked, corrected and cleared of outliers
    tile: Ints


class Tracker:
    """Owns all state and reads no clock.

    `site` is the site as it is today, by default the model's own. Receivers that differ from the model's are masked.
    With no model, or one that no longer describes the site, positions come from path loss alone.
    """

    def __init__(self, model: Model | None, site: Site | None = None) -> None:
        self.site = site or (model.site if model else Site())
        self.masked = _differing(model.site, self.site) if model else ()
        if model and not _still_describes(model.site, self.site, self.masked):
            model = None
        source = model.site if model else self.site
        self.receivers = tuple(receiver.id for receiver in source.placed_receivers)
        self.calibrated = model is not None and model.calibrated
        self.model = model  # None where it is not in use
        self._locator = TileLocator(model) if model else PathLossLocator(source) if self.receivers else None
        self._zones = ZoneMap(self.site)
        today = _floor_ids(self.site)
        self._floor_today = np.array([today.index(floor) for floor in _floor_ids(source)], np.intp)
        self._masks = np.array([np.nan if model and one in self.masked else 0 for one in self.receivers], np.float32)
        self._limits_dbm = np.array(model.manifest.limits_dbm if model else [(-np.inf, np.inf)], np.float32).T.copy()
        # Without a survey, the radio map is too rough to judge a receiver by.
        self._drift = DriftWatch(model.manifest.tiles, len(self.receivers)) if model and model.calibrated else None

    @property
    def corrections_db(self) -> dict[str, float]:
        """By how much each faulty receiver reads too high. That much is taken off its readings."""
        offsets_db = self._drift.offsets_db.tolist() if self._drift else []
        return {receiver: offset for receiver, offset in zip(self.receivers, offsets_db, strict=False) if offset}

    @property
    def networks(self) -> Sequence[Network]:
        """Each tile's, if the model is in use."""
        return self._locator.networks if isinstance(self._locator, TileLocator) else ()

    @property
    def inference_s(self) -> float:
        """Time spent in the networks so far."""
        return self._locator.inference_s if self._locator else 0.0

    def step(self, window: Window) -> Positions:
        """Locate every tag of the next window. A window that is not later than the last starts every tag afresh."""
        return self.step_with_evidence(window).positions

    def step_with_evidence(self, window: Window) -> Step:
        tags, fixes, rssi_dbm = window.tags if self._locator else (), Fixes.blank(0), window.rssi_dbm[:0]
        if self._locator and len(slots := self._locator.memory.advance(window.end, tags)):
            raw_dbm = np.add(window.rssi_dbm, self._masks, dtype=np.float32)
            rssi_dbm = raw_dbm - self._drift.offsets_db if self._drift else raw_dbm
            rssi_dbm[(rssi_dbm < self._limits_dbm[0]) | (rssi_dbm > self._limits_dbm[1])] = np.nan
            fixes = self._locator.locate(slots, rssi_dbm)
            self._locator.memory.set_floors(slots, fixes.floor)
            if self._drift:
                self._drift.observe(raw_dbm, fixes)
        floor = self._floor_today[fixes.floor]
        positions = Positions(window.end, tags, fixes.xy, floor, fixes.radius_m, self._zones.zone_at(fixes.xy, floor))
        return Step(positions, rssi_dbm, fixes.tile)

    def forget(self, tag: str) -> None:
        if self._locator:
            self._locator.memory.forget(tag)


def _floor_ids(site: Site) -> list[str]:
    return [canonical_id(floor.id) for floor in site.floors]


def _geometry(site: Site) -> dict[str, tuple[Receiver, object]]:
    floors = _floor_ids(site)
    return {
        canonical_id(receiver.id): (receiver, (floors[site.floor_index(receiver)], receiver.xyz, receiver.since))
        for receiver in site.placed_receivers
    }


def _differing(trained: Site, today: Site) -> tuple[str, ...]:
    """Receivers that were added, moved, replaced or removed since training."""
    then, now = _geometry(trained), _geometry(today)
    same = {key for key in then.keys() & now.keys() if then[key][1] == now[key][1]}
    return tuple(receiver.id for key, (receiver, _) in (now | then).items() if key not in same)


def _still_describes(trained: Site, today: Site, masked: tuple[str, ...]) -> bool:
    unchanged = sum(receiver.id not in masked for receiver in trained.placed_receivers)
    floors_remain = set(_floor_ids(trained)) <= set(_floor_ids(today))
    return floors_remain and unchanged >= min(_FEWEST_RECEIVERS, max(1, len(today.placed_receivers)))
