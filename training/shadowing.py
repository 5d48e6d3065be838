"""A Gaussian process over what path loss leaves unexplained, with its variances learned from the survey."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from host.arrays import Floats

# Spreads in dB that a small survey falls back on, in the order of `_kernels` and then of `_noises`.
_USUAL_DB = {
    "receiver": 2.0,
    "slope": 1.0,  # for each tenfold distance
    "furniture": 1.0,
    "room": 2.0,
    "building": 1.5,
    "antenna": 2.0,
    "shadow": 1.0,
    "fading": 2.5,  # frozen at one spot: the mean of three channels that each fade by some 4.5 dB
    "window": 3.0,  # of one second
}
_PRIOR_WEIGHT = 0.5  # of each log-variance's squared distance from the usual one
_MOST_SPOTS = 120  # for each receiver, while learning the variances
_MOST_RECEIVERS = 16


@dataclass(frozen=True)
class Observed:
    """What one receiver heard at some spots."""

    receiver_xy: Floats
    xy: Floats  # [spot, 2]
    surplus_db: Floats  # [spot] over path loss
    seconds: Floats  # [spot]
    doubt_db: Floats  # [spot] further error, where the spot itself is only an estimate

    def joined(self, guessed: "Observed", doubt_db: float) -> "Observed":
        return Observed(
            self.receiver_xy,
            np.concatenate([self.xy, guessed.xy]),
            np.concatenate([self.surplus_db, guessed.surplus_db]),
            np.concatenate([self.seconds, guessed.seconds]),
            np.concatenate([self.doubt_db, guessed.doubt_db + doubt_db]),
        )


def _matern(distance: Floats) -> Floats:
    scaled = distance * np.sqrt(3)
    return (1 + scaled) * np.exp(-scaled)


def _polar(xy: Floats, receiver_xy: Floats) -> tuple[Floats, Floats]:
    """Unit bearings [place, 2], and log-distances [place] about a usual one."""
    distance_m = np.linalg.norm(xy - receiver_xy, axis=1)
    return (xy - receiver_xy) / np.maximum(distance_m, 0.3)[:, None], np.log10(np.hypot(distance_m, 1) / 7)


def _kernels(first_xy: Floats, second_xy: Floats, receiver_xy: Floats) -> list[Floats]:
    (first_bearing, first_log), (second_bearing, second_log) = (_polar(xy, receiver_xy) for xy in (first_xy, second_xy))
    apart_m, turn = cdist(first_xy, second_xy), cdist(first_bearing, second_bearing)
    # An antenna's lobes, and the shadow of a pillar, both run along the rays from the receiver.
    shadow = _matern(turn / 0.1) * _matern(np.abs(first_log[:, None] - second_log) / 0.5)
    spatial = [_matern(apart_m / reach_m) for reach_m in (1, 3, 8)]
    return [np.ones_like(apart_m), np.outer(first_log, second_log), *spatial, _matern(turn), shadow]


def _noises(observed: Observed) -> list[Floats]:
    return [np.eye(len(observed.xy)), np.diag(1 / observed.seconds)]


@dataclass(frozen=True)
class Shadowing:
    variances: Floats  # dB squared, in the order of `_USUAL_DB`

    @classmethod
    def learn(cls, heard: Sequence[Observed]) -> "Shadowing":
        """Maximise the marginal likelihood, with one set of variances for all receivers."""
        usual = 2 * np.log(list(_USUAL_DB.values()))
        sample = [_thinned(one) for one in sorted(heard, key=lambda one: -len(one.xy))[:_MOST_RECEIVERS] if len(one.xy)]
        bases = [np.array(_kernels(one.xy, one.xy, one.receiver_xy) + _noises(one)) for one in sample]

        def cost(log_variances: Floats) -> tuple[float, Floats]:
            variances, stray = np.exp(log_variances), log_variances - usual
            total, slope = _PRIOR_WEIGHT * stray @ stray, 2 * _PRIOR_WEIGHT * stray
            for one, basis in zip(sample, bases, strict=True):
                factor = cho_factor(np.tensordot(variances, basis, 1) + np.diag(one.doubt_db**2))
                inverse = cho_solve(factor, np.eye(len(one.xy)))
                weights = inverse @ one.surplus_db
                total += weights @ one.surplus_db / 2 + np.log(np.diag(factor[0])).sum()
                slope += variances * np.tensordot(basis, inverse - np.outer(weights, weights)) / 2
            return float(total), slope

        return cls(np.exp(minimize(cost, usual, jac=True, method="L-BFGS-B", bounds=[(-5, 6)] * len(usual)).x))

    def spread_db(self, part: str) -> float:
        return float(np.sqrt(self.variances[list(_USUAL_DB).index(part)]))

    def covariance(self, xy: Floats, receiver_xy: Floats) -> Floats:
        """[place, place], before anything is observed."""
        return np.tensordot(self.variances[:-2], _kernels(xy, xy, receiver_xy), 1)

    def predict(self, observed: Observed, xy: Floats) -> tuple[Floats, Floats]:
        """The surplus at each place, and its standard deviation."""
        smooth = self.variances[:-2]
        prior = smooth.sum() + smooth[1] * (_polar(xy, observed.receiver_xy)[1] ** 2 - 1)
        if not len(observed.xy):
            return np.zeros(len(xy)), np.sqrt(prior)
        basis = _kernels(observed.xy, observed.xy, observed.receiver_xy) + _noises(observed)
        lower = np.linalg.cholesky(np.tensordot(self.variances, basis, 1) + np.diag(observed.doubt_db**2))
        cross = np.tensordot(smooth, _kernels(observed.xy, xy, observed.receiver_xy), 1)
        whitened = solve_triangular(lower, cross, lower=True)
        mean = solve_triangular(lower, observed.surplus_db, lower=True) @ whitened
        return mean, np.sqrt(np.maximum(prior - (whitened**2).sum(axis=0), 0))


def _thinned(observed: Observed) -> Observed:
    """The spots around the middle one: close neighbours tell more about the variances than a sparse sample."""
    kept = np.argsort(np.linalg.norm(observed.xy - np.median(observed.xy, axis=0), axis=1))[:_MOST_SPOTS]
    columns = (observed.xy, observed.surplus_db, observed.seconds, observed.doubt_db)
    return Observed(observed.receiver_xy, *(column[kept] for column in columns))
