"""Where ticks go. No output may block: each has a bounded queue, and drops what its consumer cannot take."""

from typing import Protocol

from host.gateway.tick import Tick


class Output(Protocol):
    dropped: int  # messages that its consumer never got
    trouble: str | None  # why it is not working now

    def publish(self, tick: Tick) -> None: ...

    def forget(self, tag: str) -> None:
        """The tag was erased: take back what can still be taken back."""

    async def close(self) -> None: ...
