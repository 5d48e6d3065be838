"""The radio map: path loss fitted to the survey, plus shadowing."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from host.arrays import Floats, Ints
from host.tracking.heat_map import Grid
from host.tracking.path_loss import NEAREST_M, Layout, PathLoss
from host.tracking.windows import mean_dbm
from training.shadowing import Observed, Shadowing
from training.survey import Survey

_SPOT_M = 0.5
_MOST_SPOTS = 600  # for each receiver; a longer survey is averaged over wider spots
_NEAR_GRID_M = 6.0
_SURELY_HEARD = 0.5  # a receiver that hears less than this share of seconds reports only the lucky packets


@dataclass(frozen=True)
class Spots:
    """The survey averaged over small squares."""

    xy: Floats
    floor: Ints
    tag: Ints
    rssi_dbm: Floats  # [spot, receiver]
    seconds: Floats  # [spot, receiver] in which the tag was heard
    of_entry: Ints

    @classmethod
    def of(cls, survey: Survey, side_m: float = _SPOT_M, by_tag: bool = False) -> "Spots":
        keys = np.column_stack([survey.floor, survey.tag * by_tag, survey.xy // side_m])
        keys, spot = np.unique(keys, axis=0, return_inverse=True)
        spot, receivers = spot.ravel(), survey.rssi_dbm.shape[1]
        entry, receiver = np.nonzero(~np.isnan(survey.rssi_dbm))
        cell, shape = spot[entry] * receivers + receiver, (len(keys), receivers)
        means = mean_dbm(cell, survey.rssi_dbm[entry, receiver], np.ones(len(cell)), len(keys) * receivers)
        seconds = np.bincount(cell, minlength=len(means)).astype(float)
        xy = np.column_stack([np.bincount(spot, axis) / np.bincount(spot) for axis in survey.xy.T])
        floor, tag = keys[:, :2].T.astype(int)
        return cls(xy, floor, tag, means.reshape(shape), seconds.reshape(shape), spot)


def fit_path_loss(survey: Survey, layout: Layout) -> tuple[PathLoss, Floats]:
    """The site's path loss, and by how much each entry's tag is stronger than the usual one."""
    usual = PathLoss()
    if not len(survey):
        return usual, np.zeros(0)
    spots = Spots.of(survey, by_tag=True)
    distance_m, floors_apart = layout.paths(spots.xy, spots.floor)
    share = spots.seconds / np.bincount(spots.of_entry)[:, None]
    spot, receiver = np.nonzero((share > 0) & (share >= _SURELY_HEARD * share.max(axis=1, keepdims=True)))
    distance_m, floors_apart = distance_m[spot, receiver], floors_apart[spot, receiver]
    tags = int(survey.tag.max()) + 1
    law = np.column_stack([np.ones(len(spot)), -10 * np.log10(np.maximum(distance_m, NEAREST_M)), -floors_apart])
    offsets = [
        sparse.eye_array(size, format="csr")[of] for size, of in ((tags, spots.tag[spot]), (len(layout), receiver))
    ]
    design = sparse.hstack([sparse.csr_array(law), *offsets], format="csr")
    # A ridge towards the textbook values: each weight is the squared ratio of the noise to the prior's spread.
    ridge = (4.0 / np.array([30.0, 0.7, 6.0, *[10.0] * tags, *[3.0] * len(layout)])) ** 2
    surplus_db = spots.rssi_dbm[spot, receiver] - usual.rssi_dbm(distance_m, floors_apart)
    change = np.linalg.solve((design.T @ design).toarray() + np.diag(ridge), design.T @ surplus_db)
    tag_db = change[3 : 3 + tags][survey.tag]
    law_values = np.array([usual.power_dbm + tag_db.mean(), usual.exponent, usual.floor_loss_db]) + change[:3]
    return PathLoss(*law_values.tolist()), tag_db - tag_db.mean()


@dataclass(frozen=True)
class RadioMap:
    grid: Grid
    mean_dbm: Floats  # [point, receiver]
    doubt_db: Floats  # [point, receiver] the standard deviation of the mean

    def at(self, xy: Floats) -> Floats:
        return self.mean_dbm.take(self.grid.nearest(xy), axis=0)

    @property
    def strengths(self) -> Floats:
        """Each receiver's mean level, from 0 for the weakest to 1 for the strongest: the signal of equation 11."""
        means_dbm = self.mean_dbm.mean(axis=0)
        return (means_dbm - means_dbm.min()) / max(np.ptp(means_dbm), 1e-6)


@dataclass(frozen=True)
class Surveyor:
    """Makes radio maps of one grid on one floor."""

    layout: Layout
    path_loss: PathLoss
    floor: int
    grid: Grid

    def observe(self, survey: Survey, side_m: float = _SPOT_M) -> list[Observed]:
        """What each receiver heard on and around the grid. The survey's tags must be of one strength."""
        low, high = np.array(self.grid.low) - _NEAR_GRID_M, np.array(self.grid.high) + _NEAR_GRID_M
        near = survey[(survey.floor == self.floor) & ((survey.xy >= low) & (survey.xy <= high)).all(axis=1)]
        while len((spots := Spots.of(near, side_m)).xy) > _MOST_SPOTS:
            side_m *= 1.25
        surplus_db = spots.rssi_dbm - self._path_loss_dbm(spots.xy)
        each = zip(self.layout.xyz, surplus_db.T, spots.seconds.T, spots.seconds.T > 0, strict=True)
        return [
            Observed(xyz[:2], spots.xy[heard], surplus[heard], seconds[heard], np.zeros(heard.sum()))
            for xyz, surplus, seconds, heard in each
        ]

    def draw(self, heard: list[Observed], shadowing: Shadowing) -> RadioMap:
        surplus_db, doubt_db = np.transpose([shadowing.predict(one, self.grid.points) for one in heard], (1, 2, 0))
        columns = (self._path_loss_dbm(self.grid.points) + surplus_db, doubt_db)
        return RadioMap(self.grid, *(np.ascontiguousarray(column, np.float32) for column in columns))

    def _path_loss_dbm(self, xy: Floats) -> Floats:
        return self.path_loss.rssi_dbm(*self.layout.paths(xy, self.floor))
