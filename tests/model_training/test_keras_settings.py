"""A user's Keras settings are for their own work, and change nothing here."""

import json

import pytest

from fraudcore.files.file import DataFile
from model_training.importing.importer import Import, import_model
from model_training.importing.opening import open_model
from model_training.packing import Destination, train_bundle
from model_training.recipe import Recipe
from model_training.tensorflow_setup import keras
from model_training.thresholds import ThresholdRule
from tests.support.processes import run


@pytest.fixture
def data(table, tmp_path):
    """A few rows are enough to tell two bundles apart."""
    table[:600].to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_training_gives_the_same_bundle_under_other_settings(data, tmp_path):
    settings = {"backend": "torch", "floatx": "float64", "epsilon": 0.1}
    (tmp_path / "keras.json").write_text(json.dumps(settings))
    env = {"KERAS_HOME": str(tmp_path), "KERAS_BACKEND": "jax", "TF_USE_LEGACY_KERAS": "1"}
    options = ["--model", "dnn", "--set", "epochs=1", "--threshold", 0.5]
    card = run("train", data, *options, "--out", tmp_path / "other", env=env).stdout

    recipe = Recipe("dnn", params={"epochs": 1}, rule=ThresholdRule("threshold", 0.5))
    assert train_bundle(DataFile([data]), recipe, Destination(tmp_path / "usual")).hash in card
    assert json.loads((tmp_path / "keras.json").read_text()) == settings


def test_importing_gives_the_same_bundle_under_broken_settings(table, tmp_path):
    # It has no labels, since they would show that this network has not been trained.
    table[:600].drop(columns="Class").to_csv(data := tmp_path / "rows.csv", index=False)
    file = tmp_path / "own.keras"
    keras.Sequential([keras.Input((29,)), keras.layers.Dense(1, "sigmoid")]).save(file)
    (tmp_path / "keras.json").write_text('{"floatx": "float8"}')
    env = {"KERAS_HOME": str(tmp_path), "KERAS_MAX_EPOCHS": "many", "KERAS_NNX_ENABLED": "1"}
    options = ["--data", data, "--out", tmp_path / "other"]
    card = run("model", "import", file, *options, env=env).stdout

    original = open_model(file, None, trusted=False)
    usual = import_model(original, DataFile([data]), Import("own"), Destination(tmp_path / "usual"))
    assert usual.hash in card
