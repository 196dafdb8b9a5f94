"""Reads a record of the labels topic as history counts it."""

import math

from fraudcore.contract.messages import Label, Record, Token
from fraudcore.contract.names import closest
from fraudcore.contract.numbers import LARGEST_NUMBER
from fraudcore.contract.reading import parse_label, when_known
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError
from models.history.frauds import KnownLabel
from models.history.tokens import Tokens


def read_verdict(record: Record, schema: Schema, tokens: Tokens) -> tuple[Label, KnownLabel]:
    label = parse_label(record.value())
    known_at = when_known(label, record)
    if known_at is None:
        raise BadRecordError("bad_time", "Its known_at is neither seconds nor an ISO date.")
    has_amount = label.amount is not None and abs(label.amount) <= LARGEST_NUMBER
    amount = float(label.amount or 0) if has_amount else math.nan
    keys = tuple(_token(label, name, schema, tokens) for name in schema.frauds_by)
    return label, KnownLabel(known_at, label.fraud, amount, keys, label.is_review)


def describe_missing_keys(schema: Schema, keys: tuple[int, ...]) -> str | None:
    """Says which of the keys that frauds are counted by a label does not give."""
    places = {schema.card: "card", schema.merchant: "merchant"}
    pairs = zip(schema.frauds_by, keys, strict=True)
    missing = [places.get(name) or f"fields.{name}" for name, key in pairs if not key]
    return f"The label does not give its {' or '.join(missing)}." if missing else None


def _token(label: Label, field: str, schema: Schema, tokens: Tokens) -> int:
    value = {schema.card: label.card, schema.merchant: label.merchant}.get(field)
    if not value and (names := closest(field, label.fields)):
        value = label.fields[names[0]]
    if isinstance(value, Token):
        return int(value.token, 16)
    return tokens.of_one(value or "")
