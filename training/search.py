"""The search for a site's network: the swarm proposes designs, and held-back real readings judge them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from host.arrays import Floats
from host.errors import SwarmlocError
from training.course import Course
from training.held_back import Tracks
from training.jobs import try_design
from training.networks.designs import FAMILIES, MOST_MACS, Design, design_within_budget
from training.optimizers import make_optimizer
from training.progress import stage
from training.settings import Settings
from training.workers import Failed, Workers

_PRICE_OF_OPERATIONS = 0.02  # the share of error that the whole budget of operations is worth


@dataclass(frozen=True)
class Trial:
    design: Design
    error_m: float  # infinite if it failed
    macs: int

    @property
    def fitness(self) -> float:
        return priced(self.error_m, self.macs)


def priced(error_m: float, macs: float) -> float:
    return error_m * (1 + _PRICE_OF_OPERATIONS * macs / MOST_MACS)


def design_for(course: Course, family: str, point: Floats) -> Design:
    return design_within_budget(family, point, len(course.receiver_xy), len(course.grid))


def macs_of(design: Design, course: Course) -> int:
    return design.cost(len(course.receiver_xy), len(course.grid)).macs


def search(course: Course, held_back: Tracks, settings: Settings, workers: Workers) -> tuple[Floats, list[Trial]]:
    """The winning point, and every trial in order. The first is the family's usual design."""
    effort, start = settings.effort, np.array(FAMILIES[settings.network].USUAL)
    swarm = make_optimizer(
        settings.optimizer,
        len(start),
        effort.particles,
        settings.seed,
        strengths=course.radio_map.strengths,
        start=start,
    )
    trials: list[Trial] = []
    with stage("Searching for a network", effort.particles * effort.rounds) as advance:
        for _ in range(effort.rounds):
            points = swarm.ask()
            designs = [design_for(course, settings.network, point) for point in points]
            # One seed for all: they meet the same walks, so luck decides less.
            jobs = [partial(try_design, one, course, held_back, effort.trial_steps, settings.seed) for one in designs]
            results = workers.run(jobs, advance)
            for design, result in zip(designs, results, strict=True):
                error_m = np.inf if isinstance(result, Failed) else float(result["fitness_m"])
                trials.append(Trial(design, error_m, macs_of(design, course)))
            swarm.tell(np.array([trial.fitness for trial in trials[-len(points) :]]))
    if isinstance(results[0], Failed) and np.isinf(swarm.best_fitness):
        raise SwarmlocError(f"No network could be trained: {results[0].cause}")
    return swarm.winner, trials
