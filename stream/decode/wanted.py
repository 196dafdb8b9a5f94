"""The fields that a worker takes from each record, and the path of each."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import (
    ID_FIELD,
    REPLAY_FIELD,
    ROW_FIELD,
    SYNTHETIC_FIELD,
    WARM_UP_FIELD,
)
from fraudcore.contract.names import closest
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import join_parts
from fraudcore.contract.values import NoValue
from stream.decode.gather import NO_COLUMN, Target
from stream.decode.layout import Layout


class Wanted:
    """Fields with the same path share a place in the layout."""

    def __init__(
        self, schema: Schema, feed: FeedFile, carry: Sequence[str], for_rules: Sequence[str]
    ) -> None:
        reported = _reported_fields(schema, carry)
        names = (*schema.features, *reported, *for_rules)
        self.sources = {name: feed.source_of(name) for name in names}
        self.places: dict[str, int] = {}
        paths: list[str] = []
        for name, source in self.sources.items():
            # Two features may differ only in their spelling. Any other field is then the same one.
            same = [source.path] if name in schema.features else closest(source.path, paths)
            path = same[0] if same else source.path
            if path not in paths:
                paths.append(path)
            self.places[name] = paths.index(path)
        self.layout = Layout(paths)

        users = Counter(self.places.values())
        self.fields = [
            name
            for name, source in self.sources.items()
            if name in reported
            or name in for_rules
            or name in schema.categories
            or source.scale != 1
            or users[self.places[name]] > 1
        ]
        """These are kept as they came. Every other is a number that goes straight to the matrix."""
        listed = [name for name in reported if closest(name, feed.fields)]
        self.asked_for = list(dict.fromkeys([*carry, *listed]))
        """The user has named these, so it is worth saying if records lack them."""
        self._columns = [NO_COLUMN] * len(paths)
        self._when_absent: list[NoValue | None] = [NoValue.ABSENT] * len(paths)
        for column, name in enumerate(schema.features):
            if name not in self.fields:
                self._columns[self.places[name]] = column
        if feed.omits_nulls:
            amount = [schema.needed_amount] if schema.needed_amount else []
            for name in (*schema.features, *schema.keys, *amount):
                self._when_absent[self.places[name]] = None
            # An alert's field has to show as absent, or a mistyped path would go unnoticed.
            of_alerts = {self.places[name] for name in reported}
            for place in {self.places[name] for name in for_rules} - of_alerts:
                self._when_absent[place] = None

    def targets(self) -> tuple[Target, ...]:
        """Makes empty ones, for one batch."""
        pairs = zip(self._columns, self._when_absent, strict=True)
        return tuple([Target(column, when_absent, [], []) for column, when_absent in pairs])


def time_fields(schema: Schema) -> list[str]:
    """The time's own field, and then its parts if it was in several columns."""
    name = schema.time or ROW_FIELD
    return [name, *name.split(",")] if "," in name else [name]


def whole_times(schema: Schema, fields: dict[str, list[Any]]) -> list[Any]:
    """Each record's time as it came, except that one in several fields is joined."""
    wholes, *parts = (fields[name] for name in time_fields(schema))
    if not parts:
        return wholes
    joined = [join_parts(of_row).strip() or NoValue.ABSENT for of_row in zip(*parts, strict=True)]
    pairs = zip(wholes, joined, strict=True)
    return [text if whole is NoValue.ABSENT else whole for whole, text in pairs]


def _reported_fields(schema: Schema, carry: Sequence[str]) -> list[str]:
    names = [schema.id or ID_FIELD, ID_FIELD, SYNTHETIC_FIELD, *time_fields(schema), *carry]
    if schema.keys:
        names += [*schema.keys, REPLAY_FIELD, WARM_UP_FIELD]
    if schema.amount and schema.amount not in schema.numeric:
        names.append(schema.amount)
    return names
