"""A transaction's values as its alert shows them. No fault in one of them may cost the alert."""

import math
from decimal import Decimal
from typing import Any

from fraudcore.contract.keys import display_form, read_key
from fraudcore.contract.messages import REPLAY_FIELD, Token
from fraudcore.contract.numbers import LARGEST_NUMBER
from fraudcore.contract.sensitive import mask_card_numbers, may_be_a_code, names_a_code
from fraudcore.contract.times import counted_time, join_parts, read_date
from fraudcore.contract.values import LARGEST_EXACT_FLOAT, NoValue, as_text, is_short_text
from models.history.tokens import as_hex
from models.model import Model
from stream.decode.batch import Batch
from stream.decode.wanted import time_fields

Shown = float | str | None

_LARGEST_AMOUNT = 1e14


def amount(batch: Batch, row: int) -> float | None:
    name = batch.schema.amount
    if name is None:
        return None
    if name in batch.schema.numeric:
        number = batch.features[row, batch.schema.features.index(name)].item()
    else:
        number = batch.notation.read(batch.fields[name][row])
    # No payment is so large. A card number has come in the wrong field.
    return number if abs(number) < _LARGEST_AMOUNT else None


def time(batch: Batch, row: int) -> Shown:
    """The transaction's own value, or an ISO date if only the model's style explains that value."""
    whole, *parts = (batch.fields[name][row] for name in time_fields(batch.schema))
    value = join_parts(tuple(parts)).strip() if parts and whole is NoValue.ABSENT else whole
    style = batch.schema.time_style
    if (parts or style.format or style.order) and (moment := read_date(value, style)):
        return str(moment)
    number = _finite(batch.notation.read(value))
    if number is None:
        return text if (text := _plain(value)) and isinstance(text, str) else None
    if moment := counted_time(number, style.unit):
        return str(moment)
    # An integer stays one, since a float would round a time in nanoseconds.
    return value if type(value) is int and abs(value) < 2**63 else number


def feature(batch: Batch, row: int, column: int) -> Shown:
    name = batch.schema.features[column]
    if name in batch.schema.categories:
        value = batch.fields[name][row]
    else:
        value = _finite(batch.features[row, column].item())
    if names_a_code(name) and may_be_a_code(value):
        return None
    return _masked(value, name)


def carried(batch: Batch, row: int, name: str) -> Shown:
    value = batch.fields[name][row]
    card_field = batch.schema.card
    if card_field and (its_card := batch.keys[card_field][row]) and read_key(value) == its_card:
        return display_form(its_card)
    return _masked(value, name)


def card(batch: Batch, row: int) -> Token | None:
    name = batch.schema.card
    if not (name and (token := _token(batch, row, name))):
        return None
    return Token(token, display_form(batch.keys[name][row]))


def fields_of_frauds(batch: Batch, row: int) -> dict[str, Token]:
    """The fields that known frauds are counted by, apart from the card and the merchant."""
    schema = batch.schema
    names = [name for name in schema.frauds_by if name not in (schema.card, schema.merchant)]
    return {name: Token(token) for name in names if (token := _token(batch, row, name))}


def replay(batch: Batch, row: int) -> str | None:
    return (batch.keys[REPLAY_FIELD][row] or None) if batch.keys else None


def card_history(batch: Batch, row: int, model: Model) -> dict[str, float | None]:
    values = batch.features[row].tolist()
    return {
        meaning: _finite(round(values[column], 2)) for column, meaning in model.of_the_card.items()
    }


def merchant(batch: Batch, row: int) -> str | None:
    name = batch.schema.merchant
    return (batch.keys[name][row] or None) if name else None


def history(batch: Batch, row: int) -> str | None:
    if batch.recalled is None:
        return None
    return "complete" if batch.recalled.is_whole[row] else "incomplete"


def _token(batch: Batch, row: int, name: str) -> str | None:
    if not (batch.recalled and batch.keys[name][row]):
        return None
    return as_hex(int(batch.recalled.tokens[name][row]))


def _masked(value: Any, name: str) -> Shown:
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
