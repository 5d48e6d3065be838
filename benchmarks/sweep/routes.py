"""Each route's first answer, read to its end, so that no cache has been warmed."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from host.remote.client import GatewayClient
from host.site.schema import MODEL_FILE, load_site

PROMPT_S = 3  # for what a person waits on without a sign of progress

_PLAIN = (
    *("/", "/api/me", "/api/positions", "/api/site", "/api/tags", "/api/health", "/metrics", "/api/nearby"),
    *("/api/boards", "/api/model", "/api/training", "/api/check-walk", "/api/survey", "/api/survey.csv"),
    *("/api/coverage", "/api/check-walk/scores", "/api/images?name=plan.png", "/api/history"),
    *(f"/api/history/{question}" for question in ("heat", "dwell", "flows", "occupancy", "events")),
)


def routes(client: GatewayClient, site_dir: Path) -> Iterator[Figure]:
    tag, spot = load_site(site_dir).tags[0].id, {"x": 1, "y": 1}
    board = {"name": "by-route", "mac": "000000000001"}
    asked: list[tuple[str, object]] = [
        *((f"GET {path}", None) for path in _PLAIN),
        (f"GET /api/history/track?tag={tag}", None),
        ("GET /api/history/track?format=csv&every=600", None),
        ("PUT /api/survey", {"tags": [tag]}),
        *((f"POST /api/survey/{action}", spot) for action in ("waypoint", "stop", "stand")),
        *((f"POST /api/survey/{action}", None) for action in ("redo", "undo")),
        ("DELETE /api/survey", None),
        ("POST /api/images", (site_dir / "plan.png").read_bytes()),
        ("PUT /api/model", (site_dir / MODEL_FILE).read_bytes()),
        ("POST /api/model/restore", None),
        ("POST /api/setup", {"changes": [{"table": "tags", "before": {"id": tag}, "after": {"id": tag, "name": "A"}}]}),
        ("POST /api/boards/key", board),
        ("POST /api/boards", board | {"key_id": 1, "network": client.json("GET", "/api/boards")["network"]}),
        ("POST /api/boards/release", {"seconds": 0}),
        ("PUT /api/check-walk", {"tags": [tag]}),
        ("POST /api/history/erase", {"tag": tag}),
        ("POST /sign-out", None),
    ]
    for route, body in asked:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        method, path = route.split()
        started = time.perf_counter()
        with client.request(method, path, content) as response:
            response.read()
        yield Figure(route.replace(tag, "ID"), time.perf_counter() - started, "s", at_most=PROMPT_S)
