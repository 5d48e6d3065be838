"""The check walk: recorded like a survey, but into a file that no model learns from."""

from aiohttp import web

from host.api.requests import GATEWAY, Refusal, body_of, gateway_of
from host.api.survey import SITTING, Start
from host.recording.file import has_rows
from host.site.schema import MODEL_FILE, SITE_FILE
from host.web.apart import Answer
from host.web.models import PREVIOUS_MODEL_FILE

routes = web.RouteTableDef()

CHECK_WALK_FILE = "check-walk.csv"
_SCORES = web.AppKey("check_walk_scores", Answer)


def install(app: web.Application) -> None:
    inputs = (SITE_FILE, CHECK_WALK_FILE, MODEL_FILE, PREVIOUS_MODEL_FILE)
    app[_SCORES] = Answer("host.web.walk_scores", app[GATEWAY].site_dir, inputs)
    app.add_routes(routes)


@routes.get("/api/check-walk")
async def state(request: web.Request) -> web.Response:
    return web.json_response({"recording": _is_recording(request)})


@routes.put("/api/check-walk")
async def start(request: web.Request) -> web.Response:
    """Starts afresh, as the walk is to measure today. It is then steered as any sitting is."""
    tags, sitting = (await body_of(request, Start)).tags, request.app[SITTING]
    if sitting.survey:
        raise Refusal(409, "A survey or a check walk is being recorded. Finish it first.")
    sitting.start(tags, CHECK_WALK_FILE)
    # Only once the tags were accepted is the last walk given up.
    sitting.end()
    (gateway_of(request).site_dir / CHECK_WALK_FILE).unlink()
    sitting.start(tags, CHECK_WALK_FILE)
    return web.json_response(sitting.state())


@routes.get("/api/check-walk/scores")
async def scores(request: web.Request) -> web.Response:
    walked = has_rows(gateway_of(request).site_dir / CHECK_WALK_FILE) and not _is_recording(request)
    return web.json_response(await request.app[_SCORES].get() if walked else None)


def _is_recording(request: web.Request) -> bool:
    survey = request.app[SITTING].survey
    return survey is not None and survey.file.path.name == CHECK_WALK_FILE
