from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from fraudcore.files.file import DataFile
from model_training.packing import Destination, train_bundle
from model_training.recipe import Recipe
from models.bundle import load
from models.engines.dense import Dense
from models.reasons import contributions


def test_an_additive_models_contributions_are_its_own_terms():
    model = load("forest")
    weights, x = np.linspace(-1, 1, 29), np.random.default_rng(0).normal(size=(3000, 29))
    layer = {
        "activations": np.array(["linear"]),
        "weights_0": weights[:, None],
        "bias_0": np.ones(1),
    }
    additive = replace(model, engine=Dense(layer, 29))
    expected = (x - model.encoder.usual) / model.scaler.scale * weights
    np.testing.assert_allclose(contributions(additive, x), expected, atol=1e-12)


def by_definition(model, row):
    usual = model.encoder.usual
    swapped = np.eye(len(row), dtype=bool)
    loses = model.score(row[None]) - model.score(np.where(swapped, usual, row))
    gains = model.score(np.where(swapped, row, usual)) - model.score(usual[None])
    return (loses + gains) / 2


@pytest.mark.parametrize("name", ["forest", "dnn", "ensemble", "cards"])
def test_contributions_are_as_documented_and_the_same_in_any_batch(name):
    model = load(f"shipped:{name}")
    random = np.random.default_rng(0)
    schema = model.encoder.schema
    shape = (300, len(schema.features))
    x = model.encoder.usual + random.normal(size=shape) * random.choice([0, 1, 5, 200], shape)
    x[(random.random(shape) < 0.1) & schema.may_be_empty] = np.nan
    found = contributions(model, x)
    assert np.count_nonzero(found) > found.size / 10
    np.testing.assert_allclose(found, [by_definition(model, row) for row in x], atol=1e-12)
    np.testing.assert_allclose(found[280:], contributions(model, x[280:]), rtol=0, atol=1e-15)
    np.testing.assert_allclose(found[298:], contributions(model, x[298:]), rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", ["forest", "boosting", "dnn", "svm", "knn"])
def test_the_planted_drivers_come_first(kind, tmp_path):
    """Fraud is "A is high", or "B and C are both low". D and E are noise."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 5)), columns=[*"ABCDE"])
    is_fraud = (table.A > 1.8) | ((table.B < -1) & (table.C < -1))
    table.assign(Time=table.index, Amount=1, Class=is_fraud * 1).to_csv(
        tmp_path / "t.csv", index=False
    )
    data = DataFile([tmp_path / "t.csv"], ignore=("Amount",))
    destination = Destination(tmp_path / "model", keep_rows=True)
    with threadpool_limits(1):  # On a table this small, boosting's threads mostly wait.
        model = train_bundle(data, Recipe(kind, folds=1), destination)
    by_a, by_both = contributions(model, np.array([[2.5, 0, 0, 1, -1], [0, -1.6, -1.6, 1, -1]]))
    assert by_a[0] > 0.5 > 2 * np.abs(by_a[1:]).max()
    assert by_both[1:3].min() > 0.25 > np.abs(by_both[[0, 3, 4]]).max()
