"""Writes a bundle, so that a whole one survives whenever the writing is cut short."""

import ctypes
import hashlib
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from fraudcore.errors import SetupError
from models.bundle import (
    MANIFEST_FILE,
    MODEL_FILE,
    PROBES_FILE,
    SET_ASIDE_MARK,
    SHIPPED_PREFIX,
    load,
)
from models.engines.base import Arrays
from models.manifest import Manifest, format_manifest
from models.model import Model

# These are from Linux's fcntl.h and stdio.h, and from macOS's stdio.h.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_RENAME_SWAP = 2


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
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            _replace_in_steps(draft, folder)
    return model


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one atomic step, and returns whether the system could do so.

    Python has no call for it. Some file systems, such as NFS, cannot do it at all.
    """
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        status = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    elif hasattr(libc, "renamex_np"):
        status = libc.renamex_np(bytes(first), bytes(second), _RENAME_SWAP)
    else:
        return False
    return bool(status == 0)


def _replace_in_steps(draft: Path, folder: Path) -> None:
    """Sets the old bundle aside where nothing deletes it, until the new one is in place."""
    set_aside = folder.with_name(folder.name + SET_ASIDE_MARK + secrets.token_hex(4))
    try:
        folder.rename(set_aside)
        draft.rename(folder)
    except BaseException:
        if not folder.exists():
            set_aside.rename(folder)
        raise
    # The old bundle is deleted with the draft's scratch folder, so half of it is never left here.
    set_aside.rename(draft)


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
