"""Fetches schemas, through Confluent's client."""

import logging
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError

from fraudcore.errors import RegistryError, SetupError
from fraudcore.kafka.settings import without_values
from stream.decode.framing import BY_ID

_DEFAULTS = {"timeout": 5, "max.retries": 0}
_NUMBERS = ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms")
_NOT_ALLOWED = (401, 403)
_NOT_FOUND = 404
_LARGEST_ID = 2**31 - 1

# These would log each request with its whole URL, which may hold a login.
for _library in ("httpx", "httpx2"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class UnknownSchemaError(Exception):
    """The registry has answered, and says that it has no such schema."""


class _NotFoundError(RegistryError):
    """Either the registry or something in front of it has answered with HTTP 404."""


@dataclass(frozen=True)
class RegisteredSchema:
    kind: str
    """AVRO, PROTOBUF or JSON."""
    text: str
    references: dict[str, str]
    """The schemas that it builds on, by name. Each comes after those that it builds on itself."""


def schema_name(prefix: bytes) -> str:
    if prefix[0] == BY_ID:
        return str(int.from_bytes(prefix[1:], "big"))
    return str(uuid.UUID(bytes=prefix[1:]))


class Client:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = properties
        config: dict[str, Any] = _DEFAULTS | dict(properties)
        try:
            # An address may hold a login, which must not reach a log.
            hosts = (urlsplit(url).netloc.rpartition("@")[2] for url in config["url"].split(","))
            self.address = ",".join(hosts)
            config.update({key: int(config[key]) for key in _NUMBERS if key in config})
            self._client = SchemaRegistryClient(config)
        except (ValueError, TypeError, OSError) as error:
            raise SetupError(
                f"Schema Registry's client refused its settings: {self._describe(error)}. "
                "--schema-registry takes a URL, such as http://localhost:8081."
            ) from None

    def fetch(self, prefix: bytes) -> RegisteredSchema:
        if prefix[0] == BY_ID and int(schema_name(prefix)) > _LARGEST_ID:
            raise UnknownSchemaError
        try:
            return self._fetch(prefix)
        except _NotFoundError:
            # A proxy says that too, while the registry behind it is down. So the answer counts
            # only if it comes again once the registry has been seen to be up.
            self.check()
        try:
            return self._fetch(prefix)
        except _NotFoundError:
            raise UnknownSchemaError from None

    def check(self) -> None:
        """Raises RegistryError unless it answers as a registry, and takes our login."""
        with self._asking():
            self._client.get_schema_types()

    def _fetch(self, prefix: bytes) -> RegisteredSchema:
        name = schema_name(prefix)
        with self._asking():
            if prefix[0] == BY_ID:
                found = self._client.get_schema(int(name), fmt="serialized")
            else:
                found = self._client.get_schema_by_guid(name, fmt="serialized")
            references: dict[str, str] = {}
            self._add_references(found, references)
        return RegisteredSchema(found.schema_type or "AVRO", found.schema_str or "", references)

    def _add_references(self, schema: Any, references: dict[str, str]) -> None:
        for reference in schema.references or ():
            if reference.name in references:
                continue
            # Records outlive the versions that they were written with, so deleted ones count too.
            version = self._client.get_version(
                reference.subject, reference.version, deleted=True, fmt="serialized"
            )
            self._add_references(version.schema, references)
            references[reference.name] = version.schema.schema_str or ""

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except SchemaRegistryError as error:
            status = error.http_status_code
            trouble = f"Schema Registry at {self.address} answers with HTTP {status}"
            if status == _NOT_FOUND:
                mend = "its URL may need a path, such as Apicurio's /apis/ccompat/v6"
                raise _NotFoundError(f"{trouble}: {mend}.") from None
            if status in _NOT_ALLOWED:
                trouble += ": check schema.registry.basic.auth.user.info, and the user's rights"
            raise RegistryError(f"{trouble}.") from None
        except Exception as error:  # These come from the network, TLS, a login or a stray reply.
            cause = self._describe(error)
            raise RegistryError(f"Cannot use Schema Registry at {self.address}: {cause}.") from None

    def _describe(self, error: Exception) -> str:
        return without_values(str(error) or type(error).__name__, self._properties).rstrip(".")
