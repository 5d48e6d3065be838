"""The optimizers race on a site's surrogate. The winner is then really trained, and judged on the unseen fold."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.figures import RESULTS_DIR, Figure, real_site
from benchmarks.search.landscape import USUAL, Surrogate, bench_of, train_table
from host.arrays import Floats
from training.course import Course
from training.jobs import try_design
from training.networks.designs import CausalDesign
from training.optimizers import OPTIMIZERS, make_optimizer
from training.optimizers.optimizer import Optimizer
from training.pipeline import Bench, run_all
from training.search import design_for, macs_of, priced
from training.settings import FULL, Settings
from training.workers import LocalPool, Workers

SEEDS = 30
ROUNDS = 10
_RETRAINING_STEPS = 1500
_RETRAINING_SEEDS = (1, 2)
_PLAIN = CausalDesign((2, 2, 2, 2, 2), (96,) * 5, 0.0075, 0.9, distance_weight=0.5, plain=True)


@dataclass(frozen=True)
class Run:
    fitness: Floats  # [round] without its luck, of the winner if the search ended then
    winner: Floats


def run(optimizer: Optimizer, fitness: Callable[[Floats], Floats], luck: float, rounds: int, seed: int) -> Run:
    """The optimizer is told a fitness with luck in it, and is scored without: finding a lucky trial earns nothing."""
    rng, winners = np.random.default_rng([seed, 1]), []
    for _ in range(rounds):
        points = optimizer.ask()
        optimizer.tell(fitness(points) * np.exp(rng.normal(0, luck, len(points))))
        winners.append(optimizer.winner)
    return Run(fitness(np.array(winners)), winners[-1])


def rounds_to_reach(curves: Floats, goal: float) -> float:
    """Until the median of runs [seed, round] is as good as `goal`; infinite if it never is."""
    reached = np.flatnonzero(np.median(curves, axis=0) <= goal)
    return float(reached[0] + 1) if len(reached) else np.inf


def macs_at(course: Course, point: Floats) -> int:
    return macs_of(design_for(course, "causal", point), course)


def race_on(site: str) -> list[Figure]:
    site_dir = real_site(site)
    with closing(LocalPool()) as pool, threadpool_limits(1):
        bench, workers = bench_of(site_dir), Workers(pool, RESULTS_DIR / "search" / "trials")
        points, errors_m = train_table(bench, workers)
        surrogate = Surrogate(points, errors_m)
        runs = {name: _runs(name, bench.course, surrogate) for name in OPTIMIZERS}
        return [
            Figure("networks really trained", len(points)),
            Figure("error of the default among them", errors_m[0], "m"),
            Figure("error of the best", errors_m.min(), "m"),
            Figure("error of the worst", errors_m.max(), "m"),
            # A race over a flat surrogate is won by chance, so it must not pass for a met target.
            Figure("variance that the surrogate explains, cross-validated", surrogate.explained, at_least=0.25),
            Figure("luck of one trial", 100 * surrogate.luck, "%"),
            Figure(
                "fitness of the default", priced(surrogate.error_m(USUAL[None])[0], macs_at(bench.course, USUAL)), "m"
            ),
            *_standings(runs),
            *_retrained(_median_winner(runs[Settings.optimizer]), bench, workers),
        ]


def _runs(name: str, course: Course, surrogate: Surrogate) -> list[Run]:
    def fitness(points: Floats) -> Floats:
        each = zip(surrogate.error_m(points), points, strict=True)
        return np.array([priced(error_m, macs_at(course, point)) for error_m, point in each])

    make = partial(make_optimizer, name, len(USUAL), FULL.particles, strengths=course.radio_map.strengths, start=USUAL)
    return [run(make(seed), fitness, surrogate.luck, ROUNDS, seed) for seed in range(SEEDS)]


def _standings(runs: dict[str, list[Run]]) -> list[Figure]:
    curves = {name: np.array([one.fitness for one in own]) for name, own in runs.items()}
    evaluations, goal = ROUNDS * FULL.particles, float(np.median(curves["random"][:, -1]))
    figures = []
    for name, own in curves.items():
        lower, median, upper = np.quantile(own[:, -1], [0.25, 0.5, 0.75])
        needed = rounds_to_reach(own, goal) * FULL.particles
        figures += [
            Figure(f"{name}: fitness after {evaluations}, median of {SEEDS} seeds", median, "m"),
            Figure(f"{name}: lower quartile", lower, "m"),
            Figure(f"{name}: upper quartile", upper, "m"),
            Figure(
                f"{name}: evaluations to random search's final fitness",
                needed,
                at_most=evaluations / 2 if name == Settings.optimizer else np.inf,
            ),
        ]
    return figures


def _median_winner(runs: list[Run]) -> Floats:
    return sorted(runs, key=lambda one: one.fitness[-1])[len(runs) // 2].winner


def _retrained(winner: Floats, bench: Bench, workers: Workers) -> list[Figure]:
    """The winner carries the target. A narrowed default and a plain network are yardsticks."""
    default, won = (design_for(bench.course, "causal", point) for point in (USUAL, winner))
    narrowed = (CausalDesign.at(USUAL, scale) for scale in np.linspace(1, 0, 101).tolist())
    halved = next(one for one in narrowed if 2 * macs_of(one, bench.course) <= macs_of(default, bench.course))
    designs = {"default": default, "winner": won, "halved default": halved, "plain": _PLAIN}
    jobs = [
        partial(try_design, design, bench.course, bench.check_tracks, _RETRAINING_STEPS, seed)
        for design in designs.values()
        for seed in _RETRAINING_SEEDS
    ]
    errors_m = np.reshape([result["fitness_m"] for result in run_all("Retraining", jobs, workers)], (len(designs), -1))
    figures = []
    for (name, design), own_m in zip(designs.items(), errors_m, strict=True):
        figures.append(Figure(f"{name}, retrained: error on the unseen fold", own_m.mean(), "m"))
        figures.append(Figure(f"{name}: gap between its two trainings", np.ptp(own_m), "m"))
        if name != "default":
            operations = macs_of(design, bench.course) / macs_at(bench.course, USUAL)
            # With half the operations, it need only equal the default's error.
            target = np.inf if name != "winner" else 1 if operations <= 0.5 else 0.95
            figures.append(Figure(f"{name}: operations over the default's", operations))
            figures.append(
                Figure(f"{name}: error over the default's", own_m.mean() / errors_m[0].mean(), at_most=target)
            )
    return figures
