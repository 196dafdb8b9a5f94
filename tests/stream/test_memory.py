"""What counts as a leap in a worker's memory, and what must not make it creep."""

import gc
import sys

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from stream.ops.memory import Baseline
from tests.support.processes import run

MB = 1_000_000


def test_a_leap_is_seen_though_it_takes_a_minute():
    baseline = Baseline(100 * MB)
    leapt = [baseline.is_leapt_by((100 + 3 * second) * MB, elapsed_s=1) for second in range(60)]
    assert leapt.index(True) == 57


def test_growth_over_days_is_no_leap():
    baseline = Baseline(100 * MB)
    sizes = [(100 + hour) * MB for hour in range(300)]
    assert not any(baseline.is_leapt_by(size, elapsed_s=3600) for size in sizes)


def test_memory_that_was_given_back_leaves_no_allowance():
    baseline = Baseline(400 * MB)
    assert not baseline.is_leapt_by(100 * MB, elapsed_s=1)
    assert baseline.is_leapt_by(300 * MB, elapsed_s=1)


BACKLOGS_AND_RESTORES = """
import sys, threading, time
from fraudcore.kafka.settings import Kafka
from stream.ops.memory import MemoryGuard

if "--small-fetches" in sys.argv:
    sys.exit("The guard has restarted the process.")
guard = MemoryGuard(Kafka(), threading.Event(), held=lambda: 0)
guard.start()
kept = []
for _ in range(5):
    # The last record stays, so that the allocator keeps the 80 MB before it.
    backlog = [b"x" * (1000 + number % 2) for number in range(80_000)]
    kept.append(b"x" * (2000 + len(kept)))
    del backlog
    with guard.allowing_growth():
        pass
    time.sleep(0.1)
"""


def test_memory_that_restores_give_back_brings_no_restart_nearer():
    run(command=[sys.executable, "-c", BACKLOGS_AND_RESTORES])


def test_describing_a_topic_again_and_again_leaves_nothing_behind(site):
    site.create("transactions")
    cluster = Cluster(Kafka(site.broker))

    def blocks_after(calls):
        ids = {cluster.describe(site.prefix + "transactions").identity for _ in range(calls)}
        assert len(ids) == 1
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_after(300)
    assert blocks_after(2000) - warm < 500
