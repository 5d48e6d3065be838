"""The families of networks as points in the unit cube, and what each point costs on a Pi."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from host.arrays import Floats
from host.tracking.features import feature_count

MOST_BYTES = 250_000
MOST_MACS = 2_000_000  # multiply-accumulates for one position
_LONGEST_HISTORY = 64
_BYTES_PER_CHANNEL = 17  # its bias, its scale twice over, and a zero point
_BYTES_OF_GRAPH = 6_000


def _between(share: float, low: float, high: float) -> float:
    """From 0..1 to a range, evenly in ratios."""
    return float(f"{low * (high / low) ** share:.3g}")


def _whole(share: float, low: int, high: int) -> int:
    return min(high, low + int(share * (high - low + 1)))


def _width(channels: float) -> int:
    return max(8, 8 * round(channels / 8))


@dataclass(frozen=True)
class Cost:
    bytes: int
    macs: int

    @property
    def fits(self) -> bool:
        return self.bytes <= MOST_BYTES and self.macs <= MOST_MACS


@dataclass(frozen=True)
class CausalDesign:
    """Convolutions over time, each with a stride of its own kernel, and a heat map from the last."""

    kernels: tuple[int, ...]
    widths: tuple[int, ...]
    learning_rate: float
    momentum: float
    distance_weight: float  # of the error in metres, beside the heat map's cross-entropy

    head: ClassVar[Literal["heat-map", "xy"]] = "heat-map"
    USUAL: ClassVar[tuple[float, ...]] = (0.5, 0.25, 0.25, 0.25, 0.3, 0.5, 0.6, 0.5, 0.5)

    @classmethod
    def at(cls, point: Floats) -> Self:
        depth, late_kernel, last_kernel, mixers, first_width, last_width, rate, memory, distance = point.tolist()
        # Short trials flatter narrow networks, wide kernels and high rates, which all do worse once fully trained.
        # So the ranges stop short of those.
        kernels = [2] * _whole(depth, 2, 4) + [_whole(late_kernel, 2, 3), _whole(last_kernel, 2, 3)]
        while math.prod(kernels) > _LONGEST_HISTORY:
            del kernels[0]
        kernels += [1] * _whole(mixers, 1, 2)
        widths = np.geomspace(_between(first_width, 72, 152), _between(last_width, 80, 176), len(kernels))
        settings = _between(rate, 0.005, 0.01), round(1 - _between(memory, 0.07, 0.14), 2), round(distance, 2)
        return cls(tuple(kernels), tuple(_width(width) for width in widths.tolist()), *settings)

    @property
    def history(self) -> int:
        return math.prod(self.kernels)

    def cost(self, receivers: int, points: int) -> Cost:
        weights = macs = 0
        channels, length = feature_count(receivers), self.history
        for kernel, width in zip((*self.kernels, 1), (*self.widths, points), strict=True):
            length //= kernel
            weights += kernel * channels * width
            macs += kernel * channels * width * length
            channels = width
        return Cost(weights + 2 * _BYTES_PER_CHANNEL * (sum(self.widths) + points) + _BYTES_OF_GRAPH, macs)

    def __str__(self) -> str:
        kernels, widths = ("-".join(map(str, sizes)) for sizes in (self.kernels, self.widths))
        return f"{self.history} s of history, kernels {kernels}, widths {widths}"


@dataclass(frozen=True)
class PaperDesign:
    """The paper's autoencoder over an image of one window, with a dense head for x and y."""

    widths: tuple[int, int, int]  # of the three convolutions; the four transposed ones mirror them
    learning_rate: float
    momentum: float

    head: ClassVar[Literal["heat-map", "xy"]] = "xy"
    history: ClassVar[int] = 1
    side: ClassVar[int] = 12  # pixels: the paper's 10, rounded up so that it halves twice
    USUAL: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5, 0.5, 0.5)

    @classmethod
    def at(cls, point: Floats) -> Self:
        *shares, rate, memory = point.tolist()
        first, second, third = (_width(_between(share, 6 * grade, 16 * grade)) for grade, share in enumerate(shares, 1))
        return cls((first, second, third), _between(rate, 0.001, 0.01), round(1 - _between(memory, 0.04, 0.25), 2))

    def cost(self, receivers: int, points: int) -> Cost:
        first, second, third = self.widths
        pixels = self.side**2
        pairs = (2 * first, first * second, second * third, third * third, third * second, second * first, first * 2)
        shares = (1, 4, 16, 16, 16, 4, 1)  # of the pixels, for each layer
        dense = 2 * pixels * (feature_count(receivers) + 2)
        macs = sum(9 * pair * pixels // share for pair, share in zip(pairs, shares, strict=True))
        channels = 2 * (sum(self.widths) + pixels)
        return Cost(9 * sum(pairs) + dense + 2 * _BYTES_PER_CHANNEL * channels + 2 * _BYTES_OF_GRAPH, macs + dense)

    def __str__(self) -> str:
        return f"the paper's autoencoder, widths {'-'.join(map(str, self.widths))}"


Design = CausalDesign | PaperDesign
FAMILIES: dict[str, type[Design]] = {"causal": CausalDesign, "paper": PaperDesign}


def design_within_budget(family: str, point: Floats, receivers: int, points: int) -> Design:
    """The design at a point, drawn towards the smallest of its family until it fits, so that no trial is wasted."""
    for shrink in np.linspace(1, 0, 41):
        design = FAMILIES[family].at(point * shrink)
        if design.cost(receivers, points).fits:
            break
    return design
