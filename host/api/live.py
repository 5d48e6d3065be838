"""The present: positions, the live streams, and who is heard but not enrolled."""

import asyncio
from contextlib import suppress
from dataclasses import asdict

from aiohttp import web

from host.api.guard import role_of, viewable
from host.api.requests import gateway_of
from host.gateway.relay import encode_message
from host.gateway.tick import json_line
from host.outputs.streams import Stream
from host.wire.messages import Message

routes = web.RouteTableDef()

_STALLED_S = 30
_QUIET_S = 2


@routes.get("/api/positions")
@viewable
async def positions(request: web.Request) -> web.Response:
    gateway = gateway_of(request)
    return web.json_response(
        {
            "time": gateway.fusion.next_second - 1,
            "calibrated": gateway.pipeline.tracker.calibrated,
            "positions": gateway.pipeline.presence.positions(),
            "alerts": [alert.as_json() for alert in gateway.alerts.active()],
        }
    )


@routes.get("/api/stream", allow_head=False)
@viewable
async def stream(request: web.Request) -> web.StreamResponse:
    return await send_events(request, gateway_of(request).ticks)


@routes.get("/api/messages", allow_head=False)
async def messages(request: web.Request) -> web.StreamResponse:
    gateway, relayed = gateway_of(request), Stream()

    def tap(message: Message) -> None:
        relayed.send(json_line(encode_message(message, gateway.clock.now())))

    gateway.message_taps.add(tap)
    try:
        with gateway.ticks.listening() as seat:  # so that this stream counts towards the limit
            seat.end()
            return await send_events(request, relayed)
    finally:
        gateway.message_taps.remove(tap)


@routes.get("/api/nearby")
async def nearby(request: web.Request) -> web.Response:
    gateway = gateway_of(request)
    heard = gateway.passers_by.look(gateway.clock.now(), gateway.clock.steady())
    tags = [{"tag": tag, "heard_by": [asdict(sighting) for sighting in sightings]} for tag, sightings in heard.items()]
    return web.json_response({"tags": tags})


async def send_events(request: web.Request, source: Stream) -> web.StreamResponse:
    """A stream's lines as server-sent events, until it ends, the client stalls or leaves, or its key is revoked."""
    role, response = role_of(request), web.StreamResponse(headers={"X-Accel-Buffering": "no"})
    response.content_type = "text/event-stream"
    with source.listening() as listener, suppress(ConnectionError):
        await response.prepare(request)
        chunk = b"retry: 1000\n\n"
        while not listener.ended and role_of(request) == role:
            try:
                async with asyncio.timeout(_STALLED_S):
                    await response.write(chunk)
            except TimeoutError:
                if request.transport:
                    request.transport.abort()
                break
            chunk = b":\n\n"
            with suppress(TimeoutError):
                async with asyncio.timeout(_QUIET_S):
                    chunk = b"".join(b"data: %b\n" % line for line in await listener.take())
    return response
