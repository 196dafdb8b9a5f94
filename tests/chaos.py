"""`make chaos`: both guarantees side by side on one Kafka, under the same seeded faults."""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.clusters import kill, revive, running
from tests.support.files import Scored, generated_table
from tests.support.site import Site, confirmed_rows

WEIGHTS = {
    "kill a worker": 5,
    "stop a worker": 4,
    "add a worker": 3,
    "freeze a worker briefly": 3,
    "freeze a worker past its session": 3,
    "freeze the broker": 2,
    "kill the broker": 1,
}
MOST_WORKERS = 3
MOST_GROWTH = 1.15


class Fleet:
    """One guarantee's workers. The first is never ended, so that its memory can be followed."""

    def __init__(self, site, guarantee):
        self.site, self.guarantee = site, guarantee
        self.workers, self.memory_mb = [], []
        self.add()
        self.add()

    def add(self):
        self.workers.append(self.site.worker("--guarantee", self.guarantee, wait=False))

    def suffer(self, fault, pick):
        if fault in ("kill a worker", "stop a worker"):
            victim = self.workers.pop(1 + pick % (len(self.workers) - 1))
            victim.signal(signal.SIGKILL if fault == "kill a worker" else signal.SIGTERM)
            if len(self.workers) < 2:
                self.add()
        elif fault == "add a worker" and len(self.workers) < MOST_WORKERS:
            self.add()
        elif fault.startswith("freeze a worker"):
            self.workers[pick % len(self.workers)].signal(signal.SIGSTOP)

    def thaw(self):
        for worker in self.workers:
            assert worker.alive, worker.stderr
            worker.signal(signal.SIGCONT)
        self.memory_mb.append(psutil.Process(self.workers[0].process.pid).memory_info().rss / 1e6)


def inject(fault, fleets, node, dice):
    pick = dice.randrange(1000)
    if "freeze" in fault or "broker" in fault:  # A worker exits if its first steps get no answer.
        for worker in (worker for fleet in fleets for worker in fleet.workers):
            worker.until("Group ")
    for fleet in fleets:
        fleet.suffer(fault, pick)
    if fault == "kill the broker":
        kill(node)
        time.sleep(dice.uniform(0, 12))
        revive(node)
    elif fault == "freeze the broker":
        node.process.send_signal(signal.SIGSTOP)
        time.sleep(dice.uniform(1, 5))
        node.process.send_signal(signal.SIGCONT)
    elif fault.startswith("freeze"):
        time.sleep(dice.uniform(11, 14) if "session" in fault else dice.uniform(0.5, 3))
    for fleet in fleets:
        fleet.thaw()
    time.sleep(dice.uniform(1, 6))


def verdict(fleet, replay, scored):
    replay.signal(signal.SIGINT)
    assert replay.process.wait(60) == 0, replay.stderr
    fleet.site.wait_until_committed(300)
    assert [worker.stop() for worker in fleet.workers] == [0] * len(fleet.workers)
    audit = fleet.site.audit(scored)
    # The first third is left out: buffers fill up to their limits in the first backlogs.
    _, middle, last = (part.max() for part in np.array_split(fleet.memory_mb, 3))
    print(f"{fleet.guarantee}: {audit}; peak memory {middle:.0f} MB, then {last:.0f} MB")
    repeats = audit.duplicates if fleet.guarantee == "exactly-once" else 0
    unsent = audit.sent != confirmed_rows(replay.stderr)
    return not (audit.missing or audit.wrong or repeats or unsent or last > middle * MOST_GROWTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--transactions", type=int, default=2_000_000)
    parser.add_argument("--publish-scores", action="store_true", help="audit every score too")
    asked = parser.parse_args()
    dice, done = random.Random(asked.seed), Counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        generated_table(20_000, fraud_share=0.01).to_csv(folder / "rows.csv", index=False)
        scored = Scored.of(folder / "rows.csv")
        # The audit needs every record, and a looping replay trims a cluster that it knows as ours.
        node = LocalKafka(folder, free_port(), cluster_id="chaosRunOfEveryRecordA")
        stack.enter_context(running(node))
        guarantees = ("at-least-once", "exactly-once")
        fleets = []
        for guarantee in guarantees:
            site = stack.enter_context(Site(node.address, publishes_scores=asked.publish_scores))
            fleets.append(Fleet(site, guarantee))
        replays = [fleet.site.load(scored, rate=6000) for fleet in fleets]

        def fewest_sent():
            return min(sum(fleet.site.ends().values()) for fleet in fleets)

        while done.total() < asked.faults or fewest_sent() < asked.transactions:
            [fault] = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
            if fault == "add a worker" and len(fleets[0].workers) == MOST_WORKERS:
                continue
            done[fault] += 1
            print(f"{done.total():3} {fault}", file=sys.stderr)
            inject(fault, fleets, node, dice)
        print(f"Seed {asked.seed}, synthetic rows, {done.total()} faults: {dict(done)}")
        passed = [verdict(*pair, scored) for pair in zip(fleets, replays, strict=True)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
