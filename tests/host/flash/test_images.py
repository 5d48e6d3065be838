import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from host.errors import SwarmlocError
from host.flash.images import CHIPS, local_image, pinned_image

CHIP = replace(CHIPS[0], sha256=hashlib.sha256(b"the image").hexdigest())


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_an_image_is_fetched_once_and_again_if_the_copy_spoils(tmp_path, downloads):
    served, cache = tmp_path / "ESP32_GENERIC-20260824-v1.29.0.bin", tmp_path / "cache"
    served.write_bytes(b"the image")
    pinned_image(CHIP, cache, downloads)
    (cache / served.name).write_bytes(b"the im")
    assert pinned_image(CHIP, cache, downloads) == b"the image"
    served.unlink()
    assert pinned_image(CHIP, cache, downloads) == b"the image"


def test_a_failed_or_altered_download_is_not_kept(tmp_path, downloads):
    with pytest.raises(SwarmlocError, match=r"Could not fetch.*--firmware"):
        pinned_image(CHIP, tmp_path / "cache", downloads)
    (tmp_path / CHIP.file_name).write_bytes(b"another image")
    with pytest.raises(SwarmlocError, match="SHA-256"):
        pinned_image(CHIP, tmp_path / "cache", downloads)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("not an ESP32 image", lambda _: b"<html>" * 10_000),
        ("not an ESP32 image", lambda image: image(CHIP)[:100]),
        ("not MicroPython 1.28 or later", lambda image: image(CHIP, version=b"1.9.4")),
        ("generic layout", lambda image: image(CHIP, application_bytes=0x300000)),
    ],
)
def test_a_wrong_local_image_is_refused(tmp_path, image, cause, make):
    (tmp_path / "image.bin").write_bytes(make(image))
    with pytest.raises(SwarmlocError, match=cause):
        local_image(CHIP, tmp_path / "image.bin")
