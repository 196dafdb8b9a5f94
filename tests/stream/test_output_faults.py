"""The agent fails or sticks, and outputs are refused or slow. Commits must wait for them."""

import sys

import pytest

from tests.support.faults import faulty, with_and_without_scores
from tests.support.processes import wait_for
from tests.support.records import fraud, transaction
from tests.support.site import ask, scrape

pytestmark = with_and_without_scores


def assert_no_commit_is_ahead_of_its_outputs(site, scored):
    committed = site.committed()
    passed = {
        record.key().decode()
        for record in site.records("transactions")
        if record.offset() < committed.get(record.partition(), 0)
    }
    if site.publishes_scores:
        assert passed <= {score["transaction_id"] for score in site.values("scores")}
    due = {id_ for id_ in passed if int(id_.rpartition("-")[2]) in scored.alerts}
    assert due <= {alert["transaction_id"] for alert in site.values("alerts")}
    return len(passed)


@pytest.mark.parametrize("batch", [1, 400], ids=["first", "middle"])
def test_an_exception_exits_1_and_costs_no_record(site, scored, guarantee, batch):
    replay = site.load(scored)
    command = faulty("stream.app", "decide", batch, "raise RuntimeError('planted')")
    worker = site.worker("--guarantee", guarantee, command=command)
    assert worker.process.wait(60) == 1
    assert "planted" in worker.stderr
    assert_no_commit_is_ahead_of_its_outputs(site, scored)
    site.worker("--guarantee", guarantee)
    site.settle(replay, scored, duplicates_allowed=guarantee == "at-least-once")


def test_an_alerts_topic_that_refuses_writes_exits_1_and_costs_no_record(site, scored, guarantee):
    worker, replay = site.worker("--guarantee", guarantee), site.load(scored)
    site.wait_until_committed()
    site.configure("alerts", "max.message.bytes", "100")
    assert worker.process.wait(90) == 1
    assert f"{site.prefix}alerts did not take a record" in worker.stderr.splitlines()[-1]
    assert assert_no_commit_is_ahead_of_its_outputs(site, scored) > 0
    site.configure("alerts", "max.message.bytes", "1000000")
    site.worker("--guarantee", guarantee)
    site.settle(replay, scored, duplicates_allowed=guarantee == "at-least-once")


def test_a_commit_that_fails_during_a_rebalance_does_not_keep_the_worker_out(site, scored):
    fault = "arguments[0]._guarantee._failure = stream.consume.source.DeliveryError('planted')"
    first = site.worker(command=faulty("stream.consume.source", "Source._on_revoke", 1, fault))
    replay = site.load(scored)
    site.worker(wait=False)
    first.until("planted").until("reading partitions", count=2, timeout_s=30)
    site.settle(replay, scored, duplicates_allowed=True)


def test_the_commit_waits_for_a_slow_delivery(site, scored):
    site.worker("-X", "linger.ms=4000")
    site.run("replay", scored.path, "--rate", "max", "--limit", 200)
    wait_for(lambda: assert_no_commit_is_ahead_of_its_outputs(site, scored) == 200)


def test_a_full_producer_queue_slows_the_worker_and_drops_nothing(site, scored, guarantee):
    site.worker("--guarantee", guarantee, "-X", "queue.buffering.max.messages=10")
    replay = site.load(scored, rate=1000)
    site.wait_until_committed()
    site.settle(replay, scored, duplicates_allowed=False)


@pytest.mark.parametrize(
    ("module", "function", "call"),
    [("stream.app", "decide", 1), ("stream.consume.source", "take", 40)],
)
def test_a_stuck_agent_or_poll_fails_healthz_and_then_exits_1(site, module, function, call):
    command = faulty(module, function, call, "time.sleep(600)")
    worker = site.worker("--stall-timeout", 6, command=command)
    site.produce([transaction()])
    wait_for(lambda: ask(worker, "/healthz")[0] == 503)
    assert "No progress" in ask(worker, "/readyz")[1]
    assert worker.process.wait(30) == 1


def test_a_worker_that_never_joins_its_group_exits_1(site):
    command = faulty("stream.consume.source", "Source.subscribe", 1, "return")
    worker = site.worker("--stall-timeout", 4, command=command, wait=False)
    assert worker.process.wait(60) == 1
    assert "No progress" in worker.stderr


def test_a_worker_whose_fetches_bring_nothing_turns_unready(site):
    site.create("transactions")
    site.produce([transaction()])
    script = (
        "import fraudstream.cli.app, stream.consume.source as s; take = s.take; "
        "s.take = lambda *arguments: take(*arguments)[:0]; fraudstream.cli.app.main()"
    )
    worker = site.worker("--stall-timeout", 4, command=[sys.executable, "-c", script])
    wait_for(lambda: "Records are waiting" in ask(worker, "/readyz")[1])
    assert scrape(worker).items() >= {(("lag_records", "0"), 1), (("group_lag_records",), 1)}


def test_a_deleted_alerts_topic_turns_the_worker_unready_and_costs_no_alert(site, guarantee):
    worker = site.worker("--guarantee", guarantee)
    site.delete("alerts")
    wait_for(lambda: "alerts is missing" in ask(worker, "/readyz")[1], timeout_s=10)
    site.produce([fraud(id="meanwhile")])
    wait_for(lambda: scrape(worker)["group_lag_records",] == 1)
    site.create("alerts")
    site.wait_until_committed()
    wait_for(lambda: ask(worker, "/readyz")[0] == 200)
    assert {alert["transaction_id"] for alert in site.values("alerts")} == {"meanwhile"}


def test_an_idle_topic_is_healthy(site):
    worker = site.worker("--stall-timeout", 4)
    with pytest.raises(AssertionError, match="still waiting"):
        wait_for(lambda: (ask(worker, "/healthz")[0], ask(worker, "/readyz")[0]) != (200, 200), 5)
