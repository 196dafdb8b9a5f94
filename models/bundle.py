"""Finds and opens a bundle: a folder with manifest.json and .npz arrays, and no pickle or code."""

import glob
import hashlib
import io
import logging
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from fraudcore.contract.schema import Schema
from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError
from models.encoder import Encoder
from models.engines.base import Arrays
from models.engines.registry import ENGINES
from models.history.kernels import require_kernels
from models.imported_encoder import ImportedEncoder
from models.manifest import History, Manifest, NewerFormatError, StoredManifest, parse_manifest
from models.model import Model, Scaler

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).with_name("pretrained")
SHIPPED_PREFIX = "shipped:"
SET_ASIDE_MARK = ".replaced-"
"""While it is being overwritten, a bundle may be renamed to its name, this mark and a token."""
MANIFEST_FILE = "manifest.json"
MODEL_FILE = "model.npz"
PROBES_FILE = "probes.npz"
PROBE_TOLERANCE = 1e-5
_LONGEST_CAUSE = 200


def locate(model: str) -> Path:
    """Finds the bundle that a --model means.

    `shipped:forest` is always the shipped bundle. A bare `forest` is too, unless the current
    folder has a bundle of that name, even a damaged one. Anything else is a path.

    The result is absolute, so that it can never be taken for a shipped name when it is loaded
    later. Links in it are kept, so that it follows them when they are pointed elsewhere.
    """
    shipped_names = sorted(path.name for path in SHIPPED.iterdir())
    choices = ", ".join(SHIPPED_PREFIX + name for name in shipped_names)
    if model.startswith(SHIPPED_PREFIX):
        name = model.removeprefix(SHIPPED_PREFIX)
        if name not in shipped_names:
            raise SetupError(f"No model at {model}: the shipped ones are {choices}.")
        return SHIPPED / name

    folder = Path(model).absolute()
    if (folder / MANIFEST_FILE).is_file():
        if model in shipped_names:
            log.info("Using the bundle at %s. The shipped one is shipped:%s.", folder, model)
        return folder
    if set_aside := _find_set_aside(folder):
        raise SetupError(
            f"No model at {model}: an --overwrite was cut short, and left the old bundle at "
            f"{set_aside}. Rename it back, or train again."
        )
    if model in shipped_names and not _has_trace_of_bundle(folder):
        if folder.exists():
            log.info("%s is not a bundle, so the shipped %s is used.", folder, model)
        return SHIPPED / model
    raise SetupError(
        f"No model at {model}: give the folder that `train` wrote, or one of {choices}."
    )


def load(model: str) -> Model:
    """Opens a bundle, and proves on its probe rows that it scores here as it did in training."""
    while True:
        # A link is followed only once, so that every file comes from the same bundle.
        folder = locate(model).resolve()
        status = folder.stat()
        try:
            return _load_from(folder, model)
        except SetupError:
            # If another folder has taken its place meanwhile, that one is read afresh.
            if os.path.samestat(status, locate(model).stat()):
                raise


def _load_from(folder: Path, model: str) -> Model:
    with _refusing_damage(model, MANIFEST_FILE):
        stored = parse_manifest((folder / MANIFEST_FILE).read_bytes())
    with _refusing_damage(model, MODEL_FILE):
        arrays = _read_arrays(folder / MODEL_FILE, stored.manifest)
        loaded = _assemble(stored, arrays)
    with _refusing_damage(model, PROBES_FILE):
        probes = _read_arrays(folder / PROBES_FILE, stored.manifest)
        _check_probes(loaded, probes)
    if loaded.schema.keys:
        require_kernels()
    return loaded


@contextmanager
def _refusing_damage(model: str, file_name: str) -> Iterator[None]:
    """Turns whatever goes wrong with one of a bundle's files into a line that names it."""
    try:
        # Wrong arrays fail the probes, so NumPy's warnings about them would only add lines.
        with np.errstate(all="ignore"):
            yield
    except NewerFormatError:
        raise SetupError(f"The model at {model} has a newer format: upgrade fraudstream.") from None
    except Exception as error:
        # On malformed input, zipfile, zlib and NumPy raise errors of nearly every class.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = textwrap.shorten(cause, _LONGEST_CAUSE)
        raise SetupError(
            f"The model at {model} is damaged ({file_name}: {cause}): copy it again or retrain it."
        ) from error


def _find_set_aside(folder: Path) -> Path | None:
    # Unlike Path.resolve, realpath does not raise on a loop of links.
    target = Path(os.path.realpath(folder))
    pattern = glob.escape(target.name + SET_ASIDE_MARK) + "*"
    return next(target.parent.glob(pattern), None)


def _has_trace_of_bundle(path: Path) -> bool:
    """Whether the path holds any of a bundle's files, or is a link to something that has gone."""
    if path.is_dir():
        return any(file.name in (MANIFEST_FILE, MODEL_FILE, PROBES_FILE) for file in path.iterdir())
    return path.is_symlink() and not path.exists()


def _read_arrays(path: Path, manifest: Manifest) -> Arrays:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest.files.get(path.name):
        raise ValueError("it does not match its checksum")
    with NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
        # Arrays keep the byte order of the machine that wrote them, and C code needs this one's.
        return {
            name: array.astype(array.dtype.newbyteorder("=")) for name, array in archive.items()
        }


def _assemble(stored: StoredManifest, arrays: Arrays) -> Model:
    manifest = stored.manifest
    usual = np.array([feature.usual for feature in manifest.features])
    encoder = Encoder(_schema(manifest), usual)
    if manifest.inputs:
        encoder = ImportedEncoder(encoder.schema, usual, manifest.inputs)
    inputs = len(encoder.inputs)
    scaling = manifest.scaler
    if len(scaling.center) != inputs or len(scaling.scale) != inputs:
        raise ValueError(f"it takes {inputs} inputs, and the manifest's scaler does not")
    if manifest.engine not in ENGINES:
        raise ValueError(f"its engine, {manifest.engine}, is unknown")
    return Model(
        name=manifest.name,
        hash=stored.sha256[:16],
        encoder=encoder,
        scaler=Scaler(scaling.kind, np.array(scaling.center), np.array(scaling.scale)),
        engine=ENGINES[manifest.engine](arrays, inputs),
        threshold=manifest.threshold.value,
        last_training_time=manifest.data.last_training_time,
        manifest=manifest,
        manifest_json=stored.json,
    )


def _schema(manifest: Manifest) -> Schema:
    features, columns = manifest.features, manifest.columns
    history = manifest.history or History(derived=(), optional_keys=(), label_delay_s=None)
    return Schema(
        features=tuple(feature.name for feature in features),
        time=columns.time,
        amount=columns.amount,
        label=columns.label,
        id=columns.id,
        categories={
            feature.name: feature.categories
            for feature in features
            if feature.categories is not None
        },
        optional=tuple(feature.name for feature in features if feature.optional),
        flags=tuple(feature.name for feature in features if feature.flag),
        time_style=TimeStyle(columns.time_format, columns.time_unit, columns.date_order),
        currencies=columns.currencies,
        fraud_value=columns.fraud_value,
        card=columns.card,
        merchant=columns.merchant,
        derived=history.derived,
        optional_keys=history.optional_keys,
        label_delay_s=history.label_delay_s,
    )


def _check_probes(model: Model, probes: Arrays) -> None:
    rows, expected = probes["rows"], probes["scores"]
    if not len(rows) or expected.shape != (len(rows),):
        raise ValueError("it needs some probe rows, and one score for each")
    gaps = np.abs(model.score(rows) - expected)
    if not (gaps <= PROBE_TOLERANCE).all():
        raise ValueError("its probe rows score differently than they did in training")
