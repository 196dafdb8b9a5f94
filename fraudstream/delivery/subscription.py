"""Hands alerts to a destination, and commits only those that it is done with."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from fraudcore.contract.messages import Alert, Record
from fraudcore.contract.reading import ReceivedAlert, parse_alerts
from fraudcore.errors import RunError
from fraudcore.kafka.reader import Reader

_COMMIT_EVERY_S = 1.0
_REMEMBERED = 100_000


class Destination(Protocol):
    def send(self, received: ReceivedAlert) -> None:
        """It may block for long. The alert is done on return, unless it is among `unfinished`."""

    def unfinished(self) -> Iterable[ReceivedAlert]: ...

    def tend(self) -> None:
        """It is called between batches, and several times a second while no alert comes."""

    def finish(self) -> None:
        """No more will be sent. It waits for the unfinished ones, as long as is reasonable."""


class Subscription:
    def __init__(
        self, reader: Reader, destination: Destination, is_wanted: Callable[[ReceivedAlert], bool]
    ) -> None:
        self._reader = reader
        self._destination = destination
        self._is_wanted = is_wanted
        self._repeats = _Repeats()
        self._waiting: deque[ReceivedAlert] = deque()
        # A signal can come between a read and the queueing of its alerts, so this is a copy.
        self._read_to = dict(reader.positions)
        self._commit_at = 0.0

    def run(self, batches: Iterator[list[Record]]) -> None:
        """However it ends, what has been done is committed."""
        try:
            for records in batches:
                self._waiting.extend(filter(self._is_wanted, parse_alerts(records)))
                self._read_to = dict(self._reader.positions)
                self._send_waiting()
                self._destination.tend()
                self._commit()
            self._destination.finish()
        finally:
            is_saved = self._commit()
        if not is_saved:
            raise RunError("The group's place could not be saved, so these alerts will come again.")

    def _send_waiting(self) -> None:
        while self._waiting:
            if not self._repeats.includes(self._waiting[0].alert):
                self._destination.send(self._waiting[0])
            self._waiting.popleft()
            if time.monotonic() > self._commit_at:
                self._commit()

    def _commit(self) -> bool:
        offsets = dict(self._read_to)
        for received in (*self._destination.unfinished(), *self._waiting):
            partition, offset = received.record.partition(), received.record.offset()
            offsets[partition] = min(offset, offsets.get(partition, offset))
        is_saved = self._reader.commit(offsets)
        self._commit_at = time.monotonic() + _COMMIT_EVERY_S
        return is_saved


class _Repeats:
    """Knows the same record scored by the same model again, as happens after a worker's crash."""

    def __init__(self) -> None:
        self._seen: OrderedDict[object, None] = OrderedDict()

    def includes(self, alert: Alert) -> bool:
        """Also remembers the alert."""
        key = (alert.transaction_id, alert.model.hash, alert.source)
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return False
