"""Tags that are heard but not enrolled. They are noted only while someone looks at the list, and only in memory."""

from dataclasses import replace

from host.recording.nearby import Nearby, Sighting
from host.wire.messages import Report
from host.wire.records import TagIndex

WATCH_S = 15.0


class PassersBy:
    def __init__(self) -> None:
        self._nearby: Nearby | None = None
        self._watched_until = 0.0

    def look(self, now: float, steady: float) -> dict[str, list[Sighting]]:
        """Strongest first. The first look finds none: it starts the watch, and each look prolongs it."""
        self._nearby, self._watched_until = self._nearby or Nearby(), steady + WATCH_S
        return self._nearby.tags(now)

    def add(self, report: Report, enrolled: TagIndex) -> None:
        if self._nearby:
            self._nearby.add(replace(report, records=report.records[enrolled.find(report.records) < 0]))

    def expire(self, steady: float) -> None:
        if steady > self._watched_until:
            self._nearby = None
