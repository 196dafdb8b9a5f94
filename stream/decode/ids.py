"""The ids that a batch's records bring."""

from typing import Any

from fraudcore.contract.messages import ID_FIELD
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import LONGEST_TEXT, NoValue, read_id
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors


def own_ids(schema: Schema, fields: dict[str, list[Any]], errors: Errors) -> list[str]:
    """Gives "" for a record with none. A model that was trained with --id looks there first."""
    name = schema.id or ID_FIELD
    if _are_plainly_sound(fields[name]):
        return fields[name]
    ids: list[Any] = list(map(read_id, fields[name]))
    if name != ID_FIELD:
        pairs = zip(ids, fields[ID_FIELD], strict=True)
        ids = [read_id(other) if id_ == "" else id_ for id_, other in pairs]
    if None in ids:
        for row in [row for row, id_ in enumerate(ids) if id_ is None]:
            at_fault = name if read_id(fields[name][row]) is None else ID_FIELD
            errors.setdefault(row, _bad_id(at_fault, fields[at_fault][row]))
    return ids


def _are_plainly_sound(values: list[Any]) -> bool:
    """Says so without a line of Python for each value."""
    try:
        is_ascii = "".join(values).isascii()
    except TypeError:
        return False
    return is_ascii and all(values) and max(map(len, values), default=0) <= LONGEST_TEXT


def _bad_id(name: str, value: Any) -> BadRecordError:
    if value is NoValue.AMBIGUOUS:
        return BadRecordError("ambiguous_field", f"Field {name} is spelled in several ways.")
    return BadRecordError(
        "bad_id",
        f"Field {name} is not a 64-bit integer, or text of up to {LONGEST_TEXT} characters.",
    )
