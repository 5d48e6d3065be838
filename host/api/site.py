"""The site as the gateway has it now, and its tags."""

from aiohttp import web

from host.api.guard import viewable
from host.api.requests import gateway_of

routes = web.RouteTableDef()


@routes.get("/api/site")
@viewable
async def site(request: web.Request) -> web.Response:
    return web.json_response(text=gateway_of(request).site.model_dump_json(exclude={"gateway"}))


@routes.get("/api/tags")
@viewable
async def tags(request: web.Request) -> web.Response:
    pipeline = gateway_of(request).pipeline
    found = [
        {
            "id": tag.id,
            "name": tag.name,
            "heard": pipeline.presence.heard_at.get(tag.id),
            "position": pipeline.presence.position(tag.id),
        }
        for tag in pipeline.site.tags
    ]
    return web.json_response({"tags": found})
