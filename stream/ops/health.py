"""Whether the worker is alive, and whether it is fit for work."""

import time

from fraudcore.kafka.offsets import Offsets
from stream.consume.starts import Starts
from stream.ops.refusals import Refusals


class Health:
    """The agent's thread and the watch report to it, and the HTTP server's thread reads it."""

    def __init__(self, stall_timeout_s: float) -> None:
        self.stall_timeout_s = stall_timeout_s
        self.stalled_s = 0.0
        """The time without progress while the cluster was answering. The watch adds to it."""
        self.joined = False
        self.records_lost = 0
        self.refusals = Refusals()
        self.cluster_trouble: str | None = None
        self.lag: dict[int, int] = {}
        self._done: Offsets = {}
        self._moved_at = time.monotonic()

    def on_start(self, starts: Starts) -> None:
        self.records_lost += starts.lost

    def on_stop(self) -> None:
        self.note_position({}, {})

    def note_progress(self) -> None:
        self.stalled_s = 0.0

    def note_position(self, done: Offsets, lag: dict[int, int]) -> None:
        if done != self._done or not any(lag.values()):
            self._moved_at = time.monotonic()
        self._done = dict(done)
        self.lag = lag

    def why_dead(self) -> str | None:
        if self.stalled_s < self.stall_timeout_s / 2:
            return None
        return f"No progress for {self.stalled_s:.0f} s, though the cluster answers."

    def why_unready(self) -> str | None:
        if trouble := self.cluster_trouble or self.why_dead() or self.refusals.trouble:
            return trouble
        if not self.joined:
            return "Joining the group."
        waited_s = time.monotonic() - self._moved_at
        if waited_s < self.stall_timeout_s / 2 or not self.lag:
            return None
        return f"Records are waiting, but none has arrived for {waited_s:.0f} s."
