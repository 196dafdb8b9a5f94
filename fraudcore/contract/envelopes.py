"""Takes a transaction out of what Connect, Debezium or CloudEvents has wrapped it in."""

import base64
from typing import Any

import orjson

from fraudcore.contract.connect_types import ConnectSchema
from fraudcore.contract.json_text import parse_json
from fraudcore.errors import BadRecordError

_MOST_LAYERS = 8


class Envelopes:
    def __init__(self) -> None:
        self._connect = ConnectSchema(None)

    def open_json(self, content: bytes) -> dict[str, Any]:
        """Connect's schema is most of a record, and seldom changes, so it is parsed only once."""
        start = self._connect.record_start
        if content.startswith(start) and content.endswith(b"}"):
            try:
                payload = orjson.loads(content[len(start) : -1])
            except orjson.JSONDecodeError:
                payload = None
            if type(payload) is dict:
                return self.unwrap(self._connect.apply(payload), layers=1)
        return self.unwrap(parse_json(content))

    def unwrap(self, document: Any, layers: int = 0) -> dict[str, Any]:
        """An object is an envelope only if it has every mark of one.

        Documents.open_all looks for the first mark of each, so a new kind has to be added there.
        """
        if layers > _MOST_LAYERS:
            raise BadRecordError("not_object", f"The value has over {_MOST_LAYERS} envelopes.")
        if type(document) is not dict:
            inside = _parse_again(document)
        elif "payload" in document and _is_from_connect(document):
            inside = self._connect_payload(document)
        elif "op" in document and _is_change_event(document):
            inside = _row_after_change(document)
        elif "specversion" in document and ("data" in document or "data_base64" in document):
            row = self.unwrap(_event_data(document), layers + 1)
            row.setdefault("ce_id", document.get("id"))
            row.setdefault("ce_time", document.get("time"))
            return row
        elif "__deleted" in document and document["__deleted"] in (True, "true"):
            # Debezium can flatten a delete to the row as it last stood, with this mark.
            raise BadRecordError("deletion", "Field __deleted marks the row as deleted.")
        else:
            return document
        return self.unwrap(inside, layers + 1)

    def _connect_payload(self, envelope: dict[str, Any]) -> Any:
        schema = envelope.get("schema")
        if schema != self._connect.schema:
            self._connect = ConnectSchema(schema)
        return self._connect.apply(envelope["payload"])


def _holds_a_row(value: Any) -> bool:
    """A flat transaction may have fields with an envelope's names, but they hold plain values."""
    if isinstance(value, dict) or value is None:
        return True
    return isinstance(value, str) and value.lstrip().startswith("{")


def _parse_again(value: Any) -> Any:
    """A producer may encode JSON that is JSON already."""
    if isinstance(value, str) and value.lstrip().startswith(("{", '"')):
        return parse_json(value)
    if value is None:
        raise BadRecordError("not_object", "The value, or what its envelope holds, is null.")
    raise BadRecordError("not_object", "The value is not an object.")


def _is_from_connect(document: dict[str, Any]) -> bool:
    return document.keys() <= {"schema", "payload"} and _holds_a_row(document["payload"])


def _is_change_event(document: dict[str, Any]) -> bool:
    if "after" in document:
        return _holds_a_row(document["after"])
    return document["op"] in ("d", "t") and isinstance(document.get("source"), dict)


def _row_after_change(event: dict[str, Any]) -> Any:
    if event.get("after") is None:
        raise BadRecordError("deletion", "The value is a change event that leaves no row.")
    return event["after"]


def _event_data(event: dict[str, Any]) -> Any:
    if "data" in event:
        return event["data"]
    try:
        return parse_json(base64.b64decode(event["data_base64"], validate=True))
    except (TypeError, ValueError):
        raise BadRecordError("not_json", "The event's data_base64 is not base64.") from None
