"""In each contest, the contenders take turns, round after round."""

import json
import os
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import new_group, our_command, our_worker, run, running
from benchmarks.costs import compare_costs
from benchmarks.environments import peer_command
from benchmarks.feeds import compare_shapes
from fraudcore.files.file import DataFile
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.bench.load_test import RECORD_BYTES, alerted_ids
from fraudstream.scratch import scratch_topics
from models.bundle import load
from producer.encode import Lap
from producer.feed import Feed
from producer.load.drain import Drain, audit, fill_backlog, sample_usage
from producer.load.latency import measure_latency

Figures = dict[str, float]
Results = Iterator[tuple[str, Figures]]

OURS = "fraudstream"
PEERS = {
    "textbook Faust": ("faust", "faust_textbook.py"),
    "Quix Streams": ("quix", "quix.py"),
    "Kafka Streams": ("java", "StreamsForest.java"),
    "Kafka Streams, 100 ms": ("java", "StreamsForest.java"),
    "Kafka Streams, 20 ms": ("java", "StreamsForest.java"),
    "ONNX loop": ("loop", "onnx_loop.py"),
    "bare loop": ("loop", "bare_loop.py"),
    "echo loop": ("loop", "echo_loop.py"),
    "ready-made bytes": ("loop", "ready_bytes.py"),
}
_READ_CSV = "import sys, pandas; pandas.read_csv(sys.argv[1])"
_EXACTLY_ONCE = ["--guarantee", "exactly-once"]
OUR_VARIANTS = {OURS: [], "fraudstream, exactly once": _EXACTLY_ONCE}
_STEADY_PER_S = 10_000
_WARM_UP_S = 3
_JAVA_WARM_UP_S = 20
_MEASURED_S = 10


@dataclass(frozen=True)
class Contests:
    kafka: Kafka
    feed: Feed
    data: DataFile | None
    folder: Path
    rounds: int
    backlog: int
    skipped: list[str]

    def drain(self) -> Results:
        names = [*OUR_VARIANTS, "textbook Faust", "Quix Streams"]
        names += ["Kafka Streams", "ONNX loop", "bare loop"]
        with scratch_topics(self.kafka, "peers", self.backlog * RECORD_BYTES) as cluster:
            backlog = len(fill_backlog(cluster, self.feed, self.backlog))
            (self.folder / "backlog").write_text(str(backlog))
            # An untimed first run warms the broker up, and shows which alerts to expect.
            self._drain(cluster, OURS, backlog, set())
            our_alerts = alerted_ids(cluster)
            for name in self._turns(names):
                expected = {b"first", b"last"} if name == "bare loop" else our_alerts
                drain = self._drain(cluster, name, backlog, expected)
                if drain.delivery.missing or drain.delivery.duplicated:
                    sys.exit(f"{name} raised other alerts than {OURS}: {drain.delivery}")
                yield name, {"per_s": drain.per_s, "cpu_us": drain.cpu_us, "peak_mb": drain.peak_mb}

    def latency(self) -> Results:
        return self._latency(["echo loop"], self.feed, our_options=[])

    def latency_with_history(self) -> Results:
        with Feed(None, load("shipped:cards"), limit=_STEADY_PER_S * 20) as feed:
            yield from self._latency(["echo loop"], feed, ["--model", "shipped:cards"])

    def latency_exactly_once(self) -> Results:
        """A worker commits at least every 100 ms, and at most every 20. Streams is run at both."""
        peers = ["Kafka Streams, 100 ms", "Kafka Streams, 20 ms"]
        return self._latency(peers, self.feed, _EXACTLY_ONCE)

    def costs(self) -> Results:
        return compare_costs(self.kafka, self.feed, self._turns)

    def replay(self) -> Results:
        messages: list[tuple[bytes, bytes]] = []
        for chunk in self.feed:
            keys, values = chunk.transactions(Lap("0123456789ab-", "0123456789ab"), slice(None))
            messages.extend(zip(keys, values, strict=True))
        (self.folder / "messages.pickle").write_bytes(pickle.dumps(messages))
        with scratch_topics(self.kafka, "peers") as cluster:
            for name in self._turns([OURS, "ready-made bytes"]):
                started = time.monotonic()
                if name == OURS:
                    rows = str(self.data or "--synthetic")
                    command = our_command(cluster, "replay", rows, "--rate", "max")
                    log = run(command).stderr
                    sending_s = float(re.findall(r"rows in ([\d.]+) s", log)[0])
                else:
                    command = self._peer_command(cluster, name, group="none")
                    sending_s = float(run(command).stdout)
                whole_s = time.monotonic() - started
                yield name, {"per_s": len(messages) / sending_s, "whole_command_s": whole_s}

    def feeds(self) -> Results:
        return compare_shapes(self.kafka, self.feed, self.folder, self._turns)

    def score(self) -> Results:
        """There is no synthetic file, so this runs only with --data."""
        if not self.data:
            return
        table = str(self.data)
        commands = {
            OURS: [sys.executable, "-m", "fraudstream", "score", table],
            "pandas.read_csv": [sys.executable, "-c", _READ_CSV, table],
        }
        for name in self._turns(list(commands)):
            before = os.times()
            run(commands[name])
            after = os.times()
            cpu_s = after.children_user - before.children_user
            cpu_s += after.children_system - before.children_system
            yield name, {"cpu_s": cpu_s, "whole_command_s": after.elapsed - before.elapsed}

    def kernel(self) -> Results:
        command = peer_command("kernels", "kernels.py")
        command += [str(self.folder), str(self.rounds)]
        repository = Path(__file__).parents[1]
        output = run(command, PYTHONPATH=str(repository)).stdout
        by_batch_size = json.loads(output)
        for name in by_batch_size["1"]:
            yield name, {f"us_at_{size}": times[name] for size, times in by_batch_size.items()}

    def _turns(self, names: list[str]) -> list[str]:
        one_round = [name for name in names if name not in self.skipped]
        return one_round * self.rounds

    def _drain(self, cluster: Cluster, name: str, backlog: int, expected: set[bytes]) -> Drain:
        group = new_group(cluster)
        with Reader(cluster, cluster.kafka.topics.alerts, Start(last=0), fixed=True) as alerts:
            with self._running(cluster, name, group, []) as pid:
                usage = sample_usage(cluster, group, [pid], backlog, lambda: None)
            return audit(alerts, expected, backlog, usage)

    def _latency(self, peers: list[str], feed: Feed, our_options: list[str]) -> Results:
        options = {
            OURS: ["--publish-scores", "--start", "latest", *our_options],
            "Kafka Streams, 100 ms": ["100"],
            "Kafka Streams, 20 ms": ["20"],
        }
        for name in self._turns([OURS, *peers]):
            with scratch_topics(self.kafka, "peers") as cluster:
                group = new_group(cluster)
                with self._running(cluster, name, group, options.get(name, [])):
                    while not cluster.members(group):
                        time.sleep(0.1)
                    time.sleep(1)  # The contender needs a moment to find the topic's end.
                    measured = measure_latency(
                        cluster,
                        feed,
                        _STEADY_PER_S,
                        warm_up_s=_JAVA_WARM_UP_S if "Streams" in name else _WARM_UP_S,
                        duration_s=_MEASURED_S,
                        check=lambda: None,
                    )
            if measured.delivery.missing:
                sys.exit(f"{name} lost records: {measured.delivery}")
            yield name, {f"{point}_ms": value for point, value in measured.latency_ms.items()}

    def _running(
        self, cluster: Cluster, name: str, group: str, options: list[str]
    ) -> AbstractContextManager[int]:
        if name in OUR_VARIANTS:
            return our_worker(cluster, group, OUR_VARIANTS[name] + options)
        command = self._peer_command(cluster, name, group) + options
        return running(command, stdout=subprocess.DEVNULL, cwd=self.folder)

    def _peer_command(self, cluster: Cluster, name: str, group: str) -> list[str]:
        environment, script = PEERS[name]
        arguments = [cluster.kafka.broker, cluster.kafka.topics.prefix, group, str(self.folder)]
        return peer_command(environment, script) + arguments
