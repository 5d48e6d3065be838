"""The one spelling of a tag's or a receiver's identity."""

import re

_MAC = re.compile(r"[0-9a-f]{2}(?:[:. -]?[0-9a-f]{2}){5}")
_UUID = r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})"
_IBEACON = re.compile(rf"(?:ibeacon:)?{_UUID}[-_:/ ](\d{{1,5}})[-_:/ ](\d{{1,5}})")
_EDDYSTONE = re.compile(r"(?:eddy(?:stone)?:)?([0-9a-f]{20})[-_:/ ]?([0-9a-f]{12})")


def canonical_id(text: str) -> str:
    """Two spellings name the same thing when this gives the same text for both.

    A MAC is `e78f135624ce`, an iBeacon is `UUID-MAJOR-MINOR` with a hyphenated UUID and decimal numbers, and an
    Eddystone-UID is `NAMESPACE-INSTANCE`. Any other text only loses its case and outer spaces.
    """
    text = text.strip().casefold()
    if _MAC.fullmatch(text):
        return re.sub(r"[:. -]", "", text)
    if beacon := _IBEACON.fullmatch(text):
        *uuid, major, minor = beacon.groups()
        return "-".join([*uuid, str(int(major)), str(int(minor))])
    if beacon := _EDDYSTONE.fullmatch(text):
        return "-".join(beacon.groups())
    return text
