"""Reads Protobuf into the objects that JSON would give."""

import io
from collections.abc import Callable
from datetime import UTC
from decimal import Decimal
from functools import cache
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from confluent_kafka.schema_registry.common.serde import SchemaId
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from fraudcore.contract.connect_types import Convert, unscaled_decimal
from stream.decode.registry.client import RegisteredSchema
from stream.decode.registry.proto_files import load_file

_FIRST_MESSAGE = 0
_NO_ID = bytes(5)
_WRAPPERS = "google/protobuf/wrappers.proto"
_WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": lambda moment: moment.ToDatetime(UTC),
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.protobuf.Value": json_format.MessageToDict,
    "google.type.Date": lambda day: f"{day.year:04}-{day.month:02}-{day.day:02}",
    "google.type.Decimal": attrgetter("value"),
    "google.type.Money": lambda money: money.units + Decimal(money.nanos).scaleb(-9),
    "confluent.type.Decimal": lambda number: unscaled_decimal(number.value, number.scale),
}


def protobuf_reader(schema: RegisteredSchema) -> Callable[[bytes], Any]:
    file = load_file(schema)
    converters = _Converters()

    @cache
    def parser_for(indexes: tuple[int, ...]) -> tuple[Convert, Convert]:
        message = _message_at(file, indexes)
        return message_factory.GetMessageClass(message).FromString, converters[message]

    def read(body: bytes) -> Any:
        """A body starts with the indexes that say which of the schema's messages it is."""
        indexes, content = ((0,), body[1:]) if body[0] == _FIRST_MESSAGE else _split(body)
        parse, convert = parser_for(indexes)
        return convert(parse(content))

    return read


def _split(body: bytes) -> tuple[tuple[int, ...], bytes]:
    schema_id = SchemaId("PROTOBUF")
    rest = schema_id.from_bytes(io.BytesIO(_NO_ID + body))
    return tuple(schema_id.message_indexes or ()), rest.read()


def _message_at(file: FileDescriptor, indexes: tuple[int, ...]) -> Descriptor:
    if min(indexes) < 0:
        raise IndexError
    outline = FileDescriptorProto.FromString(file.serialized_pb)
    message: Descriptor = file.message_types_by_name[outline.message_type[indexes[0]].name]
    for index in indexes[1:]:
        message = message.nested_types[index]
    return message


class _Converters(dict[Descriptor, Convert]):
    """Each type of message is worked out when it is first met. That lets a type hold itself."""

    def __missing__(self, message: Descriptor) -> Convert:
        if message.file.name == _WRAPPERS:
            self[message] = attrgetter("value")
        else:
            self[message] = _WELL_KNOWN.get(message.full_name) or self._as_dict(message)
        return self[message]

    def _as_dict(self, message: Descriptor) -> Convert:
        names = [field.name for field in message.fields]
        # A field without presence is never absent: unset, it is 0 or "", as Protobuf defines.
        may_be_unset = [
            field.name
            for field in message.fields
            if field.has_presence and not field.has_default_value
        ]
        special = {field.name: how for field in message.fields if (how := self._for_field(field))}
        # With fewer than two names, attrgetter would not give a tuple.
        padding = ["DESCRIPTOR"] * (2 - len(names))
        get_values = attrgetter(*names, *padding)

        blank: dict[str, Any] = dict.fromkeys(names)

        def convert(parsed: Any) -> dict[str, Any]:
            document = blank.copy()  # This is quicker than growing a new one.
            document.update(zip(names, get_values(parsed)))  # noqa: B905
            for name in filterfalse(parsed.HasField, may_be_unset):
                document[name] = None
            for name, convert_field in special.items():
                if document[name] is not None:
                    document[name] = convert_field(document[name])
            return document

        return convert

    def _for_field(self, field: FieldDescriptor) -> Convert | None:
        """Returns None for a field whose value is right as it is."""
        if field.message_type and field.message_type.GetOptions().map_entry:
            convert = self._for_value(field.message_type.fields_by_name["value"]) or _unchanged
            return lambda entries: {str(key): convert(entries[key]) for key in entries}
        convert_item = self._for_value(field)
        if not field.is_repeated:
            return convert_item
        return (lambda items: list(map(convert_item, items))) if convert_item else list

    def _for_value(self, field: FieldDescriptor) -> Convert | None:
        if message := field.message_type:
            return lambda parsed: self[message](parsed)
        if field.enum_type:
            names = {value.number: value.name for value in field.enum_type.values}
            return lambda number: names.get(number, number)
        return None


def _unchanged(value: Any) -> Any:
    return value
