"""The files that go on one board: the firmware, and its settings."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from host.errors import SwarmlocError
from host.identity import EDDYSTONE_KIND, IBEACON_KIND, MAC_KIND, canonical_id, pack_id
from host.site.secrets import BoardKey, Network
from host.transports.addresses import UDP_PORT, Broker, host_and_port

FIRMWARE_DIR = Path(__file__).resolve().parents[2] / "firmware"
MAX_MACS = 200
MAX_UUIDS = 16


@dataclass(frozen=True)
class Wanted:
    """The site's own tags, which a board never drops for a stranger."""

    macs: tuple[bytes, ...] = ()
    uuids: tuple[bytes, ...] = ()  # a kind, then 16 bytes

    @classmethod
    def of(cls, tags: Iterable[str], uuids: Iterable[str] = ()) -> "Wanted":
        packed = [identity for tag in tags if (identity := pack_id(canonical_id(tag)))]
        macs = {identity[1:] for identity in packed if identity[0] == MAC_KIND}
        families = {identity[:17] for identity in packed if identity[0] == IBEACON_KIND}
        families |= {identity[:11] + bytes(6) for identity in packed if identity[0] == EDDYSTONE_KIND}
        families |= set(map(_family, uuids))
        if len(macs) > MAX_MACS:
            raise SwarmlocError(f"A board can list {MAX_MACS} MACs, and the site has {len(macs)}. Enrol tags by UUID.")
        if len(families) > MAX_UUIDS:
            raise SwarmlocError(f"A board can list {MAX_UUIDS} UUIDs, not {len(families)}. Give the tags one UUID.")
        return cls(tuple(sorted(macs)), tuple(sorted(families)))


def _family(text: str) -> bytes:
    digits = text.strip().replace("-", "")
    if not re.fullmatch(r"[0-9a-fA-F]{32}|[0-9a-fA-F]{20}", digits):
        raise SwarmlocError(f'"{text}" is neither a UUID (32 hex digits) nor an Eddystone namespace (20).')
    return bytes([IBEACON_KIND if len(digits) == 32 else EDDYSTONE_KIND]) + bytes.fromhex(digits).ljust(16, b"\0")


def firmware_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes().replace(b"\r\n", b"\n") for path in sorted(FIRMWARE_DIR.glob("*.py"))}


def firmware_version() -> str:
    """What a board with today's firmware says in its heartbeat."""
    return hashlib.sha256(b"".join(firmware_files().values())).hexdigest()[:8]


def network_settings(network: Network) -> dict[str, object]:
    """Raises if a board could not use them."""
    gateway = host_and_port(network.gateway, UDP_PORT) if network.gateway else None
    broker = Broker.parse(network.broker, network.broker_password) if network.broker else None
    if len(network.wifi_name.encode()) > 32:
        raise SwarmlocError("A WiFi name has at most 32 bytes.")
    if network.wifi_password and not 8 <= len(network.wifi_password.encode()) <= 64:
        raise SwarmlocError("A WiFi password has 8 to 64 characters, or none for an open network.")
    if bool(network.wifi_name) != bool(gateway or broker):
        raise SwarmlocError("WiFi and a gateway or broker go together. Give both, or neither for serial only.")
    if not network.wifi_name and not network.serial:
        raise SwarmlocError("With neither WiFi nor serial, the board could report to nobody.")
    if gateway and (not gateway[0] or ":" in gateway[0] or not gateway[1]):
        raise SwarmlocError("Give the gateway's name or IPv4 address, as HOST or HOST:PORT.")
    if broker and broker.tls:
        raise SwarmlocError("Boards have too little memory for TLS. Give the broker's mqtt:// address.")
    if broker and len((broker.user + broker.password).encode()) > 1000:
        raise SwarmlocError("The broker's user and password may have 1000 bytes together.")
    return {
        "serial": network.serial,
        "wifi": network.wifi_name and [network.wifi_name, network.wifi_password],
        "gateway": gateway,
        "broker": broker and {name: getattr(broker, name) for name in ("host", "port", "topic", "user", "password")},
        # WiFi and the scan share one radio.
        "scan_percent": network.scan_percent if network.wifi_name else 100,
    }


def board_files(key: BoardKey, network: Network, wanted: Wanted) -> dict[str, bytes]:
    settings = network_settings(network) | {
        "version": firmware_version(),
        "key_id": key.key_id.to_bytes(4, "little").hex(),
        "key": key.key.hex(),
        "macs": b"".join(wanted.macs).hex(),
        "uuids": b"".join(wanted.uuids).hex(),
    }
    # MicroPython's JSON reader does not join escaped surrogate pairs, which a WiFi name's emoji would become.
    return firmware_files() | {"settings.json": json.dumps(settings, ensure_ascii=False).encode()}
