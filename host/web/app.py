"""Adds the web app to the gateway's HTTP side."""

from aiohttp import web

from host.web import check_walk, coverage, models, pictures, setup, shell, trainer


def install(app: web.Application) -> None:
    for subject in (shell, setup):
        app.add_routes(subject.routes)
    for stateful in (pictures, coverage, models, trainer, check_walk):
        stateful.install(app)
