from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from model_training.export.from_sklearn import export
from models.engines import trees
from models.engines.swaps import Swaps
from models.engines.trees import Forest


def in_numpy(arrays, inputs):
    with mock.patch.object(trees, "kernel", None):
        return Forest(arrays, inputs)


def swaps_in_the_kernel(engine, swaps):
    with mock.patch.object(trees, "_FEW_TRIALS", -1):
        return engine.score_swaps(swaps)


def assert_swaps_are_those_written_out(engine, swaps):
    np.testing.assert_allclose(
        swaps_in_the_kernel(engine, swaps), swaps.try_each(engine.score), atol=1e-12
    )


@pytest.fixture(scope="module")
def forest():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 5))
    y = x[:, 0] * x[:, 1] + random.normal(size=2000) > 1
    return RandomForestClassifier(13, min_samples_leaf=3, random_state=0).fit(x, y)


@given(count=st.integers(0, 600), seed=st.integers(0, 99))
def test_every_walk_gives_the_same_bits_and_scikit_learns_scores(forest, count, seed):
    arrays = export(forest).arrays
    x = np.random.default_rng(seed).normal(size=(count + 1, 5))
    engine = Forest(arrays, 5)
    assert engine.name.startswith("C")
    scores = engine.score(x[:count])
    assert scores.tolist() == [engine.score(row[None])[0] for row in x[:count]]
    assert scores.tolist() == in_numpy(arrays, 5).score(x[:count]).tolist()
    assert scores == pytest.approx(forest.predict_proba(x)[:count, 1], abs=1e-12)


@given(count=st.integers(0, 600), owners=st.lists(st.integers(0, 5), min_size=5, max_size=5))
def test_swaps_score_as_if_written_out_whichever_inputs_share_a_feature(forest, count, owners):
    usual, *rows = np.random.default_rng(count).normal(size=(count + 1, 5))
    swaps = Swaps(np.reshape(rows, (count, 5)), usual, np.array(owners), feature_count=6)
    assert_swaps_are_those_written_out(Forest(export(forest).arrays, 5), swaps)


@pytest.mark.parametrize("owners", [[0, 1, 2, 3], [0, 1, 2, 3, 5], [-1, 1, 2, 3, 4]])
def test_swaps_that_do_not_fit_are_refused(forest, owners):
    swaps = Swaps(np.zeros((3, 5)), np.zeros(5), np.array(owners), feature_count=5)
    with pytest.raises(ValueError, match="do not fit"):
        swaps_in_the_kernel(Forest(export(forest).arrays, 5), swaps)


def test_values_on_and_beside_a_threshold_take_scikit_learns_branch(forest):
    on = np.concatenate([tree.tree_.threshold for tree in forest.estimators_]).astype(np.float32)
    above, below = np.nextafter(on, np.float32(9)), np.nextafter(on, np.float32(-9))
    # These are the values at which rounding to float32 changes direction.
    halfway = (on.astype(np.float64) + above) / 2
    near_halfway = [halfway, np.nextafter(halfway, 9), np.nextafter(halfway, -9)]
    x = np.repeat(np.concatenate([on, above, below, *near_halfway])[:, None], 5, axis=1)
    scores = Forest(export(forest).arrays, 5).score(x)
    assert scores == pytest.approx(forest.predict_proba(x)[:, 1], abs=1e-12)


@pytest.mark.parametrize("depth", [600, 20_000])
def test_a_tree_that_parts_all_rows_of_a_block_and_has_more_leaves_than_codes(depth):
    own = np.arange(2 * depth + 1)
    is_branch = (own % 2 == 0) & (own < 2 * depth)
    arrays = {
        "roots": np.array([0]),
        "children": np.where(is_branch[:, None], own[:, None] + [2, 1], own[:, None]),
        "feature": np.zeros_like(own),
        "threshold": -own / 2 - 0.5,
        "value": own // 2 / 1.0,
    }
    engine, x = Forest(arrays, 1), -np.arange(600.0)[:, None]
    assert engine.score(x).tolist() == list(range(600))
    assert_swaps_are_those_written_out(engine, Swaps(x, np.array([-1e9]), np.array([0]), 1))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("children", value) for value in (-1, 10**6, [0, 1], [1, 1])),
        *((name, value) for name in ("feature", "roots") for value in (-1, 10**6)),
        ("feature", 5),
    ],
)
def test_an_index_out_of_range_or_a_cycle_is_refused_at_load(forest, name, value):
    arrays = export(forest).arrays
    arrays[name][0] = value
    with pytest.raises(ValueError, match="out of range"):
        Forest(arrays, 5)


def test_trees_that_are_only_a_leaf_and_features_that_none_reads():
    arrays = {
        "roots": np.array([0, 1]),
        "children": np.array([[0, 0], [1, 1]]),
        "feature": np.zeros(2, int),
        "threshold": np.zeros(2),
        "value": np.array([0.0, 0.5]),
    }
    for count in (1, 300):
        assert Forest(arrays, 3).score(np.ones((count, 3))).tolist() == [0.25] * count


@given(
    cuts=st.lists(st.lists(st.integers(-3, 3), min_size=1, max_size=5), min_size=1, max_size=4),
    count=st.sampled_from([1, 300]),
)
def test_a_branch_with_cuts_goes_by_how_many_a_value_is_above(cuts, count):
    roots = 3 * np.arange(len(cuts))
    arrays = {
        "roots": roots,
        "children": np.concatenate([root + np.array([[1, 2], [1, 1], [2, 2]]) for root in roots]),
        "feature": np.ones(3 * len(cuts), int),
        "threshold": np.zeros(3 * len(cuts)),
        "value": np.tile([0.0, 0.0, 1.0], len(cuts)),
        "cut_nodes": np.repeat(roots, list(map(len, cuts))),
        "cuts": np.concatenate(cuts).astype(float),
    }
    x = np.random.default_rng(count).choice([*range(-4, 5), 0.5, np.nan], (count, 2))
    expected = [np.mean([sum(value > cut for cut in one) % 2 for one in cuts]) for _, value in x]
    for engine in (Forest(arrays, 2), in_numpy(arrays, 2)):
        assert engine.score(x).tolist() == expected
        assert_swaps_are_those_written_out(engine, Swaps(x, x[0] + 2, np.array([1, 0]), 2))


def test_rows_of_the_wrong_width_are_refused(forest):
    with pytest.raises(ValueError, match="number of features"):
        Forest(export(forest).arrays, 5).score(np.zeros((3, 4)))
