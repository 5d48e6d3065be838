"""From a window to a tick: positions, then zones and presence. It reads no clock, socket or file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from host.events.records import Event
from host.events.zone_events import ZoneEvents
from host.gateway.settings import GatewaySite
from host.gateway.tick import Presence, Tick
from host.identity import canonical_id
from host.site.zones import ZoneMap
from host.tracking.model import Model
from host.tracking.tracker import Tracker
from host.tracking.windows import Window
from host.wire.records import TagIndex


class Pipeline:
    def __init__(self, site: GatewaySite, model: Model | None) -> None:
        self.model, self.tracker = model, _tracker(model, site)
        self.presence = Presence()
        self.zones_of: dict[str, tuple[str, ...]] = {}  # for each tag in any, largest first
        self.seconds = 0  # stepped so far
        self._adopt(site)

    def corrections_db(self) -> dict[str, float]:
        """By canonical id: the model may spell a receiver otherwise than the site does today."""
        return {canonical_id(receiver): offset_db for receiver, offset_db in self.tracker.corrections_db.items()}

    def step(self, window: Window) -> Tick:
        self.seconds += 1
        located = self.tracker.step(window)
        positions = replace(located, zone=self._zone_map.zone_at(located.xy, located.floor))
        events = self.zones.step(positions)
        self._follow(events)
        tick = Tick(self.site, positions, self.tracker.calibrated, events, self.zones_of)
        self.presence.update(tick)
        return tick

    def change(self, site: GatewaySite, model: Model | None, time: int) -> list[Event]:
        """Go on with an edited site or another model. Returns the ends of visits that the edit cut short."""
        if model is not self.model or _geometry(site) != _geometry(self.site):
            self.model, self.tracker = model, _tracker(model, site)
        old_site, old_tags, old_zones = self.site, self.tags, self.zones
        self._adopt(site)
        # A new holder starts as a tag that was never seen.
        handed_on = [tag.id for tag in old_site.tags if tag.id in self.tags and self.tags[tag.id].since != tag.since]
        events = [event for tag in handed_on for event in old_zones.send_away(tag, time)]
        events += self.zones.take_over(old_zones, time)
        self._follow(events)
        self._drop([*handed_on, *(old_tags.keys() - self.tags.keys())])
        return events

    def forget(self, tag: str, time: int) -> None:
        self._follow(self.zones.send_away(tag, time))
        self._drop([tag])

    def shift(self, seconds: int) -> None:
        self.zones.shift(seconds)
        self.presence.shift(seconds)

    def _adopt(self, site: GatewaySite) -> None:
        self.site, settings = site, site.gateway
        self.tags = {tag.id: tag for tag in site.tags}
        self.tag_index = TagIndex(list(self.tags))
        self.zones = ZoneEvents(site, away_after_s=settings.away_after_s, dwell_after_s=settings.dwell_after_s)
        self._zone_map = ZoneMap(site)

    def _drop(self, tags: Sequence[str]) -> None:
        self.presence.forget(tags)
        for tag in tags:
            self.tracker.forget(tag)

    def _follow(self, events: Iterable[Event]) -> None:
        for tag in {event.tag for event in events if event.tag and event.kind in ("enter", "leave")}:
            if zones := self.zones.zones_of(tag):
                self.zones_of[tag] = zones
            else:
                self.zones_of.pop(tag, None)


def _geometry(site: GatewaySite) -> object:
    floors = [(floor.id, floor.size) for floor in site.floors]
    return floors, [(item.id, item.floor, item.xyz, item.since) for item in site.placed_receivers]


def _tracker(model: Model | None, site: GatewaySite) -> Tracker:
    # It is not told of zones or tags, so that drawing a zone or enrolling a tag does not cost it its memory.
    return Tracker(model, site.model_copy(update={"zones": (), "tags": ()}))
