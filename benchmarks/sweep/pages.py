"""Each page and each of its tabs, from the click until its requests are answered and a frame is drawn."""

import asyncio
import time
from collections.abc import Awaitable

from playwright.async_api import Request

from benchmarks.browser import SCREENS, chromium
from benchmarks.figures import Figure
from benchmarks.sweep.routes import PROMPT_S


async def pages(link: str) -> list[Figure]:
    async with chromium() as browser:
        page, waiting, figures = await browser.new_page(**SCREENS["desktop"]), set[Request](), []
        page.on("request", lambda request: None if "/api/stream" in request.url else waiting.add(request))
        page.on("requestfinished", lambda request: waiting.discard(request))
        page.on("requestfailed", lambda request: waiting.discard(request))

        async def timed(name: str, action: Awaitable[object]) -> None:
            started = time.perf_counter()
            await action
            await page.locator("#panel > *").first.wait_for()
            while True:
                await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
                if not waiting:
                    break
                await asyncio.sleep(0.01)
            figures.append(Figure(f"page {name}", time.perf_counter() - started, "s", at_most=PROMPT_S))

        await timed("Live, from the sign-in link", page.goto(link))
        for name in ("History", "Set up", "Survey", "Train", "Health"):
            await timed(name, page.get_by_role("navigation").get_by_role("link", name=name).click())
            tabs = page.locator("#panel .tabs").first.get_by_role("button")
            for number, tab in list(enumerate(await tabs.all_inner_texts()))[1:]:
                await timed(f"{name}, {tab}", tabs.nth(number).click())
        return figures
