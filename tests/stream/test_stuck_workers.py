"""A worker either gets on, however slowly, or says that it does not."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from confluent_kafka import Consumer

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
    assert "fenced" in first.stderr.splitlines()[-1]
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
def test_large_compressed_junk_is_set_aside_with_properties_that_came_from_a_pipe(site):
    site.create("transactions")
    site.produce([b"x" * 990_000] * 700, codec="zstd")
    options = ["worker", "--http", "off", "--topic-prefix", site.prefix, "-F", "/dev/stdin"]
    options += ["--broker", site.broker]
    with Running(*options, command=MEASURED, stdin=subprocess.PIPE) as worker:
        worker.process.stdin.write(b"compression.type=zstd\nclient.id=piped\n")
        worker.process.stdin.close()
        site.wait_until_committed(200)
        assert "Restarting with --small-fetches" in worker.stderr
        [group] = site.admin.describe_consumer_groups([site.prefix + "workers"]).values()
        assert [member.client_id for member in group.result().members] == ["piped"]
        assert sum(site.ends("dead-letters").values()) >= 700
        assert peak_memory(worker) < ADVISED_MEMORY_BYTES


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
