"""From one-row heat maps to beliefs about surveyed places, and a Bayes filter that gives those beliefs a history."""

import numpy as np
from scipy.spatial.distance import cdist

from host.arrays import Floats, Ints
from host.tracking.heat_map import Grid
from training.study.places import Places

_PACES = np.array([[0.03], [0.15], [0.6]])  # a tag's chance to move between one row and the next
_CHANGE_OF_PACE = 0.005
_REACH_STEPS = 0.5  # a move is less likely by a factor of e for each this many steps between places
_LEAP_SHARE = 0.1  # of moves go anywhere, so that a lost tag is found again
_LOST_S = 60


def likelihoods(heat: Floats, places: Places, grid: Grid) -> Floats:
    """[row, place] from heat maps [row, point], which still hold the odds that the places had in training."""
    # Training shares a position between the four points around it.
    shares = np.maximum(0, 1 - abs(places.xy[:, None] - grid.points) / grid.spacing_m).prod(axis=2)
    return heat / (places.odds @ shares + 1e-5) @ shares.T + 1e-12


def follow(evidence: Floats, seconds: Ints, places: Places) -> Floats:
    """Beliefs [row, place] from likelihoods in the order of time, each from its own row and the earlier ones."""
    steps = places.odds * np.exp(-cdist(places.xy, places.xy) / (_REACH_STEPS * places.step_m))
    np.fill_diagonal(steps, 1e-30)
    moves = (1 - _LEAP_SHARE) * steps / steps.sum(axis=1, keepdims=True) + _LEAP_SHARE * places.odds
    belief = anywhere = np.tile(places.odds, (len(_PACES), 1))  # [pace, place]
    beliefs = []
    for likelihood, silent_s in zip(evidence, np.diff(seconds, prepend=seconds[0]), strict=True):
        belief = belief + _CHANGE_OF_PACE * (belief.mean(axis=0) - belief)
        belief = belief + _PACES * (belief @ moves - belief)
        belief = (anywhere if silent_s > _LOST_S else belief) * likelihood
        belief /= belief.sum()
        beliefs.append(belief.sum(axis=0))
    return np.array(beliefs)
