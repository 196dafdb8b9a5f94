"""From a record's bytes to the object that holds its transaction."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fraudcore.contract.json_text import parse_json
from fraudcore.contract.messages import Record
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors
from stream.decode.envelopes import Envelopes
from stream.decode.framing import PREFIX_LENGTHS, schema_header

if TYPE_CHECKING:
    from stream.decode.registry.registry import Registry

_AVRO_OF_ITS_OWN = (b"Obj\x01", b"\xc3\x01")
_OPENING_BRACE = ord("{")


class Documents:
    def __init__(self, registry: "Registry | None" = None) -> None:
        self._registry = registry
        self._envelopes = Envelopes()

    def open_all(self, records: Sequence[Record], errors: Errors) -> Iterator[dict[str, Any]]:
        """Gives an empty document for a record that cannot be opened, and notes its error."""
        for row, record in enumerate(records):
            try:
                yield self.open(record)
            except BadRecordError as error:
                # The tracebacks of the error and of its causes refer to this frame. That cycle
                # would keep the batch in memory, so a copy is kept that has neither.
                errors[row] = BadRecordError(error.reason, str(error))
                yield {}

    def open(self, record: Record) -> dict[str, Any]:
        payload = record.value()
        if payload and payload[0] == _OPENING_BRACE and self._registry is None:
            return self._envelopes.unwrap(parse_json(payload))
        return self._envelopes.unwrap(self._parse(record, payload))

    def _parse(self, record: Record, payload: bytes | None) -> Any:
        if payload is None:
            raise BadRecordError("tombstone", "The record has no value.")
        if header := schema_header(record):
            payload = header + payload
        prefix_length = PREFIX_LENGTHS.get(payload[:1])
        if prefix_length is None:
            if payload.startswith(_AVRO_OF_ITS_OWN):
                raise BadRecordError(
                    "not_json", "The value is Avro, but without Schema Registry's prefix."
                )
            return parse_json(payload)
        prefix = payload[:prefix_length]
        body = payload[prefix_length:]
        if len(prefix) < prefix_length:
            raise BadRecordError("not_json", "The value is not JSON, and too short for a prefix.")
        if self._registry:
            return self._registry.reader_for(prefix)(body)
        if not body.lstrip().startswith(b"{"):
            raise BadRecordError(
                "not_json", "The value looks like Avro or Protobuf: pass --schema-registry."
            )
        return parse_json(body)
