"""Every metric, with its meaning. A batch costs a few additions; the rest waits for a scrape."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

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

from fraudcore.contract.arrays import Floats
from fraudcore.web import Reply
from models.model import Model
from models.rules.decisions import Decisions
from stream.decide import Alerts
from stream.decode.batch import Batch
from stream.ops.gaps import GapWatch
from stream.ops.health import Health
from stream.ops.history_report import HistoryReport
from stream.ops.reloader import Models
from stream.ops.rule_counts import RuleCounts
from stream.ops.sampling import DriftSample, Histogram

_PREFIX = "fraudstream_"
_SIZES = (1, 10, 50, 100, 500, 1000, 2000)
_SECONDS = (0.0001, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 30, 300)
_SCORES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Metrics:
    """The agent's thread writes; the HTTP server's thread reads."""

    def __init__(self, health: Health, models: Models, history: HistoryReport) -> None:
        self._health = health
        self._history = history
        self._models = models
        self._scored = 0
        self._alerts = {"live": 0, "shadow": 0}
        self._refused: Counter[str] = Counter()
        self._shadow_refused = 0
        self._suppressed = 0
        self._rules = RuleCounts()
        self._sizes = Histogram(_SIZES)
        self._scoring_s = Histogram(_SECONDS)
        self._latency_s = Histogram(_SECONDS)
        self._scores = Histogram(_SCORES)
        self._sample = DriftSample(models.live.model)
        self._gaps = GapWatch(models.live.model)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def note(self, batch: Batch, scores: Floats, model: Model, took_s: float) -> None:
        self._scored += len(scores)
        self._sizes.add(len(scores) + len(batch.refused))
        self._scoring_s.add(took_s)
        if batch.refused:
            self._refused += Counter(error.reason for _, error in batch.refused)
        if batch.records:
            _, sent_ms = batch.records[0].timestamp()
            self._latency_s.add(max(0, time.time() - sent_ms / 1000))
            self._scores.add_all(scores)
            if self._sample.model is not model:
                self._sample = DriftSample(model)
            self._sample.add(batch.features)
            self._gaps.note(batch, model, self._models.live.decoder.wanted)

    def note_decisions(self, decisions: Decisions, alerts: Alerts) -> None:
        self._alerts["live"] += len(alerts.raised)
        self._suppressed += len(alerts.suppressed)
        self._rules.add(decisions)

    def note_shadow(self, alerts: int, refused: int) -> None:
        self._alerts["shadow"] += alerts
        self._shadow_refused += refused

    def page(self) -> Reply:
        return Reply(generate_latest(self._registry), CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator[Metric]:
        yield from self._counters()
        yield from self._histograms()
        yield from self._gauges()
        yield from self._feature_gaps()
        yield from self._about_history()
        yield from self._about_rules()
        yield self._model_info()

    def _counters(self) -> Iterator[Metric]:
        refused = dict(self._refused)
        outcomes = {
            "passed": self._scored - self._alerts["live"] - self._suppressed,
            "alerted": self._alerts["live"],
            "suppressed": self._suppressed,
            "dead_lettered": sum(refused.values()),
        }
        swaps: Counter[str] = Counter()
        for reloader in self._models.by_role.values():
            swaps.update(reloader.swaps)
        yield _counter("transactions", "Transactions handled.", outcomes, by="outcome")
        yield _counter("dead_letters", "Records refused.", refused, by="reason")
        yield _counter("alerts", "Alerts raised.", self._alerts, by="role")
        yield _counter("shadow_refusals", "Records only the shadow refused.", self._shadow_refused)
        yield _counter("records_lost", "Records deleted unread.", self._health.records_lost)
        yield _counter("model_swaps", "New bundles seen, live or shadow.", swaps, by="result")

    def _histograms(self) -> Iterator[Metric]:
        yield _histogram("batch_size_records", "Records in a batch.", self._sizes)
        yield _histogram(
            "scoring_seconds", "Time to decode, score and decide a batch.", self._scoring_s
        )
        yield _histogram(
            "end_to_end_latency_seconds",
            "Age of a batch's first record once it is scored.",
            self._latency_s,
        )
        yield _histogram("score", "Scores of all transactions.", self._scores)

    def _gauges(self) -> Iterator[Metric]:
        health = self._health
        drift = self._sample.drift()
        yield _gauge("lag_records", "Records not yet committed.", health.own_lag, by="partition")
        yield _gauge(
            "group_lag_records",
            "Records that no worker of the group has committed, whoever has their partition.",
            sum(health.group_lag.values()),
        )
        yield _gauge("ready", "1 while /readyz passes.", not health.why_unready())
        yield _gauge(
            "feature_drift", "Population stability index of a sample.", drift, by="feature"
        )

    def _feature_gaps(self) -> Iterator[Metric]:
        labels = ["feature", "kind"]
        meaning = "Values that were empty, or a category unseen in training."
        totals = CounterMetricFamily(_PREFIX + "feature_gaps", meaning, labels=labels)
        meaning = "1 while their recent share is far above training's."
        high = GaugeMetricFamily(_PREFIX + "feature_gaps_high", meaning, labels=labels)
        high_now = {(gap.feature, gap.kind) for gap in self._gaps.far_above_training}
        for feature_and_kind, count in self._gaps.totals.items():
            totals.add_metric(feature_and_kind, count)
            high.add_metric(feature_and_kind, feature_and_kind in high_now)
        yield totals
        yield high

    def _about_history(self) -> Iterator[Metric]:
        history = self._history
        for unit, size in history.sizes.items():
            yield _gauge(f"history_{unit}", f"The {unit} that history holds in memory.", size)
        yield _gauge("history_restore_seconds", "The time of the last restore.", history.restore_s)
        meaning = "Labels that history cannot count."
        yield _gauge("history_unusable_labels", meaning, history.unusable_labels)
        meaning = "Transactions scored without the whole of their history."
        yield _counter("history_incomplete", meaning, dict(history.incomplete), by="role")
        yield _counter("history_repeats", "Transactions that had come before.", history.repeats)
        meaning = "How far a transaction's time lies before that of its card's previous one."
        yield _histogram("history_lateness_seconds", meaning, history.lateness_s)

    def _about_rules(self) -> Iterator[Metric]:
        """A rule is listed from when it is loaded, so that its first hits show as a rise."""
        live = self._models.live
        meaning = "Transactions that a rule has matched."
        hits = CounterMetricFamily(_PREFIX + "rule_hits", meaning, labels=["rule", "then", "trial"])
        gaps = {}
        versions = {}
        if rules := live.rules:
            for rule in rules.file.rules:
                labels = [rule.name, rule.then, str(rule.trial).lower()]
                hits.add_metric(labels, self._rules.hits_of(rule))
            gaps = {name: self._rules.gaps[name] for name in rules.fields.names}
            versions = {rules.file.version: 1}
        yield hits
        meaning = "Transactions in which a field of the rules was absent or unreadable."
        yield _counter("rule_field_gaps", meaning, gaps, by="field")
        swaps = live.rules_reloader.swaps if live.rules_reloader else {}
        yield _counter("rule_swaps", "New rules or lists seen.", swaps, by="result")
        yield _gauge("rules_info", "The rules in use.", versions, by="version")

    def _model_info(self) -> Metric:
        labels = ["role", "name", "hash", "threshold"]
        info = GaugeMetricFamily(_PREFIX + "model_info", "The models in use.", labels=labels)
        for role, reloader in self._models.by_role.items():
            model = reloader.model
            info.add_metric([role, model.name, model.hash, f"{model.threshold:.6g}"], 1)
        return info


_Values = float | Mapping[Any, float]
"""One value, or one for each value of a label."""


def _counter(name: str, meaning: str, values: _Values, by: str = "") -> Metric:
    return _fill(CounterMetricFamily(_PREFIX + name, meaning, labels=[by]), values)


def _gauge(name: str, meaning: str, values: _Values, by: str = "") -> Metric:
    return _fill(GaugeMetricFamily(_PREFIX + name, meaning, labels=[by]), values)


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    return HistogramMetricFamily(_PREFIX + name, meaning, histogram.buckets(), histogram.sum)


def _fill(family: CounterMetricFamily | GaugeMetricFamily, values: _Values) -> Metric:
    if isinstance(values, Mapping):
        for label, value in values.items():
            family.add_metric([str(label)], value)
    else:
        family.add_metric([], values)
    return family
