import pytest

from simulator.board.pretend import PretendBoard
from tests.boards import KEY


@pytest.fixture
def board(tmp_path):
    return PretendBoard(tmp_path / "board", KEY).install()
