"""Makes a bundle of a user's own Keras or scikit-learn model, and holds it to the original."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from fraudcore.contract.schema import Floats
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from model_training.export.from_sklearn import export, library_scores
from model_training.features import usual_values
from model_training.importing.preprocessing import Inputs, follow
from model_training.kinds.fitted import Exported, Fitted
from model_training.packing import Destination, describe_data, pack
from model_training.train import Pipeline
from models import bundle
from models.encoder import Encoder
from models.engines.registry import ENGINES
from models.model import Model, Scaler

MOST_ROWS_VERIFIED = 100_000


@dataclass(frozen=True)
class Original:
    steps: list[Any]
    """scikit-learn's transformers, in order."""
    exported: Exported
    predict: Callable[[Any], Floats]
    """From the output of the last step."""
    names: tuple[str, ...] | None
    """The columns it was fitted to, if it remembers them."""
    width: int


def open_model(file: Path, scaler_file: Path | None, *, trusted: bool) -> Original:
    steps = [_unpickle(scaler_file, trusted)] if scaler_file else []
    if file.suffix.lower() in (".keras", ".h5", ".hdf5"):
        from model_training.export.from_keras import export_network, load_network, network_scores

        file.stat()
        try:
            last = load_network(file)
        except (OSError, ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
            raise SetupError(f"Keras cannot load {file}: {str(error)[:300]}") from error
        exported, predict = export_network(last), partial(network_scores, last)
        width = last.inputs[0].shape[-1]
    else:
        last = _unpickle(file, trusted)
        last = getattr(last, "best_estimator_", last)
        *own, last = [step for _, step in getattr(last, "steps", [("only", last)])]
        # Samplers act only while fitting.
        steps += [
            s for s in own if s not in (None, "passthrough") and not hasattr(s, "fit_resample")
        ]
        exported, predict, width = export(last), partial(library_scores, last), last.n_features_in_
    first = [*steps, last][0]
    names = tuple(getattr(first, "feature_names_in_", ())) or None
    return Original(steps, exported, predict, names, getattr(first, "n_features_in_", width))


def import_model(
    original: Original, name: str, data: DataFile, threshold: float, to: Destination
) -> tuple[Model, int]:
    """Returns the model, and how many rows it was seen to agree on."""
    given = survey(replace(data, features=data.features or original.names or ()), needs_label=False)
    if other := [*given.categories, *given.optional]:
        raise SetupError(f"An imported model takes only numbers, and {other[0]} is text or empty.")
    if len(given.features) != original.width:
        raise SetupError(
            f"The model takes {original.width} inputs, and {data} has {len(given.features)} "
            "features: name the model's, in its order, with --features."
        )
    inputs = Inputs.unscaled(given.features)
    for step in original.steps:
        inputs = follow(step, inputs)
    rows = read_all(data, given)
    used = [given.features.index(name) for name in inputs.names]
    scaler = Scaler("imported", inputs.center, inputs.scale)
    sample = rows.features[:: -(-len(rows) // MOST_ROWS_VERIFIED)]
    engine = ENGINES[original.exported.engine](original.exported.arrays, len(used))
    gap = np.abs(engine.score(scaler.apply(sample[:, used])) - _own_scores(original, sample)).max()
    if not gap <= bundle.PROBE_TOLERANCE:
        raise SetupError(f"The bundle would score up to {gap:.2g} away from the original model.")
    about = {
        "name": name,
        "kind": "imported",
        "recipe": None,
        "threshold": {"value": threshold, "rule": "given with --threshold", "choices": []},
        "data": describe_data(data, rows),
        "test": None,  # only its owner knows which rows it has not seen
    }
    schema = replace(given, features=inputs.names)
    rows = replace(rows, features=rows.features[:, used])
    encoder = Encoder(schema, usual_values(schema, rows))
    pipeline = Pipeline(encoder, scaler, Fitted(original.predict, original.exported))
    return pack(pipeline, rows, about, to), len(sample)


def _own_scores(original: Original, features: Floats) -> Floats:
    x = pd.DataFrame(features, columns=original.names) if original.names else features
    for step in original.steps:
        x = step.transform(x)
    return original.predict(x)


def _unpickle(file: Path, trusted: bool) -> Any:
    file.stat()
    if not trusted:
        raise SetupError(
            f"{file} would be opened as a pickle, which can run any code. "
            "Pass --trust-pickle if you trust whoever made it."
        )
    try:
        return joblib.load(file)
    except Exception as error:  # unpickling can raise anything at all
        raise SetupError(f"Cannot unpickle {file}: {error!r}") from error
