import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.search.landscape import Surrogate
from benchmarks.search.race import evaluations_to_reach, run
from benchmarks.search.screened import ScreenedSwarm
from training.optimizers import make_optimizer
from training.optimizers.swarm import ImprovedSwarm


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def bowl(points):
    return 1 + ((points - 0.3) ** 2).sum(axis=1)


def test_a_run_is_scored_without_its_luck():
    calm, lucky = (run(make_optimizer("random", 3, 6, 0), bowl, luck, 10, seed=0) for luck in (0, 0.5))
    assert (np.diff(calm.fitness) <= 0).all()
    assert lucky.fitness[-1] == bowl(lucky.winner[None])[0] > calm.fitness[-1]


def test_evaluations_are_counted_until_the_median_run_is_there():
    curves = np.array([[3, 1, 1, 1], [3, 3, 2, 2], [3, 3, 3, 3]])
    assert (evaluations_to_reach(curves, 2), evaluations_to_reach(curves, 1)) == (3, np.inf)


def test_the_surrogate_tells_a_landscape_from_luck():
    rng = np.random.default_rng(0)
    points, luck = rng.random((60, 2)), np.exp(rng.normal(0, 0.03, 60))
    surrogate = Surrogate(points, bowl(points) * luck)
    assert surrogate.luck == pytest.approx(0.03, rel=0.3)
    assert surrogate.error_m(points) == pytest.approx(bowl(points), rel=0.06)
    assert surrogate.explained > 0.9 > 0.2 > Surrogate(points, luck).explained


def test_screening_its_moves_brings_the_swarm_down_sooner():
    def median_fitness(make):
        return np.median([run(make(9, 6, seed), bowl, 0, 5, seed).fitness[-1] - 1 for seed in range(9)])

    assert median_fitness(ScreenedSwarm) < 0.6 * median_fitness(ImprovedSwarm)
