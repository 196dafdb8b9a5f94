"""Rows to messages, short of their ids, which can differ with every run and lap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from fraudcore.contract.messages import ID_FIELD, ROW_FIELD, SYNTHETIC_FIELD, Label
from fraudcore.contract.schema import Floats, Rows, Schema


@dataclass(frozen=True)
class Encoded:
    ids: list[bytes]
    """The file's own, or row numbers."""
    times: Floats
    opening: bytes
    tails: list[bytes]
    """A message is `opening`, the id's prefix, and its tail."""
    frauds: dict[int, tuple[float | None, float | str | None]]
    """Amount and time, by position."""
    synthetic: bool

    def __len__(self) -> int:
        return len(self.ids)

    def transactions(self, prefix: str, part: slice) -> tuple[list[bytes], list[bytes]]:
        """Keys and values. `prefix` must need no escaping in JSON."""
        start = prefix.encode()
        opening = self.opening + start
        return [start + id_ for id_ in self.ids[part]], [
            opening + tail for tail in self.tails[part]
        ]

    def labels(self, prefix: str, part: slice) -> list[Label]:
        return [
            Label(prefix + self.ids[at].decode(), True, amount, time, self.synthetic)
            for at, (amount, time) in self.frauds.items()
            if part.start <= at < part.stop
        ]


def encode(rows: Rows, schema: Schema, carry: Sequence[str], *, synthetic: bool) -> Encoded:
    """Writes the time, the features, the amount and `carry`: no other column, and no label."""
    id_field = schema.id or ID_FIELD
    ids = list(map(str, (rows.numbers if rows.ids is None else rows.ids).tolist()))
    times = (rows.times if rows.written_times is None else rows.written_times).tolist()
    texts = [] if rows.texts is None else rows.texts.T.tolist()
    columns: dict[str, list[Any]] = {id_field: ids, schema.time or ROW_FIELD: times}
    columns |= zip(schema.features, rows.features.T.tolist(), strict=True)
    columns |= zip(schema.categories, texts, strict=False)
    if schema.amount:
        columns[schema.amount] = rows.amounts.tolist()
    for name, own in zip(carry, texts[len(schema.categories) :], strict=True):
        columns.setdefault(name, own)
    if synthetic:
        columns[SYNTHETIC_FIELD] = [True] * len(rows)
    opening = b'{%b:"' % orjson.dumps(id_field)
    fields, tails = dict.fromkeys(columns), []
    for row in zip(*columns.values(), strict=True):
        fields.update(zip(columns, row, strict=True))
        tails.append(orjson.dumps(fields)[len(opening) :])  # NaN becomes null
    frauds = {}
    for at in [] if rows.labels is None else np.flatnonzero(rows.labels).tolist():
        amount = float(rows.amounts[at])
        frauds[at] = None if math.isnan(amount) else amount, times[at]
    return Encoded([id_.encode() for id_ in ids], rows.times, opening, tails, frauds, synthetic)
