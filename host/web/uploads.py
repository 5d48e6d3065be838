"""Request bodies too large for memory."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import BinaryIO, cast

from aiohttp import web

from host.api.requests import Refusal, gateway_of

_CHUNK_BYTES = 262_144
_STALLED_S = 30


@asynccontextmanager
async def uploaded(request: web.Request, what: str, most_bytes: int) -> AsyncIterator[BinaryIO]:
    """The body as a nameless file. One that announces too great a size is refused unread."""
    too_large = Refusal(413, f"The {what} is larger than {most_bytes // 1_000_000} MB.")
    if (request.content_length or 0) > most_bytes:
        raise too_large
    # In the site folder: a Pi's /tmp may be in memory.
    with tempfile.TemporaryFile(dir=gateway_of(request).site_dir) as file:
        try:
            while chunk := await asyncio.wait_for(request.content.read(_CHUNK_BYTES), _STALLED_S):
                if file.tell() + len(chunk) > most_bytes:
                    raise too_large
                await asyncio.to_thread(file.write, chunk)
        except TimeoutError:
            raise Refusal(408, f"The {what} stopped arriving. Send it again.") from None
        file.seek(0)
        yield cast(BinaryIO, file)
