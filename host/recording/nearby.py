"""What receivers hear at this moment, passers-by included. It is held briefly, in memory alone."""

from dataclasses import dataclass

from host.identity import unpack_id
from host.wire.messages import Report
from host.wire.records import is_shared, rssi_dbm

FORGET_S = 10.0
MAX_TAGS = 2000


@dataclass(frozen=True, slots=True)
class Sighting:
    time: float  # Unix seconds
    receiver: str
    rssi_dbm: float
    adverts: int
    power_dbm: int  # as the tag claims; see host.tracking.proximity
    mac: str
    shared: bool  # several tags send this identity; enrol each by its MAC


class Nearby:
    def __init__(self) -> None:
        self._tags: dict[bytes, dict[str, Sighting]] = {}  # least recently heard first

    def add(self, report: Report) -> None:
        records = report.records
        fields = (records["identity"], rssi_dbm(records), records["count"], records["power"], records["mac"])
        columns = (column.tolist() for column in (*fields, is_shared(records)))
        for identity, mean, count, power, mac, shared in zip(*columns, strict=True):
            self._tags[identity] = sightings = self._tags.pop(identity, {})
            if report.receiver not in sightings or sightings[report.receiver].time <= report.time:
                sighting = Sighting(report.time, report.receiver, round(mean, 1), count, power, mac.hex(), shared)
                sightings[report.receiver] = sighting
        while len(self._tags) > MAX_TAGS:
            del self._tags[next(iter(self._tags))]

    def tags(self, now: float) -> dict[str, list[Sighting]]:
        """Each tag heard lately, with its sightings; both are in order of strength, strongest first."""
        heard = {}
        for identity, sightings in list(self._tags.items()):
            if fresh := [sighting for sighting in sightings.values() if abs(now - sighting.time) < FORGET_S]:
                heard[unpack_id(identity)] = sorted(fresh, key=lambda sighting: -sighting.rssi_dbm)
            else:
                del self._tags[identity]
        return dict(sorted(heard.items(), key=lambda item: -item[1][0].rssi_dbm))
