"""Fits Keras networks."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.errors import SetupError
from model_training.export.from_keras import export_network, network_scores
from model_training.kinds.fitted import Fitted, Params, TrainingSet
from model_training.kinds.samplers import resample
from model_training.tensorflow_setup import keras, tf

log = logging.getLogger(__name__)

# A small table gets smaller batches, so that an epoch has enough steps to learn it.
_FEWEST_STEPS = 32
_SMALLEST_BATCH = 16


def fit_network(training: TrainingSet, params: Params) -> Fitted:
    """With `patience`, stops early on a `validation` share, set aside before any resampling."""
    keras.utils.set_random_seed(training.seed)
    if params["patience"]:
        x, validation_x, y, validation_y = train_test_split(
            training.x,
            training.y,
            test_size=params["validation"],
            stratify=training.y,
            random_state=training.seed,
        )
        training = replace(training, x=x, y=y)
    if params["sampler_seed"] is not None:
        training = replace(training, seed=params["sampler_seed"])
    try:
        network = _build(training.x.shape[1], params)
        x, y, weights = resample(training)
        run_epoch = _trainer(network, x, y, weights, params)
    except (TypeError, ValueError) as error:
        raise SetupError(f"Cannot build the network: {str(error).splitlines()[0]}") from error
    losses: list[float] = []
    validation_losses: list[float] = []
    best_weights = None
    for epoch in range(1, params["epochs"] + 1):
        losses.append(run_epoch())
        if epoch % 10 == 0:
            log.info("  epoch %d, loss %.5f", epoch, losses[-1])
        if not params["patience"]:
            continue
        validation_scores = network_scores(network, validation_x)
        validation_losses.append(log_loss(validation_y, validation_scores, labels=[0, 1]))
        # With so few frauds to validate on, an early dip in the loss is luck, so it is ignored.
        late_losses = validation_losses[params["fewest_epochs"] - 1 :]
        if not late_losses:
            continue
        epochs_since_best = len(late_losses) - 1 - int(np.argmin(late_losses))
        if epochs_since_best == 0:
            best_weights = network.get_weights()
        elif epochs_since_best == params["patience"]:
            break
    if best_weights is not None:
        network.set_weights(best_weights)
    insights = {"learning_curve": {"training": losses, "validation": validation_losses}}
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
    """Returns a function that trains for one epoch and returns its loss.

    It runs Adam on binary cross-entropy, as Keras's `fit` does, but compiles each epoch whole:
    steps this small cost `fit` far more in overhead than in arithmetic.
    """
    batch_size = min(params["batch_size"], max(_SMALLEST_BATCH, len(y) // _FEWEST_STEPS))
    steps = math.ceil(len(y) / batch_size)
    rate = params["learning_rate"]
    if params["cosine_decay"]:
        rate = keras.optimizers.schedules.CosineDecay(rate, steps * params["epochs"])
    optimizer = keras.optimizers.Adam(rate)
    optimizer.build(network.trainable_variables)
    if weights is None:
        weights = np.ones(len(y))
    # A row holds the inputs, the label and the weight. Rows of weight 0 pad out the last batch.
    table = np.zeros((steps * batch_size, x.shape[1] + 2), np.float32)
    table[: len(y)] = np.column_stack([x, y, weights])

    def train_on(batches: Any) -> Any:
        total = 0.0
        for batch in batches:
            inputs = batch[:, :-2]
            labels = batch[:, -2:-1]
            row_weights = batch[:, -1]
            with tf.GradientTape() as tape:
                scores = network(inputs, training=True)
                errors = keras.losses.binary_crossentropy(labels, scores)
                error = tf.reduce_mean(errors * row_weights)
                loss = sum(network.losses, error)
            optimizer.apply(tape.gradient(loss, network.trainable_variables))
            total += error
        return total / steps

    # XLA is slow at the random masks of dropout, so it compiles only networks without any.
    compiled = tf.function(train_on, jit_compile=not params["dropout"])

    def run_epoch() -> float:
        batches = np.random.permutation(table).reshape(steps, batch_size, -1)
        return float(compiled(batches))

    return run_epoch
