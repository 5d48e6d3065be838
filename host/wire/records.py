"""A report's tag records, read in bulk, and the identities in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.arrays import Bools, Floats, Ints
from host.identity import MAC_KIND, canonical_id, pack_id
from host.readings import is_possible

RECORD = np.dtype(
    [
        ("identity", "S21"),  # as host.identity.pack_id gives it; numpy hides trailing zero bytes
        ("mac", "V6"),  # of one sender of that identity
        ("flags", "u1"),
        ("mean", "<i2"),  # tenths of a dBm, averaged in milliwatts
        ("count", "<u2"),
        ("max", "i1"),  # dBm
        ("power", "i1"),  # the dBm at one metre that the tag claims
    ]
)
SHARED_IDENTITY = 0x01
NO_POWER = 127

Records = NDArray[Any]  # [record] of RECORD


def rssi_dbm(records: Records) -> Floats:
    return records["mean"] / np.float32(10)


def is_shared(records: Records) -> Bools:
    """Where several tags send one identity at once, so that the mean describes none of them."""
    return records["flags"] & SHARED_IDENTITY != 0


def is_reading(records: Records) -> Bools:
    """Those that may be used. Windows and recordings must agree on this, or a replay would differ from the live run."""
    return is_possible(rssi_dbm(records)) & ~is_shared(records) & (records["count"] > 0)


def join_records(parts: Sequence[Records]) -> Records:
    # np.concatenate compares the fields of every part, which costs far more than the copy.
    return np.frombuffer(b"".join([part.tobytes() for part in parts]), RECORD)


def identities(tags: Sequence[str]) -> NDArray[np.bytes_]:
    """Empty for a name that no radio could send."""
    return np.array([pack_id(canonical_id(tag)) or b"" for tag in tags], RECORD["identity"])


def make_records(identity: NDArray[np.bytes_], mean_dbm: Floats, count: Ints | int = 1) -> Records:
    """Records as a board would fill them, for simulators."""
    records = np.zeros(len(identity), RECORD)
    records["identity"], records["count"], records["power"] = identity, count, NO_POWER
    records["mean"], records["max"] = np.round(mean_dbm * 10), np.ceil(mean_dbm)
    return records


class TagIndex:
    """Finds records' tags among known ones, with no Python for each record."""

    def __init__(self, tags: Sequence[str]) -> None:
        self.tags = tags
        known = np.append(identities(tags), b"")
        self._order = np.argsort(known, kind="stable")
        self._sorted = known[self._order]
        self._order[self._sorted == b""] = -1
        self._has_macs = bool(np.char.startswith(known, bytes([MAC_KIND])).any())

    def find(self, records: Records) -> Ints:
        """Each record's index into `tags`, or -1. A beacon also matches its sender's MAC."""
        found = self._look_up(np.ascontiguousarray(records["identity"]))
        if self._has_macs:
            senders = np.zeros(int((found < 0).sum()), [("kind", "u1"), ("mac", "V6"), ("rest", "V14")])
            senders["kind"], senders["mac"] = MAC_KIND, records["mac"][found < 0]
            found[found < 0] = self._look_up(senders.view(RECORD["identity"]))
        return found

    def _look_up(self, identity: NDArray[np.bytes_]) -> Ints:
        place = np.searchsorted(self._sorted, identity).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[place] == identity, self._order[place], -1)
