"""A survey: readings labelled with where the tag was, standing at a point or walking between waypoints."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from host.errors import SwarmlocError, did_you_mean
from host.recording.file import SURVEY_COLUMNS, ReadingsFile
from host.recording.rows import Row, rows_of
from host.site import Site
from host.wire.messages import Report
from host.wire.records import TagIndex

STAND_S = 20.0
MAX_LEG_S = 120.0  # nobody keeps a steady pace for longer, and a forgotten walk must not fill the memory
LATE_S = 1.5  # by then every report that is stamped within a step has come
_OFF_FLOOR_M = 0.5


@dataclass(frozen=True)
class Place:
    x: float  # metres
    y: float
    floor: str | None = None  # may be left out where the site has one floor


@dataclass
class Step:
    """A standing point, or one leg of a walk."""

    origin: Place
    start: float  # Unix seconds
    target: Place | None  # the origin when standing; None until a leg's next waypoint is reached
    end: float
    offset: int  # the file's size before this step
    heard: Counter[str] = field(default_factory=Counter)  # adverts, by receiver

    def label(self, row: Row, target: Place) -> Row:
        share, origin = (row.time - self.start) / (self.end - self.start), self.origin
        xy = (origin.x + share * (target.x - origin.x), origin.y + share * (target.y - origin.y))
        return row._replace(xy=xy, floor=origin.floor or "")


class Survey:
    """Give it every report. A standing point is written as it comes; a leg, when its end is known."""

    def __init__(self, path: Path, site: Site, tags: Sequence[str]) -> None:
        self.site = site  # may be replaced when the site is edited
        self.steps: list[Step] = []  # of this sitting, oldest first
        self._tags = TagIndex(tags)
        self._unplaced: list[Row] = []  # of the leg being walked
        self.file = ReadingsFile(path, SURVEY_COLUMNS, ("x", "y", "floor") if len(site.floors) > 1 else ("x", "y"))

    @property
    def walking(self) -> bool:
        return bool(self.steps) and self.steps[-1].target is None

    def seconds_left(self, now: float) -> float:
        """Of the standing point being recorded; 0 when there is none."""
        return max(self.steps[-1].end - now, 0.0) if self.steps and not self.walking else 0.0

    def silent_receivers(self, step: Step) -> list[str]:
        return [item.id for item in self.site.receivers if not item.retired and item.id not in step.heard]

    def stand(self, place: Place, now: float, seconds: float = STAND_S) -> Step:
        place = self._checked(place)
        if not 1 <= seconds <= 3600:
            raise SwarmlocError("Stand for between 1 and 3600 seconds.")
        self.stop(now)
        self.steps.append(Step(place, now, place, now + seconds, self.file.size))
        return self.steps[-1]

    def waypoint(self, place: Place, now: float) -> None:
        """Say that the tag is here now: this starts a walk, or ends a straight leg and starts the next."""
        place = self._checked(place)
        leg = self.steps[-1] if self.walking else None
        if leg and now > leg.end:
            self.stop(now)
            raise SwarmlocError(f"That leg took over {MAX_LEG_S:.0f} s, so it was left out. Start the walk again.")
        if leg and leg.origin.floor != place.floor:
            raise SwarmlocError("A leg cannot change floors. Stop the walk, and start another on the new floor.")
        if leg and now > leg.start:
            leg.target, leg.end = place, now
            self.file.append(leg.label(row, place) for row in self._unplaced if row.time <= now)
            self.file.sync()
        self.stop(now)
        self.steps.append(Step(place, now, None, now + MAX_LEG_S, self.file.size))

    def stop(self, now: float) -> None:
        """End a standing point early, or a walk at its last waypoint."""
        self._unplaced.clear()
        if self.walking:
            self.steps.pop()
        elif self.steps:
            self.steps[-1].end = min(self.steps[-1].end, now)

    def undo(self) -> Step:
        """Take the last point or leg out of the file. This ends a walk."""
        if self.walking:
            self.stop(self.steps[-1].start)
        if not self.steps:
            raise SwarmlocError("There is nothing to undo in this sitting.")
        self.file.cut(self.steps[-1].offset)
        return self.steps.pop()

    def redo(self, now: float, seconds: float = STAND_S) -> Step:
        """Record the last standing point afresh."""
        if not self.steps or self.steps[-1].target != self.steps[-1].origin:
            raise SwarmlocError("Only a standing point can be redone. Undo a leg and walk it again.")
        return self.stand(self.undo().origin, now, seconds)

    def add(self, report: Report) -> None:
        recent = self.steps[-3:]
        step = next((step for step in recent if step.start < report.time <= step.end), None)
        if step is None or not (rows := rows_of(report, self._tags)):
            return
        later = [other for other in recent if other.start > step.start]
        # Undoing cuts the file at a step's offset, so no row may follow those of a later step.
        if later and later[0].offset < self.file.size:
            return
        step.heard[report.receiver] += sum(row.adverts for row in rows)
        if step.target is None:
            self._unplaced += rows
            return
        self.file.append(step.label(row, step.target) for row in rows)
        for other in later:
            other.offset = self.file.size

    def close(self) -> None:
        self.file.close()

    def _checked(self, place: Place) -> Place:
        floors = {floor.id: floor for floor in self.site.floors}
        if not floors:
            raise SwarmlocError("The site has no floor yet. Add one to site.toml before surveying.")
        if place.floor is None and len(floors) > 1:
            raise SwarmlocError(f"Say which floor: {', '.join(floors)}.")
        name = next(iter(floors)) if place.floor is None else place.floor
        if name not in floors:
            raise SwarmlocError(f'Floor "{name}" is not in site.toml.{did_you_mean(name, floors)}')
        width, depth = floors[name].size
        sides = ((place.x, width), (place.y, depth))
        if not all(math.isfinite(at) and -_OFF_FLOOR_M <= at <= side + _OFF_FLOOR_M for at, side in sides):
            raise SwarmlocError(f'{place.x:g}, {place.y:g} is off floor "{name}", which is {width:g} by {depth:g} m.')
        return Place(place.x, place.y, name)
