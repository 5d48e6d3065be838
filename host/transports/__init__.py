"""Serial, UDP and MQTT, each opened from a string, all handing on the same messages."""

import asyncio
from collections.abc import Callable, Iterable

from host.errors import SwarmlocError
from host.transports.addresses import UDP_PORT, Broker, host_and_port
from host.transports.mqtt import MqttSource
from host.transports.serial_port import SerialSource
from host.transports.source import Source
from host.transports.udp import UdpSource
from host.wire.inbox import Inbox
from host.wire.messages import Message


def open_source(text: str, broker_password: str = "") -> Source:
    """Read `serial:PORT[?lines=low]`, `udp[:[HOST:]PORT]` or `mqtt[s]://...`. Nothing is opened before `listen`."""
    scheme, _, rest = text.partition(":")
    if scheme == "serial" and rest:
        return SerialSource(rest.removesuffix("?lines=low"), lines_low=rest.endswith("?lines=low"))
    if scheme == "udp":
        return UdpSource(*host_and_port(f":{rest}" if rest.isdecimal() else rest.removeprefix("//"), UDP_PORT))
    if scheme in ("mqtt", "mqtts"):
        return MqttSource(Broker.parse(text, broker_password))
    shown = text.rpartition("@")[2]
    raise SwarmlocError(f'"{shown}" is not a source. Write serial:PORT, udp, udp:PORT or mqtt://HOST.')


async def listen(sources: Iterable[Source], inbox: Inbox, deliver: Callable[[Message], object]) -> None:
    """Until cancelled, call `deliver` in the event loop with each message that the inbox accepts."""

    def receive(data: bytes, reply: Callable[[bytes], object] | None) -> None:
        if (message := inbox.receive(data, reply)) is not None:
            deliver(message)

    async with asyncio.TaskGroup() as tasks:
        for source in sources:
            tasks.create_task(source.run(receive))
