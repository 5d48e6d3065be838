import pytest

from host.identity import canonical_id, pack_id, unpack_id

UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"


@pytest.mark.parametrize(
    ("typed", "spelled", "sent"),
    [
        ("E7:8F:13:56:24:00", "e78f13562400", "03e78f13562400"),
        (f"iBeacon:{UUID.upper()}_01_256", f"{UUID}-1-256", f"01{UUID.replace('-', '')}00010100"),
        ("eddy:" + "AB" * 10 + ":" + "0c" * 6, "ab" * 10 + "-" + "0c" * 6, "02" + "ab" * 10 + "0c" * 6),
    ],
)
def test_every_spelling_meets_the_one_that_receivers_give(typed, spelled, sent):
    assert canonical_id(typed) == spelled
    assert pack_id(spelled).hex() == sent
    assert unpack_id(bytes.fromhex(sent).rstrip(b"\0")) == spelled


@pytest.mark.parametrize("name", ["wheelchair", "", f"{UUID}-65536-1"])
def test_other_names_cannot_be_sent(name):
    assert pack_id(name) is None
