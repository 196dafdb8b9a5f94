"""Reads a batch of records by a model's schema. Anything unclear is refused, never guessed at."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.features import fault_of, read_feature, refused_cells
from fraudcore.contract.feed_file import FeedFile, FieldSource
from fraudcore.contract.messages import Record
from fraudcore.contract.numbers import Notation
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import NoValue
from fraudcore.errors import BadRecordError
from stream.decode.advice import advise, find_elsewhere
from stream.decode.batch import Batch, Errors
from stream.decode.documents import Documents
from stream.decode.gather import Target, gather
from stream.decode.ids import own_ids
from stream.decode.wanted import Wanted


class Decoder:
    def __init__(
        self,
        schema: Schema,
        feed: FeedFile | None = None,
        carry: Sequence[str] = (),
        documents: Documents | None = None,
    ) -> None:
        self.schema = schema
        self._feed = feed or FeedFile()
        self._documents = documents or Documents()
        self.wanted = Wanted(schema, self._feed, carry)

    def decode(self, records: Sequence[Record]) -> Batch:
        """Raises RegistryError if a schema cannot be had. Then no record has been refused."""
        errors: Errors = {}
        notation = Notation(self._feed.decimal)
        features = np.empty((len(records), len(self.schema.features)))
        targets = self.wanted.targets()
        gather(self._documents.open_all(records, errors), self.wanted.layout, targets, features)
        fields = self._fields(targets, notation)
        self._read_features(features, targets, fields, notation)
        self._refuse_features(records, features, notation, errors)
        ids = own_ids(self.schema, fields, errors)
        batch = Batch(self.schema, records, ids, features, fields, notation, refused=[])
        return batch.without(errors) if errors else batch

    def paths_that_would_read(self, record: Record) -> dict[str, str]:
        """Where the record seems to have the features that are not at their paths."""
        with suppress(BadRecordError):
            document = self._documents.open(record)
            absent = self._absent_features(self.wanted.layout.find(document))
            return find_elsewhere(document, absent, self.schema)
        return {}

    def _fields(self, targets: tuple[Target, ...], notation: Notation) -> dict[str, list[Any]]:
        fields = {}
        for name in self.wanted.fields:
            values = targets[self.wanted.places[name]].values
            source = self.wanted.sources[name]
            fields[name] = values if source.scale == 1 else _scaled(values, source, notation)
        return fields

    def _read_features(
        self,
        features: Floats,
        targets: tuple[Target, ...],
        fields: dict[str, list[Any]],
        notation: Notation,
    ) -> None:
        """Fills in every cell that did not come as a plain number."""
        for column, name in enumerate(self.schema.features):
            target = targets[self.wanted.places[name]]
            if not target.values:
                continue
            values = fields.get(name, target.values)
            rows = slice(None) if len(values) == len(features) else target.rows
            features[rows, column] = read_feature(self.schema, name, values, notation)

    def _refuse_features(
        self, records: Sequence[Record], features: Floats, notation: Notation, errors: Errors
    ) -> None:
        if (refused := refused_cells(self.schema, features)) is not None:
            for row in np.flatnonzero(refused.any(axis=1)).tolist():
                name = self.schema.features[refused[row].argmax()]
                if row not in errors:
                    errors[row] = self._explain(records[row], name, notation)
        if self._feed.omits_nulls:
            # A record with none of the features is laid out otherwise, and is not just empty.
            for row in np.flatnonzero(np.isnan(features).all(axis=1)).tolist():
                if row not in errors and self._has_no_feature(records[row]):
                    errors[row] = self._explain(records[row], self.schema.features[0], notation)

    def _explain(self, record: Record, name: str, notation: Notation) -> BadRecordError:
        """Only a bad record pays for this second look."""
        document = self._documents.open(record)
        found = self.wanted.layout.find(document)
        value = found.get(self.wanted.places[name], NoValue.ABSENT)
        source = self.wanted.sources[name]
        if source.scale != 1:
            [value] = _scaled([value], source, notation)
        fault = fault_of(value, notation, is_category=name in self.schema.categories)
        field = name if source.path == name else f"{name}, at {source.path},"
        message = f"Field {field} {fault.complaint}."
        if value is NoValue.ABSENT:
            could_be_omitted = name in self.schema.optional and not self._feed.omits_nulls
            paths = find_elsewhere(document, self._absent_features(found), self.schema)
            message += advise(self._feed, paths, could_be_omitted=could_be_omitted)
        return BadRecordError(fault.reason, message)

    def _has_no_feature(self, record: Record) -> bool:
        found = self.wanted.layout.find(self._documents.open(record))
        return len(self._absent_features(found)) == len(self.schema.features)

    def _absent_features(self, found: dict[int, Any]) -> list[str]:
        return [name for name in self.schema.features if self.wanted.places[name] not in found]


def _scaled(values: list[Any], source: FieldSource, notation: Notation) -> list[Any]:
    """A value that is no number stays as it is."""
    with np.errstate(over="ignore"):
        numbers = source.scaled(notation.read_all(values)).tolist()
    pairs = zip(numbers, values, strict=True)
    return [number if math.isfinite(number) else value for number, value in pairs]
