import os

import pytest

from host.files.atomic import replace_bytes, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    replace_bytes(tmp_path / "model", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "model") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("model", b"old")]


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX")
def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    replace_bytes(tmp_path / "keys", b"one", private=True)
    replace_bytes(tmp_path / "keys", b"two")
    assert (tmp_path / "keys").stat().st_mode & 0o777 == 0o600
