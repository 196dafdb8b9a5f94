"""What one transaction record means. Anything unclear is refused, never guessed at."""

import json
import math
import re
from typing import Any

import orjson

from fraudcore.contract.messages import LONGEST_ID
from fraudcore.contract.schema import EMPTY_WORDS, LARGEST_NUMBER, UNSEEN, Schema, normalise
from fraudcore.errors import BadRecordError

Fields = dict[str, Any]

_DECIMAL = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
# Schema Registry's prefix is a zero byte, and then four for the schema's number.
_REGISTRY_PREFIX = 5
_KINDS = {bool: "a boolean", str: "text", list: "an array", dict: "an object"}
LARGEST_EXACT_FLOAT = 2**53


def parse(payload: bytes | None) -> Fields:
    if payload is None:
        raise BadRecordError("tombstone", "The record has no value.")
    if payload.startswith(b"\0") and payload[_REGISTRY_PREFIX:].lstrip().startswith(b"{"):
        payload = payload[_REGISTRY_PREFIX:]
    elif payload.startswith((b"\0", b"Obj\x01", b"\xc3\x01")):
        raise BadRecordError("not_json", "The value looks like Avro or Protobuf; send JSON.")
    try:
        fields = orjson.loads(payload)
    except orjson.JSONDecodeError:
        fields = _parse_leniently(payload)
    if not isinstance(fields, dict):
        raise BadRecordError("not_object", "The value is JSON, but not an object.")
    return fields


def field(fields: Fields, name: str) -> Any:
    """The value under `name`, or under its only other spelling. None if there is none."""
    if name in fields:
        return fields[name]
    wanted = normalise(name)
    found = [value for key, value in fields.items() if normalise(key) == wanted]
    if len(found) > 1:
        raise BadRecordError("ambiguous_field", f"Field {name} is spelled in several ways.")
    return found[0] if found else None


def number(value: Any, name: str) -> float:
    if value is None or value == "":
        raise _missing(name)
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    if type(value) in _KINDS:
        raise BadRecordError(
            "not_a_number", f"Field {name} is {_KINDS[type(value)]}, not a number."
        )
    if isinstance(value, float) and math.isnan(value):
        raise BadRecordError("not_a_number", f"Field {name} is NaN.")
    if abs(value) > LARGEST_NUMBER:
        raise BadRecordError("out_of_range", f"Field {name} is beyond the range of float32.")
    return float(value)


def feature(fields: Fields, name: str, schema: Schema) -> float:
    """As the file reader holds it: a number, a category's code, or NaN for an optional empty."""
    value = field(fields, name)
    is_nan = isinstance(value, float) and math.isnan(value)
    if name not in schema.categories:
        is_empty = (
            value is None or is_nan or (type(value) is str and normalise(value) in EMPTY_WORDS)
        )
        return math.nan if is_empty and name in schema.optional else number(value, name)
    if isinstance(value, list | dict):
        raise _not_a_category(name, value)
    code = schema.code(name, "" if value is None or is_nan else str(value))
    if isinstance(value, bool) and code == UNSEEN:
        raise _not_a_category(name, value)
    if math.isnan(code) and name not in schema.optional:
        raise _missing(name)
    return code


def own_id(fields: Fields, name: str) -> str | None:
    """None if the record brings no id."""
    value = field(fields, name)
    if value is None or value == "":
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT_FLOAT:
        value = int(value)
    if type(value) is int:
        value = str(value)
    if not is_short_text(value):
        raise BadRecordError(
            "bad_id",
            f"Field {name} is not a 64-bit integer, or text of up to {LONGEST_ID} characters.",
        )
    return str(value)


def is_short_text(value: Any) -> bool:
    """Whether an alert can carry it. Half a surrogate pair cannot be written as UTF-8."""
    return (
        isinstance(value, str)
        and len(value) <= LONGEST_ID
        and not re.search("[\ud800-\udfff]", value)
    )


def _missing(name: str) -> BadRecordError:
    return BadRecordError("missing_field", f"Field {name} is missing, null or empty.")


def _not_a_category(name: str, value: object) -> BadRecordError:
    return BadRecordError("not_a_category", f"Field {name} is {_KINDS[type(value)]}, not text.")


def _parse_leniently(payload: bytes) -> Any:
    """Python's own parser reads NaN and 1e999, so that the field at fault can be named."""
    try:
        return json.loads(payload.decode("utf-8-sig"))
    except UnicodeDecodeError:
        message = "The value is not UTF-8; send JSON, not Avro or Protobuf."
    except RecursionError:
        message = "The JSON is nested too deeply."
    except json.JSONDecodeError as error:
        message = f"The JSON is broken at character {error.pos}."
    except ValueError:
        message = "The JSON holds an integer of thousands of digits."
    raise BadRecordError("not_json", message)
