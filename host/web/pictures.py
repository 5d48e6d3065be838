"""Floor plans and walkable maps, to and from the browser. Only pixels that were decoded here are ever served."""

import asyncio
import hashlib
import io
import re
import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from host.api.guard import role_of, viewable
from host.api.requests import Given, Refusal, gateway_of, query_of
from host.atomic import replace_bytes
from host.site import Site
from host.web.uploads import uploaded

routes = web.RouteTableDef()

MAX_UPLOAD_BYTES = 25_000_000
_LONGEST_SIDE = 3000  # pixels
_LARGEST_PNG_BYTES = 1_500_000  # anything larger is a photograph or a scan
_UNUSED_KEPT_S = 86400
# Named by content, so that an upload never replaces an image in use, least of all a person's own.
_UPLOADED = re.compile(r"images/[0-9a-f]{16}\.(png|jpeg)")
_decoding = threading.Lock()  # a large image takes much of a Pi's memory


class Wanted(Given):
    name: str


@dataclass(frozen=True)
class Picture:
    content: bytes
    kind: str  # "png" or "jpeg"
    size: tuple[int, int]  # pixels


@routes.post("/api/images")
async def upload(request: web.Request) -> web.Response:
    """The image belongs to the site once a floor names it."""
    gateway = gateway_of(request)
    async with uploaded(request, "image", MAX_UPLOAD_BYTES) as file:
        picture = await asyncio.to_thread(_redrawn, file, "The upload")
    name = f"images/{hashlib.sha256(picture.content).hexdigest()[:16]}.{picture.kind}"
    await asyncio.to_thread(replace_bytes, gateway.site_dir / name, picture.content)
    if not gateway.files.site.refusal:
        await asyncio.to_thread(_discard_unused, gateway.site_dir, gateway.site)
    return web.json_response({"name": name, "size": picture.size})


@routes.get("/api/images")
@viewable
async def download(request: web.Request) -> web.Response:
    gateway, name = gateway_of(request), query_of(request, Wanted).name
    path = gateway.site_dir / name
    known = name in image_names(gateway.site) or (role_of(request) == "owner" and _UPLOADED.fullmatch(name))
    if not (known and path.is_file()):
        raise Refusal(404, f'The site has no image "{name[:200]}". Upload the plan again under Set up.')
    picture = await asyncio.to_thread(_stored, path, name, path.stat().st_mtime_ns)
    return web.Response(body=picture.content, content_type=f"image/{picture.kind}")


def image_names(site: Site) -> set[str]:
    return {name for floor in site.floors for name in (floor.plan, floor.walkable) if name}


@lru_cache(maxsize=8)
def _stored(path: Path, name: str, _version: int) -> Picture:
    return _redrawn(path, name)


def _redrawn(source: Path | BinaryIO, name: str) -> Picture:
    """Upright, of a size that a phone can draw, and without the place and time that a camera notes."""
    from host.images import read_image

    with _decoding:
        image = read_image(source, name)
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        image.info.clear()
        for kind, options in (("png", {"compress_level": 3}), ("jpeg", {"quality": 88})):
            image.save(encoded := io.BytesIO(), kind, **options)
            if encoded.tell() <= _LARGEST_PNG_BYTES:
                break
        return Picture(encoded.getvalue(), kind, image.size)


def _discard_unused(site_dir: Path, site: Site) -> None:
    for path in site_dir.glob("images/*"):
        name = path.relative_to(site_dir).as_posix()
        unused = _UPLOADED.fullmatch(name) and name not in image_names(site)
        if unused and time.time() - path.stat().st_mtime > _UNUSED_KEPT_S:
            path.unlink(missing_ok=True)
