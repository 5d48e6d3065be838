"""The noise of a site, learned from its survey."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from host.arrays import Floats
from training.patterns import Patterns
from training.radio_map import RadioMap, Spots, Surveyor
from training.shadowing import Shadowing
from training.survey import Survey

BANK = 1 << 17
_FEWEST_SAMPLES = 600
_FOLDS = 4


@dataclass(frozen=True)
class Noise:
    """Real residuals, one receiver's seconds after another's, and how often a tag is heard at all."""

    surveyed: bool
    still_db: Floats  # about the level at the spot
    moving_db: Floats  # about the radio map
    fading_db: float  # how far the level at a spot strays from the map
    stands_db: Floats  # [point of the map, receiver] that stray where the survey stood, and 0 elsewhere
    patterns: Patterns | None  # of the receivers that the survey lacks, if any
    heard_share: float  # of seconds, where the signal is strong
    half_heard_dbm: float
    heard_width_db: float

    def chance_heard(self, level_dbm: Floats) -> Floats:
        return self.heard_share * expit((level_dbm - self.half_heard_dbm) / self.heard_width_db)


def learn_noise(
    survey: Survey,
    radio_map: RadioMap,
    surveyor: Surveyor,
    shadowing: Shadowing,
    patterns: Patterns | None,
    rng: np.random.Generator,
) -> Noise:
    expected_dbm, standing = radio_map.at(survey.xy), survey[survey.standing]
    spots, fading_db = Spots.of(standing), shadowing.spread_db("fading")
    still_db = _bank(standing.rssi_dbm - spots.rssi_dbm[spots.of_entry])
    stands_db = np.zeros_like(radio_map.mean_dbm)
    stands_db[radio_map.grid.nearest(spots.xy)] = np.nan_to_num(spots.rssi_dbm - radio_map.at(spots.xy))
    moving_db = _bank(_surprises_db(survey, surveyor, shadowing)[~survey.standing]) if survey.has_walks else None
    if still_db is None:
        fading_db = max(fading_db, 2.0)
        # Two packets of a faded channel, averaged, where there is nothing real to draw on.
        usual_db = 10 * np.log10(rng.gamma(2.7, 1 / 2.7, BANK)).astype(np.float32)
        still_db = usual_db if moving_db is None else 0.8 * rng.permutation(moving_db)
    if moving_db is None:
        moving_db = rng.permutation(still_db) + fading_db * rng.standard_normal(BANK, np.float32)
    return Noise(
        len(survey) > 0,
        still_db,
        moving_db,
        fading_db,
        stands_db,
        patterns,
        *_hearing(expected_dbm, ~np.isnan(survey.rssi_dbm)),
    )


def _surprises_db(survey: Survey, surveyor: Surveyor, shadowing: Shadowing) -> Floats:
    """Each second about a map that never saw its stretch: a map soaks up the slow errors of its own walks."""
    surprises_db = survey.rssi_dbm.copy()
    fold = np.unique(survey.stretch, return_inverse=True)[1] % _FOLDS
    for left_out in (fold == number for number in range(_FOLDS)):
        surprises_db[left_out] -= surveyor.draw(surveyor.observe(survey[~left_out]), shadowing).at(survey.xy[left_out])
    return surprises_db


def _bank(residual_db: Floats) -> Floats | None:
    series = residual_db.T[~np.isnan(residual_db.T)]
    return np.resize(series, BANK).astype(np.float32) if len(series) >= _FEWEST_SAMPLES else None


def _hearing(expected_dbm: Floats, heard: Floats) -> tuple[float, float, float]:
    """The share of seconds heard at best, the level at which half of those are, and the width of that step."""
    alive = heard.any(axis=0)
    levels, bins = np.unique(expected_dbm[:, alive].round(), return_inverse=True)
    tries, hits = np.bincount(bins.ravel()), np.bincount(bins.ravel(), heard[:, alive].ravel())
    usual, spread = np.array([0.9, -94.0, 3.0]), np.array([0.05, 1.0, 0.3])

    def cost(guess: Floats) -> float:
        chance = np.clip(guess[0] * expit((levels - guess[1]) / guess[2]), 1e-4, 1 - 1e-4)
        return float(
            (((guess - usual) / spread) ** 2).sum() - hits @ np.log(chance) - (tries - hits) @ np.log1p(-chance)
        )

    share, half_dbm, width_db = minimize(cost, usual, bounds=[(0.05, 1), (-130, -50), (1, 10)]).x
    return float(share), float(half_dbm), float(width_db)
