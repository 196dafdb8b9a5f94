"""Who is working on which case. A claim that is not renewed lapses, and its case returns."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

CLAIM_S = 180.0
"""A browser wakes a hidden tab once a minute, as when its analyst is looking something up."""


@dataclass(frozen=True)
class Seat:
    """Two people may share one link, so a claim belongs to a browser's tab."""

    person: str
    tab: str


class Claims:
    """A seat holds one case at most. Any thread may call."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._claims: dict[Seat, tuple[str, float]] = {}
        self._lock = threading.RLock()

    def holders(self) -> dict[str, Seat]:
        with self._lock:
            now = self._clock()
            self._claims = {seat: claim for seat, claim in self._claims.items() if claim[1] > now}
            return {key: seat for seat, (key, _) in self._claims.items()}

    def take_first(self, seat: Seat, keys: Iterable[str]) -> str | None:
        """Gives up the seat's case, and claims the first of these that is free."""
        with self._lock:
            self.release(seat)
            held = self.holders()
            key = next((key for key in keys if key not in held), None)
            if key is not None:
                self._claims[seat] = (key, self._clock() + CLAIM_S)
            return key

    def release(self, seat: Seat) -> None:
        with self._lock:
            self._claims.pop(seat, None)
