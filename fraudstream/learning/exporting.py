"""Writes a period's transactions from Kafka as JSON Lines, with their values as they came.

A model that is trained on the file so learns the feed's own spelling of times and numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

from fraudcore.contract.arrays import Floats
from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import ID_FIELD, REPLAY_FIELD, SYNTHETIC_FIELD
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import as_count
from fraudcore.contract.values import NoValue, as_text
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from stream.decode.batch import Batch, Errors
from stream.decode.decoders import Decoders
from stream.decode.for_history import read_replays, read_times
from stream.decode.wanted import whole_times


class Traffic(NamedTuple):
    """An export holds one kind, since a replay may repeat live rows, or another replay's."""

    is_real: bool
    replay: str


@dataclass
class Exported:
    traffic: Traffic | None = None
    ids: set[str] = field(default_factory=set)
    first_time: float = math.inf
    last_time: float = -math.inf
    example_time: Any = None
    """It is one row's time, as it is written."""


class TransactionExport:
    def __init__(
        self,
        schema: Schema,
        carry: Sequence[str],
        start: float | None,
        end: float | None,
        file: IO[bytes],
    ) -> None:
        self.exported = Exported()
        self.refused = 0
        self.without_a_time = 0
        self.of_other_traffic = 0
        self._schema = schema
        self._start = -math.inf if start is None else start
        self._end = math.inf if end is None else end
        self._file = file
        self._id_name = schema.id or ID_FIELD
        names = (*schema.keys, schema.amount, *schema.features, *carry)
        self._names = [name for name in dict.fromkeys(names) if name and name != schema.time]
        self._ranks: dict[Traffic, tuple[bool, bool, int]] = {}

    def run(self, cluster: Cluster, feed: FeedFile) -> None:
        decoders = Decoders(feed, cluster.kafka.registry, [*self._names, REPLAY_FIELD])
        decoder = decoders.make(self._schema)
        with Reader(cluster, cluster.kafka.topics.transactions, Start(), fixed=True) as reader:
            for records in reader.backlog():
                self._add(decoder.decode(records))

    def _add(self, batch: Batch) -> None:
        times = self._times(batch)
        self.refused += len(batch.refused)
        self.without_a_time += int(np.isnan(times).sum())
        in_period = np.flatnonzero((times >= self._start) & (times < self._end)).tolist()
        rows = self._unwritten(batch, self._of_the_best_traffic(batch, in_period))
        if not rows:
            return
        columns = self._columns(batch, times)
        exported = self.exported
        exported.first_time = min(exported.first_time, times[rows].min())
        exported.last_time = max(exported.last_time, times[rows].max())
        if self._schema.time:
            exported.example_time = columns[self._schema.time][rows[0]]
        table = list(zip(*columns.values(), strict=True))
        objects = (dict(zip(columns, table[row], strict=True)) for row in rows)
        self._file.writelines(map(_as_line, objects))

    def _times(self, batch: Batch) -> Floats:
        """A time that cannot be read is NaN. A model with none goes by Kafka's timestamps."""
        if self._schema.derived:
            return batch.times
        if self._schema.time:
            errors: Errors = {}
            return read_times(self._schema, batch.fields, batch.notation, errors)
        return np.array([record.timestamp()[1] / 1000 for record in batch.records])

    def _of_the_best_traffic(self, batch: Batch, rows: list[int]) -> list[int]:
        """Live traffic comes before any replay, and a later replay before an earlier one."""
        replays = read_replays(batch.fields[REPLAY_FIELD], errors={})
        synthetic = batch.fields[SYNTHETIC_FIELD]
        kinds = [(synthetic[row] is not True, replays[row]) for row in rows]
        for kind, row in dict(zip(kinds, rows, strict=True)).items():
            traffic = Traffic(*kind)
            _, sent_ms = batch.records[row].timestamp()
            self._ranks.setdefault(traffic, (traffic.is_real, not traffic.replay, sent_ms))
        best = max(self._ranks, key=self._ranks.__getitem__, default=None)
        if best != self.exported.traffic:
            self.of_other_traffic += len(self.exported.ids)
            self.exported = Exported(best)
            self._file.seek(0)
            self._file.truncate()
        kept = [row for row, kind in zip(rows, kinds, strict=True) if kind == best]
        self.of_other_traffic += len(rows) - len(kept)
        return kept

    def _unwritten(self, batch: Batch, rows: list[int]) -> list[int]:
        """A transaction that was sent twice is written once."""
        written, ids = self.exported.ids, batch.ids
        new = []
        for row in rows:
            if ids[row] not in written:
                written.add(ids[row])
                new.append(row)
        return new

    def _columns(self, batch: Batch, times: Floats) -> dict[str, Sequence[Any]]:
        columns: dict[str, Sequence[Any]] = {self._id_name: batch.ids}
        if self._schema.time:
            columns[self._schema.time] = self._written_times(batch, times)
        for name in self._names:
            columns.setdefault(name, batch.keys.get(name) or _with_nulls(batch.fields[name]))
        return columns

    def _written_times(self, batch: Batch, times: Floats) -> Sequence[Any]:
        """A replay sends counts as dates. The next model has to learn what the feed counts."""
        values = whole_times(self._schema, batch.fields)
        if not (unit := self._schema.time_style.unit):
            return values
        return [
            as_count(time_s, unit) if isinstance(value, str) else value
            for value, time_s in zip(values, times.tolist(), strict=True)
        ]


def _with_nulls(values: list[Any]) -> list[Any]:
    if NoValue not in set(map(type, values)):
        return values
    return [None if isinstance(value, NoValue) else value for value in values]


def _as_line(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, default=as_text, option=orjson.OPT_APPEND_NEWLINE)
