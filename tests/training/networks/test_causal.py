from contextlib import closing
from functools import partial

import numpy as np
import pytest

from host.site.schema import load_site
from host.tracking.features import FEATURE_SCALE
from host.tracking.path_loss import Layout, PathLoss
from simulator.building import Building
from simulator.site_folder import write_site
from training.jobs import export, synthetic_tracks, train_design
from training.refine import refinement_size
from training.search import design_for
from training.survey import gather_survey
from training.tiles import plan_regions, prepare_course
from training.workers import LocalPool, Workers

POINTS = {"lowest": np.zeros(8), "highest": np.ones(8), "deepest": np.array([0.9, 0, 0, 1, 0.2, 1, 0.5, 0.5])}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    write_site(Building(), folder := tmp_path_factory.mktemp("site"))
    site, rng = load_site(folder), np.random.default_rng(0)
    course = prepare_course(plan_regions(site, folder)[0], gather_survey([], site)[0], Layout.of(site), PathLoss(), rng)
    designs = [design_for(course, "causal", point) for point in POINTS.values()]
    tracks, unrefined = synthetic_tracks(course, 16, rng), np.full(refinement_size(0), 0.5)
    with closing(LocalPool()) as pool:
        workers = Workers(pool, folder / "trials")
        trained = workers.run([partial(train_design, design, course, 150, 0) for design in designs])
        pairs = zip(designs, trained, strict=True)
        results = workers.run([partial(export, one, course, weights, unrefined, tracks, 0) for one, weights in pairs])
    costs = [design.cost(12, len(course.grid)) for design in designs]
    return dict(zip(POINTS, zip(results, costs, strict=True), strict=True))


@pytest.mark.parametrize("name", POINTS)
def test_the_strided_int8_network_follows_the_dilated_one_that_was_trained(exported, name):
    from ai_edge_litert.interpreter import Interpreter

    result, _ = exported[name]
    (features,) = Interpreter(model_content=result["tflite"].tobytes()).get_input_details()
    assert features["quantization"] == (FEATURE_SCALE, 0)
    assert result["float_xy"].std(axis=(0, 1)).min() > 2
    assert np.linalg.norm(result["xy"] - result["float_xy"], axis=2).mean() < 0.15


@pytest.mark.parametrize("name", POINTS)
def test_a_design_is_a_little_smaller_than_its_estimate(exported, name):
    result, cost = exported[name]
    assert 0.94 * cost.bytes < len(result["tflite"]) <= cost.bytes <= 250_000
