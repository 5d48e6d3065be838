import numpy as np
import pytest
from PIL import Image

from host.site.images import walkable_share


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_dark_grey_is_a_wall_at_any_bit_depth(tmp_path, depth):
    greys = np.array([[0, 0.2, 0.8, 1]]) * np.iinfo(depth).max
    Image.fromarray(greys.astype(depth)).save(tmp_path / "walls.png")
    assert walkable_share(tmp_path / "walls.png", (4, 1)).tolist() == [[0], [0], [1], [1]]
