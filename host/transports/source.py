"""What every transport has in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

RETRY_S = 1.0

# Takes one message's bytes and, where the transport can answer, a way to do so.
Receive = Callable[[bytes, Callable[[bytes], object] | None], None]


class Source(ABC):
    """Somewhere that messages come from."""

    def __init__(self, name: str) -> None:
        self.name = name  # holds no password
        self.problem: str | None = "not opened yet"  # None while it works

    async def run(self, receive: Receive) -> None:
        """Listen until cancelled, opening the source again whenever it fails."""
        while True:
            try:
                await self._listen(receive)
            except OSError as error:
                self.problem = self._explain(error)
            await asyncio.sleep(RETRY_S)

    @abstractmethod
    async def _listen(self, receive: Receive) -> None:
        """Open the source, clear `problem`, and pass messages on until it fails."""

    def _explain(self, error: OSError) -> str:
        return error.strerror or str(error)
