"""What is learned about each feature apart from any model: categories, usual values, spread."""

from dataclasses import replace
from typing import Any

import numpy as np

from fraudcore.contract.schema import LARGEST_NUMBER, UNSEEN, Floats, Rows, Schema

MOST_CATEGORIES = 200
_PROBES_PER_CLASS = 32


def learn_categories(schema: Schema, training: Rows, test: Rows) -> tuple[Schema, Rows, Rows]:
    """Keeps the commonest categories of the training rows. Any other becomes unseen."""
    features = [training.features.copy(), test.features.copy()]
    categories = {}
    for name, listed in schema.categories.items():
        place = schema.features.index(name)
        codes = training.features[:, place]
        counts = np.bincount(codes[codes >= 0].astype(int))
        kept = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(counts))]
        categories[name] = tuple(listed[code] for code in kept)
        recoded = np.full(len(listed), UNSEEN)
        recoded[kept] = range(len(kept))
        for column in (own[:, place] for own in features):
            column[column >= 0] = recoded[column[column >= 0].astype(int)]
    training, test = replace(training, features=features[0]), replace(test, features=features[1])
    return replace(schema, categories=categories), training, test


def usual_values(schema: Schema, rows: Rows) -> Floats:
    """Category 0 is the commonest, once `learn_categories` has ordered them."""
    return np.array(
        [
            0.0 if name in schema.categories else np.median(_present(column))
            for name, column in zip(schema.features, rows.features.T, strict=True)
        ]
    )


def describe(schema: Schema, name: str, column: Floats) -> dict[str, Any]:
    """The manifest's entry. `shares` are of the values up to each of `edges`, and beyond."""
    if name in schema.categories:
        kind: dict[str, Any] = {"type": "category", "categories": schema.categories[name]}
        edges = np.arange(UNSEEN, min(len(schema.categories[name]), 9))
    else:
        kind = {"type": "number"}
        edges = np.unique(np.quantile(_present(column), np.linspace(0.1, 0.9, 9)))
    if name in schema.optional:
        kind["optional"] = True
        edges = np.append(edges, LARGEST_NUMBER)  # NaN sorts above it, into a bin of its own
    counts = np.bincount(edges.searchsorted(column), minlength=len(edges) + 1)
    return {**kind, "edges": edges.tolist(), "shares": (counts / len(column)).round(6).tolist()}


def probe_rows(schema: Schema, sample: Rows) -> Floats:
    """Generated around each class's mean, so that both low and high scores are probed."""
    random = np.random.default_rng(0)
    labels = np.zeros(len(sample), bool) if sample.labels is None else sample.labels
    classes = (np.nan_to_num(sample.features[labels == label]) for label in np.unique(labels))
    rows = np.vstack(
        [random.normal(x.mean(0), x.std(0), (_PROBES_PER_CLASS, x.shape[1])) for x in classes]
    )
    for name, column in zip(schema.features, rows.T, strict=True):
        if name in schema.categories:
            column[:] = random.integers(-1, len(schema.categories[name]), len(rows))
        if name in schema.optional:
            column[random.random(len(rows)) < 0.2] = np.nan
    return rows


def _present(column: Floats) -> Floats:
    present = column[~np.isnan(column)]
    return present if len(present) else np.zeros(1)
