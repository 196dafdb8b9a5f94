"""Whether the worker is alive, and whether it is fit for work."""

import logging
import time
from collections import deque
from collections.abc import Sequence

from stream.consume.ledger import Offsets
from stream.decode.batch import Refusal

log = logging.getLogger(__name__)

RECENT_RECORDS = 1000
FEWEST_TO_JUDGE = 20
MOST_REFUSED = 0.9
_LOG_EVERY_S = 10.0


class Health:
    """The worker's thread reports to it; the watch and the HTTP server read it from theirs."""

    def __init__(self, stall_timeout_s: float) -> None:
        self.stall_timeout_s = stall_timeout_s
        self.stalled_s = 0.0
        """Time without progress while the cluster was answering. The watch adds to it."""
        self.joined = False
        self.lag: dict[int, int] = {}
        self.records_lost = 0
        self.cluster_trouble: str | None = None
        self._record_trouble: str | None = None
        self._recent: deque[bool] = deque(maxlen=RECENT_RECORDS)
        self._refused = 0
        self._log_at = 0.0
        self._done: Offsets = {}
        self._moved_at = time.monotonic()

    def beat(self) -> None:
        self.stalled_s = 0.0

    def note_position(self, done: Offsets, lag: dict[int, int]) -> None:
        if done != self._done or not any(lag.values()):
            self._moved_at = time.monotonic()
        self._done, self.lag = dict(done), lag

    def note_batch(self, scored: int, refused: Sequence[Refusal]) -> None:
        if not refused and not self._record_trouble:
            self._recent.extend([False] * min(scored, RECENT_RECORDS))
            return
        total = scored + len(refused)
        places = min(total, RECENT_RECORDS)
        bad = round(places * len(refused) / total)
        self._recent.extend([True] * bad + [False] * (places - bad))
        self._refused += len(refused)
        was_fit = self._record_trouble is None
        share = sum(self._recent) / len(self._recent)
        if share < MOST_REFUSED or len(self._recent) < FEWEST_TO_JUDGE:
            self._record_trouble = None
        elif refused:
            self._record_trouble = (
                f"{share:.0%} of the last {len(self._recent)} records were refused; is this the "
                f"right topic and model? The latest: {refused[-1][1]}"
            )
        if was_fit and self._record_trouble:
            log.error("Not ready: %s", self._record_trouble)
        if refused and time.monotonic() > self._log_at:
            log.warning("Dead letters so far: %d. The latest: %s", self._refused, refused[-1][1])
            self._log_at = time.monotonic() + _LOG_EVERY_S

    def why_dead(self) -> str | None:
        if self.stalled_s < self.stall_timeout_s / 2:
            return None
        return f"No progress for {self.stalled_s:.0f} s, though the cluster answers."

    def why_unready(self) -> str | None:
        joining = None if self.joined else "Joining the group."
        troubles = (self.cluster_trouble, self.why_dead(), self._record_trouble, joining)
        return next(filter(None, troubles), self._why_starved())

    def _why_starved(self) -> str | None:
        """As when a leader is out of this host's reach. A restart would not mend that."""
        waited_s = time.monotonic() - self._moved_at
        if waited_s < self.stall_timeout_s / 2:
            return None
        return f"Records are waiting, but none has arrived for {waited_s:.0f} s."
