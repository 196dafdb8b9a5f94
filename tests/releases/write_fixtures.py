"""Has a released fraudstream write one of everything that users store, from generated rows.

Run it once for each release, against a broker of its own:

    python tests/releases/write_fixtures.py PATH/TO/fraudstream localhost:9092 tests/releases/0.1.0

It imports nothing of fraudstream, so that all of the output is the release's own.
"""

import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

ROLES = "--label bad --time booked --amount amount --id ref --folds 2"
BUNDLES = {
    "forest": "--set n_estimators=8",
    "dnn": "--set layers=[8,4] --set epochs=40 --features amount,distance",
    "ensemble": "--set extra-trees.n_estimators=3 --set boosting.max_iter=8 --set dnn.layers=[4]",
}
GROUP = "fraud.workers"
WORK_S = 8


def generated_rows(count, seed):
    random = np.random.default_rng(seed)
    bad = random.random(count) < 0.15
    ages = random.normal(45 - 12 * bad, 9).round()
    return pd.DataFrame(
        {
            "ref": [f"t{seed}-{row}" for row in range(count)],
            "booked": pd.date_range(f"202{seed}-03-01", periods=count, freq="17min"),
            "amount": random.lognormal(3 + 1.5 * bad, 0.6).round(2),
            "distance": random.gamma(2, 5 + 25 * bad).round(1),
            "age": np.where(random.random(count) < 0.1 + 0.3 * bad, np.nan, ages),
            "channel": np.where(
                bad & (random.random(count) < 0.7),
                "web",
                random.choice(["web", "shop", "phone", ""], count),
            ),
            "bad": bad.astype(int),
        }
    )


def write_bundles(program, folder):
    training = folder / "training.csv"
    generated_rows(400, seed=4).to_csv(training, index=False)
    rows = generated_rows(40, seed=5)
    rows.loc[0, "channel"] = "never seen"
    rows.to_csv(folder / "rows.csv", index=False)
    for kind, options in BUNDLES.items():
        bundle = folder / kind
        train = ["train", training, "--model", kind, "--out", bundle, *ROLES.split()]
        subprocess.run([program, *train, *options.split()], check=True)
        outputs = {
            f"{kind}-scores.csv": ["score", folder / "rows.csv"],
            f"{kind}-card.txt": ["model", "show"],
        }
        for name, command in outputs.items():
            printed = subprocess.check_output([program, *command, "--model", bundle])
            (folder / name).write_bytes(printed)
    training.unlink()


def write_records(program, broker, folder):
    options = ["--broker", broker, "--model", folder / "forest", "--carry", "channel"]
    replay = [program, "replay", folder / "rows.csv", "--rate", "max", *options]
    subprocess.run(replay, check=True)
    producer = Producer({"bootstrap.servers": broker, "message.max.bytes": 2_000_000})
    refused = b'{"booked": "2025-03-01 00:00:00", "amount": "lots", "distance": 3}'
    producer.produce("fraud.transactions", refused, b"key", 0, headers=[("trace", b"abc")])
    producer.produce("fraud.transactions", b"x" * 1_040_000, b"large", 0)
    producer.flush()

    with subprocess.Popen([program, "worker", "--shadow", folder / "dnn", *options]) as worker:
        time.sleep(WORK_S)
        worker.terminate()
    with closing(Consumer({"bootstrap.servers": broker, "group.id": GROUP})) as onlooker:
        [committed] = onlooker.committed([TopicPartition("fraud.transactions", 0)], timeout=10)
    (folder / "commit-metadata.json").write_text(committed.metadata + "\n")

    topics = ("alerts", "labels", "dead-letters")
    records = {topic: read_topic(broker, f"fraud.{topic}") for topic in topics}
    (folder / "records.json").write_text(json.dumps(records, indent=1) + "\n")


def read_topic(broker, topic):
    settings = {"group.id": "fixtures", "enable.partition.eof": True, "enable.auto.commit": False}
    with closing(Consumer({"bootstrap.servers": broker, **settings})) as consumer:
        unfinished = set(consumer.list_topics(topic).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
        records = []
        while unfinished:
            record = consumer.poll()
            if record.error():
                unfinished.discard(record.partition())
                continue
            headers = [[name, value.decode()] for name, value in record.headers() or []]
            key, value = record.key().decode(), record.value().decode()
            records.append({"key": key, "value": value, "headers": headers})
    return records


if __name__ == "__main__":
    program, broker, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    folder.mkdir()
    write_bundles(program, folder)
    write_records(program, broker, folder)
