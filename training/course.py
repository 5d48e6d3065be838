"""What one tile's network learns from: an endless supply of synthetic walks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.tracking.features import features
from host.tracking.heat_map import Grid
from training.hearing import hear
from training.noise import Noise
from training.radio_map import RadioMap
from training.walks import Ground, draw_tracks

_SCORED_S = 96  # of each walk, after the history that its first position needs
_MOST_TRACKS = 16_384
_BATCHES_AT_ONCE = 4
_COLD_SHARE = 0.5


@dataclass(frozen=True)
class Batch:
    features: Ints  # int8 [walk, second, feature]
    xy: Floats  # [walk, second, 2]
    heard: Floats  # [walk, second] 1 where there will be a position, else 0


@dataclass(frozen=True)
class Course:
    grid: Grid  # of the heat map
    receiver_xy: Floats
    radio_map: RadioMap
    noise: Noise
    ground: Ground
    unlabelled_dbm: Floats  # [second, receiver] real windows without a position

    def hear(self, tracks: Floats, rng: np.random.Generator) -> Floats:
        return hear(tracks, self.radio_map, self.noise, self.receiver_xy, rng)

    def batches(self, steps: int, walks: int, history: int, rng: np.random.Generator) -> Iterator[Batch]:
        seconds = history + _SCORED_S
        pool = draw_tracks(self.ground, min(_MOST_TRACKS, steps * walks // 4), seconds, rng)
        for first in range(0, steps, _BATCHES_AT_ONCE):
            tracks = pool[rng.integers(len(pool), size=walks * min(_BATCHES_AT_ONCE, steps - first))]
            rssi_dbm = self.hear(tracks, rng)
            # A new tag is served with silence before its first window, so it is trained that way too.
            appears = rng.integers(history - 4, seconds - 24, (len(tracks), 1))
            rssi_dbm[(np.arange(seconds) < appears) & (rng.random((len(tracks), 1)) < _COLD_SHARE)] = np.nan
            encoded = features(rssi_dbm)
            heard = np.asarray(encoded.any(axis=2), np.float32)
            for start in range(0, len(tracks), walks):
                some = slice(start, start + walks)
                yield Batch(encoded[some], tracks[some], heard[some])
