"""From a record's bytes to the object that holds its transaction.

This runs for every record, and a call costs a fiftieth of a record's time, so it makes few.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from fraudcore.contract.envelopes import Envelopes
from fraudcore.contract.messages import Record
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors
from stream.decode.framing import PREFIX_LENGTHS, schema_header

if TYPE_CHECKING:
    from stream.decode.registry.registry import Registry

_AVRO_OF_ITS_OWN = (b"Obj\x01", b"\xc3\x01")
_NEEDS_A_REGISTRY = "The value looks like Avro or Protobuf: pass --schema-registry."


class Documents:
    def __init__(self, registry: "Registry | None" = None) -> None:
        self._registry = registry
        self._envelopes = Envelopes()

    def open_all(self, records: Sequence[Record], errors: Errors) -> Iterator[dict[str, Any]]:
        """Gives an empty document for a record that cannot be opened, and notes its error."""
        all_are_plain = self._registry is None
        for row, record in enumerate(records):
            # The commonest feed holds bare objects, which need nothing but the parser.
            if all_are_plain:
                try:
                    found = orjson.loads(record.value() or b"")
                except orjson.JSONDecodeError:
                    found = None
                if type(found) is dict and not (
                    "payload" in found
                    or "op" in found
                    or "specversion" in found
                    or "__deleted" in found
                ):
                    yield found
                    continue
                all_are_plain = False
            try:
                yield self.open(record)
            except BadRecordError as error:
                # The tracebacks of the error and of its causes refer to this frame. That cycle
                # would keep the batch in memory, so a copy is kept that has neither.
                errors[row] = BadRecordError(error.reason, str(error))
                yield {}

    def open(self, record: Record) -> dict[str, Any]:
        payload = record.value()
        if payload is None:
            raise BadRecordError("tombstone", "The record has no value.")
        registry = self._registry
        if registry and (header := schema_header(record)):
            payload = header + payload
        prefix_length = PREFIX_LENGTHS.get(payload[0], 0) if payload else 0
        body = payload[prefix_length:]
        if registry and 0 < prefix_length <= len(payload):
            return self._envelopes.unwrap(registry.read(payload[:prefix_length], body))
        try:
            return self._envelopes.open_json(body)
        except BadRecordError:
            if payload.startswith(_AVRO_OF_ITS_OWN):
                message = "The value is Avro, but without a registry's prefix."
                raise BadRecordError("not_json", message) from None
            names_a_schema = prefix_length or schema_header(record)
            if names_a_schema and not registry and not body.lstrip().startswith(b'{"'):
                raise BadRecordError("not_json", _NEEDS_A_REGISTRY) from None
            raise
