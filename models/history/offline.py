"""Derives features for a table. Its rows arrive in time order, and ties in the table's order."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Indices
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError
from models.history.cards import Cards, Outcomes
from models.history.deriver import Deriver
from models.history.events import make_events
from models.history.frauds import KnownFrauds, KnownLabel
from models.history.tokens import Tokens
from models.history.transactions import Transactions

_ROWS_AT_ONCE = 5000


def in_time_order(rows: Rows) -> Indices:
    return np.argsort(rows.times, kind="stable")


def lacks_history(times: Floats, schema: Schema) -> Flags:
    """Marks the rows whose longest window reaches back before the table's first row."""
    return np.asarray(times - schema.span_s < times.min())


def _derive_in_steps(rows: Rows, schema: Schema) -> Iterator[tuple[Indices, Floats]]:
    """Yields the places of some rows, and the model's inputs for them."""
    deriver = Deriver(schema)
    tokens = Tokens()
    frauds = _known_frauds(rows, schema, tokens) if schema.frauds_by else None
    cards = Cards(schema) if schema.has_card_history else None
    order = in_time_order(rows)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        places = order[first : first + _ROWS_AT_ONCE]
        part = rows[places]
        transactions = Transactions.of_rows(part, schema, tokens)
        table = deriver.blank_table(len(part))
        if cards:
            # No two rows of a table are the same transaction, so any distinct ids will do.
            events = make_events(schema, transactions, ids=2 * places.astype(np.uint64))
            cards.add(events, deriver.card_plan, table, Outcomes.blank(len(part)))
        if frauds:
            deriver.measure_frauds(frauds, transactions, table)
        yield places, deriver.finish(part.features, transactions, table)


def derive(rows: Rows, schema: Schema, wanted: Indices) -> Floats:
    """Returns the model's inputs for the `wanted` rows. Every row feeds history."""
    inputs = np.empty((len(wanted), len(schema.inputs.features)))
    destinations = np.full(len(rows), -1)
    destinations[wanted] = np.arange(len(wanted))
    for places, part in _derive_in_steps(rows, schema):
        is_wanted: Flags = destinations[places] >= 0
        inputs[destinations[places][is_wanted]] = part[is_wanted]
    return inputs


def derive_in_table_order(rows: Rows, schema: Schema) -> Iterator[Rows]:
    """Yields the rows a few at a time, with the model's inputs as their features."""
    if (np.diff(rows.times) >= 0).all():
        for places, inputs in _derive_in_steps(rows, schema):
            yield replace(rows[places], features=inputs)
        return
    rows = replace(rows, features=derive(rows, schema, np.arange(len(rows))))
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        yield rows[first : first + _ROWS_AT_ONCE]


def _known_frauds(rows: Rows, schema: Schema, tokens: Tokens) -> KnownFrauds:
    assert schema.label_delay_s is not None
    frauds = KnownFrauds(schema.frauds_by)
    reported = rows[rows.is_reported]
    labelled = Transactions.of_rows(reported, schema, tokens)
    amounts = labelled.amounts.tolist()
    keys = list(zip(*(labelled.keys[name].tolist() for name in schema.frauds_by), strict=True))
    for row, (known_at, is_fraud) in reported.each_report(schema.label_delay_s):
        # As on the stream, an id's labels past the limit do not count.
        with suppress(BadRecordError):
            frauds.learn(row, KnownLabel(known_at, is_fraud, amounts[row], keys[row]))
    return frauds
