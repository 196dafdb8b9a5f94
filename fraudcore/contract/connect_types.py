"""Kafka Connect's logical types, whose values mean nothing without the schema beside them."""

import base64
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import orjson

from fraudcore.errors import BadRecordError

Convert = Callable[[Any], Any]

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"
_DATES = ("org.apache.kafka.connect.data.Date", "io.debezium.time.Date")
_LONGEST_DECIMAL_BYTES = 100
_LARGEST_SCALE = 300
_DEEPEST = 16
_UNFIT = (TypeError, ValueError, KeyError, AttributeError, ArithmeticError, RecursionError)


class ConnectSchema:
    """The schema that Connect's JSON converter puts in front of every record."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        try:
            self.record_start = b'{"schema":%b,"payload":' % orjson.dumps(schema)
            """Connect starts each record of this schema with these bytes."""
            self._convert = _converter(schema, depth=0)
        except _UNFIT:
            raise BadRecordError("bad_encoding", "The schema is not one of Connect's.") from None

    def apply(self, payload: Any) -> Any:
        try:
            return self._convert(payload) if self._convert and payload is not None else payload
        except _UNFIT:
            raise BadRecordError("bad_encoding", "The payload does not fit its schema.") from None


def logical_converter(name: str | None) -> Convert | None:
    """For the types that Avro has no logical type for, and so leaves to Connect's name."""
    if name == _VARIABLE_DECIMAL:
        return lambda struct: unscaled_decimal(struct["value"], struct["scale"])
    return _date if name in _DATES else None


def unscaled_decimal(digits: Any, scale: int) -> Any:
    """The digits are one signed integer, in bytes or in base64. A number is left as it is."""
    if isinstance(digits, str):
        digits = base64.b64decode(digits, validate=True)
    if not isinstance(digits, bytes):
        return digits
    if len(digits) > _LONGEST_DECIMAL_BYTES or abs(scale) > _LARGEST_SCALE:
        raise ValueError("the decimal is too long")
    return Decimal(f"{int.from_bytes(digits, 'big', signed=True)}e{-scale}")


def struct_converter(by_field: dict[str, Convert | None]) -> Convert | None:
    """Returns None if no field needs converting."""
    needed = {name: convert for name, convert in by_field.items() if convert}

    def convert_struct(struct: dict[str, Any]) -> dict[str, Any]:
        for name, convert in needed.items():
            if struct.get(name) is not None:
                struct[name] = convert(struct[name])
        return struct

    return convert_struct if needed else None


def array_converter(convert: Convert | None) -> Convert | None:
    if convert is None:
        return None
    return lambda items: [item if item is None else convert(item) for item in items]


def _converter(schema: Any, depth: int) -> Convert | None:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return None
    if schema.get("name") == _DECIMAL:
        return partial(unscaled_decimal, scale=int(schema["parameters"]["scale"]))
    if convert := logical_converter(schema.get("name")):
        return convert
    if schema.get("type") == "struct":
        fields = schema.get("fields", ())
        return struct_converter({field["field"]: _converter(field, depth + 1) for field in fields})
    if schema.get("type") == "array":
        return array_converter(_converter(schema["items"], depth + 1))
    return None


def _date(days: Any) -> Any:
    return date(1970, 1, 1) + timedelta(days=days) if isinstance(days, int) else days
