"""Sends a feed on schedule."""

import itertools
import re
import secrets
import time
from collections.abc import Callable, Iterator

import orjson

from fraudcore.contract.arrays import Floats
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import BY_KEY, Sender
from producer.encode import EncodedChunk
from producer.feed import Feed
from producer.pacing import Pace

_SHORTEST_SLEEP_S = 0.001
_LONGEST_SLEEP_S = 0.1
_STICKY_TURN_S = 0.01
"""A sticky replay writes to one partition for this long before it moves to the next."""


class Replay:
    def __init__(
        self, cluster: Cluster, run_id: str | None = None, *, sticky: bool = False
    ) -> None:
        """A `sticky` replay fills one partition at a time, as clients do for unkeyed records."""
        if run_id is not None and not re.fullmatch(r"[\w.:-]{1,100}", run_id):
            raise SetupError("--run-id takes up to 100 letters, digits and any of . : _ -")
        self.run_id = run_id or secrets.token_hex(6)
        self._keeps_own_ids = run_id is None
        self.sent = 0
        topics = cluster.kafka.topics
        self._topics = topics
        record_limit = cluster.prepare_to_write([topics.transactions, topics.labels])
        self._sender = Sender(cluster.kafka, record_limit)
        topic = cluster.describe(topics.transactions) if sticky else None
        self._partitions = topic.partitions if topic else [BY_KEY]

    def steps(
        self,
        feed: Feed,
        pace: Pace,
        *,
        loop: bool = False,
        started: float | None = None,
        wait: Callable[[float], None] = time.sleep,
    ) -> Iterator[list[bytes]]:
        """Sends the rows that are due, and yields their ids.

        While it waits for the next row it yields empty lists, so that the caller can do other work.
        """
        started = started or time.monotonic()
        laps = itertools.count() if loop else [0]
        for lap in laps:
            prefix = self._id_prefix(feed, lap)
            lap_start = started + lap * pace.lap_s(feed)
            rows_before = 0
            for chunk in feed:
                due_times = lap_start + pace.due_s(feed, rows_before, chunk.times)
                yield from self._send_when_due(chunk, prefix, due_times, wait)
                rows_before += len(chunk)

    def confirm(self) -> None:
        """Returns once the broker has everything that was sent."""
        self._sender.confirm()

    def close(self) -> tuple[int, bool]:
        """Returns how many transactions were confirmed, and whether every record sent was."""
        confirmed_by_topic = self._sender.abandon(grace_s=2)
        confirmed = confirmed_by_topic[self._topics.transactions]
        return confirmed, not self._sender.has_failures

    def _id_prefix(self, feed: Feed, lap: int) -> str:
        if lap > 0:
            return f"{self.run_id}.{lap + 1}-"
        if feed.has_own_ids and self._keeps_own_ids:
            return ""
        return f"{self.run_id}-"

    def _send_when_due(
        self, chunk: EncodedChunk, prefix: str, due_times: Floats, wait: Callable[[float], None]
    ) -> Iterator[list[bytes]]:
        next_row = 0
        while next_row < len(chunk):
            now = time.monotonic()
            due_count = int(due_times.searchsorted(now, "right"))
            if due_count > next_row:
                yield self._send(chunk, prefix, slice(next_row, due_count))
                next_row = due_count
            else:
                sleep_s = max(due_times[next_row] - now, _SHORTEST_SLEEP_S)
                wait(min(sleep_s, _LONGEST_SLEEP_S))
                self._sender.check()
                yield []

    def _send(self, chunk: EncodedChunk, prefix: str, part: slice) -> list[bytes]:
        ids, values = chunk.transactions(prefix, part)
        turn = int(time.monotonic() / _STICKY_TURN_S)
        partition = self._partitions[turn % len(self._partitions)]
        self._sender.send_all(self._topics.transactions, ids, values, partition)
        self.sent += len(ids)
        labels = chunk.labels(prefix, part)
        if labels:
            keys = [label.transaction_id for label in labels]
            self._sender.send_all(self._topics.labels, keys, map(orjson.dumps, labels))
        return ids
