"""The units of work that run in worker processes. Each is a pure function of its arguments."""

import numpy as np

from host.arrays import Floats
from training.course import Course
from training.held_back import TRACK_S, Tracks
from training.judging import int8_runner, judge
from training.networks.designs import Design
from training.optimizers import make_optimizer
from training.refine import refined, refinement_size, search_refinement
from training.walks import draw_tracks
from training.workers import Result

_REFINING_PARTICLES = 8
_REFINING_TRACKS = 64


def try_design(design: Design, course: Course, held_back: Tracks, steps: int, seed: int) -> Result:
    from training.networks.trainer import float_runner, train

    network = train(design, course, steps, np.random.default_rng(seed))
    return {"fitness_m": np.array(judge(float_runner(network), design, course.grid, held_back).fitness_m)}


def train_design(design: Design, course: Course, steps: int, seed: int) -> Result:
    from training.networks.trainer import train

    weights = train(design, course, steps, np.random.default_rng(seed)).weights
    return {f"{index:03}": weight for index, weight in enumerate(weights)}


def refine_weights(
    design: Design, course: Course, trained: Result, halves: tuple[Tracks, Tracks], layers: int, rounds: int, seed: int
) -> Result:
    """`halves` are held back from `trained`: the swarm sees the first, and the second has a veto."""
    from training.networks.trainer import build, float_runner

    rng, weights = np.random.default_rng(seed), [trained[name] for name in sorted(trained)]
    network, synthetic = build(design, course, rng), synthetic_tracks(course, _REFINING_TRACKS, rng)

    def error_m(point: Floats, tracks: Tracks) -> float:
        network.weights = refined(weights, point, course.grid)
        # Synthetic tracks cover the whole tile, and so guard the places that the fold does not.
        parts = (tracks[:_REFINING_TRACKS], synthetic)
        return sum(judge(float_runner(network), design, course.grid, part).fitness_m for part in parts)

    size = refinement_size(min(layers, len(weights) // 2))
    strengths, middle = course.radio_map.strengths, np.full(size, 0.5)
    swarm = make_optimizer("improved-pso", size, _REFINING_PARTICLES, seed, strengths=strengths, start=middle)
    point = search_refinement(swarm, rounds, lambda at: error_m(at, halves[0]), lambda at: error_m(at, halves[1]))
    return {"point": point}


def export(design: Design, course: Course, trained: Result, refinement: Floats, tracks: Tracks, seed: int) -> Result:
    """Quantize, and run both forms over `tracks`."""
    from training.networks.quantize import quantize
    from training.networks.trainer import build, float_runner

    rng = np.random.default_rng(seed)
    network = build(design, course, rng)
    network.weights = refined([trained[name] for name in sorted(trained)], refinement, course.grid)
    tflite = quantize(network, design.history, course, rng)
    exact, int8 = (judge(run, design, course.grid, tracks) for run in (float_runner(network), int8_runner(tflite)))
    return {"tflite": np.frombuffer(tflite, np.uint8), "float_xy": exact.xy, "xy": int8.xy, "spread_m": int8.spread_m}


def synthetic_tracks(course: Course, count: int, rng: np.random.Generator) -> Tracks:
    xy = draw_tracks(course.ground, count, TRACK_S, rng)
    return Tracks(course.hear(xy, rng), xy, np.ptp(xy, axis=1).any(axis=1))
