import numpy as np
import pytest

from host.tracking.features import feature_columns, features
from host.tracking.windows import Rows, windows


def windows_of(*rows):
    time, tag, receiver, rssi_dbm, count = map(np.array, zip(*rows, strict=True))
    return list(windows(Rows(time, tag, receiver, rssi_dbm, count), ["a", "b"], receivers=2))


def test_a_whole_second_belongs_to_the_window_that_it_ends():
    found = windows_of((10.001, 1, 0, -60, 1), (10.0, 0, 0, -60, 1), (9.001, 1, 1, -60, 1), (9e8, 0, 0, -60, 1))
    assert [(window.end, window.tags) for window in found] == [(10, ["a", "b"]), (11, ["b"]), (900_000_000, ["a"])]


def test_readings_are_averaged_in_milliwatts_by_their_counts():
    (window,) = windows_of((1, 0, 0, -60, 9), (1, 0, 0, -80, 1))
    assert window.rssi_dbm[0, 0] == pytest.approx(10 * np.log10((9e-6 + 1e-8) / 10))
    assert np.isnan(window.rssi_dbm[0, 1])


def test_a_silent_window_has_all_zero_features():
    assert not features(np.full((1, 4), np.nan)).any()


def test_a_stronger_tag_changes_only_the_last_feature():
    levels = np.array([[-60.0, -70.0, np.nan, -80.0]])
    assert features(levels).tolist() == [[25, 0, 0, -25, 32, 32, 0, 32, 0]]
    assert features(levels + 10).tolist() == [[25, 0, 0, -25, 32, 32, 0, 32, 25]]


def test_a_tile_finds_the_same_features_from_its_own_receivers():
    levels, near = np.linspace(-50, -95, 40)[None], np.arange(20)
    assert np.array_equal(features(levels)[:, feature_columns(near, 40)], features(levels[:, near]))
