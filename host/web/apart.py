"""Work done in another process, so that the gateway neither grows nor misses a tick."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from host.errors import SwarmlocError
from host.files.paths import version_of

_NICENESS = 10


@asynccontextmanager
async def running(
    module: str, *arguments: str | Path, given: BinaryIO | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    """`python -m module` at a low priority, reading `given`. It and its workers end with the block."""
    pipe, source = asyncio.subprocess.PIPE, given or asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", module, *arguments, stdin=source, stdout=pipe, stderr=pipe, start_new_session=True
    )
    try:
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()


async def output_of(module: str, *arguments: str | Path, given: BinaryIO | None = None) -> bytes:
    async with running(module, *arguments, given=given) as process:
        printed, complaints = await process.communicate()
    if process.returncode:
        last_line = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        raise SwarmlocError(failure(process.returncode, last_line))
    return printed


def failure(status: int | None, last_line: str) -> str:
    if status and status < 0:
        return f"The work was ended by signal {-status}. The machine may have run out of memory."
    return last_line or f"The work failed with status {status}."


class Answer:
    """The JSON that a module prints for a site folder, worked out again only when one of `inputs` has changed."""

    def __init__(self, module: str, site_dir: Path, inputs: Sequence[str]) -> None:
        self._module, self._site_dir, self._inputs = module, site_dir.resolve(), inputs
        self._known: tuple[object, Any] = None, None
        self._working = asyncio.Lock()

    async def get(self) -> Any:
        async with self._working:
            version = [version_of(self._site_dir / name) for name in self._inputs]
            if version != self._known[0]:
                self._known = version, json.loads(await output_of(self._module, self._site_dir))
            return self._known[1]
