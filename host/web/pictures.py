"""Floor plans and walkable maps, to and from the browser. Only pixels that were decoded first are ever served."""

import asyncio
import hashlib
import re
import time
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from host.api.guard import role_of, viewable
from host.api.requests import Given, Refusal, gateway_of, query_of
from host.files.atomic import replace_bytes
from host.site.schema import Site
from host.web.apart import output_of
from host.web.uploads import uploaded

routes = web.RouteTableDef()

MAX_UPLOAD_BYTES = 25_000_000
_UNUSED_KEPT_S = 86400
_MOST_REMEMBERED = 8
# Named by content, so that an upload never replaces an image in use, least of all a person's own.
_UPLOADED = re.compile(r"images/[0-9a-f]{16}\.(png|jpeg)")


class Wanted(Given):
    name: str


class Darkroom:
    """Redraws one image at a time, in another process: a photograph takes much of a Pi's memory."""

    def __init__(self) -> None:
        self._working = asyncio.Lock()
        self._redrawn: dict[bytes, bytes] = {}  # by the digest of the file, oldest first

    async def redraw(self, file: BinaryIO, name: str) -> bytes:
        async with self._working:
            return await output_of("host.web.redraw", name, given=file)

    async def stored(self, path: Path, name: str) -> bytes:
        with path.open("rb", buffering=0) as file:
            digest = (await asyncio.to_thread(hashlib.file_digest, file, "sha256")).digest()
            file.seek(0)
            if _UPLOADED.fullmatch(name) and digest.hex().startswith(path.stem):
                return await asyncio.to_thread(file.readall)
            content = self._redrawn.pop(digest, None) or await self.redraw(file, name)
        self._redrawn = dict([*self._redrawn.items(), (digest, content)][-_MOST_REMEMBERED:])
        return content


_DARKROOM = web.AppKey("darkroom", Darkroom)


def install(app: web.Application) -> None:
    app[_DARKROOM] = Darkroom()
    app.add_routes(routes)


@routes.post("/api/images")
async def upload(request: web.Request) -> web.Response:
    """The image belongs to the site once a floor names it."""
    gateway = gateway_of(request)
    async with uploaded(request, "image", MAX_UPLOAD_BYTES) as file:
        content = await request.app[_DARKROOM].redraw(file, "The upload")
    name = f"images/{hashlib.sha256(content).hexdigest()[:16]}.{_kind(content)}"
    await asyncio.to_thread(replace_bytes, gateway.site_dir / name, content)
    if not gateway.files.site.refusal:
        await asyncio.to_thread(_discard_unused, gateway.site_dir, gateway.site)
    return web.json_response({"name": name})


@routes.get("/api/images")
@viewable
async def download(request: web.Request) -> web.Response:
    gateway, name = gateway_of(request), query_of(request, Wanted).name
    path = gateway.site_dir / name
    known = name in gateway.site.image_names or (role_of(request) == "owner" and _UPLOADED.fullmatch(name))
    if not (known and path.is_file()):
        raise Refusal(404, f'The site has no image "{name[:200]}". Upload the plan again under Set up.')
    content = await request.app[_DARKROOM].stored(path, name)
    return web.Response(body=content, content_type=f"image/{_kind(content)}")


def _kind(content: bytes) -> str:
    return "png" if content.startswith(b"\x89PNG") else "jpeg"


def _discard_unused(site_dir: Path, site: Site) -> None:
    for path in site_dir.glob("images/*"):
        name = path.relative_to(site_dir).as_posix()
        unused = _UPLOADED.fullmatch(name) and name not in site.image_names
        if unused and time.time() - path.stat().st_mtime > _UNUSED_KEPT_S:
            path.unlink(missing_ok=True)
