"""The dashboard with a thousand synthetic alerts and with a million, each spread over 90 days."""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import psutil

from benchmarks.commands import our_command
from fraudcore.contract.durations import DAY_S
from fraudcore.contract.labels import label_for
from fraudcore.contract.messages import FROM_CHARGEBACK, Alert, ModelIdentity, Reason, Token
from fraudcore.contract.times import iso_date
from fraudcore.kafka.cluster import USUAL_RECORD_LIMIT, Cluster
from fraudcore.kafka.sender import Sender
from fraudcore.kafka.settings import Kafka, Topics
from fraudstream import children
from fraudstream.scratch import scratch_kafka
from models.bundle import load

SPAN_S = 90 * DAY_S
MODEL = load("shipped:cards")
REPEATS = 21
SEARCHES = {
    "The latest alerts": {},
    "The oldest alert, by its id": {"search": "t-0"},
    "A word that every alert has": {"search": "boosting"},
    "The start of such a word": {"search": "boost"},
    "A merchant and a reason": {"search": "shop-7 card_count_1d"},
    "A word that none has": {"search": "nowhere"},
    "A rare amount": {"min_amount": 5000},
    "A rare amount and a common word": {"min_amount": 5000, "search": "boosting"},
    "Missed frauds": {"list": "missed"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    counts = (1000, parser.parse_args().alerts)
    with scratch_kafka(warmed_up=True) as node:
        columns = []
        for count in counts:
            cluster = Cluster(Kafka(node.address, Topics(f"of-{count}.")))
            fill(cluster, count)
            columns.append(measure(cluster))
    print(f"| | {' | '.join(f'{count:,} alerts' for count in counts)} |")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


def fill(cluster: Cluster, count: int) -> None:
    """A card has three alerts on average. A fifth have a label, and a fraud in twenty is missed."""
    topics = cluster.kafka.topics
    cluster.ensure_topics([topics.alerts, topics.labels])
    sender = Sender(cluster.kafka, USUAL_RECORD_LIMIT, {"compression.type": "lz4"})
    chance = random.Random(0)
    start_s = time.time() - SPAN_S
    for number in range(count):
        at_s = start_s + SPAN_S * number / count
        alert = make_alert(chance, number, at_s, cards=count // 3)
        messages: list[tuple[str, Any]] = [(topics.alerts, alert)]
        label = replace(label_for(alert, fraud=True), source=FROM_CHARGEBACK)
        if number % 5 == 0:
            messages.append((topics.labels, label))
        if number % 100 == 0:
            messages.append((topics.labels, replace(label, transaction_id=f"missed-{number}")))
        for topic, message in messages:
            value = orjson.dumps(message)
            sender.producer.produce(
                topic, value, message.transaction_id, timestamp=int(1000 * at_s)
            )
        if number % 5000 == 0:
            sender.confirm()
    sender.confirm()


def make_alert(chance: random.Random, number: int, at_s: float, cards: int) -> Alert:
    card = chance.randrange(cards)
    features = chance.sample(list(MODEL.meanings), 5)
    return Alert(
        transaction_id=f"t-{number}",
        score=chance.uniform(0.5, 1),
        threshold=0.5,
        model=ModelIdentity(MODEL.name, MODEL.hash),
        amount=round(chance.lognormvariate(4, 1.3), 2),
        transaction_time=iso_date(at_s),
        scored_at=str(iso_date(at_s)),
        reasons=[
            Reason(name, chance.expovariate(0.1), 0.1, 1.0, MODEL.meanings[name])
            for name in features
        ],
        synthetic=True,
        card=Token(f"{card:016x}", f"…{card % 10_000:04d}"),
        merchant=f"shop-{chance.randrange(2000)}",
        card_history={
            name: round(chance.expovariate(0.1), 2) for name in MODEL.of_the_card.values()
        },
    )


def measure(cluster: Cluster) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--review", "--analyst", "a", "--http", "127.0.0.1:0", "--index", folder]
        started = time.monotonic()
        command = our_command(cluster, "dashboard", *options)
        with children.spawn(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                process.stdout.readline()
                url, token = re.search(
                    r"(http\S+)#\S*token=(\S+)", process.stdout.readline()
                ).groups()
                ask = partial(request, url, token)
                resident = []
                while not (state := ask("state")["state"]) or state["unindexed"]:
                    resident.append(psutil.Process(process.pid).memory_info().rss)
                    time.sleep(0.2)
                figures = {"Building the index": f"{time.monotonic() - started:.0f} s"}
                figures |= time_requests(ask)
                resident.append(psutil.Process(process.pid).memory_info().rss)
            finally:
                process.terminate()
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
    first_half = resident[: len(resident) // 2]
    return figures | {
        "Peak memory in the build's first half": f"{max(first_half) / 1e6:.0f} MB",
        "Peak memory in all": f"{max(resident) / 1e6:.0f} MB",
        "The index on disk": f"{size / 1e6:,.0f} MB",
    }


def time_requests(ask: Callable[..., Any]) -> dict[str, str]:
    def decide_a_case() -> None:
        alerts = {row["id"]: 0 for row in ask("case", {})["case"]["open"]}
        ask("verdict", {"alerts": alerts, "fraud": False})

    requests = {
        name: partial(ask, f"list?{urllib.parse.urlencode(search)}")
        for name, search in SEARCHES.items()
    }
    requests["The queue and the next case"] = partial(ask, "case", {})
    requests["That, and a verdict on it"] = decide_a_case
    figures = {}
    for name, one in requests.items():
        took_s = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            one()
            took_s.append(time.perf_counter() - started)
        figures[name] = f"{1000 * statistics.median(took_s):.1f} ms"
    return figures


def request(url: str, token: str, path: str, posted: dict[str, Any] | None = None) -> Any:
    body = None if posted is None else orjson.dumps({"tab": "1", **posted})
    headers = {"Content-Type": "application/json", "X-Fraudstream-Token": token}
    with urllib.request.urlopen(urllib.request.Request(url + path, body, headers)) as reply:
        return orjson.loads(reply.read())


if __name__ == "__main__":
    main()
