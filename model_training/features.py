"""What is learned about each feature apart from any model: categories, usual values, spread."""

from dataclasses import replace

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.categories import UNSEEN
from fraudcore.contract.numbers import LARGEST_NUMBER
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from models.encoder import Encoder
from models.manifest import Feature

MOST_CATEGORIES = 200
_CATEGORIES_WITH_A_BIN = 9
_PROBES_PER_CLASS = 32
_EMPTY_PROBE_SHARE = 0.2


def learn_categories(schema: Schema, training: Rows, test: Rows) -> tuple[Schema, Rows, Rows]:
    """Keeps the commonest categories of the training rows. Any other becomes unseen."""
    training = replace(training, features=training.features.copy())
    test = replace(test, features=test.features.copy())
    categories = {}
    for name, listed in schema.categories.items():
        place = schema.features.index(name)
        codes = training.features[:, place]
        counts = np.bincount(codes[codes >= 0].astype(int))
        commonest_first = np.argsort(-counts, kind="stable")
        kept = commonest_first[: min(MOST_CATEGORIES, np.count_nonzero(counts))]
        categories[name] = tuple(listed[code] for code in kept)
        new_codes = np.full(len(listed), UNSEEN)
        new_codes[kept] = range(len(kept))
        for rows in (training, test):
            column = rows.features[:, place]
            is_listed = column >= 0
            column[is_listed] = new_codes[column[is_listed].astype(int)]
    return replace(schema, categories=categories), training, test


def usual_values(schema: Schema, rows: Rows) -> Floats:
    """Each number's median, and each category's commonest code."""
    usual = np.zeros(len(schema.features))
    for place, name in enumerate(schema.features):
        column = rows.features[:, place]
        if name in schema.categories:
            usual[place] = np.bincount(column[column >= 0].astype(int), minlength=1).argmax()
        else:
            usual[place] = np.median(_without_empties(column))
    return usual


def describe_features(encoder: Encoder, sample: Rows) -> tuple[Feature, ...]:
    schema = encoder.schema
    features = []
    for place, name in enumerate(schema.features):
        column = sample.features[:, place]
        edges = _bin_edges(schema, name, column)
        counts = np.bincount(edges.searchsorted(column), minlength=len(edges) + 1)
        shares = (counts / len(column)).round(6)
        feature = Feature(
            name=name,
            usual=float(encoder.usual[place]),
            type="category" if name in schema.categories else "number",
            categories=schema.categories.get(name),
            optional=name in schema.optional,
            flag=name in schema.flags,
            edges=tuple(edges.tolist()),
            shares=tuple(shares.tolist()),
        )
        features.append(feature)
    return tuple(features)


def probe_rows(schema: Schema, sample: Rows) -> Floats:
    """Generates rows around each class's mean, so that both low and high scores are probed."""
    random = np.random.default_rng(0)
    labels = np.zeros(len(sample), bool) if sample.labels is None else sample.labels
    shape = (_PROBES_PER_CLASS, len(schema.features))
    parts = []
    for label in np.unique(labels):
        features = np.nan_to_num(sample.features[labels == label])
        parts.append(random.normal(features.mean(axis=0), features.std(axis=0), shape))
    rows = np.vstack(parts)
    for name, column in zip(schema.features, rows.T, strict=True):
        if name in schema.categories:
            column[:] = random.integers(int(UNSEEN), len(schema.categories[name]), len(rows))
        if name in schema.optional:
            column[random.random(len(rows)) < _EMPTY_PROBE_SHARE] = np.nan
    return rows


def _bin_edges(schema: Schema, name: str, column: Floats) -> Floats:
    """The bins over which drift is measured: deciles, or the commonest categories."""
    if name in schema.categories:
        edges = np.arange(UNSEEN, min(len(schema.categories[name]), _CATEGORIES_WITH_A_BIN))
    else:
        deciles = np.quantile(_without_empties(column), np.linspace(0.1, 0.9, 9))
        edges = np.unique(deciles)
    if name in schema.optional:
        # NaN sorts above this edge, so empty values get a bin of their own.
        edges = np.append(edges, LARGEST_NUMBER)
    return edges


def _without_empties(column: Floats) -> Floats:
    """A column that is wholly empty gives a single 0, so that it still has a median."""
    present = column[~np.isnan(column)]
    return present if len(present) else np.zeros(1)
