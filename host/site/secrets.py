"""The site folder's one owner-only file: the site secret, which boards hold a key, and other credentials."""

import hmac
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from host.errors import SwarmlocError, did_you_mean, file_error
from host.files.atomic import replace_bytes
from host.identity import canonical_id

SECRETS_FILE = "secrets.json"


class Network(BaseModel):
    """How boards reach the site. With no WiFi name they use serial alone."""

    wifi_name: str = ""
    wifi_password: str = Field("", repr=False)
    gateway: str = ""  # HOST[:PORT], for UDP
    broker: str = ""  # mqtt://[USER@]HOST[:PORT][/TOPIC]
    broker_password: str = Field("", repr=False)
    serial: bool = True  # heartbeats go there regardless
    scan_percent: Annotated[int, Field(ge=10, le=100)] = 60  # of the time, on WiFi
    uuids: tuple[str, ...] = ()  # the site's own, besides those of its enrolled tags


class Board(BaseModel):
    key_id: Annotated[int, Field(ge=0, lt=2**32)]
    mac: str = ""  # tells a board that is flashed again from a new one


class _Sections(BaseModel):
    """The parts of the file that this module owns."""

    site_secret: Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")] = ""
    boards: dict[str, Board] = {}  # by receiver id
    network: Network | None = None


@dataclass(frozen=True)
class BoardKey:
    receiver: str
    key_id: int  # public: every message names it
    key: bytes = field(repr=False)


def read_secrets(site_dir: Path) -> dict[str, Any]:
    """The whole file, by section; empty if there is none yet."""
    path = site_dir / SECRETS_FILE
    try:
        sections = json.loads(path.read_bytes())
        _Sections.model_validate(sections)
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        # The error's own text could quote a secret.
        place = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
        where = f' at "{place[0]}"' if place else ""
        cause = f"it is damaged{where}. Restore it from a backup."
        raise file_error(path, cause, getattr(error, "lineno", None)) from None
    return sections


@contextmanager
def updating_secrets(site_dir: Path) -> Iterator[dict[str, Any]]:
    """Yield the sections under a lock, and save them if the block changed any."""
    site_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(site_dir / ".secrets.lock"):
        sections = read_secrets(site_dir)
        before = json.dumps(sections, indent=2)
        yield sections
        if (after := json.dumps(sections, indent=2)) != before:
            replace_bytes(site_dir / SECRETS_FILE, after.encode() + b"\n", private=True)


def read_network(site_dir: Path) -> Network | None:
    """None until the first board is flashed."""
    return _Sections(**read_secrets(site_dir)).network


def save_network(site_dir: Path, network: Network) -> None:
    with updating_secrets(site_dir) as sections:
        sections["network"] = network.model_dump()


def read_boards(site_dir: Path) -> dict[str, Board]:
    return _Sections(**read_secrets(site_dir)).boards


def board_keys(site_dir: Path) -> dict[int, BoardKey]:
    """The keys in force, by key id."""
    own = _Sections(**read_secrets(site_dir))
    boards = own.boards if own.site_secret else {}
    return {board.key_id: _derive(own.site_secret, receiver, board.key_id) for receiver, board in boards.items()}


def draw_key(site_dir: Path, receiver: str) -> BoardKey:
    """A new key that nothing accepts until `admit_board`, so that a failed flash revokes nothing."""
    with updating_secrets(site_dir) as sections:
        sections["site_secret"] = sections.get("site_secret") or os.urandom(32).hex()
    return _derive(sections["site_secret"], receiver, int.from_bytes(os.urandom(4)))


def admit_board(site_dir: Path, receiver: str, key_id: int, mac: str = "") -> None:
    """Put a drawn key in force, revoking any other that this receiver or this board had."""
    with updating_secrets(site_dir) as sections:
        boards = _without(sections.get("boards", {}), receiver)
        boards = {name: board for name, board in boards.items() if not mac or board.get("mac") != mac}
        sections["boards"] = boards | {receiver: Board(key_id=key_id, mac=mac).model_dump()}


def enrol_board(site_dir: Path, receiver: str) -> BoardKey:
    """Draw a key and put it in force at once."""
    key = draw_key(site_dir, receiver)
    admit_board(site_dir, receiver, key.key_id)
    return key


def revoke_board(site_dir: Path, receiver: str) -> None:
    with updating_secrets(site_dir) as sections:
        boards = sections.get("boards", {})
        sections["boards"] = _without(boards, receiver)
        if sections["boards"] == boards:
            raise SwarmlocError(f'No board called "{receiver}" has a key.{did_you_mean(receiver, boards)}')


def _without(boards: dict[str, Any], receiver: str) -> dict[str, Any]:
    return {name: board for name, board in boards.items() if canonical_id(name) != canonical_id(receiver)}


def _derive(site_secret: str, receiver: str, key_id: int) -> BoardKey:
    key = hmac.digest(bytes.fromhex(site_secret), b"board key" + key_id.to_bytes(4), "sha256")
    return BoardKey(receiver, key_id, key)
