"""The last seconds of each tag's features."""

import numpy as np

from host.arrays import Ints


class FeatureRing:
    def __init__(self, seconds: int, width: int) -> None:
        self._features = np.zeros((seconds, 0, width), np.int8)  # [second modulo their number, slot, column]
        self._now = 0

    def advance(self, now: int) -> None:
        for second in range(max(self._now + 1, now - len(self._features) + 1), now + 1):
            self._features[second % len(self._features)] = 0
        self._now = now

    def grow(self, more: int) -> None:
        self._features = np.pad(self._features, ((0, 0), (0, more), (0, 0)))

    def blank(self, slots: list[int]) -> None:
        self._features[:, slots] = 0

    def write(self, slots: Ints, features: Ints) -> None:
        """Replace the last seconds [tag, second, column], oldest first."""
        rows = self._features.reshape(-1, self._features.shape[2])
        rows[self._rows(slots, features.shape[1]), : features.shape[2]] = features

    def read(self, slots: Ints, seconds: int) -> Ints:
        """Int8 [tag, second, column], oldest first. Seconds before a tag's first are silent ones."""
        return self._features.reshape(-1, self._features.shape[2]).take(self._rows(slots, seconds), axis=0)

    def _rows(self, slots: Ints, seconds: int) -> Ints:
        ring, capacity, _ = self._features.shape
        return np.arange(self._now - seconds + 1, self._now + 1) % ring * capacity + slots[:, None]
