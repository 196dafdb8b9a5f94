"""A worker either gets on, however slowly, or says that it does not."""

import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from confluent_kafka import Consumer, Producer

from models.bundle import SHIPPED
from tests.support.files import generated_table
from tests.support.processes import COMMAND, Running, run, wait_for
from tests.support.records import fraud, transaction
from tests.support.site import ask, scrape

ADVISED_MEMORY_BYTES = 512e6
# A process starts with its parent's peak, so the worker gets a parent that is smaller than pytest.
MEASURING_PARENT = """
import resource, signal, sys
from fraudstream.children import spawn
worker = spawn(sys.argv[1:])
signal.signal(signal.SIGTERM, lambda *_: worker.terminate())
status = worker.wait()
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
MEASURED = [sys.executable, "-c", MEASURING_PARENT, *COMMAND]


@pytest.fixture
def publishes_scores():
    return False


def test_a_worker_that_another_has_fenced_exits_1(site, guarantee):
    options = ["--guarantee", guarantee, "-X", "group.instance.id=same"]
    first = site.worker(*options)
    site.worker(*options)
    assert first.process.wait(30) == 1
    assert "has fenced it" in first.stderr.splitlines()[-1]
    site.produce([fraud()])
    wait_for(lambda: site.result_ids() == ["t-1"])


def test_a_backlog_in_partitions_that_a_stranger_holds_is_not_hidden(site):
    site.create("transactions", partitions=2)
    worker = site.worker("--stall-timeout", 6)
    settings = {"group.id": site.prefix + "workers", "enable.auto.commit": False}
    with closing(Consumer(site.config | settings)) as stranger:
        stranger.subscribe([site.prefix + "transactions"])
        [held] = wait_for(lambda: stranger.poll(0) or stranger.assignment())
        site.produce([fraud()] * 3, partition=held.partition)
        wait_for(lambda: f"waiting in partitions [{held.partition}]" in ask(worker, "/readyz")[1])
        assert scrape(worker)["group_lag_records",] == 3
    wait_for(lambda: ask(worker, "/readyz")[0] == 200)
    assert len(site.result_ids()) == 3


def test_a_backlog_behind_an_open_transaction_is_lag_and_is_named_once_it_has_hung(site):
    site.create("transactions")
    worker = site.worker("--stall-timeout", 4)
    producer = site.open_transaction("transactions", fraud())
    wait_for(lambda: scrape(worker)["group_lag_records",] == 1)
    wait_for(lambda: "transaction that has been open 20 s" in ask(worker, "/readyz")[1])
    assert "has committed none" not in worker.stderr
    producer.commit_transaction(30)
    wait_for(lambda: ask(worker, "/readyz")[0] == 200)


def test_a_bundles_folder_that_hangs_hides_nothing(site, tmp_path):
    folder = shutil.copytree(SHIPPED / "forest", tmp_path / "model")
    worker = site.worker("--model", folder)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "pipe").replace(folder / "model.npz")
    # This open returns once the worker has opened the pipe, and the worker's read then hangs.
    with (folder / "model.npz").open("wb"):
        site.delete("alerts")
        wait_for(lambda: "alerts is missing" in ask(worker, "/readyz")[1], timeout_s=20)


def peak_memory(parent):
    """Stops the worker. The kernel's figure for its parent covers any restart too."""
    assert parent.stop() == 0, parent.stderr
    return 1024 * int(parent.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("codec", "guarantee"), [("zstd", "exactly-once"), ("lz4", "at-least-once")]
)
def test_large_compressed_records_are_scored_within_the_advised_memory(site, codec, guarantee):
    site.create("transactions", partitions=12)
    # Ordinary records come first, so that the large ones meet a worker that is in its stride.
    site.produce([transaction()] * 20_000)
    large = fraud(id="ID", padding="x" * 900_000)
    site.produce((large.replace(b"ID", b"%d" % number) for number in range(3000)), codec=codec)
    worker = site.worker("--guarantee", guarantee, command=MEASURED)
    site.wait_until_committed(200)
    wait_for(site.no_transaction_is_open)
    ids = site.result_ids()
    assert set(map(int, ids)) == set(range(3000))
    assert guarantee == "at-least-once" or len(ids) == 3000
    assert peak_memory(worker) < ADVISED_MEMORY_BYTES


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("place", ["value", "key", "header"])
def test_large_compressed_junk_is_set_aside_with_properties_that_came_from_a_pipe(site, place):
    site.create("transactions")
    large = b"x" * 990_000
    extras = {"value": {}, "key": {"key": large}, "header": {"headers": {"large": large}}}
    site.produce([large if place == "value" else b"x"] * 700, codec="zstd", **extras[place])
    options = ["worker", "--http", "off", "--topic-prefix", site.prefix, "-F", "/dev/stdin"]
    options += ["--broker", site.broker, "-X", "ssl.ca.pem=two\nlines"]
    with Running(*options, command=MEASURED, stdin=subprocess.PIPE) as worker:
        worker.process.stdin.write(b"compression.type=zstd\nclient.id=piped\n")
        worker.process.stdin.close()
        site.wait_until_committed(200)
        assert "Restarting with --small-fetches" in worker.stderr
        [group] = site.admin.describe_consumer_groups([site.prefix + "workers"]).values()
        assert [member.client_id for member in group.result().members] == ["piped"]
        assert sum(site.ends("dead-letters").values()) >= 700
        assert peak_memory(worker) < ADVISED_MEMORY_BYTES


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_restarted_worker_still_dies_with_its_parent(site):
    site.create("transactions")
    site.produce([b"x" * 990_000] * 400, codec="zstd")
    parent = site.worker(command=MEASURED).until("on the C", count=2)
    [worker] = psutil.Process(parent.process.pid).children()
    parent.process.kill()
    try:
        wait_for(lambda: not worker.is_running() or worker.status() == "zombie", timeout_s=10)
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_one_batch_that_unpacks_to_72_mb_is_scored(site):
    site.create("transactions")
    sizes = {"message.max.bytes": 100_000_000, "batch.size": 100_000_000}
    producer = Producer(site.config | sizes | {"compression.type": "zstd", "linger.ms": 30_000})
    producer.list_topics(site.prefix + "transactions", 30)
    for number in range(80):
        producer.produce(site.prefix + "transactions", fraud(id=number, padding="x" * 900_000))
    assert producer.flush(60) == 0
    site.worker()
    site.wait_until_committed()
    assert set(map(int, site.result_ids())) == set(range(80))


@pytest.fixture(scope="module")
def slow_model(tmp_path_factory):
    """Nearest neighbours over many rows. The reasons for 2,000 alerts take it about a minute."""
    folder = tmp_path_factory.mktemp("slow")
    generated_table(60_000, fraud_share=0.002).to_csv(folder / "rows.csv", index=False)
    options = ["--model", "knn", "--keep-training-rows", "--threshold", 0.5, "--test-size", 0.02]
    run("train", folder / "rows.csv", *options, "--out", folder / "model")
    return folder / "model"


def test_a_slow_model_in_an_alert_storm_makes_steady_progress(site, slow_model, guarantee):
    site.create("transactions")
    site.produce([transaction(id=number) for number in range(4000)])
    options = ["--model", slow_model, "--threshold", 0, "--stall-timeout", 20]
    worker = site.worker(*options, "--guarantee", guarantee)
    commits = set()

    def has_committed_five_times():
        assert ask(worker, "/healthz")[0] == 200
        commits.add(site.committed().get(0, 0))
        return np.count_nonzero(list(commits)) >= 5

    wait_for(has_committed_five_times)
    assert worker.stop() == 0
    assert sorted(map(int, site.result_ids())) == list(range(site.committed()[0]))
