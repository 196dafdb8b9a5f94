"""Writes a bundle, so that its folder never holds half of one."""

import hashlib
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from fraudcore.errors import SetupError
from models.bundle import MANIFEST_FILE, MODEL_FILE, PROBES_FILE, SHIPPED_PREFIX, load
from models.engines.base import Arrays
from models.manifest import Manifest, format_manifest
from models.model import Model


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuses to replace a bundle unasked, and anything that is not a bundle at all."""
    if str(folder).startswith(SHIPPED_PREFIX):
        raise SetupError(f"--model {folder} would mean a shipped model: choose another --out.")
    if not folder.exists():
        return
    if folder.is_dir() and not any(folder.iterdir()):
        return
    if not _holds_only_a_bundle(folder):
        raise SetupError(f"{folder} holds something other than a model: choose another --out.")
    if not overwrite:
        raise SetupError(f"{folder} already holds a model: pass --overwrite to replace it.")


def save(
    folder: Path, manifest: Manifest, arrays: Arrays, probes: Arrays, *, overwrite: bool
) -> Model:
    """Writes a draft beside `folder`, and moves it into place only once it has been loaded."""
    check_destination(folder, overwrite=overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        _write(draft, manifest, arrays, probes)
        model = load(str(draft))
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)
    return model


def _holds_only_a_bundle(folder: Path) -> bool:
    if not (folder / MANIFEST_FILE).is_file():
        return False
    return all(path.name == MANIFEST_FILE or path.suffix == ".npz" for path in folder.iterdir())


def _write(folder: Path, manifest: Manifest, arrays: Arrays, probes: Arrays) -> None:
    folder.mkdir()
    checksums = {}
    for name, content in ((MODEL_FILE, arrays), (PROBES_FILE, probes)):
        path = folder / name
        np.savez_compressed(path, **content)  # type: ignore[arg-type]
        checksums[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / MANIFEST_FILE).write_text(format_manifest(replace(manifest, files=checksums)))
