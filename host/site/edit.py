"""Changes to `site.toml` that keep a person's comments and never overwrite a change made meanwhile."""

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


@contextmanager
def editing_site(site_dir: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Yield the document, created if need be, and save it if it is still a valid site."""
    path = site_dir / SITE_FILE
    site_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(site_dir / ".site.lock"):
        text = _text_of(path)
        parse_toml(text, path, Site)
        document = tomlkit.parse(text)
        yield document
        edited = tomlkit.dumps(document)
        parse_toml(edited, path, Site)
        if _text_of(path) != text:  # a person's editor takes no lock
            raise SiteChanged(f"{path}: it was changed meanwhile. Reload it and make the change again.")
        if edited != text or not path.exists():
            replace_bytes(path, edited.encode())


def _text_of(path: Path) -> str:
    return read_toml_text(path) if path.exists() else ""
