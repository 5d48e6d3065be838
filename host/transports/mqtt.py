"""Messages that boards publish to a broker."""

import asyncio
import ssl
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from host.errors import file_error
from host.transports.addresses import Broker
from host.transports.source import Receive, Source

_KEEPALIVE_S = 15


def broker_client(broker: Broker) -> Client:
    """A client that connects, and keeps reconnecting, once its `loop_start` is called."""
    client = Client(CallbackAPIVersion.VERSION2)
    if broker.user:
        client.username_pw_set(broker.user, broker.password)
    if broker.tls:
        try:
            client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
        except OSError:
            raise file_error(str(broker.ca_file), "this is not a readable PEM certificate.") from None
    client.reconnect_delay_set(1, 8)
    client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
    return client


class MqttSource(Source):
    def __init__(self, broker: Broker) -> None:
        super().__init__(f"{'mqtts' if broker.tls else 'mqtt'}://{broker.host}:{broker.port}/{broker.topic}")
        self._topic, self._client = broker.topic, broker_client(broker)

    async def _listen(self, receive: Receive) -> None:
        loop, client = asyncio.get_running_loop(), self._client

        def on_message(_client: Client, _userdata: Any, message: MQTTMessage) -> None:
            if not message.retain:  # boards retain nothing, so that would be an old message of unknown age
                loop.call_soon_threadsafe(receive, bytes(message.payload), None)

        client.on_message = on_message
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_connect_fail = client.on_disconnect = self._on_lost
        client.loop_start()
        try:
            await asyncio.Event().wait()
        finally:
            client.on_message = None
            client.disconnect()
            await asyncio.to_thread(client.loop_stop)

    def _on_connect(self, client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self.problem = f"the broker refused: {reason}. Check the user and the password."
        else:
            client.subscribe(f"{self._topic}/+")

    def _on_subscribe(self, _client: Client, _userdata: Any, _id: int, reasons: list[ReasonCode], _: Any) -> None:
        self.problem = "the broker refused the topic. Check its access list." if reasons[0].is_failure else None

    def _on_lost(self, *_: Any) -> None:
        if not (self.problem or "").startswith("the broker refused"):
            self.problem = "cannot reach the broker. Check its address and, with TLS, its certificate."
