"""From a record's bytes to the object that holds its transaction."""

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from fraudcore.contract.messages import Record
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors
from stream.decode.envelopes import ENVELOPE_KEYS, Envelopes
from stream.decode.framing import PREFIX_LENGTHS, schema_header

if TYPE_CHECKING:
    from stream.decode.registry.registry import Registry

_AVRO_OF_ITS_OWN = (b"Obj\x01", b"\xc3\x01")


class Documents:
    def __init__(self, registry: "Registry | None" = None) -> None:
        self._registry = registry
        self._envelopes = Envelopes()

    def open_all(self, records: Sequence[Record], errors: Errors) -> Iterator[dict[str, Any]]:
        """Gives an empty document for a record that cannot be opened, and notes its error."""
        plain_count = 0 if self._registry else (yield from _leading_plain_objects(records))
        for row, record in enumerate(records[plain_count:], plain_count):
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
        # Avro may start with any byte, but then the worker needs a registry in any case.
        if self._registry is None and payload[:1] == b"{":
            return self._envelopes.open_json(payload)
        if header := schema_header(record):
            payload = header + payload
        if prefix_length := PREFIX_LENGTHS.get(payload[:1]):
            return self._open_prefixed(payload, prefix_length)
        if payload.startswith(_AVRO_OF_ITS_OWN):
            raise BadRecordError("not_json", "The value is Avro, but without a registry's prefix.")
        return self._envelopes.open_json(payload)

    def _open_prefixed(self, payload: bytes, prefix_length: int) -> dict[str, Any]:
        if len(payload) < prefix_length:
            raise BadRecordError("not_json", "The value is not JSON, and too short for a prefix.")
        body = payload[prefix_length:]
        if self._registry:
            read = self._registry.reader_for(payload[:prefix_length])
            return self._envelopes.unwrap(read(body))
        try:
            return self._envelopes.open_json(body)
        except BadRecordError:
            if body.lstrip().startswith(b'{"'):
                raise
            raise BadRecordError(
                "not_json", "The value looks like Avro or Protobuf: pass --schema-registry."
            ) from None


def _leading_plain_objects(records: Sequence[Record]) -> Generator[dict[str, Any], None, int]:
    """The quick way for the commonest feed. It returns how many records it has taken."""
    for row, record in enumerate(records):
        try:
            document = orjson.loads(record.value() or b"")
        except orjson.JSONDecodeError:
            return row
        if type(document) is not dict or not document.keys().isdisjoint(ENVELOPE_KEYS):
            return row
        yield document
    return len(records)
