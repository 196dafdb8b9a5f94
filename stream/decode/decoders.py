"""What a worker has been told about its feed. Each of its models gets a decoder from this."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.schema import Schema
from stream.decode.decoder import Decoder
from stream.decode.documents import Documents

if TYPE_CHECKING:
    from stream.decode.registry.registry import Registry


class Decoders:
    def __init__(
        self, feed: FeedFile, registry_properties: Mapping[str, str], carry: Sequence[str] = ()
    ) -> None:
        self._feed = feed
        self._carry = carry
        self.registry = _open_registry(registry_properties)

    def make(self, schema: Schema) -> Decoder:
        return Decoder(schema, self._feed, self._carry, Documents(self.registry))


def _open_registry(properties: Mapping[str, str]) -> "Registry | None":
    if "url" not in properties:
        return None
    # The import is here because the registry's libraries are an extra.
    from stream.decode.registry.registry import Registry

    return Registry(properties)
