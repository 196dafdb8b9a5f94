"""Sends a feed on schedule."""

import itertools
import re
import secrets
import time
from collections.abc import Callable, Iterator

import orjson

from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import BY_KEY, Sender
from producer.encode import Encoded
from producer.feed import Feed
from producer.pacing import Pace

_SHORTEST_SLEEP_S = 0.001
_LONGEST_SLEEP_S = 0.1
_STICK_S = 0.01


class Replay:
    def __init__(
        self, cluster: Cluster, run_id: str | None = None, *, sticky: bool = False
    ) -> None:
        """A `sticky` one fills a partition at a time, as Kafka's clients do for unkeyed records."""
        if run_id is not None and not re.fullmatch(r"[\w.:-]{1,100}", run_id):
            raise SetupError("--run-id takes up to 100 letters, digits and any of . : _ -")
        self.run_id = run_id or secrets.token_hex(6)
        self._keeps_own_ids = run_id is None
        self.sent = 0
        self._topics = topics = cluster.kafka.topics
        limit = cluster.prepare_to_write([topics.transactions, topics.labels])
        self._sender = Sender(cluster.kafka, limit)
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
        """Sends what is due and yields its ids; yields none, now and then, while it waits."""
        started = started or time.monotonic()
        for lap in itertools.count() if loop else [0]:
            prefix = self._prefix(feed, lap)
            before = 0
            for chunk in feed:
                due = started + lap * pace.lap_s(feed) + pace.due_s(feed, before, chunk.times)
                before += len(chunk)
                at = 0
                while at < len(chunk):
                    now = time.monotonic()
                    end = int(due.searchsorted(now, "right"))
                    if end > at:
                        yield self._send(chunk, prefix, slice(at, end))
                        at = end
                    else:
                        wait(min(max(due[at] - now, _SHORTEST_SLEEP_S), _LONGEST_SLEEP_S))
                        self._sender.check()
                        yield []

    def confirm(self) -> None:
        """Returns once the broker has everything that was sent."""
        self._sender.confirm()

    def close(self) -> tuple[int, bool]:
        """How many transactions the broker confirmed, and whether that is all, labels too."""
        confirmed = self._sender.abandon(grace_s=2)[self._topics.transactions]
        return confirmed, not self._sender.has_failures

    def _prefix(self, feed: Feed, lap: int) -> str:
        if lap:
            return f"{self.run_id}.{lap + 1}-"
        return "" if feed.has_own_ids and self._keeps_own_ids else f"{self.run_id}-"

    def _send(self, chunk: Encoded, prefix: str, part: slice) -> list[bytes]:
        ids, values = chunk.transactions(prefix, part)
        turn = int(time.monotonic() / _STICK_S) % len(self._partitions)
        self._sender.send_all(self._topics.transactions, ids, values, self._partitions[turn])
        self.sent += len(ids)
        if labels := chunk.labels(prefix, part):
            keys = [label.transaction_id for label in labels]
            self._sender.send_all(self._topics.labels, keys, map(orjson.dumps, labels))
        return ids
