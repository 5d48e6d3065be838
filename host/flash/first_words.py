"""Listens to a board that was just flashed, until it says how it is doing."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from host.site.secrets import BoardKey
from host.transports import listen
from host.transports.serial_port import SerialSource
from host.wire.inbox import Inbox
from host.wire.messages import Health, Heartbeat, Link, Message

_PATIENCE_S = 45
_JOINING_S = 25  # MicroPython names a WiFi failure at once, while it still retries


def _is_settled(heartbeat: Heartbeat) -> bool:
    health = heartbeat.health
    if not health.adverts or health.wifi == Link.TRYING:
        return False
    if health.wifi == Link.UP:
        return Link.TRYING not in (health.gateway, health.broker)
    return health.wifi == Link.OFF or heartbeat.uptime_s >= _JOINING_S


async def first_words(ports: Iterable[str], key: BoardKey) -> Health | None:
    """Its first settled heartbeat, else its last, or None if it stays silent."""
    health = None
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_S) as deadline:

            def note(message: Message) -> None:
                nonlocal health
                if isinstance(message, Heartbeat) and not deadline.expired():
                    health = message.health
                    if _is_settled(message):
                        deadline.reschedule(0)

            await listen(map(SerialSource, ports), Inbox(lambda: {key.key_id: key}), note)
    return health
