"""Reads a batch of records by a model's schema. Anything unclear is refused, never guessed at."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.features import read_feature, refused_cells
from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import Record
from fraudcore.contract.numbers import Notation
from fraudcore.contract.schema import Schema
from stream.decode.batch import Batch, Errors
from stream.decode.causes import Causes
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
        self._currencies = [self._feed.currency] if self._feed.currency else schema.currencies
        self._documents = documents or Documents()
        self.wanted = Wanted(schema, self._feed, carry)
        self.causes = Causes(schema, self._feed, self.wanted, self._documents)

    def decode(self, records: Sequence[Record]) -> Batch:
        """Raises RegistryError if a schema cannot be had. Then no record has been refused."""
        errors: Errors = {}
        notation = Notation(self._feed.decimal, only=self._currencies)
        features = np.empty((len(records), len(self.schema.features)))
        targets = self.wanted.targets()
        gather(self._documents.open_all(records, errors), self.wanted.layout, targets, features)
        fields = self._fields(targets, notation)
        self._read_features(features, targets, fields, notation)
        self._refuse_features(records, features, notation, errors)
        ids = own_ids(self.schema, fields, errors)
        batch = Batch(self.schema, records, ids, features, fields, notation, refused=[])
        return batch.without(errors) if errors else batch

    def _fields(self, targets: tuple[Target, ...], notation: Notation) -> dict[str, list[Any]]:
        fields = {}
        for name in self.wanted.fields:
            values = targets[self.wanted.places[name]].values
            fields[name] = self.wanted.sources[name].scale_all(values, notation)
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
                    errors[row] = self.causes.explain(records[row], name, notation)
        if self._feed.omits_nulls:
            # A record with none of the features is laid out otherwise, and is not just empty.
            for row in np.flatnonzero(np.isnan(features).all(axis=1)).tolist():
                if row not in errors and self.causes.has_no_feature(records[row]):
                    errors[row] = self.causes.explain(
                        records[row], self.schema.features[0], notation
                    )
