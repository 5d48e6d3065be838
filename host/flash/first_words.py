"""Listens to a board that was just flashed, until it says how it is doing."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from host.site.secrets import BoardKey
from host.transports import listen
from host.transports.serial_port import SerialSource
from host.wire.inbox import Inbox
from host.wire.messages import Health, Heartbeat, Link, Message

PATIENCE_S = 45.0


def _is_settled(health: Health) -> bool:
    waiting = health.wifi == Link.TRYING or (health.wifi == Link.UP and Link.TRYING in (health.gateway, health.broker))
    return health.adverts > 0 and not waiting


async def first_words(ports: Iterable[str], key: BoardKey, patience_s: float = PATIENCE_S) -> Health | None:
    """Its first settled heartbeat, else its last, or None if it stays silent."""
    health = None
    with suppress(TimeoutError):
        async with asyncio.timeout(patience_s) as deadline:

            def note(message: Message) -> None:
                nonlocal health
                if isinstance(message, Heartbeat) and not deadline.expired():
                    health = message.health
                    if _is_settled(health):
                        deadline.reschedule(0)

            await listen(map(SerialSource, ports), Inbox(lambda: {key.key_id: key}), note)
    return health
