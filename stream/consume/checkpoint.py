"""The checkpoint: no offset is committed before the outputs of its records have been confirmed."""

import logging
import math
import time
from collections.abc import Callable

from fraudcore.contract.messages import ModelIdentity
from fraudcore.errors import RunError
from fraudcore.kafka.commit_metadata import CommitMetadata, Tally
from fraudcore.kafka.offsets import Offsets, as_places
from fraudcore.kafka.sender import DeliveryError
from stream.consume.assignment import Reading
from stream.consume.guarantees import Guarantee

log = logging.getLogger(__name__)

MOST_FAILURES = 5
EARLY_COMMIT_S = 0.02
"""A worker with time to spare commits this soon after its last, if outputs are waiting for that."""


class Checkpoint:
    def __init__(
        self,
        topic: str,
        guarantee: Guarantee,
        models: Callable[[], dict[str, ModelIdentity]],
        tally: Callable[[], Tally],
        save_state: Callable[[Guarantee], None],
    ) -> None:
        self._topic = topic
        self._guarantee = guarantee
        self._models = models
        self._tally = tally
        self._save_state = save_state
        self._committed_at = -math.inf
        self._failures = 0
        self._failed_at: Offsets = {}

    def due_in_s(self, *, is_caught_up: bool) -> float:
        if self._guarantee.has_failed:
            return 0
        interval_s = self._guarantee.commit_interval_s
        if is_caught_up and self._guarantee.holds_outputs_back:
            interval_s = min(interval_s, EARLY_COMMIT_S)
        return max(0, self._committed_at + interval_s - time.monotonic())

    def commit(self, reading: Reading) -> bool:
        """Blocks until all that was acknowledged is safe. Returns False if the offsets must wait.

        After a DeliveryError, rewind the assignment and call `recover`.
        """
        metadata = CommitMetadata(reading.topic, self._models(), self._tally())
        if metadata == reading.committed_metadata:
            offsets = reading.ledger.uncommitted()
        else:
            offsets = dict(reading.ledger.done)
        places = as_places(self._topic, offsets, metadata.write())

        self._save_state(self._guarantee)
        self._guarantee.flush()
        self._guarantee.check()
        is_committed = self._guarantee.commit(places, reading.generation)

        if is_committed:
            reading.ledger.mark_committed(offsets)
            reading.committed_metadata = metadata
            self._forgive_failures(reading.ledger.done)
        self._committed_at = time.monotonic()
        return is_committed

    def recover(self, error: DeliveryError, failed_at: Offsets) -> None:
        """Drops the unconfirmed outputs, or gives up if writing has failed time after time."""
        self._failures += 1
        self._failed_at = failed_at
        if self._failures == MOST_FAILURES:
            raise RunError(f"{error} Gave up after {MOST_FAILURES} tries; nothing was skipped.")
        log.warning("%s Starting again from the committed offsets.", error)
        self._guarantee.restart()

    def _forgive_failures(self, committed: Offsets) -> None:
        """A failure is over once the records that it cost are committed, with outputs or none."""
        if all(offset >= self._failed_at.get(number, 0) for number, offset in committed.items()):
            self._failures = 0
