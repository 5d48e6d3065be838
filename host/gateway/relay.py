"""Receivers' messages as JSON, for a command that listens through the gateway."""

from base64 import b64decode, b64encode
from dataclasses import asdict
from typing import Any

import numpy as np

from host.wire.messages import Health, Heartbeat, Link, Message, Report
from host.wire.records import RECORD


def encode_message(message: Message, now: float) -> dict[str, Any]:
    fields = {"receiver": message.receiver, "time": message.time, "relayed": now}
    if isinstance(message, Report):
        return fields | {"records": b64encode(message.records.tobytes()).decode()}
    return fields | {"boot": message.boot, "uptime_s": message.uptime_s, "health": asdict(message.health)}


def decode_message(fields: dict[str, Any], offset_s: float = 0.0) -> Message:
    """`offset_s` is how far this machine's clock is ahead of the gateway's."""
    receiver, time = fields["receiver"], fields["time"] + offset_s
    if "records" in fields:
        return Report(receiver, time, np.frombuffer(b64decode(fields["records"]), RECORD))
    health = fields["health"] | {name: Link(fields["health"][name]) for name in ("wifi", "gateway", "broker")}
    return Heartbeat(receiver, time, fields["boot"], fields["uptime_s"], Health(**health))
