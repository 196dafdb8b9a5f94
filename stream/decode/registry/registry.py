"""Gives the reader for each schema that records name."""

import logging
import textwrap
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from subprocess import SubprocessError
from typing import Any

from fraudcore.contract.json_text import parse_json
from fraudcore.errors import BadRecordError, RegistryError
from stream.decode.registry.avro import avro_reader
from stream.decode.registry.client import Client, UnknownSchemaError, schema_name
from stream.decode.registry.protobuf import protobuf_reader

log = logging.getLogger(__name__)

Read = Callable[[bytes], Any]

_RETRY_EVERY_S = 1
_ASK_AGAIN_AFTER_S = 5
_MOST_REMEMBERED = 1000
_LONGEST_CAUSE = 300


class Registry:
    """A schema never changes, so each is fetched once. A worker needs no registry after that."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        self.client = Client(properties)
        self.trouble: str | None = None
        self._awaited = b""
        self._retry_at = 0.0
        self._readers: dict[bytes, Read] = {}
        self._refusals: dict[bytes, tuple[float, str, str]] = {}
        """For a schema that was of no use, when to ask again, and the reason and the message."""

    def read(self, prefix: bytes, body: bytes) -> Any:
        """Raises BadRecordError, or RegistryError if the record may well be sound."""
        reader = self._readers.get(prefix) or self._fetch_reader(prefix)
        try:
            return reader(body)
        except BadRecordError:
            raise
        except Exception:  # Its text is dropped, since it may quote the value.
            message = f"The value does not fit schema {schema_name(prefix)}."
            raise BadRecordError("bad_encoding", message) from None

    def is_back(self) -> bool:
        """After a RegistryError, says whether the same request now gets an answer."""
        if time.monotonic() < self._retry_at:
            return False
        try:
            with suppress(BadRecordError):
                self._fetch_reader(self._awaited)
        except RegistryError:
            return False
        log.info("Schema Registry answers again.")
        self.trouble = None
        return True

    def _fetch_reader(self, prefix: bytes) -> Read:
        ask_at, reason, message = self._refusals.get(prefix, (0, "", ""))
        if time.monotonic() < ask_at:
            raise BadRecordError(reason, message)
        if len(self._refusals) >= _MOST_REMEMBERED:
            self._refusals.clear()
        try:
            reader = self._make_reader(prefix)
        except BadRecordError as error:
            ask_at = time.monotonic() + _ASK_AGAIN_AFTER_S
            self._refusals[prefix] = (ask_at, error.reason, str(error))
            raise
        except RegistryError as error:
            self._note_trouble(str(error), prefix)
            raise
        self._readers[prefix] = reader
        return reader

    def _note_trouble(self, trouble: str, prefix: bytes) -> None:
        if trouble != self.trouble:
            log.warning("%s The records wait on their topic.", trouble)
        self.trouble = trouble
        self._awaited = prefix
        self._retry_at = time.monotonic() + _RETRY_EVERY_S

    def _make_reader(self, prefix: bytes) -> Read:
        name = schema_name(prefix)
        try:
            schema = self.client.fetch(prefix)
        except UnknownSchemaError:
            raise BadRecordError("unknown_schema", f"The registry has no schema {name}.") from None
        if schema.kind == "JSON":
            return parse_json
        try:
            return {"AVRO": avro_reader, "PROTOBUF": protobuf_reader}[schema.kind](schema)
        except (OSError, SubprocessError) as error:
            raise RegistryError(f"Cannot compile schema {name}: {error}.") from None
        except Exception as error:  # The libraries refuse a schema with errors of many classes.
            cause = textwrap.shorten(str(error), _LONGEST_CAUSE)
            raise BadRecordError("unknown_schema", f"Schema {name} is of no use: {cause}") from None
