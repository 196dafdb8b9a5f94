"""The worker's history step, and what the source calls to keep it in line with the offsets."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from confluent_kafka import KafkaException

from fraudcore.contract.messages import REPLAY_FIELD, WARM_UP_FIELD, Record
from fraudcore.contract.schema import Schema
from fraudcore.errors import UnavailableError
from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.sender import DeliveryError
from models.history.deriver import Deriver
from models.history.transactions import Transactions
from stream.consume.guarantees import Guarantee
from stream.consume.starts import Starts
from stream.decode.batch import Batch
from stream.history.model_history import ModelHistory
from stream.history.notes import require_partitions
from stream.history.opening import HistoryAccess, open_history, prepare_topics
from stream.history.saved_cards import RestoreProgress
from stream.ops.history_report import HistoryReport
from stream.ops.memory import MemoryGuard
from stream.ops.reloader import Models

log = logging.getLogger(__name__)

# Between two slices of a restore, the worker shows its group that it is alive.
_SLICE_S = 2.0
_POLL_EVERY_S = 0.2


class History(ExitStack):
    """With no model that has history, it touches no topic and leaves each batch as it is."""

    def __init__(
        self,
        cluster: Cluster,
        group: str,
        models: Models,
        report: HistoryReport,
        guard: MemoryGuard,
    ) -> None:
        super().__init__()
        self._cluster = cluster
        self._group = group
        self._models = models
        self._report = report
        self._guard = guard
        self._opened: HistoryAccess | None = None
        self._schemas: dict[str, Schema] = {}
        self._derivers: dict[str, Deriver] = {}
        self._by_role: dict[str, ModelHistory] = {}
        self._restoring: tuple[Starts, Iterator[RestoreProgress]] | None = None
        self._scored_before: Offsets = {}
        """It has the partitions that are being read again, only to fill history in."""
        self._poll_at = 0.0
        self.callback(self._close_all)

    def admit(self, schema: Schema) -> None:
        """Raises unless a model with this schema can run here. Any thread may call it."""
        if not schema.keys:
            return
        prepare_topics(self._cluster, schema)
        if self._opened is None:
            opened = open_history(self._cluster)
            self.enter_context(opened.notes)
            self._opened = opened
        if schema.has_card_history:
            require_partitions(self._cluster, self._opened.notes.latest)

    def add_to(self, batch: Batch, role: str, ends: Offsets) -> Batch:
        """Returns the rows that are to be scored, with the model's derived features.

        After an UnavailableError, the batch has to be read again.
        """
        if history := self._by_role.get(role):
            try:
                batch = history.add_to(batch, self._derivers[role], ends)
            except (KafkaException, DeliveryError) as error:
                cause = error.args[0].str() if isinstance(error, KafkaException) else error
                raise UnavailableError(f"History has to wait for Kafka: {cause}.") from None
            batch = self._without_those_for_history_only(batch)
            self._report.note_batch(role, batch, self._by_role)
            return batch
        if batch.schema.derived:
            batch = _with_time_features(batch, self._derivers[role])
        return self._without_those_for_history_only(batch)

    def note_read(self, ends: Offsets) -> None:
        """Call it once every model has had the batch."""
        for number, end in ends.items():
            if end >= self._scored_before.get(number, end + 1):
                del self._scored_before[number]

    def must_restore(self, topic: Topic | None) -> bool:
        """Takes up new models and notes. If it returns True, reading has to start afresh."""
        has_new_needs = self._follow_models()
        if not (self._opened and self._by_role):
            return False
        if time.monotonic() > self._poll_at:
            self._poll_at = time.monotonic() + _POLL_EVERY_S
            self._opened.notes.poll()
            for history in self._by_role.values():
                if history.labels and history.labels.is_loaded:
                    history.labels.poll()
        if topic and any(history.cards for history in self._by_role.values()):
            require_partitions(self._cluster, self._opened.notes.latest, len(topic.partitions))
        return has_new_needs or any(history.is_outdated for history in self._by_role.values())

    def restore(self, starts: Starts) -> Offsets | None:
        """Returns where to read from, which may be before `starts`. None means to call again."""
        if not self._by_role:
            self._scored_before = {}
            self._restoring = None
            self._report.note_nothing_to_restore()
            return starts.offsets
        if not (self._restoring and self._restoring[0].is_at(starts)):
            self._restoring = (starts, self._restore_all(starts))
            self._report.note_restore_began()
        # A restore that has raised is over, so it is put back only after a whole slice.
        restoring, self._restoring = self._restoring, None
        deadline = time.monotonic() + _SLICE_S
        with self._guard.allowing_growth():
            for progress in restoring[1]:
                self._report.note_restoring(progress)
                if time.monotonic() > deadline:
                    self._restoring = restoring
                    return None
        offsets = self._next_offsets(starts)
        self._scored_before = {
            number: start for number, start in starts.offsets.items() if offsets[number] < start
        }
        again = sum(start - offsets[number] for number, start in self._scored_before.items())
        self._report.note_restored(self._by_role, read_again=again)
        return offsets

    def save(self, guarantee: Guarantee) -> None:
        """Queues the new events, as one more output of the commit that follows."""
        for history in self._by_role.values():
            if history.cards and history.cards.has_unsaved:
                with guarantee.sending() as sender:
                    history.cards.save(sender, guarantee.record_limit)

    def _follow_models(self) -> bool:
        """Returns whether a model has come that needs other things kept."""
        schemas = {role: reloader.model.schema for role, reloader in self._models.by_role.items()}
        if all(schema is self._schemas.get(role) for role, schema in schemas.items()):
            return False
        self._schemas = schemas
        self._derivers = {role: Deriver(schema) for role, schema in schemas.items()}
        has_new_needs = False
        for role, schema in schemas.items():
            # A shadow with the live model's schema is given the live model's features.
            needs_its_own = bool(schema.keys) and (role == "live" or schema != schemas["live"])
            earlier = self._by_role.get(role)
            if earlier and not (needs_its_own and earlier.serves(schema)):
                self._by_role.pop(role).close()
            if needs_its_own and role not in self._by_role:
                assert self._opened
                writer = f"{self._group}/{role}"
                self._by_role[role] = ModelHistory(self._cluster, self._opened, schema, writer)
                has_new_needs = True
        if has_new_needs:
            self._restoring = None
        return has_new_needs

    def _restore_all(self, starts: Starts) -> Iterator[RestoreProgress]:
        assert self._opened
        self._opened.notes.catch_up()
        histories = list(self._by_role.values())
        for history in histories:
            for progress in history.restore(starts):
                yield replace(progress, share=progress.share / len(histories))

    def _next_offsets(self, starts: Starts) -> Offsets:
        offsets = dict(starts.offsets)
        for history in self._by_role.values():
            for number, partition in (history.cards.partitions if history.cards else {}).items():
                offsets[number] = min(offsets[number], partition.next_offset)
        return offsets

    def _without_those_for_history_only(self, batch: Batch) -> Batch:
        """Leaves out what was scored before, and what a replay sends only to warm history up."""
        warm_ups = batch.fields.get(WARM_UP_FIELD, ())
        if not (self._scored_before or True in warm_ups):
            return batch

        def is_due(record: Record) -> bool:
            return record.offset() >= self._scored_before.get(record.partition(), 0)

        is_kept = np.fromiter(map(is_due, batch.records), bool, len(batch))
        if warm_ups:
            replays = batch.keys[REPLAY_FIELD]
            is_kept &= [
                not (flag is True and name) for flag, name in zip(warm_ups, replays, strict=True)
            ]
        refused = [refusal for refusal in batch.refused if is_due(refusal[0])]
        return replace(batch.only(np.flatnonzero(is_kept).tolist()), refused=refused)

    def _close_all(self) -> None:
        for history in self._by_role.values():
            history.close()


def _with_time_features(batch: Batch, deriver: Deriver) -> Batch:
    transactions = Transactions(batch.times, batch.amounts, keys={})
    features = deriver.finish(batch.features, transactions, deriver.blank_table(len(batch)))
    return replace(batch, schema=batch.schema.inputs, features=features)
