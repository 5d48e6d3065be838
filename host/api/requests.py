"""What every route needs: the gateway, checked input, and failures as one sentence."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from host.errors import SwarmlocError
from host.gateway.running import Gateway
from host.outputs.streams import TooManyListeners
from host.site.edit import SiteChanged

GATEWAY = web.AppKey("gateway", Gateway)
MAX_JSON_BYTES = 1_000_000
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Refusal(SwarmlocError):
    """An expected failure with a status of its own; any other SwarmlocError is a 400."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Given(BaseModel):
    """The base of a route's query or body."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


G = TypeVar("G", bound=BaseModel)


def gateway_of(request: web.Request) -> Gateway:
    return request.config_dict[GATEWAY]


def query_of(request: web.Request, shape: type[G]) -> G:
    return shape.model_validate(dict(request.query))


async def body_of(request: web.Request, shape: type[G]) -> G:
    return shape.model_validate_json(await request.read() or b"{}")


@web.middleware
async def explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as errors:
        first = errors.errors()[0]
        status, cause = 400, f"{'.'.join(map(str, first['loc']))[:100] or 'The request'}: {first['msg']}."
    except SwarmlocError as error:
        usual = {SiteChanged: 409, TooManyListeners: 429}.get(type(error), 400)
        status, cause = error.status if isinstance(error, Refusal) else usual, str(error)
    except web.HTTPError as error:
        status, cause = error.status, f"{error.reason}."
    except ConnectionError:
        status, cause = 400, "The connection was lost."
    except OSError as error:
        status, cause = 507, f"The gateway cannot use its disk: {error.strerror}."
    return web.json_response({"error": cause}, status=status, headers=_HEADERS_OF_STATUS.get(status))
