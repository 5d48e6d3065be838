"""The dense networks of Table 2: scikit-learn's perceptron, and Keras where the paper adds dropout."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.neural_network import MLPRegressor

from host.arrays import Floats
from training.optimizers import make_optimizer
from training.settings import Effort
from training.study.classical import levels
from training.study.lesson import Lesson
from training.study.watch import Locator, Watch
from training.workers import Result

_BATCH = 64
_RATE = 0.003
_USUAL_MLP = np.full(4, 0.5)


def keras_network(lesson: Lesson, seed: int, widths: Sequence[int], dropout: float, epochs: int) -> Result:
    """The network without dropout is built here too, so that dropout is all that differs."""
    import keras

    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    layers = keras.layers
    hidden = [layer for width in widths for layer in (layers.Dense(width, "relu"), layers.Dropout(dropout))]
    model = keras.Sequential([*hidden, layers.Dense(2)])
    model.compile(keras.optimizers.Adam(_RATE), "mse", steps_per_execution=16, jit_compile=False)
    inputs, targets, locate = _in_standard_units(lesson, lambda rows: model(rows).numpy())
    watch = Watch(lesson)
    each_epoch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: watch.look(locate))
    model.fit(inputs, targets, _BATCH, epochs, verbose=0, callbacks=[each_epoch])
    return watch.result()


def perceptron(lesson: Lesson, seed: int, epochs: int) -> Result:
    return _trained(lesson, seed, epochs, _USUAL_MLP).result()


def searched_perceptron(lesson: Lesson, seed: int, epochs: int, effort: Effort) -> Result:
    """Conventional PSO chooses its depth, width, learning rate and weight decay."""
    swarm = make_optimizer("pso", len(_USUAL_MLP), effort.particles, seed, start=_USUAL_MLP)
    trials: list[Watch] = []
    for _ in range(effort.rounds):
        trials += [_trained(lesson, seed, epochs, point) for point in swarm.ask()]
        swarm.tell(np.array([trial.best_m for trial in trials[-effort.particles :]]))
    best = min(trials, key=lambda trial: trial.best_m)
    return {**best.result(), "trials_m": np.array([trial.best_m for trial in trials])}


def _trained(lesson: Lesson, seed: int, epochs: int, point: Floats) -> Watch:
    depth, width, rate, decay = point.tolist()
    model = MLPRegressor(
        hidden_layer_sizes=[round(25 * 4**width)] * round(1 + 2 * depth),
        learning_rate_init=_RATE * 10 ** (rate - 0.5),
        alpha=10 ** (4 * decay - 5),
        batch_size=min(_BATCH, len(lesson.fitting)),
        random_state=np.random.RandomState(seed),
    )
    inputs, targets, locate = _in_standard_units(lesson, model.predict)
    watch = Watch(lesson)
    for _ in range(epochs):
        model.partial_fit(inputs, targets)
        watch.look(locate)
    return watch


def _in_standard_units(lesson: Lesson, predict: Callable[[Floats], Floats]) -> tuple[Floats, Floats, Locator]:
    """Inputs and targets for a network, and the way from its outputs back to metres."""
    rows = lesson.fitting
    middle = rows.xy.mean(axis=0)
    spread_m = (rows.xy - middle).std()
    return levels(rows.rssi_dbm), (rows.xy - middle) / spread_m, lambda dbm: middle + spread_m * predict(levels(dbm))
