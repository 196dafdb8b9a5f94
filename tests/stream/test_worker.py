"""The worker's everyday behaviour, on real Kafka."""

import json
import os
import socket
import sys
from datetime import UTC, datetime, timedelta

import pytest

from models.bundle import load
from tests.support.files import Scored, row_of
from tests.support.processes import run, wait_for
from tests.support.records import as_transactions, transaction
from tests.support.site import ask


@pytest.mark.parametrize("model", ["forest", "dnn", "ensemble"])
def test_two_workers_raise_exactly_the_alerts_of_score_on_the_whole_real_file(site, kaggle, model):
    workers = [site.start("worker", "--model", model, "--http", "off") for _ in range(2)]
    for worker in workers:
        worker.until("reading partitions [")
    offline = Scored.of(kaggle, "--model", model)
    site.run("replay", kaggle, "--rate", "max", "--run-id", "real")
    site.wait_until_committed()
    alerts = site.values("alerts")
    assert sum(site.ends().values()) == len(offline.scores) == 284_807
    assert sorted(row_of(alert["transaction_id"]) for alert in alerts) == sorted(offline.alerts)
    for alert in alerts:
        assert alert["score"] == pytest.approx(offline.scores[row_of(alert["transaction_id"])])
    assert (len(site.values("labels")), site.values("dead-letters")) == (492, [])
    assert [worker.stop() for worker in workers] == [0, 0]


def test_a_lone_record_is_scored_and_its_alert_copies_no_other_field(site, table, scored):
    site.create("transactions", partitions=3, config={"retention.ms": "-1"})
    site.worker()
    row = min(scored.alerts)
    fields = json.loads(as_transactions(table)[row]) | {"card": "4111111111111111"}
    site.produce([json.dumps(fields)], partition=2, timestamp=1_700_000_000_000)
    [alert] = wait_for(lambda: site.values("alerts"))
    model = load("forest")
    age = datetime.now(UTC) - datetime.fromisoformat(alert.pop("scored_at"))
    assert timedelta(0) < age < timedelta(minutes=1)
    reasons = alert.pop("reasons")
    assert [reason["value"] for reason in reasons] == [fields[r["feature"]] for r in reasons]
    assert reasons[0]["contribution"] == max(abs(reason["contribution"]) for reason in reasons) > 0
    assert alert == {
        "schema_version": 1,
        "transaction_id": f"run-{row}",
        "score": scored.scores[row],
        "threshold": model.threshold,
        "model": {"name": "forest", "hash": model.hash, "last_training_time": 145_246},
        "amount": table.Amount[row],
        "transaction_time": table.Time[row],
        "source": {
            "topic": site.prefix + "transactions",
            "partition": 2,
            "offset": 0,
            "timestamp": 1_700_000_000_000,
        },
        "synthetic": False,
        "carried": {},
        "card": None,
        "merchant": None,
        "history": None,
        "transacted_at": None,
        "trained_until": None,
        "rules": [],
        "trial_rules": [],
        "rules_version": None,
        "card_history": {},
        "fields": {},
        "replay": None,
        "compared_with": None,
    }


def test_a_new_group_takes_the_backlog_and_says_what_it_is_doing(site, scored, tmp_path):
    site.run("replay", scored.path, "--rate", "max")
    worker = site.worker(cwd=tmp_path)
    site.wait_until_committed()
    assert "on the C (" in worker.stderr.splitlines()[0]
    assert f"Group {site.prefix}workers: reading partitions {list(range(12))}" in worker.stderr
    assert "backlog 4000" in worker.stderr
    assert len(site.values("scores")) == 4000
    assert list(tmp_path.iterdir()) == []


def test_start_latest_skips_the_backlog_of_a_new_group_only(site):
    site.create("transactions", partitions=2)
    site.produce([transaction(id="old")])
    first = site.worker("--start", "latest")
    assert "--start latest skipped 1 records" in first.stderr
    assert first.stop() == 0
    site.produce([transaction(id="while-away")])
    assert "skipped nothing" in site.worker("--start", "latest").stderr
    site.wait_until_committed()
    assert [score["transaction_id"] for score in site.values("scores")] == ["while-away"]


def test_a_score_at_the_given_threshold_alerts(site, scored):
    threshold = sorted(scored.scores)[-300]
    site.worker("--threshold", repr(threshold))
    site.run("replay", scored.path, "--rate", "max")
    site.wait_until_committed()
    alerted = {row_of(alert["transaction_id"]) for alert in site.values("alerts")}
    assert alerted == {row for row, score in enumerate(scored.scores) if score >= threshold}


def test_a_busy_default_port_gives_way_and_a_busy_chosen_one_is_an_error(site):
    first = site.start("worker").until("reading partitions")
    second = site.start("worker").until("reading partitions")
    assert "6066 is busy" in second.stderr
    assert ask(first, "/healthz") == ask(second, "/healthz") == (200, "ok\n")
    assert {ask(second, path)[0] for path in ("/", "/table/", "/router/", "/graph")} == {404}
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Cannot listen" in site.refusal(
            "worker", "--http", "{}:{}".format(*busy.getsockname())
        )


def test_variables_that_are_meant_for_other_programs_change_nothing(site):
    variables = {
        "APP_VERSION": "1.2.3",
        "APP_ENV_PREFIX": "OTHER",
        "OTHER_APP_VERSION": "1.2.3",
        "WEB_PORT": "tcp://127.0.0.1:80",
        "TIMEZONE": "Europe/Paris",
        "DJANGO_SETTINGS_MODULE": "shop.settings",
    }
    worker = site.worker(env=os.environ | variables)
    site.produce([transaction()])
    wait_for(lambda: site.result_ids() == ["t-1"])
    assert all(" INFO " in line for line in worker.stderr.splitlines())


def test_a_worker_imports_no_training_library_and_no_pandas():
    script = (
        "import sys, fraudstream.cli.app, stream.worker, models.bundle as b;"
        "[b.load(path.name) for path in b.SHIPPED.iterdir()];"
        "print(sys.modules.keys() & {'pandas', 'sklearn', 'tensorflow', 'keras'})"
    )
    assert run(command=[sys.executable, "-c", script]).stdout == "set()\n"
