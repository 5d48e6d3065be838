"""The application: every module's routes, behind one guard."""

from aiohttp import web

from host.api import boards, health, history, live, sign_in, site, survey
from host.api.guard import add_safe_headers, guard
from host.api.rates import ALLOWANCES, Allowances, limit_rate
from host.api.requests import GATEWAY, MAX_JSON_BYTES, explain_failures
from host.gateway.running import Gateway
from host.web import app as web_app


def make_app(gateway: Gateway) -> web.Application:
    app = web.Application(middlewares=[explain_failures, limit_rate, guard], client_max_size=MAX_JSON_BYTES)
    app[GATEWAY], app[ALLOWANCES] = gateway, Allowances()
    app.on_response_prepare.append(add_safe_headers)
    for subject in (sign_in, live, health, history, site, boards):
        app.add_routes(subject.routes)
    survey.install(app)
    web_app.install(app)
    return app
