"""Fits Keras networks."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from fraudcore.contract.schema import Flags, Floats
from fraudcore.errors import SetupError
from model_training.export.from_keras import export_network, network_scores
from model_training.kinds.fitted import Fitted, Params, TrainingSet
from model_training.kinds.samplers import resample
from model_training.tensorflow_setup import keras, tf

log = logging.getLogger(__name__)

_FEWEST_STEPS = 32  # an epoch, so that a small table still gets learned


def fit_network(lesson: TrainingSet, params: Params) -> Fitted:
    """With `patience`, stops early on a `validation` share, set aside before any resampling."""
    keras.utils.set_random_seed(lesson.seed)
    if params["patience"]:
        x, held_x, y, held_y = train_test_split(
            lesson.x,
            lesson.y,
            test_size=params["validation"],
            stratify=lesson.y,
            random_state=lesson.seed,
        )
        lesson = replace(lesson, x=x, y=y)
    seed = lesson.seed if params["sampler_seed"] is None else params["sampler_seed"]
    try:
        network = _build(lesson.x.shape[1], params)
        run_epoch = _trainer(network, *resample(replace(lesson, seed=seed)), params)
    except (TypeError, ValueError) as error:
        raise SetupError(f"Cannot build the network: {str(error).splitlines()[0]}") from error
    losses: list[float] = []
    held_losses: list[float] = []
    best = None
    for epoch in range(params["epochs"]):
        losses.append(run_epoch())
        if epoch % 10 == 9:
            log.info("  epoch %d, loss %.5f", epoch + 1, losses[-1])
        if params["patience"]:
            held_losses.append(log_loss(held_y, network_scores(network, held_x), labels=[0, 1]))
        # With so few frauds to validate on, an early dip in the loss is luck, so it is not heeded.
        if heeded := held_losses[params["fewest_epochs"] - 1 :]:
            since_best = len(heeded) - 1 - int(np.argmin(heeded))
            if since_best == 0:
                best = network.get_weights()
            elif since_best == params["patience"]:
                break
    if best is not None:
        network.set_weights(best)
    insights = {"learning_curve": {"training": losses, "validation": held_losses}}
    return Fitted(partial(network_scores, network), export_network(network), insights)


def _build(inputs: int, params: Params) -> Any:
    dense = partial(
        keras.layers.Dense,
        kernel_initializer=params["initializer"],
        kernel_regularizer=keras.regularizers.L2(params["l2"]) if params["l2"] else None,
    )
    network = keras.Sequential([keras.Input((inputs,))])
    for units in params["layers"]:
        network.add(dense(units, activation=params["activation"]))
        if params["dropout"]:
            network.add(keras.layers.Dropout(params["dropout"]))
    network.add(dense(1, activation="sigmoid"))
    return network


def _trainer(
    network: Any, x: Floats, y: Flags, weights: Floats | None, params: Params
) -> Callable[[], float]:
    """Adam on binary cross-entropy, as `fit` does it, but with each epoch compiled whole.

    Steps this small cost `fit` far more in overhead than in arithmetic.
    """
    size = min(params["batch_size"], max(16, len(y) // _FEWEST_STEPS))
    steps = -(-len(y) // size)
    rate = params["learning_rate"]
    if params["cosine_decay"]:
        rate = keras.optimizers.schedules.CosineDecay(rate, steps * params["epochs"])
    optimizer = keras.optimizers.Adam(rate)
    optimizer.build(network.trainable_variables)
    table = np.zeros((steps * size, x.shape[1] + 2), np.float32)  # the padding weighs nothing
    table[: len(y)] = np.column_stack([x, y, np.ones(len(y)) if weights is None else weights])

    def epoch(batches: Any) -> Any:
        total = 0.0
        for batch in batches:
            with tf.GradientTape() as tape:
                scores = network(batch[:, :-2], training=True)
                errors = keras.losses.binary_crossentropy(batch[:, -2:-1], scores)
                error = tf.reduce_mean(errors * batch[:, -1])
                loss = sum(network.losses, error)
            optimizer.apply(tape.gradient(loss, network.trainable_variables))
            total += error
        return total / steps

    compiled = tf.function(epoch, jit_compile=not params["dropout"])  # XLA is slow at random masks
    return lambda: float(compiled(np.random.permutation(table).reshape(steps, size, -1)))
