"""Training a network on a course, and running it over tracks."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from host.arrays import Floats, Ints
from host.tracking.features import FEATURE_SCALE
from training.course import Course
from training.networks.autoencoder import AutoencoderNetwork
from training.networks.causal import CausalNetwork
from training.networks.designs import CausalDesign, Design
from training.networks.network import Tensor, Trainable

_WALKS = 64  # in a batch
_WARM_UP_STEPS = 30
_COOLING_SHARE = 0.7


def build(design: Design, course: Course, rng: np.random.Generator) -> Trainable:
    if isinstance(design, CausalDesign):
        return CausalNetwork(design, course, rng)
    return AutoencoderNetwork(design, course, rng)


def train(
    design: Design,
    course: Course,
    steps: int,
    rng: np.random.Generator,
    watch: Callable[[Trainable], None] = lambda network: None,
) -> Trainable:
    """`watch` sees the network after every step."""
    keras.utils.clear_session()
    network = build(design, course, rng)
    network.pretrain(course, steps // 10, rng)
    # Muon orthogonalises each update. It gets as far as Adam does in a fifth of the steps.
    optimizer = keras.optimizers.Muon(momentum=design.momentum, adam_beta_2=0.99, ns_steps=4)
    optimizer.build(network.variables)
    tensors = [variable.value for variable in network.variables]

    def descend(features: Tensor, xy: Tensor, heard: Tensor, rate: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = network.loss(_real(features), xy, heard)
        optimizer.learning_rate = rate
        optimizer.apply(tape.gradient(loss, tensors), network.variables)
        return loss

    compiled = tf.function(descend, jit_compile=True, autograph=False)
    for step, batch in enumerate(course.batches(steps, _WALKS, design.history, rng)):
        rate = design.learning_rate * min(1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _COOLING_SHARE)
        if not np.isfinite(compiled(batch.features, batch.xy, batch.heard, np.float32(rate))):
            raise FloatingPointError("training diverged")
        watch(network)
    return network


def float_runner(network: Trainable) -> Callable[[Ints], Floats]:
    return lambda features: network.over_tracks(_real(features)).numpy()


def _real(features: Tensor) -> Tensor:
    return tf.cast(features, tf.float32) * FEATURE_SCALE
