"""When each receiver was last heard, and what it said of itself."""

from collections.abc import Iterable
from dataclasses import dataclass

from host.identity import canonical_id
from host.wire.messages import Heartbeat, Message


@dataclass
class Heard:
    """Times are on the steady clock, so that a step of the wall clock declares nobody dead."""

    name: str  # as its key spells it
    last: float
    heartbeat: Heartbeat | None = None
    adverts_at: float = 0.0  # when its count of adverts last rose
    restarts: int = 0


class ReceiverWatch:
    def __init__(self) -> None:
        self._by_id: dict[str, Heard] = {}
        self._expected_since: dict[str, float] = {}

    def hear(self, message: Message, steady: float) -> None:
        if (heard := self.heard(message.receiver)) is None:
            heard = self._by_id[canonical_id(message.receiver)] = Heard(message.receiver, steady, adverts_at=steady)
        heard.name, heard.last = message.receiver, steady
        if isinstance(message, Heartbeat):
            before, heard.heartbeat = heard.heartbeat, message
            heard.restarts += bool(before and before.boot != message.boot)
            if message.health.adverts not in (0, before.health.adverts if before else 0):
                heard.adverts_at = steady
        elif len(message.records):
            heard.adverts_at = steady

    def expect(self, receivers: Iterable[str], steady: float) -> None:
        """Silence counts from when a receiver was first expected."""
        self._expected_since = {receiver: self._expected_since.get(receiver, steady) for receiver in receivers}

    def heard(self, receiver: str) -> Heard | None:
        return self._by_id.get(canonical_id(receiver))

    def silent_s(self, receiver: str, steady: float) -> float:
        heard = self.heard(receiver)
        return steady - (heard.last if heard else self._expected_since.get(receiver, steady))
