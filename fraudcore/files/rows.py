"""Reads a table's rows by a schema, and refuses the first cell that does not fit it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Objects, Words
from fraudcore.contract.features import read_feature, refused_cells
from fraudcore.contract.keys import display_form, fault_of_key, first_rounded_key, read_keys
from fraudcore.contract.numbers import marks
from fraudcore.contract.rows import Rows
from fraudcore.contract.rule_values import read_rule_values
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import NoValue, as_text, read_label
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.formats.opening import each_part
from fraudcore.files.labelling import Labelling
from fraudcore.files.part import Part
from fraudcore.files.places import Places, Use, find_places
from fraudcore.files.times import TimeReader


def read_chunks(
    file: DataFile, schema: Schema, carry: Sequence[str] = (), *, use: Use = Use.IN_TIME
) -> Iterator[Rows]:
    """In the table's order. `carry` names columns to bring along as text."""
    for name in schema.features:
        if file.leaves_out(name):
            raise SetupError(f"The model needs {name}, which --features or --ignore leaves out.")
    reader = _TableReader(file, schema, TimeReader(file, schema, use, schema.features))
    labelling = Labelling(file, schema) if file.labels else None
    places = None
    for cells in each_part(file, schema.features):
        places = find_places(cells, file, schema, carry, use, earlier=places)
        part = Part(file, cells, places, schema.features, reader.currencies)
        for _ in part.chunks():
            rows = reader.rows(part, places)
            yield labelling.add_to(rows) if labelling else rows
    if not reader.count:
        raise SetupError(f"{file} has a header but no rows.")
    if labelling:
        labelling.check_matches()


def read_all(
    file: DataFile, schema: Schema, carry: Sequence[str] = (), *, use: Use = Use.IN_TIME
) -> Rows:
    return Rows.join(list(read_chunks(file, schema, carry, use=use)))


@dataclass
class _TableReader:
    """Makes rows of each chunk, and keeps what has to hold over the whole table."""

    file: DataFile
    schema: Schema
    time_reader: TimeReader
    count: int = 0
    ids: set[str] = field(default_factory=set)
    currencies: dict[str, set[str]] = field(default_factory=dict)

    def rows(self, part: Part, places: Places) -> Rows:
        numbers = np.arange(self.count, self.count + part.size)
        self.count += part.size
        features = self._features(part, places)
        times, written_times = self.time_reader.read(part, places.time, numbers)
        text_places = [places.features[name] for name in self.schema.categories] + places.carried
        texts = [_texts(part.values(place)) for place in text_places]
        keys = [self._keys(part, name, place) for name, place in places.keys.items()]
        rule_numbers, rule_texts = self._for_rules(part, places)
        rows = Rows(
            numbers=numbers,
            features=features,
            times=times,
            amounts=part.amounts(places.amount),
            labels=None if places.label is None else self._labels(part, places.label),
            ids=None if places.id is None else self._unique_ids(part, places.id),
            written_times=written_times,
            texts=np.column_stack(texts) if texts else None,
            keys=np.column_stack(keys) if keys else None,
            rule_numbers=np.column_stack(rule_numbers) if rule_numbers else None,
            rule_texts=np.column_stack(rule_texts) if rule_texts else None,
        )
        part.check_currencies()
        return rows

    def _features(self, part: Part, places: Places) -> Floats:
        schema = self.schema
        columns = [
            read_feature(schema, name, part.values(place), part.notation(place))
            for name, place in places.features.items()
        ]
        features = np.column_stack(columns)
        refused = refused_cells(schema, features)
        if refused is not None:
            row, column = np.argwhere(refused)[0].tolist()
            name = schema.features[column]
            part.refuse_value(row, places.features[name], is_category=name in schema.categories)
        return features

    def _for_rules(self, part: Part, places: Places) -> tuple[list[Floats], list[Words]]:
        """No cell is refused, since a worker scores a record whatever these fields hold."""
        absent = [NoValue.ABSENT] * part.size
        columns = {
            name: absent if place is None else list(part.values(place))
            for name, place in places.for_rules.items()
        }
        values = read_rule_values(self.file.for_rules, columns, part.mark)
        return list(values.numbers.values()), list(values.texts.values())

    def _keys(self, part: Part, name: str, place: int) -> Objects:
        values = part.values(place)
        keys: list[Any] = read_keys(values)
        for unfit in [None] if name in self.schema.optional_keys else [None, ""]:
            if unfit in keys:
                row = keys.index(unfit)
                part.refuse(row, place, fault_of_key(values[row]).complaint)
        if name in (self.schema.card, self.schema.merchant) and (found := first_rounded_key(keys)):
            row, fault = found
            part.refuse(row, place, fault.complaint, display_form(keys[row]))
        # A key comes again and again, and one copy of it is enough.
        return np.array(list(map(sys.intern, keys)), object)

    def _labels(self, part: Part, place: int) -> Flags:
        fraud_value = self.file.fraud_value or self.schema.fraud_value
        texts = _texts(part.values(place)).tolist()
        meanings = {text: read_label(text, fraud_value) for text in set(texts)}
        if fraud_value and not self.file.fraud_value:
            meanings.update(dict.fromkeys(_other_words_for_fraud(meanings, fraud_value)))
        labels = [meanings[text] for text in texts]
        if None in meanings.values():
            row = labels.index(None)
            if not texts[row]:
                part.refuse(row, place, "is empty, and every row needs a label")
            part.refuse(row, place, "may or may not mean fraud: pass --fraud-value")
        return np.array(labels)

    def _unique_ids(self, part: Part, place: int) -> Objects:
        ids = part.ids(place)
        for row, id_ in enumerate(ids):
            if id_ in self.ids:
                part.refuse(row, place, "repeats an earlier id; ids must be unique")
            self.ids.add(id_)
        return np.array(ids, object)


def _other_words_for_fraud(meanings: dict[str, bool | None], remembered: str) -> list[str]:
    """A file that has these may not write its labels as the training file did."""
    if marks(remembered):
        return []  # Beside a -1 or a 2 for fraud, 1 is genuine.
    return [text for text in meanings if not meanings[text] and read_label(text, None)]


def _texts(values: Any) -> Objects:
    try:
        texts = list(map(str.strip, values))
    except TypeError:
        texts = [as_text(value) or "" for value in values]
    return np.array(texts, object)
