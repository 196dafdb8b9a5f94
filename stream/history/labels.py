"""Follows the labels topic. Every worker reads it all, since a merchant is in every partition."""

import logging
import math
import time
from collections.abc import Iterator

from fraudcore.contract.messages import Record
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError, UnavailableError
from fraudcore.kafka.cluster import HISTORY_KEPT_S, Cluster
from fraudcore.kafka.errors import REQUEST_TIMEOUT_S
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.reader import Reader, Start
from models.history.events import LIVE
from models.history.frauds import COUNTS_AFTER_S, KnownFrauds
from models.history.tokens import Tokens
from stream.history.verdicts import describe_missing_keys, read_verdict
from stream.ops.quiet_log import QuietLog

log = logging.getLogger(__name__)

_FEWEST_WORTH_SHEDDING = 100_000
_LARGE_BATCH = 500


class Labels:
    """It is ready once `load` has run to its end."""

    def __init__(self, cluster: Cluster, schema: Schema, tokens: Tokens) -> None:
        self.count = 0
        self.unusable = 0
        self.is_loaded = False
        self._cluster = cluster
        self._schema = schema
        self._tokens = tokens
        self._reader = Reader(cluster, cluster.kafka.topics.labels, Start())
        self._needed_for_s = HISTORY_KEPT_S + schema.keep_s
        self._by_run: dict[int, KnownFrauds] = {}
        self._count_when_loaded = 0
        self._quiet_log = QuietLog(log)
        self.forget_last_look()

    @property
    def is_worth_reloading(self) -> bool:
        """Once this holds, loading them afresh sheds the labels that are too old to count."""
        return self.count > 2 * max(self._count_when_loaded, _FEWEST_WORTH_SHEDDING)

    def close(self) -> None:
        self._reader.close()

    def of_run(self, run: int) -> KnownFrauds:
        if run not in self._by_run:
            self._by_run[run] = KnownFrauds(self._schema.frauds_by)
        return self._by_run[run]

    def load(self) -> Iterator[int]:
        """Yields how many labels each fetch has brought."""
        while not self._reader.caught_up:
            yield self.poll(wait_s=0.1)
        self._count_when_loaded = self.count
        self.is_loaded = True

    def poll(self, wait_s: float = 0) -> int:
        records = self._reader.read(wait_s)
        # The topic keeps labels for training, which is far longer than any window needs them.
        oldest_ms = 1000 * (time.time() - self._needed_for_s)
        for record in records:
            _, sent_ms = record.timestamp()
            if not 0 <= sent_ms < oldest_ms:
                self._learn(record)
        return len(records)

    def forget_last_look(self) -> None:
        self._looked_at = (LIVE, -math.inf)
        self._sent_before_the_look: Offsets = {}

    def catch_up(self, latest_times: dict[int, float], ends: Offsets, rows: int) -> None:
        """Reads every label that can count for a batch, given each run's latest time and its ends.

        A label is sent before any transaction that is later than its `known_at`, and counts only a
        minute on. So one look at the topic serves for a minute of the transactions' own time, and
        for every transaction that had been sent by then.
        """
        if all(end <= self._sent_before_the_look.get(number, 0) for number, end in ends.items()):
            return
        looked_run, looked_time = self._looked_at
        if all(
            run == looked_run and abs(latest - looked_time) < COUNTS_AFTER_S
            for run, latest in latest_times.items()
        ):
            return
        transactions = self._cluster.kafka.topics.transactions
        # A small batch has no backlog behind it, so it is not worth asking how far that goes.
        sent = self._cluster.stable_ends(transactions, list(ends)) if rows >= _LARGE_BATCH else {}
        self._read_to_the_end()
        self._sent_before_the_look |= sent
        self._looked_at = max(latest_times.items())

    def _read_to_the_end(self) -> None:
        self._reader.mark_end()
        deadline = time.monotonic() + REQUEST_TIMEOUT_S
        while not self._reader.caught_up:
            self.poll(wait_s=0.1)
            if time.monotonic() > deadline:
                raise UnavailableError(f"{self._cluster.kafka.topics.labels} is not read yet.")

    def _learn(self, record: Record) -> None:
        self.count += 1
        try:
            label, verdict = read_verdict(record, self._schema, self._tokens)
            frauds = self.of_run(self._tokens.of_one(label.replay or ""))
            standing = frauds.learn(self._tokens.of_one(label.transaction_id), verdict)
        except BadRecordError as error:
            self._note_unusable(record, str(error))
            return
        if standing.is_fraud and (cause := describe_missing_keys(self._schema, standing.keys)):
            self._note_unusable(record, cause)

    def _note_unusable(self, record: Record, cause: str) -> None:
        self.unusable += 1
        self._quiet_log.warn(
            "unusable",
            f"Known frauds by {' and '.join(self._schema.frauds_by)} cannot count the label at "
            f"{record.topic()}[{record.partition()}]@{record.offset()}. {cause} "
            f"Such labels so far: {self.unusable}.",
        )
