"""A survey recorded into the site's `survey.csv`, steered over HTTP. There is one sitting at a time."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from host.api.requests import GATEWAY, Given, Refusal, body_of
from host.errors import SwarmlocError
from host.gateway.fusion import Fused
from host.gateway.running import Gateway
from host.identity import canonical_id, pack_id
from host.recording.survey import STAND_S, Place, Survey
from host.site.schema import SURVEY_FILE
from host.wire.messages import Message, Report

routes = web.RouteTableDef()


class Start(Given):
    tags: Annotated[list[str], Field(min_length=1, max_length=100)]


class Duration(Given):
    seconds: float = STAND_S


class Spot(Duration):
    x: float
    y: float
    floor: str | None = None


class Sitting:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.survey: Survey | None = None
        self.tags: list[str] = []
        self.trouble: str | None = None  # why the last sitting ended by itself
        self._synced_size = 0

    def start(self, tags: list[str], file: str = SURVEY_FILE) -> None:
        if unsendable := [tag for tag in tags if pack_id(canonical_id(tag)) is None]:
            raise SwarmlocError(f'"{unsendable[0][:200]}" is not a MAC, a UUID-MAJOR-MINOR or an Eddystone-UID.')
        self.end()
        self.survey = Survey(self.gateway.site_dir / file, self.gateway.site, tags)
        self.tags, self.trouble = tags, None
        self.gateway.message_taps.add(self._add)
        self.gateway.second_taps.add(self._sync)

    def end(self) -> None:
        survey, self.survey, self.tags = self.survey, None, []
        self.gateway.message_taps.discard(self._add)
        self.gateway.second_taps.discard(self._sync)
        if survey:
            survey.close()

    def open_survey(self) -> Survey:
        if self.survey is None:
            raise Refusal(409, self.trouble or "No survey is open. Start one by naming its tags.")
        self.survey.site = self.gateway.site
        return self.survey

    def state(self) -> dict[str, Any]:
        survey = self.survey
        return {
            "time": self.gateway.clock.now(),
            "open": survey is not None,
            "tags": self.tags,
            "trouble": self.trouble,
            "walking": bool(survey and survey.walking),
            "seconds_left": survey.seconds_left(self.gateway.clock.now()) if survey else 0,
            "steps": [
                {
                    "origin": asdict(step.origin),
                    "target": step.target and asdict(step.target),
                    "start": step.start,
                    "end": step.end,
                    "heard": step.heard,
                    "silent": survey.silent_receivers(step),
                }
                for step in survey.steps
            ]
            if survey
            else [],
        }

    def _add(self, message: Message) -> None:
        try:
            if self.survey and isinstance(message, Report):
                self.survey.add(message)
        except SwarmlocError as error:
            self.trouble = str(error)
            self.end()

    def _sync(self, _fused: Fused) -> None:
        if self.survey and self.survey.file.size != self._synced_size:
            self._synced_size = self.survey.file.size
            # An SD card can take a second over this. A failure shows at the next write.
            syncing = asyncio.get_running_loop().run_in_executor(None, self.survey.file.sync)
            syncing.add_done_callback(lambda done: done.cancelled() or done.exception())


SITTING = web.AppKey("sitting", Sitting)


def install(app: web.Application) -> None:
    async def lifetime(_app: web.Application) -> AsyncIterator[None]:
        yield
        app[SITTING].end()

    app[SITTING] = Sitting(app[GATEWAY])
    app.cleanup_ctx.append(lifetime)
    app.add_routes(routes)


@routes.get("/api/survey")
async def state(request: web.Request) -> web.Response:
    return web.json_response(request.app[SITTING].state())


@routes.put("/api/survey")
async def start(request: web.Request) -> web.Response:
    request.app[SITTING].start((await body_of(request, Start)).tags)
    return web.json_response(request.app[SITTING].state())


@routes.delete("/api/survey")
async def end(request: web.Request) -> web.Response:
    request.app[SITTING].end()
    return web.json_response(request.app[SITTING].state())


@routes.post("/api/survey/{action:stand|waypoint|stop|undo|redo}")
async def act(request: web.Request) -> web.Response:
    await request.read()  # so that nothing below waits, and the sitting cannot change meanwhile
    sitting, action = request.app[SITTING], request.match_info["action"]
    survey, now = sitting.open_survey(), sitting.gateway.clock.now()
    if action in ("stand", "waypoint"):
        spot = await body_of(request, Spot)
        place = Place(spot.x, spot.y, spot.floor)
        if action == "stand":
            survey.stand(place, now, spot.seconds)
        else:
            survey.waypoint(place, now)
    elif action == "redo":
        survey.redo(now, (await body_of(request, Duration)).seconds)
    elif action == "stop":
        survey.stop(now)
    else:
        survey.undo()
    return web.json_response(request.app[SITTING].state())
