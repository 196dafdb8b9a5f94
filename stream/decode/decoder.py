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
from stream.decode.for_history import read_all_keys, read_amounts, read_times
from stream.decode.gather import Target, gather
from stream.decode.ids import own_ids
from stream.decode.wanted import Wanted

# Numbers that come as text are read while they are still in the processor's cache.
_ROWS_AT_ONCE = 200


class Decoder:
    def __init__(
        self,
        schema: Schema,
        feed: FeedFile | None = None,
        carry: Sequence[str] = (),
        documents: Documents | None = None,
        for_rules: Sequence[str] = (),
    ) -> None:
        self.schema = schema
        self._feed = feed or FeedFile()
        self._currencies = [self._feed.currency] if self._feed.currency else schema.currencies
        self._documents = documents or Documents()
        self.wanted = Wanted(schema, self._feed, carry, for_rules)
        self._kept_features = [
            (column, name)
            for column, name in enumerate(schema.features)
            if name in self.wanted.fields
        ]
        self.causes = Causes(schema, self._feed, self.wanted, self._documents)

    def decode(self, records: Sequence[Record]) -> Batch:
        """Raises RegistryError if a schema cannot be had. Then no record has been refused."""
        errors: Errors = {}
        notation = Notation(self._feed.decimal, only=self._currencies)
        features = np.empty((len(records), len(self.schema.features)))
        targets = self.wanted.targets()
        documents = self._documents.open_all(records, errors)
        for first in range(0, len(records), _ROWS_AT_ONCE):
            part = features[first : first + _ROWS_AT_ONCE]
            gather(documents, self.wanted.layout, targets, part)
            self._read_other_numbers(part, targets, notation)
        fields = self._fields(targets, notation)
        for column, name in self._kept_features:
            features[:, column] = read_feature(self.schema, name, fields[name], notation)
        self._refuse_features(records, features, notation, errors)
        ids = own_ids(self.schema, fields, errors)
        times = amounts = np.full(len(records), np.nan)
        if self.schema.derived:
            times = read_times(self.schema, fields, notation, errors)
            amounts = read_amounts(self.schema, features, fields, notation, errors)
        batch = Batch(
            schema=self.schema,
            records=records,
            own_ids=ids,
            features=features,
            fields=fields,
            notation=notation,
            refused=[],
            times=times,
            amounts=amounts,
            keys=read_all_keys(self.schema, fields, errors),
        )
        return batch.without(errors) if errors else batch

    def _fields(self, targets: tuple[Target, ...], notation: Notation) -> dict[str, list[Any]]:
        fields = {}
        for name in self.wanted.fields:
            values = targets[self.wanted.places[name]].values
            fields[name] = self.wanted.sources[name].scale_all(values, notation)
        return fields

    def _read_other_numbers(
        self, part: Floats, targets: tuple[Target, ...], notation: Notation
    ) -> None:
        """Fills in the cells of numbers that came as text, or empty, and lets their values go."""
        for target in targets:
            if target.rows:
                name = self.schema.features[target.column]
                rows = slice(None) if len(target.rows) == len(part) else target.rows
                part[rows, target.column] = read_feature(self.schema, name, target.values, notation)
                target.rows.clear()
                target.values.clear()

    def _refuse_features(
        self, records: Sequence[Record], features: Floats, notation: Notation, errors: Errors
    ) -> None:
        if (refused := refused_cells(self.schema, features)) is not None:
            for row in np.flatnonzero(refused.any(axis=1)).tolist():
                name = self.schema.features[refused[row].argmax()]
                if row not in errors:
                    errors[row] = self.causes.explain(records[row], name, notation)
        if self._feed.omits_nulls and self.schema.features:
            # A record with none of the features is laid out otherwise, and is not just empty.
            for row in np.flatnonzero(np.isnan(features).all(axis=1)).tolist():
                if row not in errors and self.causes.has_no_feature(records[row]):
                    errors[row] = self.causes.explain(
                        records[row], self.schema.features[0], notation
                    )
