"""Reads Kafka about once a second, and keeps what the page shows."""

import logging
import statistics
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import orjson
from confluent_kafka import KafkaException

from fraudcore.contract import dead_letters
from fraudcore.contract.messages import FOR_HISTORY, Alert, Label, ModelIdentity, Origin, Record
from fraudcore.contract.reading import ReceivedAlert, parse_alerts, read_label
from fraudcore.contract.times import seconds
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.dashboard.cases import Case, Cases
from fraudstream.dashboard.offsets import Positions, behind, read_positions

log = logging.getLogger(__name__)

RECENT_ALERTS = 300
_HISTORY_POINTS = 120
# Commits come once a second, so a rate over a single interval would be jumpy.
_RATE_POINTS = 5
_LATENCY_POINTS = 50
_LONGEST_REASON = 40
_MOST_PER_TICK = 20_000
_MOST_DEAD_LETTERS_PER_TICK = 1000


@dataclass(frozen=True)
class _Totals:
    read_at: float
    sent: int
    scored: int


@dataclass(frozen=True)
class _RecentAlert:
    received: ReceivedAlert
    latency_s: float


class Monitor:
    def __init__(
        self, cluster: Cluster, stack: ExitStack, group: str, window_s: float, label_delay_s: float
    ) -> None:
        self._cluster = cluster
        self._group = group
        self._topics = topics = cluster.kafka.topics
        self._about = {"broker": cluster.kafka.broker, "group": group}
        self._kept_s = window_s + label_delay_s
        since = max(0, time.time() - self._kept_s)
        self._cases = Cases(since, label_delay_s)
        self._judged = [topics.alerts, topics.shadow_alerts, topics.labels]
        self._readers = {
            topic: stack.enter_context(Reader(cluster, topic, Start(since_ms=int(since * 1000))))
            for topic in (*self._judged, topics.dead_letters)
        }
        cluster.describe(topics.transactions)  # This raises if an ACL is missing.
        self._positions: Positions | None = None
        self._totals: deque[_Totals] = deque(maxlen=_RATE_POINTS)
        self._history: deque[dict[str, float]] = deque(maxlen=_HISTORY_POINTS)
        self._recent: list[_RecentAlert] = []
        self._reasons: Counter[str] = Counter()
        self._settling = self._settle()
        self._read_at = 0.0
        self.state = orjson.dumps(None)
        """The page's JSON, replaced whole, so that any thread may read it."""

    def tick(self) -> None:
        # The page learns of broker trouble from `read_at`, which then stands still.
        with suppress(KafkaException):
            started = time.time()
            self._positions = read_positions(self._cluster, self._group, list(self._readers))
            self._read_at = started
            self._note_rates(self._positions)
            self._read_records()
            self._cases.forget_before(started - self._kept_s)
            next(self._settling)
            self.state = orjson.dumps(self._describe(self._positions))

    def _settle(self) -> Iterator[None]:
        """Proves, a step a tick, that all that was sent by some moment has been accounted for."""
        while self._positions:
            moment = self._read_at
            sent = self._positions.ends[self._topics.transactions]
            while behind(self._positions.committed, sent):
                yield
                # The ends are lower now if the topic was made again.
                ends = self._positions.ends[self._topics.transactions]
                sent = {number: min(end, ends.get(number, 0)) for number, end in sent.items()}
            marks = self._positions.ends
            while any(self._unread(topic, marks) for topic in self._judged):
                yield
            self._cases.settled_through = moment
            yield

    def _unread(self, topic: str, marks: dict[str, dict[int, int]]) -> int:
        assert self._positions
        read = self._readers[topic].positions
        return min(behind(read, marks[topic]), behind(read, self._positions.ends[topic]))

    def _note_rates(self, positions: Positions) -> None:
        sent = positions.ends[self._topics.transactions]
        latest = _Totals(self._read_at, sum(sent.values()), sum(positions.committed.values()))
        self._totals.append(latest)
        earliest = self._totals[0]
        if took_s := latest.read_at - earliest.read_at:
            point = {
                "arriving": max(0, (latest.sent - earliest.sent) / took_s),
                "scored": max(0, (latest.scored - earliest.scored) / took_s),
                "lag": behind(positions.committed, sent),
            }
            self._history.append(point)
        for _, model in positions.models:
            self._note_model(model)

    def _read_records(self) -> None:
        for role, topic in (("live", self._topics.alerts), ("shadow", self._topics.shadow_alerts)):
            for received in parse_alerts(self._read(topic, _MOST_PER_TICK)):
                self._note_alert(received, role)
        self._recent.sort(key=lambda recent: recent.received.alert.scored_at)
        self._recent = self._recent[-RECENT_ALERTS:]
        for record in self._read(self._topics.labels, _MOST_PER_TICK):
            self._note_label(record)
        for letter in self._read(self._topics.dead_letters, _MOST_DEAD_LETTERS_PER_TICK):
            part = dead_letters.part(letter)
            if part is None or part.is_last:
                self._reasons[dead_letters.cause(letter).reason[:_LONGEST_REASON]] += 1

    def _read(self, topic: str, limit: int) -> list[Record]:
        return self._readers[topic].read(wait_s=0, limit=limit)

    def _note_alert(self, received: ReceivedAlert, role: str) -> None:
        alert = received.alert
        scored_at = seconds(alert.scored_at) or time.time()
        sent_at = alert.source.timestamp / 1000 if alert.source else scored_at
        self._note_model(alert.model)
        is_new = self._cases.note_alert(
            alert.transaction_id, role, _case(alert, sent_at, scored_at)
        )
        if is_new and role == "live":
            self._recent.append(_RecentAlert(received, latency_s=max(0, scored_at - sent_at)))

    def _note_label(self, record: Record) -> None:
        if (label := read_label(record.value())) and label.source != FOR_HISTORY:
            sent_at = Origin.of(record).timestamp / 1000
            seen = replace(_case(label, sent_at, sent_at), fraud=label.fraud)
            self._cases.note_label(label.transaction_id, seen)

    def _note_model(self, model: ModelIdentity) -> None:
        if (until := seconds(model.last_training_time)) is not None:
            self._cases.trained_until = max(self._cases.trained_until, until)

    def _describe(self, positions: Positions) -> dict[str, Any]:
        uncounted = self._unread(self._topics.dead_letters, positions.ends)
        return {
            **self._about,
            "read_at": self._read_at,
            "history": list(self._history),
            "models": [{"role": role, **asdict(model)} for role, model in positions.models],
            "latency_s": self._describe_latency(),
            "dead_letters": {
                "count": self._reasons.total() + uncounted,
                "exact": not uncounted,
                "reasons": self._reasons.most_common(2),
            },
            "outcomes": self._cases.summary(),
            "alerts": [self._describe_alert(recent) for recent in reversed(self._recent)],
        }

    def _describe_latency(self) -> dict[str, float] | None:
        latencies = [recent.latency_s for recent in self._recent[-_LATENCY_POINTS:]]
        if not latencies:
            return None
        return {"median": statistics.median(latencies), "max": max(latencies)}

    def _describe_alert(self, recent: _RecentAlert) -> dict[str, Any]:
        outcome = self._cases.outcome(recent.received.alert.transaction_id)
        return recent.received.fields | {"latency_s": recent.latency_s, "outcome": outcome}


def _case(message: Alert | Label, first_at: float, last_at: float) -> Case:
    return Case(
        first_at=first_at,
        last_at=last_at,
        transaction_time=seconds(message.transaction_time),
        amount=message.amount or 0.0,
        synthetic=message.synthetic,
    )
