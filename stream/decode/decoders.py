"""What a worker has been told about its feed. Each of its models gets a decoder from this."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import Record
from fraudcore.contract.paths import flatten
from fraudcore.contract.schema import Schema
from fraudcore.errors import RegistryError
from stream.decode.decoder import Decoder
from stream.decode.documents import Documents

if TYPE_CHECKING:
    from stream.decode.registry.registry import Registry

# A feed may use its data as keys, and then no name comes twice.
_MOST_NAMES = 5000


class Decoders:
    def __init__(
        self, feed: FeedFile, registry_properties: Mapping[str, str], carry: Sequence[str] = ()
    ) -> None:
        self._feed = feed
        self._carry = carry
        self.registry = _open_registry(registry_properties)

    def make(self, schema: Schema, for_rules: Sequence[str] = ()) -> Decoder:
        return Decoder(schema, self._feed, self._carry, Documents(self.registry), for_rules)

    def field_names(self, records: Sequence[Record]) -> list[str]:
        """Those that the feed file gives, and those that the records have, as far as they open."""
        names = dict.fromkeys(self._feed.fields)
        with suppress(RegistryError):
            for document in Documents(self.registry).open_all(records, errors={}):
                if len(names) < _MOST_NAMES:
                    names.update(dict.fromkeys([*document, *flatten(document)][:_MOST_NAMES]))
        return list(names)


def _open_registry(properties: Mapping[str, str]) -> "Registry | None":
    if "url" not in properties:
        return None
    # The import is here because the registry's libraries are an extra.
    from stream.decode.registry.registry import Registry

    return Registry(properties)
