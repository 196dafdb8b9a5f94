"""Notices when nearly every record is refused, which points to the wrong topic or model."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Sequence

from fraudcore.kafka.commit_metadata import Tally
from stream.decode.batch import Refusal

log = logging.getLogger(__name__)

RECENT_RECORDS = 1000
FEWEST_TO_JUDGE = 20
MOST_REFUSED = 0.9
_LOG_EVERY_S = 10.0


class Refusals:
    def __init__(self) -> None:
        self.trouble: str | None = None
        self._was_refused: deque[bool] = deque(maxlen=RECENT_RECORDS)
        self._worker = secrets.token_hex(4)
        self._scored = 0
        self._total = 0
        self._log_at = 0.0

    def tally(self) -> Tally:
        return Tally(self._worker, self._scored, refused=self._total)

    def note_batch(self, scored: int, refused: Sequence[Refusal]) -> None:
        if not (scored or refused):
            return
        self._scored += scored
        self._remember(scored, len(refused))
        if refused:
            _, latest_cause = refused[-1]
            self._total += len(refused)
            self._judge(latest_cause)
            self._log_now_and_then(latest_cause)
        elif self.trouble and self._share < MOST_REFUSED:
            self.trouble = None

    @property
    def _share(self) -> float:
        return sum(self._was_refused) / len(self._was_refused)

    def _remember(self, scored: int, refused: int) -> None:
        """A batch that is larger than the memory is scaled down to fit it."""
        places = min(scored + refused, RECENT_RECORDS)
        refused_places = round(places * refused / (scored + refused))
        self._was_refused.extend([True] * refused_places)
        self._was_refused.extend([False] * (places - refused_places))

    def _judge(self, latest_cause: Exception) -> None:
        if self._share < MOST_REFUSED or len(self._was_refused) < FEWEST_TO_JUDGE:
            self.trouble = None
            return
        is_news = self.trouble is None
        self.trouble = (
            f"{self._share:.0%} of the last {len(self._was_refused)} records were refused; "
            f"is this the right topic and model? The latest: {latest_cause}"
        )
        if is_news:
            log.error("Not ready: %s", self.trouble)

    def _log_now_and_then(self, latest_cause: Exception) -> None:
        if time.monotonic() > self._log_at:
            log.warning("Dead letters so far: %d. The latest: %s", self._total, latest_cause)
            self._log_at = time.monotonic() + _LOG_EVERY_S
