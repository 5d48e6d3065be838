"""A Bayes filter over one-row heat maps: history for tags that are heard only now and then."""

import numpy as np
from scipy.spatial.distance import cdist

from host.arrays import Floats, Ints
from host.heat_map import Grid, summarise
from training.study.places import Places

_PACES = np.array([[0.03], [0.15], [0.6]])  # a tag's chance to move between one row and the next
_CHANGE_OF_PACE = 0.005
_REACH_STEPS = 0.5  # a move is less likely by a factor of e for each this many steps between places
_LEAP_SHARE = 0.1  # of moves go anywhere, so that a lost tag is found again
_LOST_S = 60


def follow(heat: Floats, seconds: Ints, places: Places, grid: Grid) -> Floats:
    """Positions [row, 2] from heat maps [row, point] in the order of time, each from its own and earlier ones.

    The belief is over [pace, surveyed place]. A heat map already holds the places' odds, so they are divided out.
    """
    # [place, point]: training shares a position between the four points around it.
    shares = np.maximum(0, 1 - abs(places.xy[:, None] - grid.points) / grid.spacing_m).prod(axis=2)
    evidence = heat / (places.odds @ shares + 1e-5) @ shares.T + 1e-12
    steps = places.odds * np.exp(-cdist(places.xy, places.xy) / (_REACH_STEPS * places.step_m))
    np.fill_diagonal(steps, 1e-30)
    moves = (1 - _LEAP_SHARE) * steps / steps.sum(axis=1, keepdims=True) + _LEAP_SHARE * places.odds
    belief = anywhere = np.tile(places.odds, (len(_PACES), 1))
    beliefs = []
    for likelihood, silent_s in zip(evidence, np.diff(seconds, prepend=seconds[0]), strict=True):
        belief = belief + _CHANGE_OF_PACE * (belief.mean(axis=0) - belief)
        belief = belief + _PACES * (belief @ moves - belief)
        belief = (anywhere if silent_s > _LOST_S else belief) * likelihood
        belief /= belief.sum()
        beliefs.append(belief.sum(axis=0))
    return summarise(np.array(beliefs) @ shares, grid)[0]
