"""Every metric, with its meaning. A batch costs a few additions; the rest waits for a scrape."""

import time
from collections import Counter as Tally
from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from fraudcore.contract.schema import Floats
from fraudcore.web import Reply
from models.drift import stability_index
from models.model import Model
from stream.decode.batch import Batch
from stream.ops.health import Health
from stream.ops.reloader import ModelReloader

DRIFT_SAMPLE_ROWS = 5000
_FEWEST_FOR_DRIFT = 500
_SAMPLE_ONE_IN = 32
_SECONDS = (0.0001, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 30, 300)


class Metrics:
    """The agent's thread writes; the HTTP server's thread reads."""

    def __init__(self, health: Health, slots: dict[str, ModelReloader]) -> None:
        self._health, self._slots = health, slots
        self._shadow_alerts = self._shadow_refused = 0
        self._scored = self._alerts = 0
        self._refused: Tally[str] = Tally()
        self._sizes = _Histogram((1, 10, 50, 100, 500, 1000, 2000))
        self._scoring, self._latency = _Histogram(_SECONDS), _Histogram(_SECONDS)
        self._scores = _Histogram((0.001, 0.01, 0.05, *(tenth / 10 for tenth in range(1, 10))))
        self._sample = _Sample(slots["live"].model)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def note(self, batch: Batch, scores: Floats, alerts: int, model: Model, took_s: float) -> None:
        self._alerts += alerts
        self._scored += len(scores)
        self._sizes.add(len(scores) + len(batch.refused))
        self._scoring.add(took_s)
        if batch.refused:
            self._refused += Tally(error.reason for _, error in batch.refused)
        if batch.records:
            self._latency.add(max(0, time.time() - batch.records[0].timestamp()[1] / 1000))
            self._scores.add_all(scores)
            if self._sample.model is not model:
                self._sample = _Sample(model)
            self._sample.add(batch.features[::_SAMPLE_ONE_IN])

    def note_shadow(self, alerts: int, refused: int) -> None:
        self._shadow_alerts += alerts
        self._shadow_refused += refused

    def page(self) -> Reply:
        return Reply(generate_latest(self._registry), CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator[Metric]:
        refused = dict(self._refused)
        outcomes = {
            "passed": self._scored - self._alerts,
            "alerted": self._alerts,
            "dead_lettered": sum(refused.values()),
        }
        swaps: Tally[str] = Tally()
        for slot in self._slots.values():
            swaps.update(slot.swaps)
        yield _counter("transactions", "Transactions handled.", "outcome", outcomes)
        yield _counter("dead_letters", "Records refused.", "reason", refused)
        alerts = {"live": self._alerts, "shadow": self._shadow_alerts}
        yield _counter("alerts", "Alerts raised.", "role", alerts)
        yield _counter(
            "shadow_refusals", "Records only the shadow refused.", "", self._shadow_refused
        )
        yield _counter("records_lost", "Records deleted unread.", "", self._health.records_lost)
        yield _counter("model_swaps", "New bundles seen, live or shadow.", "result", dict(swaps))
        yield self._sizes.family("batch_size_records", "Records in a batch.")
        yield self._scoring.family("scoring_seconds", "Time to decode, score and decide a batch.")
        yield self._latency.family(
            "end_to_end_latency_seconds", "Age of a batch's first record once it is scored."
        )
        yield self._scores.family("score", "Scores of all transactions.")
        yield _gauge("lag_records", "Records not yet scored.", "partition", self._health.lag)
        yield _gauge("ready", "1 while /readyz passes.", "", not self._health.why_unready())
        yield _gauge(
            "feature_drift",
            "Population stability index of a sample.",
            "feature",
            self._sample.drift(),
        )
        labels = ["role", "name", "hash", "threshold"]
        info = GaugeMetricFamily("fraudstream_model_info", "The models in use.", labels=labels)
        for role, slot in self._slots.items():
            model = slot.model
            info.add_metric([role, model.name, model.hash, f"{model.threshold:.6g}"], 1)
        yield info


class _Histogram:
    """prometheus-client's own takes one value at a time, which would cost more than scoring."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self._bounds = np.array(bounds, float)
        self._counts, self._sum = np.zeros(len(bounds) + 1, int), 0.0

    def add(self, value: float) -> None:
        self._counts[self._bounds.searchsorted(value)] += 1
        self._sum += value

    def add_all(self, values: Floats) -> None:
        above = values[values > self._bounds[0]]  # few are, and searching is the slow part
        self._counts[0] += len(values) - len(above)
        self._counts += np.bincount(self._bounds.searchsorted(above), minlength=len(self._counts))
        self._sum += float(values.sum())

    def family(self, name: str, meaning: str) -> Metric:
        bounds = [*map(str, self._bounds.tolist()), "+Inf"]
        buckets = list(zip(bounds, self._counts.cumsum().tolist(), strict=True))
        return HistogramMetricFamily(f"fraudstream_{name}", meaning, buckets, self._sum)


class _Sample:
    """The latest sampled rows that one model scored."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._rows, self._seen = np.zeros((DRIFT_SAMPLE_ROWS, len(model.schema.features))), 0

    def add(self, rows: Floats) -> None:
        at = self._seen % DRIFT_SAMPLE_ROWS
        rows = rows[: DRIFT_SAMPLE_ROWS - at]
        self._rows[at : at + len(rows)] = rows
        self._seen += len(rows)

    def drift(self) -> dict[str, float]:
        if self._seen < _FEWEST_FOR_DRIFT:
            return {}
        return stability_index(self.model, self._rows[: self._seen])


_Values = float | dict[str, float] | dict[str, int] | dict[int, int]


def _counter(name: str, meaning: str, label: str, values: _Values) -> Metric:
    return _fill(CounterMetricFamily(f"fraudstream_{name}", meaning, labels=[label]), values)


def _gauge(name: str, meaning: str, label: str, values: _Values) -> Metric:
    return _fill(GaugeMetricFamily(f"fraudstream_{name}", meaning, labels=[label]), values)


def _fill(family: CounterMetricFamily | GaugeMetricFamily, values: _Values) -> Metric:
    if isinstance(values, dict):
        for key, value in values.items():
            family.add_metric([str(key)], value)
    else:
        family.add_metric([], values)
    return family
