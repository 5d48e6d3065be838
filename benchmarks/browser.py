"""The machine's own Chromium, kept off the network, for the web benchmark and the web tests."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from playwright.async_api import Browser, async_playwright

from benchmarks.figures import Skipped

SCREENS: dict[str, dict[str, Any]] = {
    "desktop": {"viewport": {"width": 1366, "height": 800}},
    "phone": {
        "viewport": {"width": 390, "height": 760},
        "device_scale_factor": 2,
        "is_mobile": True,
        "has_touch": True,
    },
}
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@asynccontextmanager
async def chromium() -> AsyncIterator[Browser]:
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        raise Skipped("there is no chromium on PATH")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser
