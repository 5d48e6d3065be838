"""The layout of messages, and the records that they become."""

import hmac
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from host.wire.records import RECORD, Records

MAGIC = b"SL"
VERSION = 1
REPORT, HEARTBEAT, ACKNOWLEDGEMENT = 1, 2, 3

# magic, version, kind, key id, boot, sequence, uptime in seconds and milliseconds, window in milliseconds
HEADER = struct.Struct("<2sBBIIIIHH")
HEARTBEAT_BODY = struct.Struct("<7I4B16s16s")
SEAL_BYTES = 16
MAX_MESSAGE_BYTES = 1400
MAX_RECORDS = (MAX_MESSAGE_BYTES - HEADER.size - SEAL_BYTES) // RECORD.itemsize
RESET_CAUSES = {1: "power on", 2: "reset or crash", 3: "watchdog", 4: "deep sleep", 5: "soft reset"}


class Link(IntEnum):
    """How one of a board's connections stands."""

    OFF = 0  # not set up
    UP = 1
    TRYING = 2
    NOT_FOUND = 3  # no such WiFi network, or the name does not resolve
    REFUSED = 4  # a wrong password
    SILENT = 5  # no answer


@dataclass(frozen=True, slots=True)
class Report:
    """What one receiver heard in one of its windows, or a part of that: a message holds at most MAX_RECORDS."""

    receiver: str
    time: float  # Unix seconds on this host's clock, at the middle of the receiver's window
    records: Records  # read-only; passers-by too; none when nothing was heard


@dataclass(frozen=True, slots=True)
class Health:
    """A board's account of itself. Counts run from its last start and wrap at 2**29."""

    adverts: int = 0  # from every device, beacon or not
    drops: int = 0  # adverts of the site's own tags that found no room
    turned_away: int = 0  # adverts of other beacons that found no room
    errors: int = 0  # exceptions survived
    scan_restarts: int = 0
    unsent: int = 0  # messages that a transport had to drop
    free_heap_bytes: int = 0
    reset_cause: int = 1  # a key of RESET_CAUSES
    wifi: Link = Link.OFF
    gateway: Link = Link.OFF
    broker: Link = Link.OFF
    version: str = ""  # of the firmware's files
    micropython: str = ""

    @classmethod
    def unpack(cls, body: bytes) -> "Health":
        *numbers, wifi, gateway, broker, version, micropython = HEARTBEAT_BODY.unpack(body)
        texts = [text.rstrip(b"\0").decode("ascii") for text in (version, micropython)]
        if not "".join(texts).isprintable():
            raise ValueError("a version holds control characters")
        fields: list[Any] = [*numbers, Link(wifi), Link(gateway), Link(broker), *texts]
        return cls(*fields)


@dataclass(frozen=True, slots=True)
class Heartbeat:
    """Sent every five seconds."""

    receiver: str
    time: float  # Unix seconds on this host's clock
    boot: int  # starts since it was flashed
    uptime_s: float
    health: Health


Message = Report | Heartbeat


def seal(key: bytes, content: bytes) -> bytes:
    return hmac.digest(key, content, "sha256")[:SEAL_BYTES]
