"""What receivers make of a tag on a track: the radio map, the survey's noise, and the faults of a real site."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from host.arrays import Bools, Floats
from host.tracking.path_loss import PathLoss
from training.noise import BANK, Noise
from training.radio_map import RadioMap

_CHANGE_DB = 1.6  # the most by which moved furniture has shifted the map
_SCATTER_DOUBT = 0.25  # other tags and radios are noisier, or less noisy, by up to this share
_EXPONENTS = (1.4, 3.4)  # of the path loss, where no survey has measured it
_PATTERN_SCALES = (0.5, 1.3)  # boards and buildings differ in how far they stray from path loss
_WORN_SHARE, _BODY_DB = 0.35, 2.0
_SURVEY_TAG_SHARE, _SURVEY_TAG_DB, _OTHER_TAG_DB = 0.45, 1.5, 9.0
_DRIFT_DB = 0.9
_FAULTY_SHARE, _FAULT_DB = 0.1, 12.0
_DAMAGED_SHARE, _MOST_DEAD_SHARE = 0.4, 0.4
_LOSSY_SHARE = 0.25
_SELDOM_SHARE, _LONGEST_INTERVAL_S = 0.15, 5.0
_FADE_M = 0.08  # fading is drawn afresh each time a tag moves this far: most of a wavelength
_FIELD_POINTS = 192
_FIELD_SPACING_M = 0.3


@cache
def _fields(receivers: int) -> Floats:
    """[point, receiver]: smooth random fields of unit variance, on a square that wraps round."""
    white = np.random.default_rng(0).standard_normal((2, _FIELD_POINTS, _FIELD_POINTS, receivers), np.float32)
    total = np.zeros_like(white[0])
    for field, reach_m, variance in zip(white, (0.7, 2.5), (0.7, 0.3), strict=True):
        smooth = ndimage.gaussian_filter(field, reach_m / _FIELD_SPACING_M, mode="wrap", axes=(0, 1))
        total += smooth * np.sqrt(variance) / smooth.std()
    return total.reshape(-1, receivers)


@cache
def _white() -> Floats:
    return np.random.default_rng(0).standard_normal(BANK, np.float32)


def hear(tracks: Floats, radio_map: RadioMap, noise: Noise, receiver_xy: Floats, rng: np.random.Generator) -> Floats:
    """Levels [track, second, receiver] of tags on `tracks` [track, second, 2], with NaN where nothing was heard."""
    count, seconds, receivers = *tracks.shape[:2], len(receiver_xy)

    def each_track(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)

    def each_in_ratio(low: float, high: float) -> Floats:
        return np.exp(each_track(np.log(low), np.log(high)))

    def series(bank: Floats) -> Floats:
        starts = rng.integers(len(bank) - seconds, size=(count, receivers))
        return sliding_window_view(bank, seconds)[starts].transpose(0, 2, 1)

    step = np.diff(tracks, axis=1, prepend=2 * tracks[:, :1] - tracks[:, 1:2])
    points = radio_map.grid.nearest(tracks)
    level_dbm = radio_map.mean_dbm.take(points, axis=0)
    if not noise.surveyed:
        level_dbm += (level_dbm - radio_map.mean_dbm.mean()) * (each_in_ratio(*_EXPONENTS) / PathLoss().exponent - 1)

    # The map's own doubt, and furniture that has moved since the survey.
    x, y = np.moveaxis((tracks / _FIELD_SPACING_M).astype(int) + rng.integers(_FIELD_POINTS, size=(count, 1, 2)), 2, 0)
    field = _fields(receivers).take(x % _FIELD_POINTS * _FIELD_POINTS + y % _FIELD_POINTS, axis=0)
    doubt_db = radio_map.doubt_db.take(points, axis=0)
    if noise.patterns is not None:
        # With no survey, a map's error is mostly the receiver's gain and lobes, which no walk averages away.
        unsurveyed = noise.patterns.receivers
        pattern = noise.patterns.along(tracks, rng) * each_in_ratio(*_PATTERN_SCALES)
        level_dbm[..., unsurveyed] += pattern * doubt_db[..., unsurveyed]
        doubt_db[..., unsurveyed] = 0
    level_dbm += field * np.sqrt(doubt_db**2 + each_track(0, _CHANGE_DB) ** 2)

    moving = np.hypot(step[..., 0], step[..., 1]) > _FADE_M / 2
    level_dbm += _body_db(tracks, step, moving, receiver_xy, rng)
    level_dbm += _offsets_db(count, receivers, noise.surveyed, rng)

    fade = rng.integers(BANK // receivers - seconds, size=(count, 1)) + np.cumsum(moving, axis=1)
    frozen_db = noise.fading_db * _white()[: BANK // receivers * receivers].reshape(-1, receivers).take(fade, axis=0)
    # A tag that lies where the survey stood meets some of the very same fading.
    stand_db = noise.stands_db[points[:, :1]]
    sameness = each_track(0.3, 1) * ((stand_db != 0) & (moving.sum(axis=1) == 0)[:, None, None])
    frozen_db = sameness * stand_db + np.sqrt(1 - sameness**2) * frozen_db
    scatter = np.exp(each_track(-_SCATTER_DOUBT, _SCATTER_DOUBT))
    chance = noise.chance_heard(level_dbm) * _luck(count, seconds, receivers, rng)
    level_dbm += np.where(moving[..., None], series(noise.moving_db), series(noise.still_db) + frozen_db) * scatter
    level_dbm[rng.random(chance.shape, np.float32) > chance] = np.nan
    return level_dbm


def _body_db(tracks: Floats, step: Floats, moving: Bools, receiver_xy: Floats, rng: np.random.Generator) -> Floats:
    """The wearer's body, or the tag's own antenna, favours one side, and turns as they do."""
    count, seconds = moving.shape
    last_move = np.maximum.accumulate(np.where(moving, np.arange(seconds), 0), axis=1)
    heading = np.take_along_axis(np.arctan2(step[..., 1], step[..., 0]), last_move, axis=1)
    facing = heading * (rng.random((count, 1)) < 0.7) + rng.uniform(0, 2 * np.pi, (count, 1)).astype(np.float32)
    depth_db = (rng.exponential(_BODY_DB, (count, 1)) * (rng.random((count, 1)) < _WORN_SHARE)).astype(np.float32)
    east, north = (receiver_xy[:, axis].astype(np.float32) - tracks[..., axis, None] for axis in (0, 1))
    ahead = east * (depth_db * np.cos(facing))[..., None] + north * (depth_db * np.sin(facing))[..., None]
    return ahead / np.sqrt(east * east + north * north + 1)


def _offsets_db(count: int, receivers: int, surveyed: bool, rng: np.random.Generator) -> Floats:
    """[track, 1, receiver]: tags differ in strength, receivers drift, and now and then one is far off."""
    tag_spread_db = np.where(rng.random((count, 1)) < _SURVEY_TAG_SHARE * surveyed, _SURVEY_TAG_DB, _OTHER_TAG_DB)
    offsets_db = rng.normal(0, tag_spread_db) + rng.normal(0, _DRIFT_DB, (count, receivers))
    faulty = np.flatnonzero(rng.random(count) < _FAULTY_SHARE)
    offsets_db[faulty, rng.integers(receivers, size=len(faulty))] += rng.normal(0, _FAULT_DB, len(faulty))
    return offsets_db[:, None].astype(np.float32)


def _luck(count: int, seconds: int, receivers: int, rng: np.random.Generator) -> Floats:
    """Scales the chance of being heard: dead receivers, lossy networks, and tags that advertise seldom."""
    damaged, lossy, seldom = (rng.random((count, 1)) < share for share in (_DAMAGED_SHARE, _LOSSY_SHARE, _SELDOM_SHARE))
    alive = rng.random((count, receivers)) >= damaged * rng.uniform(0, _MOST_DEAD_SHARE, (count, 1))
    delivered = np.where(lossy, rng.uniform(0.5, 1.2, (count, 1)), 1)
    interval_s = _LONGEST_INTERVAL_S ** (seldom * rng.random((count, 1)))
    adverts = np.diff((np.arange(seconds + 1) + rng.random((count, 1)) * interval_s) // interval_s, axis=1) > 0
    return (alive * delivered)[:, None].astype(np.float32) * adverts[..., None]
