"""Parses the JSON of a record or of a line."""

import json
from typing import Any

import orjson

from fraudcore.errors import BadRecordError


def parse_json(content: bytes | str) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        return _parse_leniently(content)


def _parse_leniently(content: bytes | str) -> Any:
    """Python's own parser reads NaN and 1e999, so that the field at fault can be named."""
    try:
        return json.loads(content if isinstance(content, str) else content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        message = "The value is not UTF-8, and has no prefix of Schema Registry's."
    except RecursionError:
        message = "The JSON is nested too deeply."
    except json.JSONDecodeError as error:
        start = error.doc.lstrip()[:1]
        is_csv = start not in "{[" and max(map(error.doc.count, ",;\t|")) > 1
        message = f"The JSON is broken at character {error.pos}."
        if is_csv:
            message = "The value looks like a line of CSV; send JSON, which names its fields."
    except ValueError:
        message = "The JSON holds an integer of thousands of digits."
    raise BadRecordError("not_json", message)
