"""The bundle format: a folder with manifest.json and .npz arrays. No pickle and no code."""

import hashlib
import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models.encoder import Encoder
from models.engines.base import Arrays
from models.engines.registry import ENGINES
from models.model import Model, Scaler

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("pretrained")
MANIFEST = "manifest.json"
PROBE_TOLERANCE = 1e-5


def locate(model: str) -> Path:
    """A shipped name means the shipped bundle; `./forest` means a folder of that name."""
    shipped = sorted(path.name for path in SHIPPED.iterdir())
    folder = SHIPPED / model if model in shipped else Path(model)
    if not (folder / MANIFEST).is_file():
        raise SetupError(
            f"No model at {model}: give the folder that `train` wrote, or one of "
            f"{', '.join(shipped)}."
        )
    return folder


def load(model: str) -> Model:
    """Opens a bundle, and proves on its probe rows that it scores here as it did in training."""
    folder = locate(model)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise SetupError(f"The model at {model} has a newer format: upgrade fraudstream.")
        if manifest["sha256"] != _digest(manifest):
            raise ValueError(f"{MANIFEST} does not match its checksum")
        loaded = _assemble(manifest, _read_arrays(folder / "model.npz", manifest))
        _probe(loaded, _read_arrays(folder / "probes.npz", manifest))
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        zipfile.BadZipFile,
    ) as error:
        raise SetupError(
            f"The model at {model} is damaged ({error}): copy it again or retrain it."
        ) from error
    return loaded


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuses to replace a bundle unasked, and anything that is not a bundle at all."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or any(
        path.name != MANIFEST and path.suffix != ".npz" for path in folder.iterdir()
    ):
        raise SetupError(f"{folder} holds something other than a model: choose another --out.")
    if not overwrite:
        raise SetupError(f"{folder} already holds a model: pass --overwrite to replace it.")


def save(
    folder: Path, manifest: dict[str, Any], arrays: Arrays, probes: Arrays, *, overwrite: bool
) -> Model:
    """Writes beside `folder`, loads the result and only then renames it: never half a bundle."""
    check_destination(folder, overwrite=overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        checksums = {}
        for name, content in (("model.npz", arrays), ("probes.npz", probes)):
            np.savez_compressed(draft / name, **content)  # type: ignore[arg-type]
            checksums[name] = hashlib.sha256((draft / name).read_bytes()).hexdigest()
        manifest = {"format_version": FORMAT_VERSION, **manifest, "files": checksums}
        manifest["sha256"] = _digest(manifest)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False) + "\n")
        model = load(str(draft))
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)
    return model


def _digest(manifest: dict[str, Any]) -> str:
    """Covers the arrays too, through their checksums, so it identifies the whole bundle."""
    content = {key: value for key, value in manifest.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _read_arrays(path: Path, manifest: dict[str, Any]) -> Arrays:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest["files"][path.name]:
        raise ValueError(f"{path.name} does not match its checksum")
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        # Arrays keep the byte order of the machine that wrote them, and C code needs this one's.
        return {name: a.astype(a.dtype.newbyteorder("=")) for name, a in stored.items()}


def _assemble(manifest: dict[str, Any], arrays: Arrays) -> Model:
    features = manifest["features"]
    schema = Schema(
        features=tuple(feature["name"] for feature in features),
        **manifest["columns"],
        categories={f["name"]: tuple(f["categories"]) for f in features if f["type"] == "category"},
        optional=tuple(feature["name"] for feature in features if feature.get("optional")),
    )
    encoder = Encoder(schema, np.array([feature["usual"] for feature in features]))
    scaler = manifest["scaler"]
    return Model(
        name=manifest["name"],
        hash=manifest["sha256"][:16],
        encoder=encoder,
        scaler=Scaler(scaler["kind"], np.array(scaler["center"]), np.array(scaler["scale"])),
        engine=ENGINES[manifest["engine"]](arrays, len(encoder.inputs)),
        threshold=manifest["threshold"]["value"],
        last_training_time=manifest["data"]["last_training_time"],
        manifest=manifest,
    )


def _probe(model: Model, probes: Arrays) -> None:
    if not (np.abs(model.score(probes["rows"]) - probes["scores"]) <= PROBE_TOLERANCE).all():
        raise ValueError("its probe rows score differently than they did in training")
