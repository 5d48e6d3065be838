"""The running gateway: messages come in at any time, and once a second a tick goes out."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from host.events.records import Event
from host.gateway.alerts import Alerts
from host.gateway.clock import Clock
from host.gateway.credentials import Credentials
from host.gateway.fusion import CLOSES_AFTER_S, Fused, Fusion
from host.gateway.health import Health
from host.gateway.passers_by import PassersBy
from host.gateway.pipeline import Pipeline
from host.gateway.settings import GatewaySite
from host.gateway.site_files import SiteFiles
from host.gateway.sources import Sources, wanted_sources
from host.history.database import HISTORY_FILE
from host.history.recorder import Policy, Recorder
from host.identity import canonical_id
from host.outputs.chosen import Outputs
from host.outputs.streams import Stream
from host.transports.udp import UdpSource
from host.wire.inbox import Inbox
from host.wire.messages import Message, Report

log = logging.getLogger("swarmloc")

_LOOK_AT_FILES_EVERY_S = 0.5
_MOST_SECONDS_BEHIND = 5
_CATCH_UP_PAUSE_S = 0.05  # lets waiting datagrams in before an overdue second is closed
_DELAYS_KEPT = 300


class Gateway:
    """Make it inside the event loop, and use it only there."""

    def __init__(self, site_dir: Path, files: SiteFiles, udp: UdpSource, clock: Clock) -> None:
        self.site_dir, self.files, self.clock = site_dir, files, clock
        self.pipeline = Pipeline(files.site.value, files.model.value)
        self.fusion = Fusion(math.ceil(clock.now()))
        self.inbox = Inbox.of_site(site_dir, unix_clock=clock.now, steady_clock=clock.steady)
        self.sources = Sources(site_dir, udp, self.inbox, self.deliver)
        self.recorder = Recorder(
            site_dir / HISTORY_FILE, self.site, self._policy(), lambda: self.pipeline.zones.visits()
        )
        self.alerts, self.health, self.passers_by = Alerts(), Health(self), PassersBy()
        self.outputs = Outputs(site_dir, self.pipeline, self.alerts)
        self.ticks = Stream()
        self.message_taps: set[Callable[[Message], object]] = set()  # given each authentic message as it comes
        self.second_taps: set[Callable[[Fused], object]] = set()  # given each second once it is published
        self.position_count = self.skipped_seconds = 0
        self.delays_s: deque[float] = deque(maxlen=_DELAYS_KEPT)  # from a second's closing to its publication
        self._edit_events: list[Event] = []
        self._reloading = asyncio.Lock()

    @property
    def site(self) -> GatewaySite:
        return self.pipeline.site

    @property
    def credentials(self) -> Credentials:
        return self.files.secrets.value.credentials

    @property
    def now(self) -> int:
        return int(self.clock.now())

    def deliver(self, message: Message) -> None:
        self.health.receivers.hear(message, self.clock.steady())
        if isinstance(message, Report):
            self.fusion.add(message)
            self.passers_by.add(message, self.pipeline.tag_index)
        for tap in tuple(self.message_taps):
            tap(message)

    def tick(self) -> None:
        """Close the next second and publish it."""
        fused = self.fusion.close(self.pipeline.tag_index, self.pipeline.tracker.receivers)
        time, tick = fused.window.end, self.pipeline.step(fused.window)
        events = [*tick.events, *self.alerts.update(time, self.health.troubles(fused))]
        tick, self._edit_events = replace(tick, events=[*self._edit_events, *events]), []
        if self.ticks.listeners:
            self.ticks.send(tick.line)
        self.outputs.publish(tick)
        self.delays_s.append(self.clock.now() - time - CLOSES_AFTER_S)
        self.position_count += len(tick.positions.tags)
        self.passers_by.expire(self.clock.steady())
        self.recorder.policy = self._policy()
        if self.health.clock != "unset":
            self.recorder.add(tick.positions, events)
        for tap in tuple(self.second_taps):
            tap(fused)

    def tick_if_due(self) -> float:
        """Returns how long to wait before asking again."""
        if step_s := self.clock.follow_step():
            log.warning("The system clock was stepped by %+.1f s.", step_s)
            self.pipeline.shift(round(step_s))
            self.fusion.restart(math.ceil(self.clock.now()) + 1)
        overdue_s = self.clock.now() - self.fusion.next_second - CLOSES_AFTER_S
        if overdue_s > _MOST_SECONDS_BEHIND:
            self.skipped_seconds += math.ceil(self.clock.now()) - self.fusion.next_second
            self.fusion.restart(math.ceil(self.clock.now()))
        elif overdue_s >= 0:
            self.tick()
        wait_s = self.fusion.next_second + CLOSES_AFTER_S - self.clock.now()
        return wait_s if wait_s > 0 else _CATCH_UP_PAUSE_S

    async def run(self) -> None:
        """Until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_files())
            while True:
                await asyncio.sleep(self.tick_if_due())

    async def reload(self, *, at_once: bool = True) -> None:
        """Take up the site folder's files as they are now. Call it after changing one, so as not to wait a second."""
        async with self._reloading:
            wanted = await asyncio.to_thread(self._read_files, at_once)
            site, model, secrets = self.files.site.value, self.files.model.value, self.files.secrets.value
            if site is not self.site or model is not self.pipeline.model:
                ended = self.pipeline.change(site, model, self.fusion.next_second - 1)
                self._edit_events += ended
                self.recorder.change_site(site, self.now, ended)
            password = secrets.network.broker_password if secrets.network else ""
            await self.sources.follow(wanted, password, self.clock.steady())
            await self.outputs.follow(site.gateway, secrets.credentials)

    async def erase(self, tag: str) -> None:
        """Remove all that is held on a tag, whether it is still enrolled or not."""
        for enrolled in self.pipeline.tags:
            if canonical_id(enrolled) == canonical_id(tag):
                self.pipeline.forget(enrolled, self.now)
                self.alerts.forget(enrolled)
                self.outputs.forget(enrolled)
        await self.recorder.erase(tag)

    async def close(self) -> None:
        self.ticks.end()
        await self.sources.close()
        self.inbox.close()
        await self.outputs.close()
        await asyncio.to_thread(self.recorder.close, self.now)

    async def _follow_files(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_AT_FILES_EVERY_S)
            await self.reload(at_once=False)

    def _read_files(self, at_once: bool) -> list[str]:
        self.files.refresh(at_once=at_once)
        return wanted_sources(self.files.site.value.gateway, self.files.secrets.value.network)

    def _policy(self) -> Policy:
        settings = self.site.gateway
        clock_is_set = self.clock.state(trusted=settings.trust_clock) == "set"
        return Policy(settings.retention_days, settings.flush_s, settings.reserve_mb, clock_is_set)
