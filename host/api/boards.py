"""The site's part in flashing a board from another machine. The site secret itself never leaves."""

import asyncio
from pathlib import Path
from typing import Annotated

from aiohttp import web
from pydantic import Field

from host.api.requests import Given, body_of, gateway_of
from host.flash.settings import network_settings
from host.flash.site_side import SiteFolder
from host.site.secrets import BoardKey, Network, read_boards

routes = web.RouteTableDef()


class Naming(Given):
    name: Annotated[str, Field(max_length=200)]
    mac: Annotated[str, Field(max_length=40)]
    replace: bool = False


class Admission(Naming):
    key_id: Annotated[int, Field(ge=0, lt=2**32)]
    network: Network


class Release(Given):
    port: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None = None  # all of them
    seconds: Annotated[float, Field(ge=0, le=600)]


@routes.get("/api/boards")
async def boards(request: web.Request) -> web.Response:
    gateway = gateway_of(request)
    await gateway.reload()
    network, known = gateway.files.secrets.value.network, await asyncio.to_thread(read_boards, gateway.site_dir)
    macs = {name: board.mac for name, board in known.items()}
    return web.json_response({"network": network and network.model_dump(), "boards": macs})


@routes.post("/api/boards/key")
async def draw_key(request: web.Request) -> web.Response:
    given, site = await body_of(request, Naming), SiteFolder(gateway_of(request).site_dir)
    key = await asyncio.to_thread(site.draw_key, given.name, given.mac, replace=given.replace)
    return web.json_response({"name": key.receiver, "key_id": key.key_id, "key": key.key.hex()})


@routes.post("/api/boards")
async def admit(request: web.Request) -> web.Response:
    given, gateway = await body_of(request, Admission), gateway_of(request)
    network_settings(given.network)
    await asyncio.to_thread(_admit, gateway.site_dir, given)
    await gateway.reload()
    return web.Response(status=204)


@routes.post("/api/boards/release")
async def release(request: web.Request) -> web.Response:
    given, gateway = await body_of(request, Release), gateway_of(request)
    gateway.sources.release(given.port, gateway.clock.steady() + given.seconds)
    await gateway.reload()
    return web.Response(status=204)


def _admit(site_dir: Path, given: Admission) -> None:
    site = SiteFolder(site_dir)
    # The name is checked again: another board may have taken it while this one was being written.
    name = site.draw_key(given.name, given.mac, replace=given.replace).receiver
    site.admit(BoardKey(name, given.key_id, b""), given.mac, given.network, replace=given.replace)
