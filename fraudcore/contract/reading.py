"""Reads alerts and labels back from their topics, where anyone may have written anything."""

from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from fraudcore.contract.messages import Alert, Label

_ALERT = TypeAdapter(Alert)


@dataclass(frozen=True)
class ReceivedAlert:
    alert: Alert
    fields: dict[str, Any]
    """The alert as it was written, for passing on. It may have fields of a later version."""


def read_alert(payload: bytes | None) -> ReceivedAlert | None:
    """Returns None for anything that is not an alert."""
    try:
        fields = orjson.loads(payload or b"")
        # This refuses what is nested too deeply to be passed on inside a page's state.
        orjson.dumps([[fields]])
        return ReceivedAlert(_ALERT.validate_python(fields), fields)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError, ValidationError):
        return None


def read_label(payload: bytes | None) -> Label | None:
    """Only the id and the verdict have to be sound, since a team's own producers write labels."""
    try:
        fields = orjson.loads(payload or b"")
    except orjson.JSONDecodeError:
        return None
    match fields:
        case {"transaction_id": str() | int(), "fraud": bool() | 0 | 1}:
            amount = fields.get("amount")
            time = fields.get("transaction_time")
            return Label(
                transaction_id=str(fields["transaction_id"]),
                fraud=bool(fields["fraud"]),
                amount=amount if isinstance(amount, int | float) else None,
                transaction_time=time if isinstance(time, int | float | str) else None,
                synthetic=fields.get("synthetic") is True,
            )
    return None
