"""A simulated table of cards, a model with history, and a team's own producer for them."""

import io
from dataclasses import dataclass
from pathlib import Path

import orjson
import pandas as pd
from confluent_kafka import Producer

from producer.simulator import TRAINING_START_S, simulate
from tests.support.processes import run

ROLES = ["--label", "fraud", "--time", "time", "--amount", "amount", "--id", "ref"]
HISTORY = ["--card", "card", "--merchant", "merchant", "--label-delay", "2d"]
# Unlike trees, a linear model's score moves with any change in any feature.
QUICKLY = ["--model", "logistic", "--threshold", "0.05"]
DELAY = pd.Timedelta(days=2)
PARTITIONERS = {"murmur2": "murmur2_random", "crc32": "consistent_random"}


def card_table(cards=120, days=100):
    text = b"".join(simulate(cards, days, TRAINING_START_S, seed=3))
    table = pd.read_csv(io.BytesIO(text), dtype={"card": str})
    table.insert(0, "ref", [f"t-{row}" for row in table.index])
    return table


def scores_of(path, model, *options):
    output = run("score", path, "--model", model, *options).stdout
    return pd.read_csv(io.StringIO(output), dtype={"id": str}).set_index("id")


@dataclass
class CardData:
    table: pd.DataFrame
    path: Path
    model: Path
    scores: pd.DataFrame

    @classmethod
    def make(cls, folder, table, *options):
        path, model = folder / "cards.csv", folder / "model"
        table.to_csv(path, index=False)
        run("train", path, *ROLES, *HISTORY, *QUICKLY, *options, "--out", model)
        return cls(table, path, model, scores_of(path, model))

    def days(self, first, end):
        day = (pd.to_datetime(self.table.time) - pd.Timestamp(TRAINING_START_S, unit="s")).dt.days
        return self.table[(day >= first) & (day < end)]

    def assert_scored_as_offline(self, results, rows, tolerance=1e-12):
        """`results` may repeat, and each has to be right."""
        assert {result["transaction_id"] for result in results} == set(rows.ref)
        expected = self.scores.score.to_dict()
        wrong = [
            one
            for one in results
            if abs(one["score"] - expected[one["transaction_id"]]) > tolerance
        ]
        assert not wrong, f"{len(wrong)} of {len(results)} are wrong, such as {wrong[0]}"


def send_labels(site, rows, delay=DELAY):
    frauds = rows[rows.fraud == 1]
    known_ats = pd.to_datetime(frauds.time) + delay
    labels = [
        {
            "transaction_id": fraud.ref,
            "fraud": True,
            "amount": fraud.amount,
            "merchant": fraud.merchant,
            "known_at": known_at.isoformat(),
        }
        for fraud, known_at in zip(frauds.itertuples(), known_ats, strict=True)
    ]
    site.produce(map(orjson.dumps, labels), "labels")


def send(site, rows, partitioner="murmur2", key="card", topic="transactions", labels=True):
    """Sends as a team's own systems would: cards as JSON integers, and labels with no token."""
    if labels:
        send_labels(site, rows)
    producer = Producer(site.config | {"partitioner": PARTITIONERS[partitioner]})
    for row in rows.drop(columns="fraud").to_dict("records"):
        value = orjson.dumps(row | {"card": int(row["card"])})
        producer.produce(site.prefix + topic, value, row[key])
    assert producer.flush(30) == 0
