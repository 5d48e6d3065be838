"""From a site and its survey to a model."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from host.arrays import Floats
from host.errors import SwarmlocError, file_error
from host.readings import Readings
from host.site.images import read_image
from host.site.schema import SITE_FILE, Site
from host.tracking.model import Manifest, Model, Tile
from host.tracking.path_loss import Layout, PathLoss
from training.course import Course
from training.held_back import CHECK_FOLD, SEARCH_FOLD, SEEN, TRACK_S, Tracks, deal_folds, held_back_tracks
from training.jobs import export, refine_weights, synthetic_tracks, train_design
from training.judging import Judged
from training.knn import SmoothedKnn
from training.networks.designs import FAMILIES, Design
from training.progress import stage
from training.radio_map import fit_path_loss
from training.refine import refinement_size
from training.report import Checked, make_report
from training.search import design_for, search
from training.settings import REFINED_LAYERS, Settings
from training.survey import Survey, gather_survey
from training.tiles import Region, at_one_strength, plan_regions, prepare_course
from training.walks import draw_tracks
from training.workers import Failed, Job, Result, Workers

FEWEST_RECEIVERS = 3
_PLAN_PIXELS = 1000
_TILES_AT_FULL_EFFORT = 2


@dataclass(frozen=True)
class Bench:
    """One tile, prepared without the two held-back folds, on which networks are chosen and checked."""

    course: Course
    seen: Survey
    search_tracks: Tracks
    search_halves: tuple[Tracks, Tracks] | None
    check_tracks: Tracks
    check_stretches: int


def prepare_bench(regions: Sequence[Region], survey: Survey, layout: Layout, settings: Settings) -> Bench | None:
    """On the tile with the most survey. None if there is too little to hold any back."""
    rng = np.random.default_rng(settings.seed)
    region = max(regions, key=lambda region: region.holds(survey.floor, survey.xy).sum())
    inside, fold = region.holds(survey.floor, survey.xy), np.full(len(survey), SEEN)
    fold[inside] = deal_folds(survey[inside], rng)
    seen, searched, checked = (survey[inside & (fold == part)] for part in (SEEN, SEARCH_FOLD, CHECK_FOLD))
    if not (len(seen) and len(searched) and len(checked)):
        return None
    known = survey[fold == SEEN]
    course = prepare_course(region, known, layout, fit_path_loss(known[known.labelled], layout)[0], rng)

    def tracks(held: Survey) -> Tracks:
        walks = draw_tracks(course.ground, settings.effort.judged_walks, TRACK_S, rng, still_share=0)
        return held_back_tracks(held.heard_by(region.receivers), course, walks, rng)

    odd = np.unique(searched.stretch, return_inverse=True)[1] % 2 == 1
    halves = (tracks(searched[~odd]), tracks(searched[odd])) if odd.any() else None
    seen = seen.heard_by(region.receivers)
    return Bench(course, seen, tracks(searched), halves, tracks(checked), len(checked.stretches()))


def fit_model(site: Site, site_dir: Path, files: Sequence[Readings], settings: Settings, workers: Workers) -> Model:
    layout, rng = Layout.of(site), np.random.default_rng(settings.seed)
    if len(layout) < FEWEST_RECEIVERS:
        cause = f"{len(layout)} receivers have a position, and a model needs at least {FEWEST_RECEIVERS}."
        raise file_error(site_dir / SITE_FILE, cause)
    survey, screening = gather_survey(files, site)
    regions, plans = plan_regions(site, site_dir), _plans(site, site_dir)
    path_loss, tag_db = fit_path_loss(survey[survey.labelled], layout)
    survey = at_one_strength(survey, tag_db)
    courses = _courses(regions, survey, layout, path_loss, rng)

    bench = prepare_bench(regions, survey, layout, settings)
    usual = np.array(FAMILIES[settings.network].USUAL)
    point, trials = search(bench.course, bench.search_tracks, settings, workers) if bench else (usual, [])

    # The model learns from the whole survey. Its twin lacks the folds, so that they can measure it.
    courses += [bench.course] if bench else []
    designs = [design_for(course, settings.network, point) for course in courses]
    steps = round(settings.effort.final_steps * min(1, max(0.5, _TILES_AT_FULL_EFFORT / len(regions))))
    jobs = [partial(train_design, *pair, steps, settings.seed) for pair in zip(designs, courses, strict=True)]
    trained = run_all("Training (the long step)", jobs, workers)
    refinement = _refinement(designs[-1], trained[-1], bench, settings, workers)

    tracks = [synthetic_tracks(course, 3 * settings.effort.judged_walks, rng) for course in courses[: len(regions)]]
    tracks += [bench.check_tracks + bench.search_tracks] if bench else []
    jobs = [
        partial(export, design, course, weights, refinement, judged_on, settings.seed)
        for design, course, weights, judged_on in zip(designs, courses, trained, tracks, strict=True)
    ]
    exported = run_all("Quantizing", jobs, workers)
    judged = [Judged(on, result["xy"], result["spread_m"]) for on, result in zip(tracks, exported, strict=True)]
    checked = None
    if bench:
        knn = SmoothedKnn.tuned(bench.seen, bench.search_tracks).judge(bench.check_tracks)
        unseen, exact = slice(len(bench.check_tracks)), replace(judged[-1], xy=exported[-1]["float_xy"])
        checked = Checked(exact[unseen], judged[-1][unseen], knn, bench.check_stretches)

    tflites = [result["tflite"].tobytes() for result in exported[: len(regions)]]
    parts = list(zip(regions, courses, designs, judged, strict=False))
    tiles = tuple(_tile(*part, judged[-1] if bench else None) for part in parts)
    report = make_report(site, survey, screening, path_loss, parts, tflites, trials, refinement, checked)
    manifest = Manifest(
        site=site.model_copy(update={"tags": ()}),
        calibrated=bool(survey.labelled.any()),
        limits_dbm=[(low, high) for low, high in screening.limits_dbm.tolist()],
        tiles=tiles,
        report=report,
    )
    return Model(manifest, tflites, plans)


def _courses(
    regions: Sequence[Region], survey: Survey, layout: Layout, path_loss: PathLoss, rng: np.random.Generator
) -> list[Course]:
    courses = []
    with stage("Fitting the radio map", len(regions)) as advance:
        for region in regions:
            courses.append(prepare_course(region, survey, layout, path_loss, rng))
            advance()
    return courses


def run_all(title: str, jobs: Sequence[Job], workers: Workers) -> list[Result]:
    with stage(title, len(jobs)) as advance:
        results = workers.run(jobs, advance)
    for result in results:
        if isinstance(result, Failed):
            raise SwarmlocError(f"{title} failed: {result.cause}. Finished work is kept; run the command again.")
    return [result for result in results if not isinstance(result, Failed)]


def _refinement(design: Design, twin: Result, bench: Bench | None, settings: Settings, workers: Workers) -> Floats:
    layers, rounds = REFINED_LAYERS[settings.refine], settings.effort.refining_rounds
    if not (layers and bench and bench.search_halves):
        return np.full(refinement_size(0), 0.5)
    job = partial(refine_weights, design, bench.course, twin, bench.search_halves, layers, rounds, settings.seed)
    return run_all("Refining the weights", [job], workers)[0]["point"]


def _tile(region: Region, course: Course, design: Design, synthetic: Judged, held_back: Judged | None) -> Tile:
    return Tile(
        floor=region.floor,
        grid=region.grid,
        serves=region.serves,
        receivers=tuple(region.receivers.tolist()),
        history=design.history,
        head=design.head,
        radius_scale=(held_back or synthetic).radius_scale,
        expected_dbm=course.radio_map.at(region.grid.points).astype(float).round(1).tolist(),
    )


def _plans(site: Site, site_dir: Path) -> dict[int, bytes]:
    """Small copies, so that a model alone is enough to draw a track."""
    plans = {}
    for index, floor in enumerate(site.floors):
        if name := floor.plan or floor.walkable:
            image, jpeg = read_image(site_dir / name, site_dir / name), io.BytesIO()
            image.thumbnail((_PLAN_PIXELS, _PLAN_PIXELS))
            image.save(jpeg, "JPEG", quality=80)
            plans[index] = jpeg.getvalue()
    return plans
