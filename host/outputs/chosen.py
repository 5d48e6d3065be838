"""The outputs that the site's settings ask for, started and stopped as those change."""

from collections.abc import Callable
from pathlib import Path

from host.errors import SwarmlocError
from host.gateway.alerts import Alerts
from host.gateway.credentials import Credentials
from host.gateway.pipeline import Pipeline
from host.gateway.settings import MQTT_TOPIC, Settings
from host.gateway.sources import with_site_ca
from host.gateway.tick import Tick
from host.outputs import Output
from host.outputs.mqtt import MqttOutput
from host.outputs.webhook import Webhook
from host.transports.addresses import Broker


class Outputs:
    def __init__(self, site_dir: Path, pipeline: Pipeline, alerts: Alerts) -> None:
        self.running: dict[str, Output] = {}
        self._site_dir, self._pipeline, self._alerts = site_dir, pipeline, alerts
        self._started_with: dict[str, tuple[str | None, ...]] = {}
        self._unstarted: dict[str, str] = {}
        self._dropped_before = 0

    @property
    def dropped(self) -> int:
        return self._dropped_before + sum(output.dropped for output in self.running.values())

    def troubles(self) -> dict[str, str | None]:
        return {name: output.trouble for name, output in self.running.items()} | self._unstarted

    def publish(self, tick: Tick) -> None:
        for output in self.running.values():
            output.publish(tick)

    def forget(self, tag: str) -> None:
        for output in self.running.values():
            output.forget(tag)

    async def follow(self, settings: Settings, credentials: Credentials) -> None:
        def mqtt() -> Output:
            url = with_site_ca(settings.mqtt or "", self._site_dir)
            broker = Broker.parse(url, credentials.mqtt_password, MQTT_TOPIC)
            return MqttOutput(broker, settings.home_assistant, self._pipeline, self._alerts)

        await self._keep("mqtt", (settings.mqtt, credentials.mqtt_password, settings.home_assistant), mqtt)
        await self._keep("webhook", (credentials.webhook,), lambda: Webhook(credentials.webhook))

    async def close(self) -> None:
        while self.running:
            await self.running.popitem()[1].close()

    async def _keep(self, name: str, choices: tuple[str | None, ...], start: Callable[[], Output]) -> None:
        """The first of `choices` is the output's address; without one it is off."""
        if self._started_with.get(name) == choices and name not in self._unstarted:
            return
        self._started_with[name] = choices
        self._unstarted.pop(name, None)
        if old := self.running.pop(name, None):
            self._dropped_before += old.dropped
            await old.close()
        try:
            if choices[0]:
                self.running[name] = start()
        except SwarmlocError as error:
            self._unstarted[name] = str(error)
