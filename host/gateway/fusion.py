"""Receivers' reports, in any order, gathered into the windows that a replay of them would give."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from host.identity import canonical_id
from host.tracking.windows import Rows, Window, average_seconds
from host.wire.messages import Report
from host.wire.records import TagIndex, is_reading, is_shared, join_records, rssi_dbm

CLOSES_AFTER_S = 1.0  # second k is closed at k + 1
MOST_RECORDS_A_SECOND = 500_000
_MOST_SECONDS_OPEN = 10


@dataclass(frozen=True)
class Fused:
    window: Window
    reports: Sequence[Report]  # those that went into it
    shared: Sequence[str]  # enrolled identities that several tags were sending at once


class Fusion:
    def __init__(self, first_second: int) -> None:
        self.next_second = first_second
        self.late: Counter[str] = Counter()  # reports, by receiver
        self.overflowed = 0  # reports beyond the limits
        self.readings = 0  # of enrolled tags
        self._reports: dict[int, list[Report]] = {}
        self._records: Counter[int] = Counter()

    def add(self, report: Report) -> None:
        # Recordings keep milliseconds, and a replay must find each report in the same second.
        second = math.ceil(round(report.time, 3))
        if second < self.next_second:
            self.late[report.receiver] += 1
        elif second >= self.next_second + _MOST_SECONDS_OPEN or self._records[second] >= MOST_RECORDS_A_SECOND:
            self.overflowed += 1
        elif len(report.records):
            self._reports.setdefault(second, []).append(report)
            self._records[second] += len(report.records)

    def restart(self, first_second: int) -> None:
        """Drop what is open: it was dated by a clock that no longer holds."""
        self.next_second = first_second
        self._reports.clear()
        self._records.clear()

    def close(self, tags: TagIndex, receivers: Sequence[str]) -> Fused:
        """The next second's window. Passers-by, and receivers that are not among `receivers`, are left out."""
        second, self.next_second = self.next_second, self.next_second + 1
        reports = self._reports.pop(second, [])
        del self._records[second]
        column_of = {canonical_id(receiver): column for column, receiver in enumerate(receivers)}
        senders = {name: column_of.get(canonical_id(name), -1) for name in {report.receiver for report in reports}}
        reports = [report for report in reports if senders[report.receiver] >= 0]
        records = join_records([report.records for report in reports])
        columns = np.array([senders[report.receiver] for report in reports], np.intp)
        column = np.repeat(columns, np.array([len(report.records) for report in reports], np.intp))
        tag, level, shared = tags.find(records), rssi_dbm(records), is_shared(records)
        kept = np.flatnonzero((tag >= 0) & is_reading(records))
        self.readings += len(kept)
        rows = Rows(np.full(len(kept), float(second)), tag[kept], column[kept], level[kept], records["count"][kept])
        means = average_seconds(rows, len(receivers))
        window = Window(second, [tags.tags[index] for index in means.tag.tolist()], means.rssi_dbm)
        return Fused(window, reports, [tags.tags[index] for index in np.unique(tag[shared & (tag >= 0)]).tolist()])
