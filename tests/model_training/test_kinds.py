"""One list of checks that every kind of model passes."""

import numpy as np
import pytest

from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from model_training.kinds.registry import KINDS
from model_training.packing import Destination, pack, train_bundle
from model_training.recipe import Recipe
from model_training.splitting import Split
from model_training.thresholds import ThresholdRule, given_threshold
from model_training.train import learn
from models import bundle
from models.manifest import TrainingData
from tests.models.kaggle_rows import SCHEMA, read_kaggle

QUICK = {
    "dnn": {"epochs": 8},
    "dnn-ibm": {"epochs": 3},
    "ensemble": {"dnn.epochs": 8, "extra-trees.n_estimators": 20},
}


def packed(pipeline, rows, folder):
    return pack(
        pipeline,
        rows,
        Destination(folder, keep_rows=True),
        name="test",
        kind="test",
        threshold=given_threshold(0.5),
        data=TrainingData("", len(rows), None, last_training_time=0),
    )


@pytest.fixture(scope="module")
def schema(data):
    return survey(DataFile([data])).schema


@pytest.fixture(scope="module")
def rows(data, schema):
    return read_all(DataFile([data]), schema)


@pytest.fixture(scope="module", params=KINDS)
def trained(request, schema, rows, tmp_path_factory):
    recipe = Recipe(request.param, params=QUICK.get(request.param, {}), folds=1)
    training, test = recipe.split.apply(rows)
    pipeline, _, _ = learn(training, schema, recipe)
    return pipeline, packed(pipeline, training, tmp_path_factory.mktemp("m")), test


def test_it_learns(trained):
    _, model, test = trained
    scores = model.score(test.features)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores[test.frauds].mean() > scores[~test.frauds].mean() + 0.2


def test_its_bundle_agrees_with_its_library(trained):
    pipeline, model, test = trained
    assert model.score(test.features) == pytest.approx(pipeline.predict(test.features), abs=1e-5)


def test_a_score_does_not_depend_on_the_batch(trained):
    _, model, test = trained
    x = test.features[:100]
    assert [model.score(row[None])[0] for row in x] == pytest.approx(model.score(x), abs=1e-12)
    assert model.score(x[:0]).shape == (0,)


def test_the_largest_values_give_a_finite_score(trained):
    _, model, _ = trained
    extremes = np.random.default_rng(0).choice([-3.4e38, 0, 3.4e38], (50, 29))
    assert np.isfinite(model.score(extremes)).all()


@pytest.mark.parametrize(
    ("kind", "sampler", "scaler", "split"),
    [
        ("dnn", "smote", "standard", "time"),
        ("forest", "undersample", "minmax", "random"),
        ("boosting", "class-weight", "robust", "time"),
    ],
)
def test_other_test_rows_change_nothing_that_was_learned(
    table, data, schema, rows, tmp_path, kind, sampler, scaler, split
):
    # scikit-learn finds the edge of each bin slowly when rows have weights.
    params = {"max_bins": 16} if kind == "boosting" else QUICK.get(kind, {})
    recipe = Recipe(kind, Split(split), sampler, scaler, params=params, folds=2)
    _, test = recipe.split.apply(rows)
    changed = table.copy()
    changed.loc[test.numbers, list(schema.features)] *= -7
    changed.loc[test.numbers, "Class"] = 1 - changed.Class
    changed.to_csv(tmp_path / "b.csv", index=False)
    a = train_bundle(DataFile([data]), recipe, Destination(tmp_path / "a")).manifest
    b = train_bundle(DataFile([tmp_path / "b.csv"]), recipe, Destination(tmp_path / "b")).manifest
    assert a.test != b.test
    for learned in ("files", "scaler", "threshold", "features"):
        assert getattr(a, learned) == getattr(b, learned)


def test_a_forest_agrees_with_scikit_learn_on_every_real_row(kaggle, tmp_path):
    assert survey(DataFile([kaggle])).schema == SCHEMA
    rows = read_kaggle(kaggle)
    recipe = Recipe("forest", params={"n_estimators": 10}, rule=ThresholdRule("threshold", 0.5))
    pipeline, _, _ = learn(recipe.split.apply(rows)[0], SCHEMA, recipe)
    scores = packed(pipeline, rows, tmp_path).score(rows.features)
    assert len(scores) == 284_807
    assert np.abs(scores - pipeline.predict(rows.features)).max() < 1e-12


def test_the_shipped_network_agrees_with_keras_on_every_real_row(kaggle):
    from model_training.tensorflow_setup import keras

    model, stored = bundle.load("dnn"), np.load(bundle.SHIPPED / "dnn/model.npz")
    network = keras.Sequential([keras.Input((29,))])
    for i, activation in enumerate(stored["activations"].tolist()):
        network.add(keras.layers.Dense(len(stored[f"bias_{i}"]), activation=activation))
        network.layers[-1].set_weights([stored[f"weights_{i}"], stored[f"bias_{i}"]])
    assert model.schema == SCHEMA
    x = read_kaggle(kaggle).features
    expected = network((x - model.scaler.center) / model.scaler.scale).numpy()[:, 0]
    assert np.abs(model.score(x) - expected).max() < 1e-5
