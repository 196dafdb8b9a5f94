"""One worker's drain with history, against stream processors that keep it in their state stores.

The rows are the Fraud Detection Handbook's, and the model is a default forest trained on one week
of them. A peer has to come to our features, and if it scores them, to as many alerts as we do.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.commands import new_group, our_worker, run
from benchmarks.environments import peer_command
from benchmarks.handbook import COLUMNS, OUR_COMMAND
from benchmarks.run import report
from fraudcore.contract.rows import Rows
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream import children
from fraudstream.bench.load_test import RECORD_BYTES
from fraudstream.scratch import scratch_kafka, scratch_topics
from models.bundle import load
from models.history.frauds import COUNTS_AFTER_S
from models.history.offline import derive
from models.model import Model
from producer.feed import Feed
from producer.load.drain import audit, sample_usage
from producer.pacing import Rate
from producer.replay import Replay

OURS = "fraudstream"
TRAINING_WEEK = "--train-from 2018-07-25 --train-until 2018-08-01"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backlog", type=int, default=1_000_000)
    parser.add_argument("--skip", action="append", default=[], help="a contender's name")
    options = parser.parse_args()
    peers = {
        "Quix Streams": peer_command("quix", "quix_history.py"),
        "Kafka Streams": peer_command("java", "StreamsHistory.java"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        arguments = [*COLUMNS.split(), *TRAINING_WEEK.split(), "--out", str(folder / "model")]
        run([*OUR_COMMAND, "train", str(options.data), *arguments])
        model, data = load(str(folder / "model")), DataFile([options.data])
        rows = read_all(data, model.schema)[: options.backlog]
        describe_task(model, rows, folder)
        inputs = derive(rows, model.schema, np.arange(len(rows)))
        checksum = np.nansum(inputs[:, len(model.schema.features) :])
        alerting = rows.numbers[model.alerts(model.score(inputs))]
        alerts = {f"r-{number}".encode() for number in alerting}
        runs = defaultdict(list)
        with (
            Feed(data, model, limit=options.backlog) as feed,
            scratch_kafka(warmed_up=True) as node,
            scratch_topics(Kafka(node.address), "peers", len(rows) * RECORD_BYTES) as cluster,
        ):
            fill(cluster, feed)
            # An untimed first run warms the broker up.
            drain_ours(cluster, folder, len(rows), alerts)
            names = [name for name in (OURS, *peers) if name not in options.skip]
            for name in names * options.rounds:
                if name == OURS:
                    per_s = drain_ours(cluster, folder, len(rows), alerts)
                else:
                    per_s = drain_peer(cluster, peers[name], folder, checksum, len(alerts))
                print(f"  {name}: {per_s:,.0f} a second", file=sys.stderr)
                runs[name].append({"per_s": per_s})
    report(f"A drain of {len(rows):,} with {len(alerts):,} alerts", runs)


def describe_task(model: Model, rows: Rows, folder: Path) -> None:
    """Peers are handed the known frauds ready-made, and are timed only once they are warm."""
    schema, inputs = model.schema, model.encoder.schema
    labelled = rows[rows.frauds]
    frauds = defaultdict(list)
    merchants = labelled.key_texts(schema.keys)[schema.merchant]
    for merchant, time, amount in zip(merchants, labelled.times, labelled.amounts, strict=True):
        frauds[merchant].append([time + schema.label_delay_s + COUNTS_AFTER_S, amount])
    with np.load(folder / "model/model.npz") as arrays:
        trees = {name: array.ravel().tolist() for name, array in arrays.items()}
    task = {
        "time": schema.time,
        "amount": schema.amount,
        "merchant": schema.merchant,
        "backlog": len(rows),
        "untimed": len(rows) // 3,
        "frauds": frauds,
        "trees": trees,
        "usual": model.encoder.usual.tolist(),
        "optional": [inputs.features.index(name) for name in inputs.optional],
        "center": model.scaler.center.tolist(),
        "scale": model.scaler.scale.tolist(),
        "threshold": model.threshold,
    }
    (folder / "history.json").write_text(json.dumps(task))


def fill(cluster: Cluster, feed: Feed) -> None:
    replay = Replay(cluster, feed, "r")
    for _ in replay.steps(Rate(math.inf)):
        pass
    replay.confirm()


def drain_ours(cluster: Cluster, folder: Path, backlog: int, alerts: set[bytes]) -> float:
    group = new_group(cluster)
    with Reader(cluster, cluster.kafka.topics.alerts, Start(last=0), fixed=True) as outputs:
        with our_worker(cluster, group, ["--model", str(folder / "model")]) as pid:
            usage = sample_usage(cluster, group, [pid], backlog, lambda: None)
        drain = audit(outputs, alerts, backlog, usage)
    if drain.delivery.missing or drain.delivery.duplicated:
        sys.exit(f"The worker raised other alerts than `score`: {drain.delivery}")
    return drain.per_s


def drain_peer(
    cluster: Cluster, command: list[str], folder: Path, checksum: float, alerts: int
) -> float:
    prefix = cluster.kafka.topics.prefix
    arguments = [cluster.kafka.broker, prefix, new_group(cluster), str(folder)]
    process = children.spawn([*command, *arguments], stdout=subprocess.PIPE)
    try:
        per_s, its_checksum, *its_alerts = map(float, process.stdout.readline().split())
    finally:
        children.stop(process)
    if not math.isclose(its_checksum, checksum, rel_tol=1e-9) or its_alerts not in ([], [alerts]):
        sys.exit(f"A peer came to {its_checksum} and {its_alerts}, not {checksum} and {alerts}.")
    return per_s


if __name__ == "__main__":
    main()
