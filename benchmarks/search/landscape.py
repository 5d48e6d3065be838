"""A table of networks that were really trained, and a surrogate of it for optimizers to search."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

from host.arrays import Floats
from host.site.schema import SURVEY_FILE, load_site
from host.tables import read_readings
from host.tracking.path_loss import Layout
from training.jobs import try_design
from training.networks.designs import CausalDesign
from training.pipeline import Bench, prepare_bench, run_all
from training.search import design_for
from training.settings import FULL, Settings
from training.survey import gather_survey
from training.tiles import plan_regions
from training.workers import Workers

USUAL = np.array(CausalDesign.USUAL)
CANDIDATES = 40


def bench_of(site_dir: Path) -> Bench:
    site = load_site(site_dir)
    survey, _ = gather_survey([read_readings(site_dir / SURVEY_FILE, truth=True, site=site)], site)
    bench = prepare_bench(plan_regions(site, site_dir), survey, Layout.of(site), Settings())
    assert bench is not None
    return bench


def train_table(bench: Bench, workers: Workers) -> tuple[Floats, Floats]:
    """Points [candidate, dimension], the default first, and their errors on the search fold.

    The points are a low-discrepancy sequence, so a longer table reuses the trials of a shorter one.
    """
    points = np.vstack([USUAL, qmc.Sobol(len(USUAL), seed=0).random(512)])[:CANDIDATES]
    designs = [design_for(bench.course, "causal", point) for point in points]
    jobs = [partial(try_design, design, bench.course, bench.search_tracks, FULL.trial_steps, 0) for design in designs]
    return points, np.array([result["fitness_m"] for result in run_all("Training the table", jobs, workers)])


class Surrogate:
    """A Gaussian process of the error's logarithm. What it cannot explain is a trial's luck."""

    def __init__(self, points: Floats, errors_m: Floats) -> None:
        logs = np.log(errors_m)

        def process(least_noise: float) -> GaussianProcessRegressor:
            shape = ConstantKernel() * Matern(np.ones(points.shape[1]), (0.5, 20), nu=2.5)
            return GaussianProcessRegressor(shape + WhiteKernel(1, (least_noise, 2)), normalize_y=True)

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a dimension may not matter
            self.explained = float(r2_score(logs, cross_val_predict(process(1e-3), points, logs, cv=8)))
            # Left to itself, a process with few points takes their luck for hills.
            self._process = process(float(np.clip(1 - self.explained, 1e-3, 1))).fit(points, logs)
        self.luck = float(np.sqrt(self._process.kernel_.k2.noise_level) * logs.std())  # as a share of the error

    def error_m(self, points: Floats) -> Floats:
        return np.exp(self._process.predict(points))
