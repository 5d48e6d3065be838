"""The part of a report that may be stored: the named tags, and never a passer-by."""

from typing import NamedTuple

import numpy as np

from host.wire.messages import Report
from host.wire.records import TagIndex, is_reading, rssi_dbm


class Row(NamedTuple):
    time: float  # Unix seconds
    receiver: str
    tag: str
    rssi_dbm: float
    adverts: int
    max_dbm: int
    xy: tuple[float, float] | None = None  # metres
    floor: str = ""


def rows_of(report: Report, tags: TagIndex) -> list[Row]:
    records = report.records
    tag, mean = tags.find(records), rssi_dbm(records)
    kept = np.flatnonzero((tag >= 0) & is_reading(records))
    columns = (column[kept].tolist() for column in (tag, mean, records["count"], records["max"]))
    return [Row(report.time, report.receiver, tags.tags[index], *rest) for index, *rest in zip(*columns, strict=True)]
