from contextlib import contextmanager

import pytest
from esp32_mock_bootloader import server

from simulator.board.bootloader import mock_bootloader, synthetic_image


@pytest.fixture
def image():
    return synthetic_image


@pytest.fixture
def bootloader():
    """All sessions of a test share `flash`."""
    flash = server.FlashImage()

    @contextmanager
    def session(chip):
        with mock_bootloader(chip, flash) as (port, _):
            yield port

    session.flash = flash.data
    return session
