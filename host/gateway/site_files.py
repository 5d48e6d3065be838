"""The files that a running gateway follows. A bad version is refused, and the last good one stays."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from host.errors import SwarmlocError
from host.files.paths import version_of
from host.gateway.credentials import Credentials, change_credentials, read_credentials
from host.gateway.settings import GatewaySite, load_gateway_site
from host.site.edit import editing_site
from host.site.schema import MODEL_FILE, SITE_FILE
from host.site.secrets import SECRETS_FILE, Network, read_boards, read_network
from host.tracking.model import Model, load_model

T = TypeVar("T")


class Followed(Generic[T]):
    """`value` is `fallback` until the file has been read."""

    def __init__(self, path: Path, read: Callable[[], T], fallback: T) -> None:
        self.path, self._read, self.value = path, read, fallback
        self.refusal: str | None = None
        self._read_at = self._last_seen = object()
        self.refresh(at_once=True)

    def refresh(self, *, at_once: bool) -> None:
        """Unless `at_once`, a file must look the same twice running: an editor may be halfway through saving it."""
        before, self._last_seen = self._last_seen, version_of(self.path)
        if self._last_seen == self._read_at or not (at_once or self._last_seen == before):
            return
        self._read_at = self._last_seen
        try:
            self.value, self.refusal = self._read(), None
        except SwarmlocError as error:
            self.refusal = str(error)
        except OSError as error:
            self.refusal = f"{self.path}: {error.strerror}."


@dataclass(frozen=True)
class Secrets:
    credentials: Credentials
    network: Network | None = None
    boards: tuple[str, ...] = ()  # the receivers that hold a key

    @classmethod
    def read(cls, site_dir: Path) -> "Secrets":
        return cls(read_credentials(site_dir), read_network(site_dir), tuple(read_boards(site_dir)))


class SiteFiles:
    """Creates the site and the owner's key if need be. Its calls read files, so the gateway makes them in a thread."""

    def __init__(self, site_dir: Path) -> None:
        if not (site_dir / SITE_FILE).exists():
            with editing_site(site_dir):
                pass
        self.site = Followed(site_dir / SITE_FILE, lambda: load_gateway_site(site_dir), GatewaySite())
        if self.site.refusal:
            raise SwarmlocError(self.site.refusal)
        first = Secrets(change_credentials(site_dir))
        self.secrets = Followed(site_dir / SECRETS_FILE, lambda: Secrets.read(site_dir), first)
        # Even at the start a bad model is only refused: rough positions and an alert serve better than none.
        path = site_dir / MODEL_FILE
        self.model = Followed[Model | None](path, lambda: load_model(path) if path.exists() else None, None)

    def refresh(self, *, at_once: bool) -> None:
        self.secrets.refresh(at_once=True)  # it is only ever replaced whole, and a revoked key must not linger
        self.site.refresh(at_once=at_once)
        self.model.refresh(at_once=at_once)
