"""What is wrong with a running gateway, in words that say what to do."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from host.gateway.alerts import Trouble, called, trespasses
from host.gateway.clock import ClockState
from host.gateway.fusion import Fused
from host.gateway.receiver_watch import ReceiverWatch
from host.identity import canonical_id
from host.site.schema import Receiver
from host.wire.ledger import LEDGER_FILE

if TYPE_CHECKING:
    from host.gateway.running import Gateway

TIME_SERVICE_GRACE_S = 300
_DEAF_AFTER_S = 600
_LINK_GRACE_S = 10  # a broker's restart, or a replugged board, is not worth an alert
_LINGER_S = 60  # how long a trouble that comes in bursts counts as present


class Health:
    def __init__(self, gateway: "Gateway") -> None:
        self.receivers = ReceiverWatch()
        self._gateway = gateway
        self._listening = gateway.site.gateway.listening
        self._shared_at: dict[str, float] = {}
        self._failing_since: dict[str, float] = {}
        self._lost, self._lost_at = 0, -float("inf")

    @property
    def clock(self) -> ClockState:
        return self._gateway.clock.state(trusted=self._gateway.site.gateway.trust_clock)

    def troubles(self, fused: Fused) -> Iterator[Trouble]:
        """Everything that is wrong as of this second."""
        gateway, pipeline, steady = self._gateway, self._gateway.pipeline, self._gateway.clock.steady()
        yield from trespasses(gateway.site, pipeline.tags, pipeline.zones_of)
        in_use = [receiver for receiver in gateway.site.receivers if not receiver.retired]
        self.receivers.expect((receiver.id for receiver in in_use), steady)
        corrections_db = pipeline.corrections_db()
        for receiver in in_use:
            yield from self._of_receiver(receiver, corrections_db.get(canonical_id(receiver.id), 0), steady)
        yield from self._of_shared_identities(fused, steady)
        yield from self._of_files()
        yield from self._of_links(steady)
        yield from self._of_machine(steady)

    def _of_receiver(self, receiver: Receiver, correction_db: float, steady: float) -> Iterator[Trouble]:
        heard, found = self.receivers.heard(receiver.id), {}
        if self.receivers.silent_s(receiver.id, steady) >= self._gateway.site.gateway.receiver_silent_s:
            found["receiver_dead"] = "is silent. Check its power and its WiFi."
        elif heard and steady - heard.adverts_at >= _DEAF_AFTER_S:
            found["receiver_deaf"] = "answers but hears no Bluetooth at all. Hold a tag to it, or replace it."
        if correction_db:
            reads = f"reads {abs(correction_db):.0f} dB too {'high' if correction_db > 0 else 'low'}"
            found["receiver_drift"] = f"{reads}, which is being corrected. Check that it is not moved or covered."
        for alert, cause in found.items():
            yield Trouble(alert, f"Receiver {called(receiver)} {cause}", receiver=receiver.id)

    def _of_shared_identities(self, fused: Fused, steady: float) -> Iterator[Trouble]:
        tags, seen = self._gateway.pipeline.tags, self._shared_at | dict.fromkeys(fused.shared, steady)
        self._shared_at = {tag: time for tag, time in seen.items() if steady - time < _LINGER_S and tag in tags}
        for tag in self._shared_at:
            advice = "Give each its own major and minor, or enrol each by its MAC."
            yield Trouble("shared_identity", f"Several tags send the identity of {called(tags[tag])}. {advice}", tag)

    def _of_files(self) -> Iterator[Trouble]:
        gateway, files = self._gateway, self._gateway.files
        for name, refusal in (
            ("site", files.site.refusal),
            ("model", files.model.refusal),
            ("secrets", files.secrets.refusal),
        ):
            if refusal:
                yield Trouble(f"{name}_refused", f"{refusal} The gateway goes on without this version.")
        tracker = gateway.pipeline.tracker
        if gateway.pipeline.model and (tracker.masked or not tracker.model):
            effect = "it leaves out" if tracker.model else "it is not used. Changed:"
            changed = ", ".join(tracker.masked[:10]) or "the floors"
            yield Trouble(
                "model_outdated", f"The site has changed since the model, so {effect} {changed}. Train again."
            )
        if gateway.site.gateway.listening != self._listening:
            yield Trouble("restart_needed", "The gateway's address or TLS files have changed. Restart the gateway.")

    def _of_links(self, steady: float) -> Iterator[Trouble]:
        sources = [f"{name}: {problem}" for name, problem in self._gateway.sources.problems().items() if problem]
        failing = {f"{name}_failing": trouble for name, trouble in self._gateway.outputs.troubles().items() if trouble}
        failing |= {"source_failing": " ".join(sources)} if sources else {}
        self._failing_since = {alert: self._failing_since.get(alert, steady) for alert in failing}
        for alert, message in failing.items():
            if steady - self._failing_since[alert] >= _LINK_GRACE_S:
                yield Trouble(alert, message)

    def _of_machine(self, steady: float) -> Iterator[Trouble]:
        gateway, clock = self._gateway, self.clock
        if trouble := gateway.recorder.trouble:
            yield Trouble("history_stopped", f"History has stopped; live positions go on. {trouble}")
        if error := gateway.inbox.ledger_error:
            cause = f"{LEDGER_FILE} cannot be written ({error.strerror}), so a restart would accept old messages again."
            yield Trouble("replay_guard_stopped", f"{cause} Check the disk.")
        if clock == "unset":
            yield Trouble("clock_unset", "The clock is not set, so no history is kept. Give the Pi a time server.")
        elif clock == "unconfirmed" and gateway.clock.uptime_s() >= TIME_SERVICE_GRACE_S:
            advice = "Give the Pi a time server, or a clock with a battery and trust_clock = true."
            yield Trouble("clock_unset", f"No time server has set the clock, so times may be wrong. {advice}")
        if (lost := gateway.skipped_seconds + gateway.fusion.overflowed) > self._lost:
            self._lost, self._lost_at = lost, steady
        if steady - self._lost_at < _LINGER_S:
            yield Trouble("overloaded", "The gateway fell behind and dropped readings. Give it a machine of its own.")
