import json

import numpy as np
import pytest

from tests.support.processes import wait_for
from tests.support.records import as_transactions, transaction
from tests.support.site import scrape


def test_metrics_agree_with_score_and_logs_can_be_json(site, scored):
    worker = site.worker("--log-format", "json")
    site.run("replay", scored.path, "--rate", "max")
    site.produce([b"junk", transaction(V1=None), transaction(V2=None)])
    site.wait_until_committed()
    seen, alerts = scrape(worker), len(scored.alerts)
    assert seen.items() >= {
        (("transactions_total", "passed"), 4000 - alerts),
        (("transactions_total", "alerted"), alerts),
        (("transactions_total", "dead_lettered"), 3),
        (("dead_letters_total", "missing_field"), 2),
        (("alerts_total", "live"), alerts),
        (("batch_size_records_sum",), 4003),
        (("score_count",), 4000),
        *((("score_bucket", str(le)), sum(s <= le for s in scored.scores)) for le in (0.001, 0.5)),
        (("ready",), 1),
    }
    assert seen["score_sum",] == pytest.approx(sum(scored.scores))
    assert seen["scoring_seconds_count",] == seen["batch_size_records_count",] > 0
    assert 0 < seen["end_to_end_latency_seconds_sum",] < 60 * seen["batch_size_records_count",]
    lines = [json.loads(line) for line in worker.stderr.splitlines()]
    assert {line["level"] for line in lines} == {"INFO", "WARNING"}


def test_lag_rises_and_falls(site, scored):
    site.run("replay", "--synthetic", "--limit", 60_000, "--rate", "max")
    worker = site.worker("-X", "queue.buffering.max.messages=20")  # slow enough to be watched

    def lag():
        return [value for (name, *_), value in scrape(worker).items() if name == "lag_records"]

    assert 0 < wait_for(lambda: sum(lag())) <= 60_000
    wait_for(lambda: lag() == [0] * 12, timeout_s=120)


def test_drift_singles_out_the_feature_that_moved(site, table):
    worker = site.worker()
    moved = table[table.Class == 0].assign(V7=lambda rows: rows.V7 + 2)
    site.produce(as_transactions(moved) * 8)
    site.wait_until_committed()
    drift = {key[1]: value for key, value in scrape(worker).items() if key[0] == "feature_drift"}
    assert drift.pop("V7") > 1 > 0.1 > np.median(list(drift.values()))
