"""The ids that a batch's records bring."""

from contextlib import suppress
from typing import Any

from fraudcore.contract.messages import ID_FIELD
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import LONGEST_TEXT, NoValue, read_id
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors


def own_ids(schema: Schema, fields: dict[str, list[Any]], errors: Errors) -> list[str]:
    """Gives "" for a record with none. A model that was trained with --id looks there first."""
    name = schema.id or ID_FIELD
    ids = _read_all(fields[name])
    if None in ids:
        for row in [row for row, id_ in enumerate(ids) if id_ is None]:
            errors.setdefault(row, _bad_id(name, fields[name][row]))
    if name != ID_FIELD and "" in ids:
        ids = list(ids)
        for row in [row for row, id_ in enumerate(ids) if id_ == ""]:
            ids[row] = read_id(fields[ID_FIELD][row])
            if ids[row] is None:
                errors.setdefault(row, _bad_id(ID_FIELD, fields[ID_FIELD][row]))
    return ids


def _read_all(values: list[Any]) -> list[Any]:
    """Text that is plainly short enough needs no look at each value."""
    with suppress(TypeError):
        if "".join(values).isascii() and max(map(len, values), default=0) <= LONGEST_TEXT:
            return values
    return list(map(read_id, values))


def _bad_id(name: str, value: Any) -> BadRecordError:
    if value is NoValue.AMBIGUOUS:
        return BadRecordError("ambiguous_field", f"Field {name} is spelled in several ways.")
    return BadRecordError(
        "bad_id",
        f"Field {name} is not a 64-bit integer, or text of up to {LONGEST_TEXT} characters.",
    )
