"""Follows a user's scikit-learn transformers, to state them all as one scaler."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from fraudcore.contract.arrays import Floats
from fraudcore.errors import SetupError
from model_training.scalers import SCALERS, center_and_scale


@dataclass(frozen=True)
class Inputs:
    """The table at some step: its column `i` is `(names[i] - center[i]) / scale[i]`."""

    names: tuple[str, ...]
    center: Floats
    scale: Floats

    @classmethod
    def unscaled(cls, names: Sequence[str]) -> "Inputs":
        return cls(tuple(names), np.zeros(len(names)), np.ones(len(names)))


def follow(step: Any, inputs: Inputs) -> Inputs:
    if step == "passthrough" or (isinstance(step, FunctionTransformer) and step.func is None):
        return inputs
    if type(step) in SCALERS.values() and not getattr(step, "clip", False):
        center, scale = center_and_scale(step)
        return Inputs(inputs.names, inputs.center + center * inputs.scale, inputs.scale * scale)
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            inputs = follow(inner, inputs)
        return inputs
    if isinstance(step, ColumnTransformer):
        return _follow_columns(step, inputs)
    raise SetupError(
        f"The step {type(step).__name__} is not supported. Standard, robust and unclipped "
        "min-max scalers are, alone or in a ColumnTransformer."
    )


def _follow_columns(step: ColumnTransformer, inputs: Inputs) -> Inputs:
    places = pd.Series(range(len(inputs.names)), getattr(step, "feature_names_in_", None))
    parts = []
    for _, inner, columns in step.transformers_:
        is_slice = isinstance(columns, slice)
        by_name = not is_slice and any(isinstance(column, str) for column in columns)
        selector = places.loc if by_name else places.iloc
        selected = selector[columns].to_numpy()
        if inner == "drop" or not len(selected):
            continue
        part = Inputs(
            names=tuple(inputs.names[place] for place in selected),
            center=inputs.center[selected],
            scale=inputs.scale[selected],
        )
        parts.append(follow(inner, part))
    return Inputs(
        tuple(chain.from_iterable(part.names for part in parts)),
        np.concatenate([part.center for part in parts]),
        np.concatenate([part.scale for part in parts]),
    )
