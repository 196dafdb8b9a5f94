"""`make chaos`: both guarantees, with history and rules, under the same seeded faults."""

import argparse
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from confluent_kafka import Producer

from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.cards import send_labels
from tests.support.clusters import kill, replicated, revive, running
from tests.support.processes import wait_for
from tests.support.site import Site
from tests.support.soak_data import LABEL_DELAY, SoakData

WEIGHTS = {
    "kill a worker": 5,
    "stop a worker": 4,
    "add a worker": 3,
    "freeze a worker briefly": 3,
    "freeze a worker past its session": 2,
    "swap the model": 3,
    "change a list": 1,
    "freeze a broker": 2,
    "kill a broker": 2,
}
FIRST_FAULTS = ("freeze a worker briefly", "swap the model", "change a list")
"""Every run has these, so that each ends with results of both models and of changed rules."""
GUARANTEES = ("at-least-once", "exactly-once")
MOST_WORKERS = 3
MOST_GROWTH = 1.15
USUAL_FAULT_S = 8


class Traffic:
    """A team's own producer. It spreads the feed over the faults, and never pauses for one."""

    def __init__(self, sites, data, faults):
        self.faults_left = faults
        self._sites, self._data = sites, data
        self._failures = []
        settings = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "linger.ms": 50,
            "queue.buffering.max.messages": 0,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._failures.append(error),
        }
        self._producer = Producer(sites[0].config | settings)
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def finish(self):
        self._thread.join()
        assert self._producer.flush(120) == 0
        assert not self._failures

    def _send(self):
        cards, values = self._data.table.card.tolist(), self._data.values
        sent = 0
        while sent < len(values):
            steps_left = 1 + 20 * USUAL_FAULT_S * self.faults_left
            until = sent + (len(values) - sent) // steps_left
            for site in self._sites:
                for card, value in zip(cards[sent:until], values[sent:until], strict=True):
                    self._producer.produce(site.prefix + "transactions", value, card)
            sent = until
            self._producer.poll(0)
            time.sleep(0.05)


class Fleet:
    """One guarantee's workers. The first is never ended, so that its memory can be followed."""

    def __init__(self, site, guarantee, options):
        self.site, self.guarantee = site, guarantee
        self.workers, self.ended, self.memory_mb = [], [], []
        self._options = ["--guarantee", guarantee, *options]
        self.add()
        self.add()

    def add(self):
        self.workers.append(self.site.worker(*self._options, wait=False))

    def suffer(self, fault, pick):
        if fault in ("kill a worker", "stop a worker"):
            victim = self.workers.pop(1 + pick % (len(self.workers) - 1))
            victim.signal(signal.SIGKILL if fault == "kill a worker" else signal.SIGTERM)
            self.ended.append(victim)
            if len(self.workers) < 2:
                self.add()
        elif fault == "add a worker":
            self.add()
        elif fault.startswith("freeze a worker"):
            self.workers[pick % len(self.workers)].signal(signal.SIGSTOP)

    def thaw(self):
        for worker in self.workers:
            assert worker.alive, worker.stderr
            worker.signal(signal.SIGCONT)
        self.memory_mb.append(psutil.Process(self.workers[0].process.pid).memory_info().rss / 1e6)

    def is_clean(self, data):
        self.site.wait_until_committed(300)
        assert sum(self.site.ends().values()) == len(data.values)
        for worker in self.workers:
            worker.until("Group ")
        assert [worker.stop() for worker in self.workers] == [0] * len(self.workers)
        assert not any(worker.alive for worker in self.ended)
        assert "Keeping " not in self.workers[0].stderr
        assert "--small-fetches" not in self.workers[0].stderr
        assert self.workers[0].stderr.count("Using rules ") > 1
        wait_for(self.site.no_transaction_is_open)
        # The first third is left out: history and buffers fill up to their limits in it.
        _, middle, last = (part.max() for part in np.array_split(self.memory_mb, 3))
        print(f"  {self.guarantee}: peak memory {middle:.0f} MB, then {last:.0f} MB")
        faults = 0
        for topic, counts in data.audit(self.site).items():
            print(f"    {topic}: {counts}", flush=True)
            faults += counts["missing"] + counts["wrong"] + (counts["models"] != len(data.models))
            faults += counts["duplicated"] if self.guarantee == "exactly-once" else 0
        return not faults and last <= middle * MOST_GROWTH

    def keep_logs(self, folder):
        for number, worker in enumerate(self.workers + self.ended):
            (folder / f"{self.guarantee}-{number}.log").write_text(worker.stderr)


class Installation:
    """The brokers, the files and the fleets of one seed."""

    def __init__(self, stack, data, brokers, publishes_scores):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.nodes = replicated(folder) if brokers == 3 else [LocalKafka(folder, free_port())]
        stack.enter_context(running(*self.nodes))
        self._data, self._models, self._link = data, cycle(data.models), folder / "model"
        self._swap_the_model()
        self.fleets = []
        for guarantee in GUARANTEES:
            addresses = ",".join(node.address for node in self.nodes)
            site = stack.enter_context(Site(addresses, publishes_scores=publishes_scores))
            site.run("create-topics")
            send_labels(site, data.table, LABEL_DELAY)
            self.fleets.append(
                Fleet(site, guarantee, ["--model", self._link, "--rules", data.rules])
            )

    def inject(self, fault, dice):
        pick = dice.randrange(1000)
        node = self.nodes[pick % len(self.nodes)]
        if "freeze" in fault or "broker" in fault:
            # A worker exits if its first steps get no answer.
            for worker in (worker for fleet in self.fleets for worker in fleet.workers):
                worker.until("Group ")
        for fleet in self.fleets:
            fleet.suffer(fault, pick)
        if fault == "swap the model":
            self._swap_the_model()
        elif fault == "change a list":
            with self._data.rules.with_name("watched.txt").open("a") as watched:
                watched.write(f"closed-{pick}\n")
        elif fault == "kill a broker":
            kill(node)
            time.sleep(dice.uniform(0, 12))
            revive(node)
        elif fault == "freeze a broker":
            node.process.send_signal(signal.SIGSTOP)
            time.sleep(dice.uniform(1, 5))
            node.process.send_signal(signal.SIGCONT)
        elif fault.startswith("freeze"):
            time.sleep(dice.uniform(11, 14) if "session" in fault else dice.uniform(0.5, 3))
        for fleet in self.fleets:
            fleet.thaw()
        time.sleep(dice.uniform(1, 6))

    def _swap_the_model(self):
        new_link = self._link.with_suffix(".new")
        new_link.symlink_to(next(self._models))
        new_link.replace(self._link)


def is_clean(seed, data, asked):
    dice, done = random.Random(seed), Counter()
    with ExitStack() as stack:
        installation = Installation(stack, data, asked.brokers, asked.publish_scores)
        fleets = installation.fleets
        traffic = Traffic([fleet.site for fleet in fleets], data, asked.faults)
        while traffic.faults_left:
            [fault] = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
            fault = next((one for one in FIRST_FAULTS if not done[one]), fault)
            if fault == "add a worker" and len(fleets[0].workers) == MOST_WORKERS:
                continue
            done[fault] += 1
            print(f"{time.strftime('%X')} {done.total():3} {fault}", file=sys.stderr)
            installation.inject(fault, dice)
            traffic.faults_left -= 1
        traffic.finish()
        print(f"Seed {seed}, {asked.brokers} broker(s), {done.total()} faults: {dict(done)}")
        verdicts = [fleet.is_clean(data) for fleet in fleets]
        if not all(verdicts):
            folder = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-"))
            for fleet in fleets:
                fleet.keep_logs(folder)
            print(f"  The workers' logs are in {folder}.")
    return all(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1)
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--transactions", type=int, default=3_000_000, help="for each guarantee")
    parser.add_argument("--publish-scores", action="store_true", help="audit every score too")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data = SoakData.make(Path(folder), asked.transactions)
        print(f"{len(data.values):,} simulated transactions for each guarantee and seed")
        verdicts = [is_clean(seed, data, asked) for seed in asked.seed]
    print("Clean." if all(verdicts) else "NOT CLEAN.")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
