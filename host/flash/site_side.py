"""The site's part in flashing: it knows the network and the tags, gives out keys, and lists receivers."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

import tomlkit

from host.errors import SwarmlocError, did_you_mean
from host.identity import canonical_id
from host.site.edit import editing_site
from host.site.schema import SITE_FILE, Site, load_site
from host.site.secrets import BoardKey, Network, admit_board, draw_key, read_boards, read_network, save_network


class SiteSide(Protocol):
    def network(self) -> Network | None:
        """None before the first board."""

    def tags(self) -> list[str]: ...

    def receiver_of(self, mac: str) -> str | None:
        """The receiver that this board already is."""

    def draw_key(self, name: str, mac: str, *, replace: bool) -> BoardKey:
        """Raises if the board may not have that name. No key changes hands until `admit`."""

    def admit(self, key: BoardKey, mac: str, network: Network, *, replace: bool) -> None: ...


class SiteFolder:
    """A site on this computer, created when first needed."""

    def __init__(self, site_dir: Path) -> None:
        self._dir = site_dir

    def network(self) -> Network | None:
        return read_network(self._dir)

    def tags(self) -> list[str]:
        return [tag.id for tag in self._site().tags]

    def receiver_of(self, mac: str) -> str | None:
        return next((name for name, board in read_boards(self._dir).items() if board.mac == mac), None)

    def draw_key(self, name: str, mac: str, *, replace: bool) -> BoardKey:
        name = name.strip()
        if not (0 < len(name) <= 200 and name.isprintable() and name[0].isalnum()):
            raise SwarmlocError("A board's name starts with a letter or a digit, and has at most 200 characters.")
        receivers = {canonical_id(receiver.id): receiver for receiver in self._site().receivers}
        listed = receivers.get(canonical_id(name))
        if replace and listed is None:
            hint = did_you_mean(name, [receiver.id for receiver in receivers.values()])
            raise SwarmlocError(f'There is no receiver "{name}" to replace.{hint}')
        if listed and not replace:
            holders = {canonical_id(receiver): board for receiver, board in read_boards(self._dir).items()}
            holder = holders.get(canonical_id(name))
            if listed.retired or (holder and holder.mac != mac):
                raise SwarmlocError(
                    f'The name "{listed.id}" is taken. Choose another, or take its place with --replace.'
                )
        return draw_key(self._dir, listed.id if listed else name)

    def admit(self, key: BoardKey, mac: str, network: Network, *, replace: bool) -> None:
        with editing_site(self._dir) as document:
            receivers = document.setdefault("receivers", tomlkit.aot())
            ids = [
                canonical_id(str(value)) for table in receivers for name, value in table.items() if name.lower() == "id"
            ]
            if canonical_id(key.receiver) not in ids:
                receivers.append({"id": key.receiver})
            elif replace:
                table = receivers[ids.index(canonical_id(key.receiver))]
                table["since"] = datetime.now(UTC).replace(microsecond=0)  # chips differ by many decibels
                table.pop("retired", None)
        admit_board(self._dir, key.receiver, key.key_id, mac)
        save_network(self._dir, network)

    def _site(self) -> Site:
        return load_site(self._dir) if (self._dir / SITE_FILE).exists() else Site()
