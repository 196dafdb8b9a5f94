"""Transactions' values as their alerts show them. No fault in one of them may cost an alert.

Each function gives a list with an entry for each row of the batch.
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Indices
from fraudcore.contract.keys import display_form, read_key
from fraudcore.contract.messages import REPLAY_FIELD, SYNTHETIC_FIELD, Token
from fraudcore.contract.numbers import LARGEST_NUMBER
from fraudcore.contract.sensitive import (
    LEAST_CARD_NUMBER,
    mask_card_numbers,
    may_be_a_code,
    names_a_code,
)
from fraudcore.contract.times import counted_time, read_date
from fraudcore.contract.values import LARGEST_EXACT_FLOAT, as_text, is_short_text
from models.history.tokens import as_hex
from models.model import Model
from stream.decode.batch import Batch
from stream.decode.wanted import time_fields, whole_times

Shown = float | str | None

_LARGEST_AMOUNT = 1e14


def amounts(batch: Batch) -> list[float | None]:
    name = batch.schema.amount
    if name is None:
        return [None] * len(batch)
    if name in batch.schema.numeric:
        numbers = batch.features[:, batch.schema.features.index(name)]
    else:
        numbers = batch.notation.read_all(batch.fields[name])
    # No payment is so large. A card number has come in the wrong field.
    return [number if abs(number) < _LARGEST_AMOUNT else None for number in numbers.tolist()]


def times(batch: Batch) -> list[Shown]:
    """The transaction's own value, or an ISO date if only the model's style explains that value."""
    style = batch.schema.time_style
    values = whole_times(batch.schema, batch.fields)
    if len(time_fields(batch.schema)) > 1 or style.format or style.order:
        moments = [read_date(value, style) for value in values]
        pairs = zip(moments, values, strict=True)
        return [str(moment) if moment else _time(batch, value) for moment, value in pairs]
    return [_time(batch, value) for value in values]


def features(batch: Batch, rows: Indices, columns: Indices) -> list[Shown]:
    """Unlike the others, it gives the values of only these cells."""
    schema = batch.schema
    numbers = batch.features[rows, columns]
    shown: list[Shown] = numbers.tolist()
    is_special = [name in schema.categories or names_a_code(name) for name in schema.features]
    is_plain = ~np.array(is_special)[columns] & (np.abs(numbers) < LEAST_CARD_NUMBER)
    for cell in np.flatnonzero(~is_plain).tolist():
        shown[cell] = _feature(batch, rows[cell], columns[cell])
    return shown


def carried(batch: Batch, name: str) -> list[Shown]:
    pairs = zip(batch.fields[name], _keys(batch, batch.schema.card), strict=True)
    return [
        display_form(card) if card and read_key(value) == card else _masked(value, name)
        for value, card in pairs
    ]


def cards(batch: Batch) -> list[Token | None]:
    name = batch.schema.card
    pairs = zip(_tokens(batch, name), _keys(batch, name), strict=True)
    return [Token(token, display_form(card)) if token else None for token, card in pairs]


def fields_of_frauds(batch: Batch) -> list[dict[str, Token]]:
    """The fields that known frauds are counted by, apart from the card and the merchant."""
    schema = batch.schema
    fields: list[dict[str, Token]] = [{} for _ in range(len(batch))]
    for name in schema.frauds_by:
        if name in (schema.card, schema.merchant):
            continue
        for of_row, token in zip(fields, _tokens(batch, name), strict=True):
            if token:
                of_row[name] = Token(token)
    return fields


def card_histories(batch: Batch, model: Model) -> list[dict[str, float | None]]:
    meanings = model.of_the_card.values()
    if not meanings:
        return [{} for _ in range(len(batch))]
    return [
        {meaning: _finite(round(value, 2)) for meaning, value in zip(meanings, row, strict=True)}
        for row in batch.features[:, list(model.of_the_card)].tolist()
    ]


def merchants(batch: Batch) -> list[str | None]:
    return [merchant or None for merchant in _keys(batch, batch.schema.merchant)]


def replays(batch: Batch) -> list[str | None]:
    return [replay or None for replay in _keys(batch, REPLAY_FIELD)]


def synthetic(batch: Batch) -> list[bool]:
    return [flag is True for flag in batch.fields[SYNTHETIC_FIELD]]


def histories(batch: Batch) -> list[str | None]:
    if batch.findings is None:
        return [None] * len(batch)
    return ["complete" if is_whole else "incomplete" for is_whole in batch.findings.is_whole]


def _time(batch: Batch, value: Any) -> Shown:
    number = _finite(batch.notation.read(value))
    if number is None:
        return text if (text := _plain(value)) and isinstance(text, str) else None
    if moment := counted_time(number, batch.schema.time_style.unit):
        return str(moment)
    # An integer stays one, since a float would round a time in nanoseconds.
    return value if type(value) is int and abs(value) < 2**63 else number


def _feature(batch: Batch, row: int, column: int) -> Shown:
    name = batch.schema.features[column]
    if name in batch.schema.categories:
        value = batch.fields[name][row]
    else:
        value = _finite(batch.features[row, column].item())
    return _masked(value, name)


def _keys(batch: Batch, name: str | None) -> list[str]:
    """They are all empty if the model has no such field."""
    return batch.keys[name] if name and batch.keys else [""] * len(batch)


def _tokens(batch: Batch, name: str | None) -> list[str | None]:
    if not (name and batch.findings):
        return [None] * len(batch)
    pairs = zip(batch.keys[name], batch.findings.tokens[name].tolist(), strict=True)
    return [as_hex(token) if key else None for key, token in pairs]


def _masked(value: Any, name: str) -> Shown:
    if names_a_code(name) and may_be_a_code(value):
        return None
    plain = _plain(value)
    if plain is None or (isinstance(plain, float) and not plain.is_integer()):
        return plain
    text = f"{plain:.0f}" if isinstance(plain, float) else str(plain)
    masked = mask_card_numbers(text, name)
    return plain if masked == text else masked


def _plain(value: Any) -> Shown:
    """A value that every reader of JSON takes as it is."""
    if isinstance(value, Decimal) and as_text(value) and value == value.to_integral_value():
        value = int(value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    # A long integer becomes text, since many readers of JSON would round it.
    if isinstance(value, int) and abs(value) < LARGEST_EXACT_FLOAT:
        return value
    text = value if isinstance(value, str) else as_text(value)
    return text if text and is_short_text(text) else None


def _finite(number: float) -> float | None:
    return number if abs(number) <= LARGEST_NUMBER else None
