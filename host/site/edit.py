"""Changes to `site.toml` that keep a person's comments and never overwrite a change made meanwhile."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit
from filelock import FileLock

from host.errors import SwarmlocError
from host.files.atomic import replace_bytes
from host.site.schema import SITE_FILE, Site
from host.site.toml_records import parse_toml, read_toml_text


class SiteChanged(SwarmlocError):
    """The file is no longer the one that an edit was based on."""


def site_revision(site_dir: Path) -> str:
    path = site_dir / SITE_FILE
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").hexdigest()[:16]


@contextmanager
def editing_site(site_dir: Path, based_on: str | None = None) -> Iterator[tomlkit.TOMLDocument]:
    """Yield the document, created if need be, and save it if it is still a valid site."""
    path = site_dir / SITE_FILE
    site_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(site_dir / ".site.lock"):
        revision = based_on or site_revision(site_dir)
        text = read_toml_text(path) if path.exists() else ""
        parse_toml(text, path, Site)
        document = tomlkit.parse(text)
        yield document
        edited = tomlkit.dumps(document)
        parse_toml(edited, path, Site)
        if site_revision(site_dir) != revision:
            raise SiteChanged(f"{path}: it was changed meanwhile. Reload it and make the change again.")
        if edited != text or not path.exists():
            replace_bytes(path, edited.encode())
