import pytest

from host.errors import SwarmlocError
from host.flash.site_side import SiteFolder
from host.site.schema import SITE_FILE
from host.site.secrets import admit_board


def test_a_respelled_receiver_keeps_its_name_from_other_boards(tmp_path):
    (tmp_path / SITE_FILE).write_text('[[receivers]]\nid = "Hall"\n')
    admit_board(tmp_path, "hall", key_id=1, mac="020000000001")
    with pytest.raises(SwarmlocError, match='"Hall" is taken'):
        SiteFolder(tmp_path).draw_key("hall", "020000000002", replace=False)
    assert SiteFolder(tmp_path).draw_key("hall", "020000000001", replace=False).receiver == "Hall"
