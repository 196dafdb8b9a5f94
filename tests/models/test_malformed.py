"""A malformed bundle is refused at load, in one line, even if its checksums are right."""

import hashlib
import io
import json
import math
import shutil
import zipfile

import numpy as np
import pytest

from fraudcore.errors import SetupError
from models.bundle import load
from tests.support.processes import ROOT, refusal

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def folder(tmp_path):
    """It has a number first, and a category and an optional feature further on."""
    return shutil.copytree(ROOT / "tests/releases/0.1.0/forest", tmp_path / "model")


def read_manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def encrypt(folder, manifest):
    """Writes the manifest with checksums that fit."""
    for name in manifest["files"]:
        manifest["files"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    del manifest["sha256"]
    manifest["sha256"] = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))


def assert_refused(folder, words):
    with pytest.raises(SetupError, match=f"is damaged .*{words}.*retrain") as refused:
        load(str(folder))
    assert "\n" not in str(refused.value)
    assert len(str(refused.value)) < len(str(folder)) + 300


def test_a_deeply_nested_manifest_gets_one_line(folder):
    (folder / "manifest.json").write_text("[" * 100_000)
    assert "recursion" in refusal("model", "show", folder)


@pytest.mark.parametrize(
    "text", ["", "[]", "null", "{}", '{"format_version": "1"}', '{"format_version": 1}', "\xff"]
)
def test_a_file_that_is_no_manifest_is_named(folder, text):
    (folder / "manifest.json").write_text(text, "latin-1")
    assert_refused(folder, "manifest.json")


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (["name"], None, "name"),
        (["engine"], "abacus", "engine"),
        (["threshold", "value"], "0.5", "threshold.value"),
        (["threshold", "value"], math.nan, "threshold.value"),
        (["threshold", "value"], 10**400, "threshold.value"),
        (["data", "last_training_time"], math.inf, "last_training_time"),
        (["test"], {}, "test.auprc"),
        (["recipe", "params"], json.loads('{"a":' * 300 + "1" + "}" * 300), "recursion"),
        (["features"], [], "features"),
        (["features", 0, "shares"], [1.0], "share"),
        (["features", 0, "edges"], list(range(9, 0, -1)), "edges"),
        (["features", 0, "type"], "category", "categories"),
        (["scaler", "center"], [0.0], "scaler"),
        (["scaler", "scale", 0], 0.0, "scaler"),
        (["files"], {}, "model.npz"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_field_is_named(folder, path, value, words):
    manifest = read_manifest(folder)
    parent = manifest
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    encrypt(folder, manifest)
    assert_refused(folder, words)


def archive_with_a_huge_header():
    array = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**55,)}
    np.lib.format.write_array_header_1_0(array, header)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("value.npy", array.getvalue())
    return content.getvalue()


def archive_that_does_not_inflate():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("value.npy", bytes(range(256)) * 4)
    return content.getvalue()[:39] + b"\xff" * 8 + content.getvalue()[47:]


@pytest.mark.parametrize(
    "content",
    [b"", b"text", archive_with_a_huge_header(), archive_that_does_not_inflate()],
    ids=["empty", "text", "huge", "corrupt"],
)
def test_a_file_that_holds_no_arrays_is_named(folder, content):
    (folder / "model.npz").write_bytes(content)
    encrypt(folder, read_manifest(folder))
    assert_refused(folder, "model.npz")


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        ("model.npz", lambda arrays: arrays.pop("roots"), "roots"),
        ("model.npz", lambda arrays: arrays.update(roots=np.array([math.nan])), ""),
        ("model.npz", lambda arrays: arrays.update(roots=np.array(["9" * 30])), ""),
        (
            "probes.npz",
            lambda arrays: arrays.update({k: v[:0] for k, v in arrays.items()}),
            "probe",
        ),
    ],
    ids=["missing", "nan", "overflow", "no probes"],
)
def test_wrong_arrays_are_refused(folder, file, change, words):
    arrays = dict(np.load(folder / file))
    change(arrays)
    np.savez(folder / file, **arrays)
    encrypt(folder, read_manifest(folder))
    assert_refused(folder, words)
