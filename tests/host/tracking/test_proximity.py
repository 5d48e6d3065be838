import pytest

from host.errors import SwarmlocError
from host.tracking.proximity import distance_m, exponent_from, parse_exponent, proximity


def test_equations_1_and_2_agree_with_the_paper():
    assert distance_m(-79, -59, 2) == pytest.approx(10)
    assert exponent_from(-89, -59, 10) == pytest.approx(3)


@pytest.mark.parametrize(
    ("rssi", "power", "state"),
    [(-55, -59, "immediate"), (-65, -59, "near"), (-70, -59, "far"), (-60, 0, "unknown"), (62, -59, "unknown")],
)
def test_the_four_states(rssi, power, state):
    assert proximity(distance_m(rssi, power, 2)) == state


def test_an_exponent_is_a_preset_or_a_sensible_number():
    assert [parse_exponent(text) for text in ("furnished", "2.5")] == [3, 2.5]
    for text in ("0", "nan", "attic"):
        with pytest.raises(SwarmlocError, match="corridor"):
            parse_exponent(text)
