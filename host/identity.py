"""The one spelling of a tag's or a receiver's identity."""

import re
import unicodedata
from uuid import UUID

IBEACON_KIND, EDDYSTONE_KIND, MAC_KIND = 1, 2, 3

_MAC = re.compile(r"[0-9a-f]{2}(?:[:. -]?[0-9a-f]{2}){5}")
_UUID = r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})"
_IBEACON = re.compile(rf"(?:ibeacon:)?{_UUID}[-_:/ ](\d{{1,5}})[-_:/ ](\d{{1,5}})")
_EDDYSTONE = re.compile(r"(?:eddy(?:stone)?:)?([0-9a-f]{20})[-_:/ ]?([0-9a-f]{12})")


def canonical_id(text: str) -> str:
    """Two spellings name the same thing when this gives the same text for both.

    A MAC is `e78f135624ce`, an iBeacon is `UUID-MAJOR-MINOR` with a hyphenated UUID and decimal numbers, and an
    Eddystone-UID is `NAMESPACE-INSTANCE`. Any other text only loses its case and outer spaces.
    """
    text = unicodedata.normalize("NFC", text.strip().casefold())
    if _MAC.fullmatch(text):
        return re.sub(r"[:. -]", "", text)
    if beacon := _IBEACON.fullmatch(text):
        *uuid, major, minor = beacon.groups()
        return "-".join([*uuid, str(int(major)), str(int(minor))])
    if beacon := _EDDYSTONE.fullmatch(text):
        return "-".join(beacon.groups())
    return text


def pack_id(identity: str) -> bytes | None:
    """A canonical identity as receivers send it: a kind, then its bytes. None if no radio could send it."""
    if _MAC.fullmatch(identity):
        return bytes([MAC_KIND]) + bytes.fromhex(identity)
    if beacon := _IBEACON.fullmatch(identity):
        *uuid, major, minor = beacon.groups()
        if max(int(major), int(minor)) > 0xFFFF:
            return None
        return bytes([IBEACON_KIND]) + bytes.fromhex("".join(uuid)) + int(major).to_bytes(2) + int(minor).to_bytes(2)
    if beacon := _EDDYSTONE.fullmatch(identity):
        return bytes([EDDYSTONE_KIND]) + bytes.fromhex("".join(beacon.groups()))
    return None


def unpack_id(packed: bytes) -> str:
    """The canonical spelling of what a receiver sent, whose trailing zero bytes may be left off."""
    packed = packed.ljust(21, b"\0")
    kind, body = packed[0], packed[1:]
    if kind == IBEACON_KIND:
        return f"{UUID(bytes=body[:16])}-{int.from_bytes(body[16:18])}-{int.from_bytes(body[18:20])}"
    if kind == EDDYSTONE_KIND:
        return f"{body[:10].hex()}-{body[10:16].hex()}"
    return body[:6].hex() if kind == MAC_KIND else packed.hex()
