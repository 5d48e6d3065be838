import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from training.optimizers import OPTIMIZERS, make_optimizer

every_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)
LEARNERS = [name for name in OPTIMIZERS if name != "random"]
MODELLERS = ["screened-pso", "tpe"]  # made for few evaluations, and slow over thousands


def sphere(x):
    return ((x - 0.3) ** 2).sum(axis=1)


def rosenbrock(x):
    x = 4 * x - 2
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    x = 10.24 * (x - 0.3)
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def ackley(x):
    x = 64 * (x - 0.7)
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


def search(optimizer, function, generations):
    """Every candidate asked for, [generation, member, dimension]."""
    asked = []
    for _ in range(generations):
        asked.append(optimizer.ask())
        optimizer.tell(function(asked[-1]))
    return np.array(asked)


def median_best(name, function, dimensions, population, generations, seeds):
    optimizers = [make_optimizer(name, dimensions, population, seed) for seed in range(seeds)]
    for optimizer in optimizers:
        search(optimizer, function, generations)
    return np.median([optimizer.best_fitness for optimizer in optimizers])


@every_optimizer
@pytest.mark.parametrize(("dimensions", "population"), [(1, 1), (3, 2), (4, 6)])
def test_candidates_stay_in_the_cube_and_the_best_is_the_best_told(name, dimensions, population):
    optimizer = make_optimizer(name, dimensions, population, seed=1)
    asked = search(optimizer, lambda x: -x.sum(axis=1), 6)
    assert asked.shape == (6, population, dimensions)
    assert asked.min() >= 0 and asked.max() <= 1
    assert optimizer.best_fitness == -asked.sum(axis=2).max() == -optimizer.best.sum()


@every_optimizer
def test_replaying_stored_fitnesses_resumes_a_search(name):
    whole = search(make_optimizer(name, 3, 5, seed=7), sphere, 5)
    resumed = make_optimizer(name, 3, 5, seed=7)
    for candidates in whole[:4]:
        resumed.ask()
        resumed.tell(sphere(candidates))
    assert np.array_equal(resumed.ask(), whole[4])
    assert not np.array_equal(search(make_optimizer(name, 3, 5, seed=8), sphere, 5)[4], whole[4])


@every_optimizer
def test_the_first_member_takes_the_start(name):
    optimizer = make_optimizer(name, 3, 4, seed=0, start=np.full(3, 0.3))
    assert search(optimizer, sphere, 2)[0, 0].tolist() == optimizer.best.tolist() == [0.3] * 3


@every_optimizer
def test_asking_twice_gives_the_same_candidates_whatever_the_caller_did_to_them(name):
    optimizer = make_optimizer(name, 3, 4, seed=0)
    first = optimizer.ask().tolist()
    optimizer.ask()[:] = 9
    assert optimizer.ask().tolist() == first


@every_optimizer
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_failed_candidates_do_no_harm(name, failure):
    optimizer = make_optimizer(name, 2, 6, seed=3)
    lost = search(optimizer, lambda x: np.full(len(x), failure), 2)
    assert optimizer.best_fitness == np.inf
    assert not np.isclose(lost[0], lost[1]).all(axis=1).any()
    asked = search(optimizer, lambda x: np.where(x[:, 0] > 0.5, failure, sphere(x)), 10)
    assert np.isfinite(asked).all()
    assert 0 <= optimizer.best_fitness < 0.02


@every_optimizer
def test_a_short_search_measures_no_place_twice(name):
    asked = search(make_optimizer(name, 10, 6, seed=2), sphere, 6).reshape(36, 10)
    assert len(np.unique(asked, axis=0)) == 36


@every_optimizer
def test_misuse_is_refused(name):
    optimizer = make_optimizer(name, 2, 3, seed=0)
    with pytest.raises(RuntimeError, match="ask"):
        optimizer.tell(np.zeros(3))
    optimizer.ask()
    with pytest.raises(ValueError, match="3 fitnesses"):
        optimizer.tell(np.zeros(2))
    for start in ([0.5], [0.5, 1.5], [0.5, np.nan]):
        with pytest.raises(ValueError, match="start"):
            make_optimizer(name, 2, 3, seed=0, start=np.array(start))


@pytest.mark.parametrize("name", LEARNERS)
def test_sixty_evaluations_in_ten_dimensions_beat_random_search(name):
    assert median_best(name, sphere, 10, 6, 10, seeds=5) < 0.75 * median_best("random", sphere, 10, 6, 10, seeds=25)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in MODELLERS])
@pytest.mark.parametrize("function", [sphere, rosenbrock, rastrigin, ackley])
def test_standard_functions_are_minimised_far_better_than_by_chance(name, function):
    assert median_best(name, function, 5, 20, 100, seeds=7) < 0.6 * median_best("random", function, 5, 20, 100, seeds=7)


@pytest.mark.parametrize("name", MODELLERS)
@pytest.mark.parametrize("function", [sphere, rosenbrock, rastrigin, ackley])
def test_modellers_minimise_standard_functions_better_than_chance(name, function):
    assert median_best(name, function, 3, 5, 16, seeds=9) < median_best("random", function, 3, 5, 16, seeds=25)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match="improved-pso, pso, de, bat, random, tpe"):
        make_optimizer("annealing", 2, 3, seed=0)


def test_names_need_no_numpy_and_only_tpe_needs_optuna():
    script = """
import sys
from training.optimizers import OPTIMIZERS, make_optimizer
assert "numpy" not in sys.modules
[make_optimizer(name, 2, 3, 0) for name in OPTIMIZERS if name != "tpe"]
assert not {"optuna", "tensorflow"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3]).returncode == 0
