"""The same transactions, in the shapes in which teams' feeds hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from tests.support import registry

Row = dict[str, Any]

CLEAN = "clean"
WIDE_CLEAN = "500 clean columns"
_REGISTRY_PREFIX = b"\0\0\0\0\x07"


@dataclass(frozen=True)
class Shape:
    write: Callable[[Row], bytes]
    feed_file: str = ""
    needs_registry: bool = False
    has_extra_bytes: bool = False
    """The time that orjson takes over those is reported apart."""
    is_wide: bool = False


def shapes(example: Row, registry_url: str) -> dict[str, Shape]:
    nested_paths = [f'{name} = "pca.{name}"' for name in example if name.startswith("V")]
    connect_schema = _connect_schema(example)
    avro = registry.avro_writer(registry_url, "avro", registry.flat_avro_schema(example))
    protobuf = registry.protobuf_writer(registry_url, "proto", registry.flat_proto_class(example))
    return {
        CLEAN: _json(lambda row: row),
        "integer ids": _json(lambda row: row | {"id": int(row["id"].rpartition("-")[2])}),
        "no ids": _json(lambda row: {name: row[name] for name in row if name != "id"}),
        "a registry prefix": Shape(lambda row: _REGISTRY_PREFIX + orjson.dumps(row)),
        "one number as a string": _json(lambda row: row | {"Amount": str(row["Amount"])}),
        "names in another case": _json(_swap_case),
        "every number as a string": _json(lambda row: {name: str(row[name]) for name in row}),
        "nested": _json(_nest, "\n".join(["[fields]", *nested_paths]), has_extra_bytes=True),
        "Connect": _json(
            lambda row: {"schema": connect_schema, "payload": row}, has_extra_bytes=True
        ),
        "Debezium": _json(_change_event, has_extra_bytes=True),
        "CloudEvents": _json(_cloud_event, has_extra_bytes=True),
        "encoded twice": _json(lambda row: orjson.dumps(row).decode(), has_extra_bytes=True),
        "Protobuf": Shape(protobuf, needs_registry=True),
        "Avro": Shape(avro, needs_registry=True),
        WIDE_CLEAN: _json(lambda row: row, is_wide=True),
        "500 in another case": _json(_swap_case, is_wide=True),
    }


def _json(reshape: Callable[[Row], Any], feed_file: str = "", **traits: bool) -> Shape:
    return Shape(lambda row: orjson.dumps(reshape(row)), feed_file, **traits)


def _swap_case(row: Row) -> Row:
    return {name.swapcase(): value for name, value in row.items()}


def _nest(row: Row) -> Row:
    components = {name: value for name, value in row.items() if name.startswith("V")}
    others = {name: value for name, value in row.items() if name not in components}
    return others | {"pca": components}


def _connect_schema(example: Row) -> Row:
    types = {str: "string", int: "int64", float: "double"}
    fields = []
    for name, value in example.items():
        fields.append({"type": types[type(value)], "optional": False, "field": name})
    return {"type": "struct", "fields": fields, "optional": False, "name": "Transaction"}


def _change_event(row: Row) -> Row:
    source = {"connector": "postgresql", "db": "cards", "table": "payments", "lsn": 24023128}
    return {"before": None, "after": row, "source": source, "op": "c", "ts_ms": 1_700_000_000_000}


def _cloud_event(row: Row) -> Row:
    event = {"specversion": "1.0", "id": row["id"], "source": "/cards", "type": "authorisation"}
    return event | {"data": row}
