"""Takes a second look at a record whose features were refused, to say why."""

from typing import Any

from fraudcore.contract.features import fault_of
from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import Record
from fraudcore.contract.numbers import Notation
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import Fault, NoValue
from fraudcore.errors import BadRecordError
from stream.decode.advice import Advice, Adviser
from stream.decode.documents import Documents
from stream.decode.wanted import Wanted

_LARGEST_ADVISED_BYTES = 200_000
_MAY_BE_OMITTED = "If the feed leaves it out only when it is empty, give --feed omits_nulls = true."


class Causes:
    def __init__(
        self, schema: Schema, feed: FeedFile, wanted: Wanted, documents: Documents
    ) -> None:
        self._schema = schema
        self._feed = feed
        self._wanted = wanted
        self._documents = documents
        self._adviser = Adviser(schema, wanted)

    def explain(self, record: Record, name: str, notation: Notation) -> BadRecordError:
        document = self._documents.open(record)
        found = self._wanted.layout.find(document)
        source = self._wanted.sources[name]
        [value] = source.scale_all([found.get(self._wanted.places[name], NoValue.ABSENT)], notation)
        fault = fault_of(value, notation, is_category=name in self._schema.categories)
        field = name if source.path == name else f"{name}, at {source.path},"
        if value is NoValue.ABSENT:
            mend = self._advise(record, document, found).as_sentences(self._feed)
            mend = mend or (_MAY_BE_OMITTED if self._may_be_omitted(record, name) else "")
        else:
            mend = _mend(fault, value)
        return BadRecordError(fault.reason, f"Field {field} {fault.complaint}. {mend}".rstrip())

    def advice(self, record: Record) -> Advice:
        try:
            document = self._documents.open(record)
        except BadRecordError:
            return Advice()
        return self._advise(record, document, self._wanted.layout.find(document))

    def has_no_feature(self, record: Record) -> bool:
        found = self._wanted.layout.find(self._documents.open(record))
        return len(self._absent_features(found)) == len(self._schema.features)

    def _advise(self, record: Record, document: Any, found: dict[int, Any]) -> Advice:
        if len(record.value() or b"") > _LARGEST_ADVISED_BYTES:
            return Advice()
        return self._adviser.advise(document, self._absent_features(found))

    def _absent_features(self, found: dict[int, Any]) -> list[str]:
        return [name for name in self._schema.features if self._wanted.places[name] not in found]

    def _may_be_omitted(self, record: Record, name: str) -> bool:
        """Avro and Protobuf give every field of their schema, so there it has been renamed."""
        is_json = (record.value() or b"").rstrip().endswith((b"}", b'"'))
        return is_json and name in self._schema.optional and not self._feed.omits_nulls


def _mend(fault: Fault, value: Any) -> str:
    if fault.setting:
        return f"A --feed file can say so, with its key `{fault.setting}`."
    if isinstance(value, dict | list):
        return "Give the path of a value in it, in a --feed file."
    return ""
