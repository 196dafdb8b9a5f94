"""The four contests. In each, the contenders take turns, round after round."""

import json
import os
import pickle
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.environments import peer_command
from fraudcore.files.file import DataFile
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream import children
from fraudstream.bench.load_test import RECORD_BYTES
from fraudstream.scratch import scratch_topics
from producer.feed import Feed
from producer.load.drain import Drain, audit, fill, watch
from producer.load.latency import measure_latency

Figures = dict[str, float]
Results = Iterator[tuple[str, Figures]]

OURS = "fraudstream"
PEERS = {
    "textbook Faust": ("faust", "faust_textbook.py"),
    "Quix Streams": ("quix", "quix.py"),
    "ONNX loop": ("loop", "onnx_loop.py"),
    "bare loop": ("loop", "bare_loop.py"),
    "echo loop": ("loop", "echo_loop.py"),
    "ready-made bytes": ("loop", "ready_bytes.py"),
}
OUR_VARIANTS = {OURS: [], "fraudstream, exactly once": ["--guarantee", "exactly-once"]}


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
        names = [*OUR_VARIANTS, "textbook Faust", "Quix Streams", "ONNX loop", "bare loop"]
        with scratch_topics(self.kafka, "peers", self.backlog * RECORD_BYTES) as cluster:
            backlog = len(fill(cluster, self.feed, self.backlog))
            (self.folder / "backlog").write_text(str(backlog))
            alerts = cluster.kafka.topics.alerts
            self._drain(cluster, OURS, backlog, set())  # warms the broker; gives the alerts due
            with Reader(cluster, alerts, Start()) as reader:
                due = {alert.key() for records in reader.backlog() for alert in records}
            for name in self._turns(names):
                expected = {b"first", b"last"} if name == "bare loop" else due
                run = self._drain(cluster, name, backlog, expected)
                if run.accounts.missing or run.accounts.duplicated:
                    sys.exit(f"{name} raised other alerts than {OURS}: {run.accounts}")
                yield name, {"per_s": run.per_s, "cpu_us": run.cpu_us, "peak_mb": run.peak_mb}

    def latency(self) -> Results:
        with scratch_topics(self.kafka, "peers") as cluster:
            for name in self._turns([*OUR_VARIANTS, "echo loop"]):
                options = ["--publish-scores", "--start", "latest"]
                with self._running(cluster, name, options) as (group, _):
                    while not cluster.members(group):
                        time.sleep(0.1)
                    time.sleep(1)  # to find the topic's end
                    timing = {"warm_up_s": 3, "duration_s": 7}
                    run = measure_latency(cluster, self.feed, 10_000, check=lambda: None, **timing)
                if run.accounts.missing:
                    sys.exit(f"{name} lost records: {run.accounts}")
                yield name, {f"{point}_ms": value for point, value in run.latency_ms.items()}

    def replay(self) -> Results:
        parts = (chunk.transactions("0123456789ab-", slice(None)) for chunk in self.feed)
        messages = [pair for keys, values in parts for pair in zip(keys, values, strict=True)]
        (self.folder / "messages.pickle").write_bytes(pickle.dumps(messages))
        with scratch_topics(self.kafka, "peers") as cluster:
            for name in self._turns([OURS, "ready-made bytes"]):
                started = time.monotonic()
                if name == OURS:
                    rows = str(self.data or "--synthetic")
                    said = _run([*_ours(cluster, "replay"), rows, "--rate", "max"]).stderr
                    sending_s = float(re.findall(r"rows in ([\d.]+) s", said)[0])
                else:
                    sending_s = float(_run(self._peer(cluster, name, "none")).stdout)
                whole_s = time.monotonic() - started
                yield name, {"per_s": len(messages) / sending_s, "whole_command_s": whole_s}

    def kernel(self) -> Results:
        command = [*peer_command("kernels", "kernels.py"), str(self.folder), str(self.rounds)]
        timed = json.loads(_run(command, PYTHONPATH=str(Path(__file__).parents[1])).stdout)
        for name in timed["1"]:
            yield name, {f"us_at_{size}": figures[name] for size, figures in timed.items()}

    def _turns(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.skipped] * self.rounds

    def _drain(self, cluster: Cluster, name: str, backlog: int, due: set[bytes]) -> Drain:
        with Reader(cluster, cluster.kafka.topics.alerts, Start(last=0), fixed=True) as alerts:
            with self._running(cluster, name, []) as (group, process):
                usage = watch(cluster, group, [process.pid], backlog, lambda: None)
            return audit(alerts, due, backlog, usage)

    @contextmanager
    def _running(
        self, cluster: Cluster, name: str, our_options: list[str]
    ) -> Iterator[tuple[str, children.Process]]:
        group = cluster.kafka.topics.prefix + secrets.token_hex(4)
        if name in OUR_VARIANTS:
            ours = [*_ours(cluster, "worker"), "--group", group, *OUR_VARIANTS[name], *our_options]
            process = children.spawn(ours, stderr=subprocess.DEVNULL)
        else:
            peer = self._peer(cluster, name, group)
            process = children.spawn(peer, stdout=subprocess.DEVNULL, cwd=self.folder)
        try:
            yield group, process
        finally:
            children.stop(process)

    def _peer(self, cluster: Cluster, name: str, group: str) -> list[str]:
        where = [cluster.kafka.broker, cluster.kafka.topics.prefix, group, str(self.folder)]
        return [*peer_command(*PEERS[name]), *where]


def _ours(cluster: Cluster, command: str) -> list[str]:
    where = ["--broker", cluster.kafka.broker, "--topic-prefix", cluster.kafka.topics.prefix]
    return [sys.executable, "-m", "fraudstream", command, *where]


def _run(command: list[str], **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    if done.returncode:
        sys.exit(done.stderr)
    return done
