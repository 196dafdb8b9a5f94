"""What the log, /readyz and the metrics say about history."""

import logging
import time
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from fraudcore.contract.durations import spell_span
from stream.decode.batch import Batch
from stream.ops.health import Health
from stream.ops.sampling import Histogram

if TYPE_CHECKING:
    from stream.history.model_history import ModelHistory
    from stream.history.saved_cards import RestoreProgress
from stream.ops.quiet_log import QuietLog

log = logging.getLogger(__name__)

_LATENESS_S = (1, 60, 3600, 86_400, 7 * 86_400, 30 * 86_400)
_BYTES_A_LABEL = 470
_MEASURE_EVERY_S = 0.1


class HistoryReport:
    """The agent's thread writes; the HTTP server's thread and the memory guard read."""

    def __init__(self, health: Health) -> None:
        self.sizes: dict[str, int] = dict.fromkeys(("cards", "events", "labels", "bytes"), 0)
        self.unusable_labels = 0
        self.incomplete = Counter(live=0, shadow=0)
        self.repeats = 0
        self.lateness_s = Histogram(_LATENESS_S)
        self.restore_s = 0.0
        self._health = health
        self._measure_at = 0.0
        self._quiet_log = QuietLog(log)
        self._restore_began = 0.0
        self._restored_share = 0.0
        self._restored_events = 0

    def note_restore_began(self) -> None:
        self._restore_began = time.monotonic()
        self._restored_share = 0.0
        self._restored_events = 0

    def note_restoring(self, progress: "RestoreProgress") -> None:
        self._restored_share += progress.share
        self._restored_events += progress.events
        self._health.history_trouble = (
            f"Restoring history: {self._restored_share:.0%} read, "
            f"{self._restored_events:,} events so far."
        )
        if progress.share or progress.events or progress.labels:
            self._health.note_progress()

    def note_restored(self, histories: Mapping[str, "ModelHistory"], read_again: int) -> None:
        took_s = time.monotonic() - self._restore_began
        if self._restored_events:
            self.restore_s = took_s
        self._health.history_trouble = None
        self._measure(histories)
        message = f"Restored {self._restored_events:,} events of history in {took_s:.2f} s."
        if read_again:
            message += f" The last {read_again:,} offsets are read again, to fill it in."
        log.info("%s", message)

    def note_nothing_to_restore(self) -> None:
        self._health.history_trouble = None
        self._measure({})

    def note_batch(self, role: str, batch: Batch, histories: Mapping[str, "ModelHistory"]) -> None:
        assert batch.findings
        if time.monotonic() > self._measure_at:
            self._measure(histories)
        if incomplete := len(batch) - int(np.count_nonzero(batch.findings.is_whole)):
            self.incomplete[role] += incomplete
            self._warn_of_incomplete(role, batch)
        outcomes = batch.findings.outcomes
        if outcomes and role == next(iter(histories)):
            self.repeats += int(np.count_nonzero(outcomes.is_repeat))
            self.lateness_s.add_all(outcomes.lateness_s)

    def _measure(self, histories: Mapping[str, "ModelHistory"]) -> None:
        self._measure_at = time.monotonic() + _MEASURE_EVERY_S
        labels = [history.labels for history in histories.values() if history.labels]
        stores = [
            run.cards.store
            for history in histories.values()
            for partition in (history.cards.partitions.values() if history.cards else ())
            for run in partition.runs
        ]
        label_count = sum(one.count for one in labels)
        self.unusable_labels = max((one.unusable for one in labels), default=0)
        self.sizes = {
            "cards": sum(store.keys for store in stores),
            "events": sum(store.events for store in stores),
            "labels": label_count,
            "bytes": sum(store.bytes for store in stores) + _BYTES_A_LABEL * label_count,
        }

    def _warn_of_incomplete(self, role: str, batch: Batch) -> None:
        span = spell_span(batch.schema.span_s)
        self._quiet_log.warn(
            role,
            f"History is incomplete: the {role} model looks back {span}, "
            "and its transactions or labels do not reach that far. Alerts say so until they do; "
            "`fraudstream history load` fills it from a file.",
        )
