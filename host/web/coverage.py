"""The survey so far: where it has been, and its file for a laptop to train on."""

import asyncio

from aiohttp import web

from host.api.requests import GATEWAY, gateway_of
from host.recording.file import has_rows
from host.site.schema import SITE_FILE, SURVEY_FILE
from host.web.apart import Answer

routes = web.RouteTableDef()

_PLACES = web.AppKey("surveyed_places", Answer)
_CHUNK_BYTES = 1_000_000


def install(app: web.Application) -> None:
    app[_PLACES] = Answer("host.web.surveyed", app[GATEWAY].site_dir, (SITE_FILE, SURVEY_FILE))
    app.add_routes(routes)


@routes.get("/api/coverage")
async def coverage(request: web.Request) -> web.Response:
    surveyed = has_rows(gateway_of(request).site_dir / SURVEY_FILE)
    return web.json_response({"places": await request.app[_PLACES].get() if surveyed else []})


@routes.get("/api/survey.csv", allow_head=False)
async def survey_file(request: web.Request) -> web.StreamResponse:
    path = gateway_of(request).site_dir / SURVEY_FILE
    if not has_rows(path):
        return web.Response(status=204)
    with path.open("rb") as file:
        # Rows are appended whole on this loop, so the size as of now ends at a line, even during a sitting.
        response, left = web.StreamResponse(headers={"Content-Type": "text/csv"}), path.stat().st_size
        response.content_length = left
        response.force_close()  # an undo may shorten the file meanwhile, which the client must notice
        await response.prepare(request)
        while chunk := await asyncio.to_thread(file.read, min(left, _CHUNK_BYTES)):
            await response.write(chunk)
            left -= len(chunk)
    return response
