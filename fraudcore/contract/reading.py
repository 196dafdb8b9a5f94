"""Reads alerts and labels back from their topics, where anyone may have written anything."""

import logging
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from fraudcore.contract import values
from fraudcore.contract.keys import read_key
from fraudcore.contract.messages import Alert, Label, Origin, Record, Token
from fraudcore.contract.names import loosen
from fraudcore.contract.numbers import Notation
from fraudcore.contract.times import seconds
from fraudcore.errors import BadRecordError

log = logging.getLogger(__name__)

_ALERT = TypeAdapter(Alert)


@dataclass(frozen=True)
class ReceivedAlert:
    record: Record
    alert: Alert
    fields: dict[str, Any]
    """The alert as it was written, for passing on. It may have fields of a later version."""


def parse_alerts(records: Iterable[Record]) -> list[ReceivedAlert]:
    """Returns them in the order of writing. Anything else on the topic is reported and skipped."""
    alerts = []
    for record in sorted(records, key=lambda record: record.timestamp()[1]):
        if received := read_alert(record):
            alerts.append(received)
        else:
            where = f"{record.topic()}[{record.partition()}] at {record.offset()}"
            log.warning("The record of %s is not an alert.", where)
    return alerts


def read_alert(record: Record) -> ReceivedAlert | None:
    """Returns None for anything that is not an alert."""
    try:
        fields = orjson.loads(record.value() or b"")
        alert = _ALERT.validate_python(fields)
        # This refuses what could not be passed on: deep nesting, or an integer past 64 bits.
        orjson.dumps([[fields], alert.source])
        return ReceivedAlert(record, alert, fields)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError, ValidationError):
        return None


def parse_alert(payload: bytes) -> Alert:
    """It is for an alert that has been read before, and so is known to be sound."""
    return _ALERT.validate_json(payload)


def read_label(payload: bytes | None) -> Label | None:
    """Returns None for anything that is not a label."""
    with suppress(BadRecordError):
        return parse_label(payload)
    return None


def parse_label(payload: bytes | None) -> Label:
    """Only the id and the verdict have to be sound, since a team's own producers write labels."""
    try:
        fields = {loosen(name): value for name, value in orjson.loads(payload or b"").items()}
    except (orjson.JSONDecodeError, AttributeError):
        raise BadRecordError("not_object", "It is not a JSON object.") from None
    transaction_id = values.read_id(fields.get("transactionid"))
    if not transaction_id:
        raise BadRecordError("bad_id", "It has no transaction_id.")
    is_fraud = values.read_label(fields.get("fraud"), fraud_value=None)
    if is_fraud is None:
        raise BadRecordError("missing_field", "It has no field fraud that is true or false.")
    amount = Notation().read(fields.get("amount"))
    time = fields.get("transactiontime")
    known_at = fields.get("knownat")
    is_withdrawn = fields.get("withdrawn") is True
    return Label(
        transaction_id=transaction_id,
        fraud=is_fraud and not is_withdrawn,
        amount=amount if math.isfinite(amount) else None,
        transaction_time=time if isinstance(time, int | float | str) else None,
        synthetic=fields.get("synthetic") is True,
        # Something that is no time must not be taken for an absent one.
        known_at=known_at if known_at is None or type(known_at) in (int, float, str) else "",
        source=_text(fields.get("source")),
        card=_key(fields.get("card")),
        merchant=_key(fields.get("merchant")),
        fields=_keys(fields.get("fields")),
        replay=_text(fields.get("replay")),
        by=_text(fields.get("by")),
        note=_text(fields.get("note")),
        decided_at=_text(fields.get("decidedat")),
        withdrawn=is_withdrawn,
    )


def when_known(label: Label, record: Record) -> float | None:
    """Returns None for a `known_at` that is no time."""
    if label.known_at is None:
        return Origin.of(record).timestamp / 1000
    return seconds(label.known_at)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _keys(fields: Any) -> dict[str, Token | str | None]:
    return {name: _key(value) for name, value in fields.items()} if isinstance(fields, dict) else {}


def _key(value: Any) -> Token | str | None:
    match value:
        case {"token": str(token)} if re.fullmatch("[0-9a-f]{16}", token):
            return Token(token, _text(value.get("display")))
    return read_key(value) or None
