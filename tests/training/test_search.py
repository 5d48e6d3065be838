import os
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from host.errors import SwarmlocError
from host.tracking.heat_map import Grid
from training.optimizers import make_optimizer
from training.refine import refined, search_refinement
from training.search import design_for, search
from training.settings import Effort, Settings
from training.workers import Failed, LocalPool, Workers

GRID = Grid.spanning((0, 0), (19, 19), 1)
COURSE = SimpleNamespace(receiver_xy=np.zeros((12, 2)), grid=GRID, radio_map=SimpleNamespace(strengths=np.ones(12)))
SETTINGS = Settings(Effort(6, 6, 0, 0, 0, 0))


class PretendTraining:
    """Long histories do best, and designs with a wide first layer fail."""

    def __init__(self, stop_after=None, fails=lambda design: design.widths[0] > 56):
        self.trained, self._stop_after, self._fails = 0, stop_after, fails

    def submit(self, job):
        if self.trained == self._stop_after:
            raise KeyboardInterrupt
        self.trained += 1
        design, outcome = job.args[0], Future()
        fitness_m = np.array(64 / design.history + design.learning_rate)
        outcome.set_result(Failed("diverged") if self._fails(design) else {"fitness_m": fitness_m})
        return outcome


def test_the_swarm_finds_a_better_design_than_the_usual_one_and_outlives_failures(tmp_path):
    winner, trials = search(COURSE, None, SETTINGS, Workers(PretendTraining(), tmp_path))
    assert len(trials) == 36
    assert any(np.isinf(trial.error_m) for trial in trials)
    assert (trials[0].design.history, design_for(COURSE, "causal", winner).history) == (32, 64)


def test_an_interrupted_search_resumes_to_the_same_end(tmp_path):
    def trials(pool, store):
        return search(COURSE, None, SETTINGS, Workers(pool, tmp_path / store))[1]

    unbroken, resumed = (PretendTraining(fails=lambda _: False) for _ in range(2))
    with pytest.raises(KeyboardInterrupt):
        trials(PretendTraining(stop_after=18, fails=lambda _: False), "resumed")
    assert trials(resumed, "resumed") == trials(unbroken, "unbroken")
    assert resumed.trained == unbroken.trained - 18


def test_when_every_candidate_fails_the_cause_is_given(tmp_path):
    with pytest.raises(SwarmlocError, match="No network could be trained: diverged"):
        search(COURSE, None, SETTINGS, Workers(PretendTraining(fails=lambda _: True), tmp_path))


def test_a_job_that_raises_or_kills_its_process_harms_no_other(tmp_path):
    with closing(LocalPool(size=2)) as pool:
        raised, killed, fine = Workers(pool, tmp_path).run(
            [partial(int, "x"), partial(os._exit, 1), partial(dict, [("answer", np.array(42))])]
        )
    assert raised.cause.startswith("ValueError")
    assert "died" in killed.cause
    assert fine["answer"] == 42


def test_refining_the_last_layer_leaves_the_others_alone():
    weights = [np.ones(shape, np.float32) for shape in ((4, 8), 8, (8, len(GRID)), len(GRID))]
    assert [np.array_equal(*pair) for pair in zip(weights, refined(weights, np.ones(6), GRID), strict=True)] == [
        1,
        1,
        0,
        0,
    ]
    assert all(map(np.array_equal, weights, refined(weights, np.full(6, 0.5), GRID)))


@pytest.mark.parametrize(("best_for_validation", "kept"), [(0.8, 0.8), (0.3, 0.5)])
def test_a_refinement_is_kept_only_where_validation_improves(best_for_validation, kept):
    point = search_refinement(
        make_optimizer("improved-pso", 2, 8, seed=0),
        rounds=20,
        fitness=lambda at: np.abs(at - 0.8).sum(),
        validation=lambda at: 1 + np.abs(at - best_for_validation).sum(),
    )
    assert point == pytest.approx([kept, kept], abs=0.05)
