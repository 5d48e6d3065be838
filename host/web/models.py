"""The model in use and the one before it: what they report, taking a new one, and going back."""

import asyncio
import shutil
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from aiohttp import web

from host.api.requests import GATEWAY, Refusal
from host.errors import SwarmlocError
from host.files.atomic import replacing
from host.gateway.running import Gateway
from host.site.schema import MODEL_FILE
from host.tracking.model import MAX_MODEL_BYTES, Model, read_model
from host.tracking.tracker import Tracker
from host.web.uploads import uploaded

routes = web.RouteTableDef()

PREVIOUS_MODEL_FILE = "previous.swarmloc"


class Shelf:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._current, self._previous = gateway.site_dir / MODEL_FILE, gateway.site_dir / PREVIOUS_MODEL_FILE
        self._changing = asyncio.Lock()
        self._dated: tuple[Model | None, float | None] = None, None

    async def adopt(self, file: BinaryIO, name: str) -> None:
        """Put a model to use if it is whole and fits the site, and keep the one that it replaces."""
        async with self._changing:
            await asyncio.to_thread(self._check, file, name)
            await asyncio.to_thread(self._store, file)
            await self._gateway.reload()

    async def restore(self) -> None:
        """The two change places, so restoring twice undoes it."""
        if not self._previous.exists():
            raise Refusal(409, "There is no earlier model to go back to.")
        await self.adopt(BytesIO(await asyncio.to_thread(self._previous.read_bytes)), "The previous model")

    def installed(self) -> float | None:
        """When the model in use was put there, in Unix seconds."""
        model = self._gateway.pipeline.model
        if model is not self._dated[0]:
            self._dated = model, self._current.stat().st_mtime if model and self._current.exists() else None
        return self._dated[1]

    def state(self) -> dict[str, Any]:
        model = self._gateway.pipeline.model
        return {
            "current": model and {"calibrated": model.calibrated, "report": model.report},
            "installed": self.installed(),
            "has_previous": self._previous.exists(),
        }

    def _check(self, file: BinaryIO, name: str) -> None:
        if Tracker(read_model(file, name), self._gateway.site).model is None:
            raise SwarmlocError(f"{name} was trained for other floors or receivers than this site has. Train again.")

    def _store(self, file: BinaryIO) -> None:
        # The new one is written first: a full disk must cost neither of the two that are there.
        with replacing(self._current) as draft:
            file.seek(0)
            shutil.copyfileobj(file, draft)
            draft.flush()
            if self._current.exists() and not self._gateway.files.model.refusal:
                _copy(self._current, self._previous)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, replacing(target) as copy:
        shutil.copyfileobj(original, copy)


SHELF = web.AppKey("shelf", Shelf)


def install(app: web.Application) -> None:
    app[SHELF] = Shelf(app[GATEWAY])
    app.add_routes(routes)


@routes.get("/api/model")
async def state(request: web.Request) -> web.Response:
    return web.json_response(request.app[SHELF].state())


@routes.put("/api/model")
async def upload(request: web.Request) -> web.Response:
    async with uploaded(request, "model", MAX_MODEL_BYTES) as file:
        await request.app[SHELF].adopt(file, "The upload")
    return web.Response(status=204)


@routes.post("/api/model/restore")
async def restore(request: web.Request) -> web.Response:
    await asyncio.shield(request.app[SHELF].restore())
    return web.Response(status=204)
