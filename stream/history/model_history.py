"""Adds one model's derived features to a batch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Words
from fraudcore.contract.messages import REPLAY_FIELD
from fraudcore.contract.schema import Schema
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.offsets import Offsets
from models.history.deriver import Deriver
from models.history.events import LIVE, OFFSET, PARTITION_HASHES, RUN, make_events
from models.history.tokens import partition_hashes
from models.history.transactions import Transactions
from stream.consume.starts import Starts
from stream.decode.batch import Batch, HistoryFindings
from stream.history.labels import Labels
from stream.history.notes import require_partitions
from stream.history.opening import HistoryAccess
from stream.history.placement import Placement
from stream.history.saved_cards import RestoreProgress, SavedCards


class ModelHistory:
    """It serves one model, and any that follows it and needs the same things kept."""

    def __init__(
        self, cluster: Cluster, opened: HistoryAccess, schema: Schema, writer: str
    ) -> None:
        self.cards = (
            SavedCards(cluster, opened, schema, writer) if schema.has_card_history else None
        )
        self.labels: Labels | None = None
        self._cluster = cluster
        self._opened = opened
        self._schema = schema
        self._placement = Placement(opened.notes)

    def serves(self, schema: Schema) -> bool:
        return _needs(schema) == _needs(self._schema)

    @property
    def is_outdated(self) -> bool:
        has_old_labels = self.labels is not None and self.labels.is_worth_reloading
        return has_old_labels or (self.cards is not None and self.cards.is_outdated)

    def restore(self, starts: Starts) -> Iterator[RestoreProgress]:
        if self.labels and self.labels.is_loaded and self.labels.is_worth_reloading:
            self.close()
        if self._schema.frauds_by:
            self.labels = self.labels or Labels(self._cluster, self._schema, self._opened.tokens)
            self.labels.forget_last_look()
            if not self.labels.is_loaded:
                yield from (RestoreProgress(labels=count) for count in self.labels.load())
        if self.cards:
            yield from self.cards.restore(starts)

    def close(self) -> None:
        if self.labels:
            self.labels.close()
        self.labels = None

    def add_to(self, batch: Batch, deriver: Deriver, ends: Offsets) -> Batch:
        """If it raises, none of the batch has joined the history."""
        schema, tokens = batch.schema, self._opened.tokens
        runs = tokens.of(batch.keys[REPLAY_FIELD])
        card_hashes = (
            partition_hashes(batch.keys[schema.card]) if self.cards and schema.card else None
        )
        if (
            card_hashes is not None
            and (misplaced := self._misplaced(batch, card_hashes, runs)).any()
        ):
            refusal = self._placement.refusal(str(schema.card))
            batch = batch.without(dict.fromkeys(np.flatnonzero(misplaced).tolist(), refusal))
            runs, card_hashes = runs[~misplaced], card_hashes[~misplaced]

        keys = {name: tokens.of(batch.keys[name]) for name in schema.keys}
        transactions = Transactions(batch.times, batch.amounts, keys)
        table = deriver.blank_table(len(batch))
        is_whole = self._measure_frauds(deriver, transactions, runs, ends, table)
        outcomes = None
        if self.cards and schema.card and card_hashes is not None:
            events = make_events(schema, transactions, tokens.of(batch.ids))
            events[:, OFFSET] = batch.offsets
            events[:, RUN] = runs
            events[:, PARTITION_HASHES] = tokens.encrypt(card_hashes, keys[schema.card])
            has_all, outcomes = self.cards.add(batch.partitions, events, deriver.card_plan, table)
            self.cards.advance(ends)
            is_whole &= has_all
        findings = HistoryFindings(is_whole, keys, outcomes)
        features = deriver.finish(batch.features, transactions, table)
        return replace(batch, schema=schema.inputs, features=features, findings=findings)

    def _misplaced(self, batch: Batch, card_hashes: Words, runs: Words) -> Flags:
        cards = batch.keys[str(batch.schema.card)]
        is_replayed = runs != LIVE
        misplaced = self._placement.misplaced(
            batch.records, cards, card_hashes, batch.partitions, is_replayed
        )
        if misplaced.any():
            # A producer may have seen new partitions before this worker has.
            require_partitions(self._cluster, self._opened.notes.latest)
        return misplaced

    def _measure_frauds(
        self,
        deriver: Deriver,
        transactions: Transactions,
        runs: Words,
        ends: Offsets,
        table: Floats,
    ) -> Flags:
        """Returns whether labels had been coming in for the whole of each transaction's window."""
        is_whole = np.ones(len(runs), bool)
        if self.labels is None or not len(runs):
            return is_whole
        rows_by_run = {run: runs == run for run in np.unique(runs).tolist()}
        times = transactions.times
        latest_times = {run: times[rows].max() for run, rows in rows_by_run.items()}
        self.labels.catch_up(latest_times, ends, rows=len(times))
        for run, rows in rows_by_run.items():
            frauds = self.labels.of_run(run)
            deriver.measure_frauds(frauds, transactions.with_keys_only_in(rows), table)
            is_whole[rows] = frauds.coverage.covers(times[rows], deriver.frauds_span_s)
        return is_whole


def _needs(schema: Schema) -> tuple[object, ...]:
    roles = (schema.card, schema.merchant, schema.time, schema.amount)
    return roles, schema.has_card_history, schema.compared, schema.frauds_by, schema.span_s
