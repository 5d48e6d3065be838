"""What training and export need of a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from host.arrays import Floats
from training.course import Course

Tensor = Any  # TensorFlow has no usable type hints


class Trainable(ABC):
    variables: list[Tensor]  # each layer's kernel and then its bias, from first to last

    @abstractmethod
    def loss(self, features: Tensor, xy: Tensor, heard: Tensor) -> Tensor:
        """Over a batch of whole walks."""

    @abstractmethod
    def over_tracks(self, features: Tensor) -> Tensor:
        """From [track, second, feature] to the outputs [track, second, output] of each second with a full history."""

    @abstractmethod
    def served(self, features: Tensor) -> Tensor:
        """From [tag, 1, history, feature] to the outputs of the last second: the form that is exported."""

    def pretrain(self, course: Course, steps: int, rng: np.random.Generator) -> None:  # noqa: B027
        """Learn what can be learned without positions, if the family does."""

    @property
    def weights(self) -> list[Floats]:
        return [variable.numpy() for variable in self.variables]

    @weights.setter
    def weights(self, values: list[Floats]) -> None:
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)
