"""A survey: readings labelled with where the tag was, standing at a point or walking between waypoints."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from host.errors import SwarmlocError, did_you_mean
from host.identity import canonical_id
from host.recording.file import SURVEY_COLUMNS, ReadingsFile
from host.recording.rows import Row, rows_of
from host.site.schema import Site
from host.wire.messages import Report
from host.wire.records import TagIndex

STAND_S = 20.0
MAX_LEG_S = 120.0  # nobody keeps a steady pace for longer, and a forgotten walk must not fill the memory
LATE_S = 1.5  # by then every report that is stamped within a step has come
NO_FLOOR = "The site has no floor yet. Add one before surveying."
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

    def label(self, row: Row) -> Row:
        if (target := self.target) is None or not self.start < row.time <= self.end:
            return row
        share, origin = (row.time - self.start) / (self.end - self.start), self.origin
        xy = (origin.x + share * (target.x - origin.x), origin.y + share * (target.y - origin.y))
        return row._replace(xy=xy, floor=origin.floor or "")


class Survey:
    """Give it every report. Rows are written as they come; a leg's are labelled once its end is known."""

    def __init__(self, path: Path, site: Site, tags: Sequence[str]) -> None:
        self.site = site  # may be replaced when the site is edited
        self.steps: list[Step] = []  # of this sitting, oldest first
        self._tags = TagIndex(tags)
        self._rows: list[Row] | None = None  # of the last step, to be written again; None once that is final
        self.file = ReadingsFile(path, SURVEY_COLUMNS, ("x", "y", "floor") if len(site.floors) > 1 else ("x", "y"))

    @property
    def walking(self) -> bool:
        return bool(self.steps) and self.steps[-1].target is None

    def seconds_left(self, now: float) -> float:
        """Of the standing point being recorded; 0 when there is none."""
        return max(self.steps[-1].end - now, 0.0) if self.steps and not self.walking else 0.0

    def silent_receivers(self, step: Step) -> list[str]:
        heard = set(map(canonical_id, step.heard))
        return [item.id for item in self.site.receivers if not item.retired and canonical_id(item.id) not in heard]

    def stand(self, place: Place, now: float, seconds: float = STAND_S) -> Step:
        place = self.checked(place)
        if not 1 <= seconds <= 3600:
            raise SwarmlocError("Stand for between 1 and 3600 seconds.")
        return self._begin(place, now, place, now + seconds)

    def waypoint(self, place: Place, now: float) -> None:
        """Say that the tag is here now: this starts a walk, or ends a straight leg and starts the next."""
        place = self.checked(place)
        leg = self.steps[-1] if self.walking else None
        if leg and now > leg.end:
            self._drop_last()
            raise SwarmlocError(f"That leg took over {MAX_LEG_S:.0f} s, so it was left out. Start the walk again.")
        if leg and canonical_id(leg.origin.floor or "") != canonical_id(place.floor or ""):
            raise SwarmlocError("A leg cannot change floors. Stop the walk, and start another on the new floor.")
        if leg and now > leg.start:
            leg.target, leg.end = place, now
            self._write_again(leg)
        self._begin(place, now, None, now + MAX_LEG_S)

    def stop(self, now: float) -> None:
        """End a standing point early, or a walk at its last waypoint."""
        if self.walking:
            self._drop_last()
        elif self.steps:
            self.steps[-1].end = min(self.steps[-1].end, now)

    def undo(self) -> Step:
        """Take the last point or leg out of the file. This ends a walk."""
        if self.walking:
            self._drop_last()
        if not self.steps:
            raise SwarmlocError("There is nothing to undo in this sitting.")
        return self._drop_last()

    def redo(self, now: float, seconds: float = STAND_S) -> Step:
        """Record the last standing point afresh."""
        if not self.steps or self.steps[-1].target != self.steps[-1].origin:
            raise SwarmlocError("Only a standing point can be redone. Undo a leg and walk it again.")
        return self.stand(self.undo().origin, now, seconds)

    def add(self, report: Report) -> None:
        step = next((step for step in self.steps[-2:] if step.start < report.time <= step.end), None)
        if step is None or not (rows := rows_of(report, self._tags)):
            return
        if step is self.steps[-1]:
            self.file.append(map(step.label, rows))
            if self._rows is not None:
                self._rows += rows
        elif self._rows is not None:
            self._write_again(self.steps[-1], after=map(step.label, rows))
        else:
            return
        step.heard[report.receiver] += sum(row.adverts for row in rows)

    def close(self) -> None:
        self.file.close()

    def _begin(self, origin: Place, now: float, target: Place | None, end: float) -> Step:
        self.stop(now)
        self._rows = []
        self.steps.append(Step(origin, now, target, end, self.file.size))
        return self.steps[-1]

    def _write_again(self, last: Step, after: Iterable[Row] = ()) -> None:
        """Undoing cuts the file at a step's offset, so late rows of the step before it must go in front."""
        self.file.cut(last.offset)
        self.file.append(after)
        last.offset = self.file.size
        self.file.append(map(last.label, self._rows or ()))
        self.file.sync()

    def _drop_last(self) -> Step:
        self.file.cut(self.steps[-1].offset)
        self.file.sync()
        self._rows = None
        return self.steps.pop()

    def checked(self, place: Place) -> Place:
        """The place with its floor named. Raises if it is not on the site."""
        floors, names = self.site.floors, [floor.id for floor in self.site.floors]
        if not floors:
            raise SwarmlocError(NO_FLOOR)
        if place.floor is None and len(floors) > 1:
            raise SwarmlocError(f"Say which floor: {', '.join(names)}.")
        asked = names[0] if place.floor is None else place.floor
        if (floor := next((floor for floor in floors if canonical_id(floor.id) == canonical_id(asked)), None)) is None:
            raise SwarmlocError(f'Floor "{asked}" is not in site.toml.{did_you_mean(asked, names)}')
        name, (width, depth) = floor.id, floor.size
        sides = ((place.x, width), (place.y, depth))
        if not all(math.isfinite(at) and -_OFF_FLOOR_M <= at <= side + _OFF_FLOOR_M for at, side in sides):
            raise SwarmlocError(f'{place.x:g}, {place.y:g} is off floor "{name}", which is {width:g} by {depth:g} m.')
        return Place(place.x, place.y, name)
