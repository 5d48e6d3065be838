import numpy as np
import pytest

from host.site.schema import load_site
from host.tables import read_readings
from host.tracking.path_loss import Layout
from simulator.building import Building
from simulator.recordings import record_survey, record_walks, save
from simulator.site_folder import write_site
from training.held_back import TRACK_S, held_back_tracks
from training.networks.designs import FAMILIES, design_within_budget
from training.radio_map import Spots, fit_path_loss
from training.survey import gather_survey
from training.tiles import plan_regions, prepare_course
from training.walks import draw_tracks

BUILDING = Building(bays=3, bands=2)


@pytest.fixture(scope="module")
def site_dir(tmp_path_factory):
    write_site(BUILDING, folder := tmp_path_factory.mktemp("site"))
    return folder


def survey_of(site_dir, *tables):
    files = [read_readings(save(table, site_dir / "rows.csv"), truth=True) for table in tables]
    return gather_survey(files, load_site(site_dir))[0]


def course_of(site_dir, *tables):
    site, survey = load_site(site_dir), survey_of(site_dir, *tables)
    path_loss, _ = fit_path_loss(survey[survey.labelled], Layout.of(site))
    return prepare_course(plan_regions(site, site_dir)[0], survey, Layout.of(site), path_loss, np.random.default_rng(0))


@pytest.fixture(scope="module")
def course(site_dir):
    return course_of(site_dir, record_survey(BUILDING))


def test_a_survey_and_unlabelled_recordings_each_improve_the_radio_map(site_dir, course):
    spots = Spots.of(survey_of(site_dir, record_walks(BUILDING, 20, 200, seed=1)), side_m=1.5)

    def map_error_db(course):
        error_db = course.radio_map.at(spots.xy) - spots.rssi_dbm
        return np.nanstd(error_db - np.nanmean(error_db, axis=1, keepdims=True))

    unlabelled = course_of(site_dir, record_walks(BUILDING, 20, 200).drop(columns=["x", "y", "floor"]))
    assert map_error_db(course) < map_error_db(unlabelled) < 0.9 * map_error_db(course_of(site_dir))


def test_synthetic_walks_seldom_cross_walls_and_keep_to_a_walking_pace(course):
    tracks = draw_tracks(course.ground, 200, 100, np.random.default_rng(0))
    starts, ends = tracks[:, :-1].reshape(-1, 2), tracks[:, 1:].reshape(-1, 2)
    steps_m = np.linalg.norm(ends - starts, axis=1)
    assert BUILDING.walls_between(starts, ends).sum() / steps_m.sum() < 0.05
    assert 1.3 < np.quantile(steps_m, 0.99) < 2.1
    assert 0.1 < np.mean(steps_m == 0) < 0.6


def test_synthetic_walkers_do_not_gather_anywhere(course):
    tracks = draw_tracks(course.ground, 4000, 150, np.random.default_rng(0), still_share=0)
    rooms = np.histogram2d(*tracks.reshape(-1, 2).T, bins=[[0, 5, 10], [0, 4, 6, 10, 14, 16, 20]])[0][:, [0, 2, 3, 5]]
    assert rooms.max() < 4 * rooms.min()


def test_batches_hold_cold_starts_dead_receivers_and_tags_of_other_strengths(course):
    batch = next(course.batches(1, 400, 32, np.random.default_rng(0)))
    hears = batch.features[..., 6:12] > 0
    assert 0.3 < np.mean(~hears[:, :28].any(axis=(1, 2))) < 0.7
    assert 0.05 < np.mean(~hears.any(axis=1).all(axis=1)) < 0.5
    assert np.ptp(0.4 * batch.features[:, -20:, -1].mean(axis=1)) > 30


@pytest.mark.parametrize("family", FAMILIES)
def test_every_point_of_the_search_space_is_a_design_within_budget(family):
    points = np.random.default_rng(0).random((200, len(FAMILIES[family].USUAL))).round(1)
    designs = [design_within_budget(family, point, receivers=28, points=440) for point in points]
    assert all(design.cost(28, 440).fits for design in designs)
    assert len(set(designs)) > 100


def test_a_spliced_walk_is_heard_by_the_receivers_near_it_and_not_by_those_near_its_sources(tmp_path):
    write_site(corridor := Building(bays=14, bands=1), tmp_path)
    table, rng = record_survey(corridor, spacing_m=3.5, seconds_each=10), np.random.default_rng(0)
    course, survey = course_of(tmp_path, table), survey_of(tmp_path, table)
    walks = draw_tracks(course.ground, 50, TRACK_S, rng, still_share=0)
    tracks = held_back_tracks(survey[survey.stretch % 6 == 0], course, walks, rng)
    expected_dbm, heard = course.radio_map.at(walks), ~np.isnan(tracks.rssi_dbm[tracks.moving])
    assert heard[expected_dbm > -75].mean() > 0.7
    assert heard[expected_dbm < -100].mean() < 0.2


def test_a_large_floor_is_cut_into_tiles_that_cover_it_once(tmp_path):
    write_site(Building(bays=25, bands=8), tmp_path)
    regions = plan_regions(load_site(tmp_path), tmp_path)
    places = np.random.default_rng(0).uniform(0, (125, 80), (2000, 2))
    served = sum(((places >= region.serves[0]) & (places < region.serves[1])).all(axis=1) for region in regions)
    assert set(served) == {1}
    assert len({receiver for region in regions for receiver in region.receivers}) == 200
    assert max(len(region.receivers) for region in regions) < 40
