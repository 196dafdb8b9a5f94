"""Reads Avro with fastavro, which turns its logical types into decimals, dates and times."""

import io
import json
from collections.abc import Callable
from typing import Any

import fastavro

from fraudcore.contract.connect_types import (
    Convert,
    array_converter,
    logical_converter,
    struct_converter,
)
from stream.decode.registry.client import RegisteredSchema


def avro_reader(schema: RegisteredSchema) -> Callable[[bytes], Any]:
    named: dict[str, Any] = {}
    for text in schema.references.values():
        fastavro.parse_schema(json.loads(text), named)
    parsed = fastavro.parse_schema(json.loads(schema.text), named)
    convert = _converter(parsed, named, within=())

    def read(body: bytes) -> Any:
        stream = io.BytesIO(body)
        document = fastavro.schemaless_reader(stream, parsed, None)
        if stream.tell() < len(body):
            raise ValueError("bytes are left over")
        return convert(document) if convert else document

    return read


def _converter(type_: Any, named: dict[str, Any], within: tuple[str, ...]) -> Convert | None:
    """Finds the types that only Connect's name explains, as in Debezium's records."""
    if isinstance(type_, list):
        branches = [branch for branch in type_ if branch != "null"]
        return _converter(branches[0], named, within) if len(branches) == 1 else None
    if isinstance(type_, str):
        type_ = named.get(type_)
    if type_ is None or type_.get("name") in within:
        return None
    if convert := logical_converter(type_.get("connect.name") or type_.get("name")):
        return convert
    if type_["type"] == "array":
        return array_converter(_converter(type_["items"], named, within))
    if type_["type"] != "record":
        return None
    within = (*within, type_["name"])
    by_field = {
        field["name"]: _converter(field["type"], named, within) for field in type_["fields"]
    }
    return struct_converter(by_field)
