"""Reads Kafka about once a second, and keeps what the page shows."""

import logging
import statistics
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import orjson
from confluent_kafka import KafkaException

from fraudcore.contract import dead_letters
from fraudcore.contract.messages import Record, seconds
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.cli.alert_table import parse_alerts
from fraudstream.dashboard.cases import Case, Cases
from fraudstream.dashboard.offsets import Gauge, Reading, behind

log = logging.getLogger(__name__)

RECENT_ALERTS = 300
_HISTORY_POINTS = 120
_RATE_POINTS = 5  # commits come once a second, so a single interval would be jumpy
_MOST_PER_TICK = 20_000
_MOST_DEAD_LETTERS_PER_TICK = 1000


class Monitor:
    def __init__(
        self, cluster: Cluster, stack: ExitStack, group: str, window_s: float, label_delay_s: float
    ) -> None:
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
        self._gauge = Gauge(cluster, group, list(self._readers))
        stack.callback(self._gauge.close)
        self._reading: Reading | None = None
        self._totals: deque[tuple[float, int, int]] = deque(maxlen=_RATE_POINTS)
        self._history: deque[dict[str, float]] = deque(maxlen=_HISTORY_POINTS)
        self._recent: list[dict[str, Any]] = []
        self._reasons: Counter[str] = Counter()
        self._settling = self._settle()
        self._read_at = 0.0
        self.state = orjson.dumps(None)
        """The page's JSON, replaced whole, so that any thread may read it."""

    def tick(self) -> None:
        with suppress(KafkaException):  # the page sees that `read_at` stands still
            started = time.time()
            self._reading = self._gauge.read()
            self._read_at = started
            self._note_rates(self._reading)
            self._read_records()
            self._cases.forget_before(started - self._kept_s)
            next(self._settling)
            self.state = orjson.dumps(self._describe(self._reading))

    def _settle(self) -> Iterator[None]:
        """Proves, a step a tick, that all that was sent by some moment has been accounted for."""
        while self._reading:
            moment, sent = self._read_at, self._reading.ends[self._topics.transactions]
            while behind(self._reading.committed, sent):
                yield
                ends = self._reading.ends[self._topics.transactions]  # lower, if it was made again
                sent = {p: min(end, ends.get(p, 0)) for p, end in sent.items()}
            marks = self._reading.ends
            while any(self._unread(topic, marks) for topic in self._judged):
                yield
            self._cases.settled_through = moment
            yield

    def _unread(self, topic: str, marks: dict[str, dict[int, int]]) -> int:
        assert self._reading
        positions = self._readers[topic].positions
        return min(behind(positions, marks[topic]), behind(positions, self._reading.ends[topic]))

    def _note_rates(self, reading: Reading) -> None:
        sent = reading.ends[self._topics.transactions]
        self._totals.append((self._read_at, sum(sent.values()), sum(reading.committed.values())))
        took_s, arrived, scored = (
            b - a for a, b in zip(self._totals[0], self._totals[-1], strict=True)
        )
        if took_s:
            rates = {"arriving": max(0, arrived / took_s), "scored": max(0, scored / took_s)}
            self._history.append({**rates, "lag": behind(reading.committed, sent)})
        for model in reading.models:
            self._note_model(model)

    def _read_records(self) -> None:
        def read(topic: str, limit: int = _MOST_PER_TICK) -> list[Record]:
            return self._readers[topic].read(wait_s=0, limit=limit)

        for role, topic in (("live", self._topics.alerts), ("shadow", self._topics.shadow_alerts)):
            for alert in parse_alerts(read(topic)):
                self._note_alert(alert, role)
        self._recent = sorted(self._recent, key=lambda alert: alert["scored_at"])[-RECENT_ALERTS:]
        for record in read(self._topics.labels):
            self._note_label(record)
        letters = read(self._topics.dead_letters, _MOST_DEAD_LETTERS_PER_TICK)
        self._reasons.update(dead_letters.cause(letter).reason[:40] for letter in letters)

    def _note_alert(self, alert: dict[str, Any], role: str) -> None:
        scored_at = seconds(alert["scored_at"]) or time.time()
        match alert:
            case {"source": {"timestamp": int(sent_ms)}}:
                sent_at = sent_ms / 1000
            case _:
                sent_at = scored_at
        self._note_model(alert["model"])
        seen = _case(alert, sent_at, scored_at)
        if self._cases.note_alert(alert["transaction_id"], role, seen) and role == "live":
            self._recent.append(alert | {"latency_s": max(0, scored_at - sent_at)})

    def _note_label(self, record: Record) -> None:
        with suppress(orjson.JSONDecodeError):
            match label := orjson.loads(record.value() or b""):
                case {"transaction_id": str(id_) | int(id_), "fraud": bool() | 0 | 1}:
                    at = record.timestamp()[1] / 1000
                    self._cases.note_label(str(id_), _case(label, at, at))

    def _note_model(self, model: dict[str, Any]) -> None:
        if (until := seconds(model.get("last_training_time"))) is not None:
            self._cases.trained_until = max(self._cases.trained_until, until)

    def _describe(self, reading: Reading) -> dict[str, Any]:
        latencies = [alert["latency_s"] for alert in self._recent[-50:]]
        uncounted = self._unread(self._topics.dead_letters, reading.ends)
        return {
            **self._about,
            "read_at": self._read_at,
            "history": list(self._history),
            "models": reading.models,
            "latency_s": {"median": statistics.median(latencies), "max": max(latencies)}
            if latencies
            else None,
            "dead_letters": {
                "count": self._reasons.total() + uncounted,
                "exact": not uncounted,
                "reasons": self._reasons.most_common(2),
            },
            "outcomes": self._cases.summary(),
            "alerts": [
                alert | {"outcome": self._cases.outcome(alert["transaction_id"])}
                for alert in reversed(self._recent)
            ],
        }


def _case(message: dict[str, Any], first_at: float, last_at: float) -> Case:
    amount = message.get("amount")
    return Case(
        first_at,
        last_at,
        seconds(message.get("transaction_time")),
        amount=amount if isinstance(amount, int | float) else 0.0,
        synthetic=message.get("synthetic") is True,
        fraud=bool(message.get("fraud")),
    )
