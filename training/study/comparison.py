"""Every model on every split, run on the workers and then scored. Only here do answers meet the test rows' truth."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from host.arrays import Floats, Ints
from training.pipeline import FEWEST_RECEIVERS, run_all
from training.search import Trial, design_for, search
from training.settings import Settings
from training.study.contenders import FOREST, KNN, OURS, PROPOSED, SEARCHED_MLP, Contender, contenders
from training.study.convolutional import as_track
from training.study.effort import StudyEffort
from training.study.lesson import Lesson, prepare_lesson
from training.study.measures import Ruler, error_m
from training.study.sample import LAST, SPLITS, Sample, is_heard
from training.study.signals import importance
from training.study.splicing import RecordedCourse
from training.workers import Result, Workers

_WITH_FEWER_RECEIVERS = (KNN, FOREST, OURS)


@dataclass(frozen=True)
class Contest:
    """One split, ready to run."""

    lesson: Lesson
    true_xy: Floats
    trials: list[Trial]
    contenders: dict[str, Contender]


@dataclass(frozen=True)
class Comparison:
    models: pd.DataFrame
    runs: pd.DataFrame
    errors_m: dict[tuple[str, str], Floats]  # of all repeats, by split and model
    curves: pd.DataFrame
    swarms: pd.DataFrame
    importance: Floats  # [receiver]
    removal: pd.DataFrame


def compare(sample: Sample, effort: StudyEffort, seed: int, workers: Workers) -> Comparison:
    ruler = Ruler(sample.layout.xyz[:, :2], sample.cell_m, sample.site.floors[sample.region.floor].size[1])
    contests = {split: _prepare(sample, split, effort, seed, workers) for split in SPLITS}
    results = _run(contests, effort.repeats, seed, workers)
    runs = [
        {"split": split, "model": model, "repeat": repeat, **ruler.figures(result["xy"], contests[split].true_xy)}
        for (split, model, repeat), result in results.items()
    ]
    errors_m = {
        (split, model): np.concatenate(
            [error_m(results[split, model, repeat]["xy"], contest.true_xy) for repeat in range(effort.repeats)]
        )
        for split, contest in contests.items()
        for model in contest.contenders
    }
    papers = contests[LAST]
    models = [{"model": model, "what it is": one.description} for model, one in papers.contenders.items()]
    curves = _curves({model: results[LAST, model, 0] for model in papers.contenders}, papers.lesson, ruler)
    swarms = [
        _swarm(split, *searched)
        for split, contest in contests.items()
        for searched in (
            (PROPOSED, np.array([trial.error_m for trial in contest.trials])),
            (SEARCHED_MLP, results[split, SEARCHED_MLP, 0]["trials_m"]),
        )
    ]
    shares = importance(papers.lesson.training, seed)
    removal = _removal(papers, np.argsort(shares, kind="stable"), effort, seed, workers, ruler)
    return Comparison(pd.DataFrame(models), pd.DataFrame(runs), errors_m, curves, pd.concat(swarms), shares, removal)


def _prepare(sample: Sample, split: str, effort: StudyEffort, seed: int, workers: Workers) -> Contest:
    tested = sample.tested(split, seed)
    lesson = prepare_lesson(sample, tested, seed)
    course, validation = RecordedCourse.of(lesson.course, lesson.fitting), lesson.validation
    settings = Settings(effort.paper, seed, "paper", "improved-pso")
    winner, trials = search(course, as_track(validation.rssi_dbm, validation.xy), settings, workers)
    searched = design_for(course, "paper", winner)
    return Contest(lesson, sample.rows.xy[tested], trials, contenders(lesson, effort, searched))


def _run(contests: dict[str, Contest], repeats: int, seed: int, workers: Workers) -> dict[tuple[str, str, int], Result]:
    """By split, model and repeat. Models that differ only in their answer share one training."""
    jobs, cases = {}, {}
    for repeat, (split, contest) in itertools.product(range(repeats), contests.items()):
        for model, contender in contest.contenders.items():
            training = split, repeat, contender.learn, contender.settings
            jobs[training] = contender.job(contest.lesson, (seed + repeat) % 2**32)
            cases[split, model, repeat] = training, contender.answer
    done = dict(zip(jobs, run_all("Training every model", list(jobs.values()), workers), strict=True))
    return {case: done[training] | {"xy": done[training][answer]} for case, (training, answer) in cases.items()}


def _curves(results: dict[str, Result], lesson: Lesson, ruler: Ruler) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": model, "rows": part, "share of training": look / len(result[part]), **ruler.figures(xy, rows.xy)}
        for model, result in results.items()
        for part, rows in lesson.watched.items()
        for look, xy in enumerate(result.get(part, ()), 1)
    )


def _swarm(split: str, model: str, trials_m: Floats) -> pd.DataFrame:
    columns = {"validation error (m)": trials_m, "best so far (m)": np.minimum.accumulate(trials_m)}
    return pd.DataFrame({"split": split, "model": model, "evaluation": np.arange(len(trials_m)) + 1, **columns})


def _removal(
    contest: Contest, least_first: Ints, effort: StudyEffort, seed: int, workers: Workers, ruler: Ruler
) -> pd.DataFrame:
    counts = np.unique(np.linspace(0, len(least_first) - FEWEST_RECEIVERS, effort.removals).round().astype(int))
    lessons = {len(least_first) - count: contest.lesson.without(least_first[:count]) for count in counts.tolist()}
    lessons = {kept: lesson for kept, lesson in lessons.items() if is_heard(lesson.asked_dbm).any()}
    cases = [(kept, model) for kept in lessons for model in _WITH_FEWER_RECEIVERS]
    jobs = [contest.contenders[model].job(lessons[kept], seed) for kept, model in cases]
    table = []
    for (kept, model), result in zip(cases, run_all("Removing receivers", jobs, workers), strict=True):
        heard = is_heard(lessons[kept].asked_dbm)
        figures = ruler.figures(result["xy"][heard], contest.true_xy[heard])
        table.append({"receivers": kept, "model": model, "rows still heard": heard.mean(), **figures})
    return pd.DataFrame(table)
