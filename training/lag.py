"""How far readings trail the positions that they are labelled with. Receivers filter, and clocks disagree."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from host.arrays import Floats
from host.heat_map import Grid
from training.survey import Survey

USUAL_LAG_S = 0.25  # a window's position is where it ends, but its packets left a little earlier
_LAGS_S = np.arange(USUAL_LAG_S, 3, 0.25)
_BLUR_M = 0.5
_UNBROKEN_S = 3


def earlier(survey: Survey, lag_s: float) -> Survey:
    """The survey with each walked second at the place where the tag was `lag_s` before."""
    if not len(survey):
        return survey
    unbroken = (np.diff(survey.end) <= _UNBROKEN_S) & (np.diff(survey.tag) == 0) & (np.diff(survey.floor) == 0)
    walking = ~survey.standing & survey.labelled
    run = np.concatenate([[0], np.cumsum(~(unbroken & walking[1:] & walking[:-1]))])
    clock = np.concatenate([[0], np.cumsum(np.clip(np.diff(survey.end), 1, _UNBROKEN_S))])
    then = np.maximum(clock - lag_s, clock[np.searchsorted(run, run)])
    xy = np.column_stack([np.interp(then, clock, np.nan_to_num(axis)) for axis in survey.xy.T])
    return replace(survey, xy=np.where(walking[:, None], xy, survey.xy))


def learn_lag_s(survey: Survey, grid: Grid) -> float:
    """The lag at which passes through one place agree best."""
    if not survey.has_walks:
        return USUAL_LAG_S
    walked = survey[~survey.standing]
    return float(min(_LAGS_S, key=lambda lag_s: _disagreement(walked.rssi_dbm, earlier(walked, lag_s).xy, grid)))


def _disagreement(rssi_dbm: Floats, xy: Floats, grid: Grid) -> float:
    point, heard = grid.nearest(xy), ~np.isnan(rssi_dbm)
    sums = np.zeros((len(grid), 2, rssi_dbm.shape[1]))
    np.add.at(sums, point, np.stack([np.nan_to_num(rssi_dbm), heard], axis=1))
    blurred = ndimage.gaussian_filter(sums.reshape(*grid.shape, -1), _BLUR_M / grid.spacing_m, axes=(0, 1))
    total, count = blurred.reshape(sums.shape)[point].swapaxes(0, 1)
    return float(np.mean((rssi_dbm[heard] - total[heard] / count[heard]) ** 2))
