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
_WIDEST = 200
_NECK = 56  # channels before the heat map, which is smooth and so needs few
_BYTES_PER_FILTER = 28  # its bias, and a scale and a zero point for both that and its weights
_BYTES_PER_LAYER = 1_500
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
class Layer:
    """A convolution over time, with a stride of its own kernel."""

    size: int  # of the kernel
    inputs: int
    outputs: int
    activation: Literal["gate", "relu"] | None
    sees_means: bool = False  # whether the features' means over each of its steps are among its inputs

    @property
    def filters(self) -> int:
        return self.outputs * (2 if self.activation == "gate" else 1)


@dataclass(frozen=True)
class CausalDesign:
    """Convolutions over time, and a heat map from the last."""

    kernels: tuple[int, ...]
    widths: tuple[int, ...]
    learning_rate: float
    momentum: float
    distance_weight: float  # of the error in metres, beside the heat map's cross-entropy
    plain: bool = False  # ReLU layers and nothing else

    head: ClassVar[Literal["heat-map", "xy"]] = "heat-map"
    USUAL: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25, 0.25, 0.65, 0.6, 0.5, 0.5)

    @classmethod
    def at(cls, point: Floats, scale: float) -> Self:
        """At a scale of 1 it is too wide for any tile, so every candidate uses the whole budget.

        Short trials flatter narrow networks, short histories and high rates, which all do worse once fully trained.
        """
        depth, late_kernel, last_kernel, mixers, taper, rate, memory, distance = point.tolist()
        kernels = [2] * _whole(depth, 3, 4) + [_whole(late_kernel, 2, 3), _whole(last_kernel, 2, 3)]
        while math.prod(kernels) > _LONGEST_HISTORY:
            del kernels[0]
        kernels += [1] * _whole(mixers, 1, 2)
        widths = scale * _WIDEST * np.geomspace(_between(taper, 0.25, 0.8), 1, len(kernels))
        settings = _between(rate, 0.005, 0.01), round(1 - _between(memory, 0.07, 0.14), 2), _between(distance, 0.4, 1.6)
        return cls(tuple(kernels), tuple(_width(width) for width in widths.tolist()), *settings)

    @property
    def history(self) -> int:
        return math.prod(self.kernels)

    def layers(self, receivers: int, points: int) -> list[Layer]:
        """Gates weigh one piece of evidence by another. The means give a short path for plain averaging."""
        layers: list[Layer] = []
        channels = features = feature_count(receivers)
        for size, width in zip(self.kernels, self.widths, strict=True):
            sees_means = bool(layers) and size > 1 and not self.plain
            activation: Literal["gate", "relu"] = "relu" if self.plain else "gate"
            layers.append(Layer(size, channels + features * sees_means, width, activation, sees_means))
            channels = width
        neck = [] if self.plain else [Layer(1, channels, _NECK, None)]
        return [*layers, *neck, Layer(1, _NECK if neck else channels, points, None)]

    def cost(self, receivers: int, points: int) -> Cost:
        size_bytes, macs, length = _BYTES_OF_GRAPH, 0, self.history
        for layer in self.layers(receivers, points):
            length //= layer.size
            weights = layer.size * layer.inputs * layer.filters
            size_bytes += weights + _BYTES_PER_FILTER * layer.filters + _BYTES_PER_LAYER
            macs += weights * length
        return Cost(size_bytes, macs)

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
    def at(cls, point: Floats, scale: float) -> Self:
        *shares, rate, memory = point.tolist()
        first, second, third = (_width(scale * size * _between(share, 6, 16)) for size, share in enumerate(shares, 1))
        return cls((first, second, third), _between(rate, 0.001, 0.01), round(1 - _between(memory, 0.04, 0.25), 2))

    def cost(self, receivers: int, points: int) -> Cost:
        first, second, third = self.widths
        pixels = self.side**2
        pairs = (2 * first, first * second, second * third, third * third, third * second, second * first, first * 2)
        shares = (1, 4, 16, 16, 16, 4, 1)  # of the pixels, for each layer
        dense = 2 * pixels * (feature_count(receivers) + 2)
        macs = sum(9 * pair * pixels // share for pair, share in zip(pairs, shares, strict=True))
        channels = 2 * (sum(self.widths) + pixels)
        return Cost(9 * sum(pairs) + dense + _BYTES_PER_FILTER * channels + 3 * _BYTES_OF_GRAPH, macs + dense)

    def __str__(self) -> str:
        return f"the paper's autoencoder, widths {'-'.join(map(str, self.widths))}"


Design = CausalDesign | PaperDesign
FAMILIES: dict[str, type[Design]] = {"causal": CausalDesign, "paper": PaperDesign}


def design_within_budget(family: str, point: Floats, receivers: int, points: int) -> Design:
    """The design at a point, narrowed until it fits, so that no trial is wasted."""
    for scale in np.linspace(1, 0, 101).tolist():
        design = FAMILIES[family].at(point, scale)
        if design.cost(receivers, points).fits:
            break
    return design
