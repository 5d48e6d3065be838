import numpy as np
import pandas as pd
import pytest

from host.errors import SwarmlocError
from host.site.schema import Site
from host.tables import read_readings
from host.tracking.path_loss import Layout, PathLoss
from training.held_back import CHECK_FOLD, SEARCH_FOLD, SEEN, deal_folds
from training.misplaced import misplaced_receivers
from training.radio_map import fit_path_loss
from training.survey import gather_survey

CORNERS = {"a": (0, 0), "b": (20, 0), "c": (0, 20), "d": (20, 20)}
POINTS = [(x, y) for x in (2, 7, 12, 18) for y in (3, 10, 17)]
START = 1_800_000_000


def site_with(**first_receiver):
    receivers = [{"id": name, "position": [x, y, 1.1]} for name, (x, y) in CORNERS.items()]
    return Site(floors=[{"id": "main", "size": [20, 20]}], receivers=[receivers[0] | first_receiver, *receivers[1:]])


def rows_at(places, tag="tag", power_dbm=-50, start=START):
    """One second at each place, by a path-loss exponent of 3."""
    return pd.DataFrame(
        [
            (start + second, name, tag, power_dbm - 30 * np.log10(np.hypot(x - at[0], y - at[1])), x, y)
            for second, (x, y) in enumerate(places)
            for name, at in CORNERS.items()
        ],
        columns=["time", "receiver", "tag", "rssi", "x", "y"],
    ).round(1)


STANDING = rows_at(np.repeat(POINTS, 10, axis=0))


@pytest.fixture
def gather(tmp_path):
    def gathered(*tables, site=None):
        pd.concat(tables).to_csv(tmp_path / "survey.csv", index=False)
        return gather_survey([read_readings(tmp_path / "survey.csv", truth=True)], site or site_with())

    return gathered


def test_stands_walks_and_unlabelled_seconds_are_told_apart(gather):
    walk = rows_at(np.linspace((1, 1), (19, 19), 90), start=START + 500)
    survey, _ = gather(STANDING, walk, rows_at(POINTS, start=START + 900).assign(x=np.nan, y=np.nan))
    kinds = [(len(one), survey.standing[one].all(), survey.labelled[one].all()) for one in survey.stretches()]
    assert kinds == [(10, True, True)] * 12 + [(45, False, True)] * 2 + [(12, False, False)]


def test_rows_may_come_in_any_order(gather):
    ordered, shuffled = gather(STANDING)[0], gather(STANDING.sample(frac=1, random_state=0))[0]
    assert np.array_equal(ordered.rssi_dbm, shuffled.rssi_dbm)
    assert np.array_equal(ordered.xy, shuffled.xy)


def test_impossible_values_and_outliers_are_dropped_and_counted(gather):
    survey, screening = gather(STANDING, STANDING[:2].assign(rssi=62), STANDING[:1].assign(rssi=-3))
    assert (screening.impossible, screening.outliers) == (2, 1)
    assert np.array_equal(survey.rssi_dbm, gather(STANDING)[0].rssi_dbm)


def test_each_receiver_gets_its_own_limits(gather):
    _, usual = gather(STANDING)
    _, deaf = gather(STANDING.assign(rssi=STANDING.rssi - 15 * (STANDING.receiver == "b")))
    assert (usual.limits_dbm - deaf.limits_dbm)[:, 1] == pytest.approx([0, 15, 0, 0])


def test_rows_from_before_a_move_are_not_used(gather):
    survey, _ = gather(STANDING, site=site_with(since=pd.Timestamp(START + 100, unit="s").to_pydatetime()))
    assert (~np.isnan(survey.rssi_dbm)).sum(axis=0).tolist() == [20, 120, 120, 120]


def test_the_exponent_is_found_even_with_tags_20_db_apart(gather):
    strong = rows_at(np.repeat(POINTS[:6], 10, axis=0), "strong", power_dbm=-30)
    survey, _ = gather(STANDING, strong)
    path_loss, tag_db = fit_path_loss(survey, Layout.of(site_with()))
    assert path_loss.exponent == pytest.approx(3, abs=0.1)
    assert np.ptp(tag_db) == pytest.approx(20, abs=0.5)


def test_a_receiver_that_was_moved_without_saying_since_is_named(gather):
    survey, _ = gather(STANDING)
    assert misplaced_receivers(site_with(), survey, PathLoss(exponent=3)) == []
    moved = misplaced_receivers(site_with(position=[12, 10]), survey, PathLoss(exponent=3))
    assert moved == [{"receiver": "a", "x": 0, "y": 0}]


def test_a_point_is_held_back_with_all_its_visits(gather):
    survey, _ = gather(STANDING, STANDING.assign(time=STANDING.time + 86_400))
    folds = pd.Series(deal_folds(survey, np.random.default_rng(0))).groupby(list(survey.xy.T)).unique()
    assert sorted(fold for (fold,) in folds) == [SEEN] * 8 + [SEARCH_FOLD] * 2 + [CHECK_FOLD] * 2


def test_a_point_may_be_a_little_off_the_floor(gather):
    assert len(gather(STANDING.replace({"x": {2: -0.5}}))[0]) == 120


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (STANDING.replace({"x": {7: 70}}), r'survey.csv, line 122: the point \(70, 3\) is off floor "main"'),
        (STANDING.replace({"receiver": {"c": "e"}}), 'survey.csv, line 4: receiver "e" is not in site.toml'),
        (STANDING.assign(floor="mian"), 'survey.csv, line 2: floor "mian" is not in site.toml. Did you mean "main"'),
        (STANDING[:120], "survey.csv: the survey is too small to train on: 30 s at 3 points"),
        (STANDING.assign(x=5, y=5), "survey.csv: the survey is too small to train on: 120 s at 1 point"),
    ],
)
def test_a_bad_survey_is_refused_with_its_cause(gather, table, message):
    with pytest.raises(SwarmlocError, match=message):
        gather(table)
