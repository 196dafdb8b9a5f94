"""Sends a feed on schedule."""

import itertools
import math
import re
import secrets
import time
from collections.abc import Callable, Iterator

from fraudcore.contract.arrays import Floats
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import Sender
from producer.encode import EncodedChunk, Lap
from producer.feed import Feed
from producer.labels import LabelSender
from producer.pacing import Pace

_SHORTEST_SLEEP_S = 0.001
_LONGEST_SLEEP_S = 0.1
_GRACE_S = 8.0
"""A replay that is stopped waits this long for the broker. Docker kills it after ten seconds."""
# Workers look for a replay's cards where Java's clients would put them.
_BY_CARD = {"partitioner": "murmur2_random"}


class Replay:
    def __init__(self, cluster: Cluster, feed: Feed, run_id: str | None = None) -> None:
        if run_id is not None and not re.fullmatch(r"[\w.:-]{1,100}", run_id):
            raise SetupError("--run-id takes up to 100 letters, digits and any of . : _ -")
        self.run_id = run_id or secrets.token_hex(6)
        self.sent = 0
        self.warm_ups_sent = 0
        self._keeps_own_ids = run_id is None
        self._feed = feed
        self._topic = cluster.kafka.topics.transactions
        record_limit = cluster.prepare_to_write([self._topic])
        is_by_card = feed.schema.card is not None
        self._sender = Sender(cluster.kafka, record_limit, _BY_CARD if is_by_card else {})
        self._labels = LabelSender(cluster, feed.schema)

    def steps(
        self,
        pace: Pace,
        *,
        loop: bool = False,
        started: float | None = None,
        wait: Callable[[float], None] = time.sleep,
    ) -> Iterator[list[bytes]]:
        """Sends the rows that are due, and yields their ids.

        While it warms history up or waits for the next row, it yields empty lists, so that the
        caller can do other work.
        """
        feed = self._feed
        lap_start = started or time.monotonic()
        for number in itertools.count() if loop else [0]:
            lap = self._lap(number)
            rows_before = 0
            for chunk in feed:
                if chunk.is_warm_up:
                    self.warm_ups_sent += len(self._send(chunk, lap, slice(0, len(chunk))))
                    yield []
                    lap_start = time.monotonic()
                    continue
                due_times = lap_start + pace.due_s(feed, rows_before, chunk.times)
                yield from self._send_when_due(chunk, lap, due_times, wait)
                rows_before += len(chunk)
            self._labels.send_known_by(math.inf)
            lap_start += pace.lap_s(feed)

    def confirm(self) -> None:
        """Returns once the broker has everything that was sent, and every label for it."""
        self._labels.send_known_by(math.inf)
        self._labels.sender.confirm()
        self._sender.confirm()

    def close(self) -> tuple[int, bool]:
        """Returns how many transactions were confirmed, and whether every record sent was."""
        deadline = time.monotonic() + _GRACE_S
        confirmed = self._sender.abandon(_GRACE_S)[self._topic]
        self._labels.sender.abandon(grace_s=max(0, deadline - time.monotonic()))
        return confirmed, not (self._sender.has_failures or self._labels.sender.has_failures)

    def _lap(self, number: int) -> Lap:
        # The name is random even with a --run-id, which may have been used before.
        name = secrets.token_hex(6)
        if number > 0:
            return Lap(f"{self.run_id}.{number + 1}-", name)
        if self._feed.has_own_ids and self._keeps_own_ids:
            return Lap("", name)
        return Lap(f"{self.run_id}-", name)

    def _send_when_due(
        self, chunk: EncodedChunk, lap: Lap, due_times: Floats, wait: Callable[[float], None]
    ) -> Iterator[list[bytes]]:
        next_row = 0
        while next_row < len(chunk):
            now = time.monotonic()
            due_count = int(due_times.searchsorted(now, "right"))
            if due_count > next_row:
                ids = self._send(chunk, lap, slice(next_row, due_count))
                self.sent += len(ids)
                yield ids
                next_row = due_count
            else:
                sleep_s = max(due_times[next_row] - now, _SHORTEST_SLEEP_S)
                wait(min(sleep_s, _LONGEST_SLEEP_S))
                self._sender.check()
                yield []

    def _send(self, chunk: EncodedChunk, lap: Lap, part: slice) -> list[bytes]:
        self._labels.note(chunk, part, lap)
        self._labels.send_known_by(chunk.times[part.stop - 1])
        ids, values = chunk.transactions(lap, part)
        keys = ids
        if chunk.cards:
            keys = [card or id_ for card, id_ in zip(chunk.cards[part], ids, strict=True)]
        self._sender.send_all(self._topic, keys, values)
        return ids
