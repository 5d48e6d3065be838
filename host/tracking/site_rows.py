"""From readings that name their tags and receivers to the numbered rows that windows are made of."""

from collections.abc import Sequence

import numpy as np

from host.arrays import Ints
from host.identity import canonical_id
from host.readings import Readings
from host.site.schema import SITE_FILE, Site
from host.tracking.windows import Rows


class SiteRows:
    """Numbers tags as it meets them, across files and chunks.

    `columns` are the receivers that the rows are for, by default the site's placed ones. Rows of the site's other
    receivers are known and ignored, and so are rows from before a receiver was moved.
    """

    def __init__(self, site: Site, columns: Sequence[str] | None = None, source: str = SITE_FILE) -> None:
        self.tags: list[str] = []
        self._index_of_tag: dict[str, int] = {}
        self._source = source
        columns = [receiver.id for receiver in site.placed_receivers] if columns is None else columns
        since = {canonical_id(receiver.id): receiver.since for receiver in site.receivers}
        taken = {canonical_id(name) for name in columns}
        others = [receiver.id for receiver in site.receivers if canonical_id(receiver.id) not in taken]
        self._known = [*columns, *others]
        starts = [since.get(canonical_id(name)) for name in columns]
        self._from = np.array([start.timestamp() if start else -np.inf for start in starts] + [np.inf] * len(others))

    def number(self, readings: Readings) -> tuple[Rows, Ints]:
        """The rows in use, and where each stood in `readings`."""
        receiver = readings.indices(readings.receiver, self._known, "receiver", self._source)
        tag = np.array([self._number_tag(text) for text in readings.tag.texts], np.intp)[readings.tag.codes]
        # A table without times cannot be older than a move.
        time = readings.time if "time" in readings.columns else np.finfo(float).max
        used = np.flatnonzero(time >= self._from[receiver])
        return Rows(readings.time[used], tag[used], receiver[used], readings.rssi_dbm[used], readings.count[used]), used

    def _number_tag(self, text: str) -> int:
        if text not in self._index_of_tag:
            index = self._index_of_tag[text] = self._index_of_tag.setdefault(canonical_id(text), len(self.tags))
            if index == len(self.tags):
                self.tags.append(text)
        return self._index_of_tag[text]
