"""The causal CNN. One set of weights runs dilated over whole walks, and strided over one tag's history."""

import keras
import numpy as np
import tensorflow as tf

from host.tracking.features import feature_count
from training.course import Course
from training.networks.designs import CausalDesign
from training.networks.network import Tensor, Trainable

# Neighbouring seconds teach nearly the same, so training scores one in this many and sees more walks for its time.
_TRAINING_HOP = 4


class CausalNetwork(Trainable):
    def __init__(self, design: CausalDesign, course: Course, rng: np.random.Generator) -> None:
        self._kernels, self._distance_weight, self._grid = (*design.kernels, 1), design.distance_weight, course.grid
        self.variables = []
        channels = feature_count(len(course.receiver_xy))
        for kernel, width in zip(design.kernels, design.widths, strict=True):
            self._add_layer(rng.normal(0, np.sqrt(2 / (kernel * channels)), (kernel * channels, width)))
            channels = width
        self._add_layer(np.zeros((channels, len(course.grid))))

    def _add_layer(self, kernel: Tensor) -> None:
        for value in (kernel, np.zeros(kernel.shape[1])):
            self.variables.append(keras.Variable(value.astype(np.float32)))

    def _layers(self) -> list[tuple[int, Tensor, Tensor, bool]]:
        hidden = [True] * (len(self._kernels) - 1) + [False]
        return list(zip(self._kernels, self.variables[::2], self.variables[1::2], hidden, strict=True))

    def _dilated(self, signal: Tensor, hop: int) -> tuple[Tensor, int]:
        """Outputs that end at the last second, and the seconds between them: at most `hop`."""
        span = stride = 1
        for size, kernel, bias, hidden in self._layers():
            _, length, channels = signal.shape
            if span * size <= hop:
                signal = tf.reshape(signal[:, length % size :], (-1, length // size, size * channels))
                stride = span * size
            else:
                gap = span // stride
                signal = tf.concat([signal[:, tap * gap : length - (size - 1 - tap) * gap] for tap in range(size)], 2)
            span *= size
            flat = tf.matmul(tf.reshape(signal, (-1, size * channels)), kernel) + bias
            signal = tf.reshape(tf.nn.relu(flat) if hidden else flat, (-1, signal.shape[1], kernel.shape[1]))
        return signal, stride

    def over_tracks(self, features: Tensor) -> Tensor:
        return self._dilated(features, 1)[0]

    def loss(self, features: Tensor, xy: Tensor, heard: Tensor) -> Tensor:
        logits, stride = self._dilated(features, _TRAINING_HOP)
        first = features.shape[1] - 1 - stride * (logits.shape[1] - 1)
        xy, heard, grid = (
            tf.reshape(xy[:, first::stride], (-1, 2)),
            tf.reshape(heard[:, first::stride], [-1]),
            self._grid,
        )
        logits = tf.reshape(logits, (-1, len(grid)))
        # The truth is shared between the four points around it, so that the map is finer than its grid.
        steps = (xy - np.array(grid.low, np.float32)) / grid.spacing_m.astype(np.float32)
        across, up = (tf.nn.relu(1 - abs(steps[:, axis, None] - np.arange(grid.shape[axis]))) for axis in (0, 1))
        log_odds = tf.nn.log_softmax(logits)
        surprise = -tf.reduce_sum(tf.reshape(across[:, :, None] * up[:, None], (-1, len(grid))) * log_odds, 1)
        error_m = tf.sqrt(tf.reduce_sum((tf.exp(log_odds) @ grid.points - xy) ** 2, 1) + 0.01)
        return tf.reduce_sum(heard * (surprise + self._distance_weight * error_m)) / (tf.reduce_sum(heard) + 1)

    def served(self, features: Tensor) -> Tensor:
        # The head is a 1 x 1 convolution, not a dense layer: it gets a scale for each point, and is safe on ARM.
        signal = features
        for size, kernel, bias, hidden in self._layers():
            filters = tf.reshape(kernel, (1, size, -1, kernel.shape[1]))
            signal = tf.nn.bias_add(tf.nn.conv2d(signal, filters, (1, size), "VALID"), bias)
            signal = tf.nn.relu(signal) if hidden else signal
        return signal
