"""What fifty rules and a list of a million cards cost a worker, and how soon a list takes effect.

Every feed here is synthetic. The worker without rules gets the same records.
"""

import argparse
import io
import json
import math
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.commands import new_group, our_worker
from benchmarks.history_drain import fill
from benchmarks.run import report
from benchmarks.side_by_side import Backlog, drain_side_by_side
from fraudcore.contract.reading import parse_alerts
from fraudcore.files.file import DataFile
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.bench.load_test import RECORD_BYTES
from fraudstream.scratch import scratch_kafka, scratch_topics
from models.bundle import load
from producer.feed import Feed
from producer.pacing import Rate
from producer.replay import Replay
from producer.simulator import TRAINING_START_S, simulate
from tests.support.files import generated_table

STEADY_PER_S = 10_000
_STEADY_S = 15
_LISTED_CARDS = 1_000_000
_FIRST_CARD = 9_999_000_000_000_001
_CARRIED = ("card", "merchant", "country", "distance")
_BY_MERCHANT = "rule 1"
_COUNTRIES = [first + second for first in "BCDEFGH" for second in "KLMRSTU"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backlog", type=int, default=600_000)
    options = parser.parse_args()
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, scratch_kafka(warmed_up=True) as node:
        kafka = Kafka(node.address)
        for name in ("shipped:forest", "shipped:cards"):
            folder = Path(scratch, name.removeprefix("shipped:"))
            folder.mkdir()
            model = load(name)
            table = _table(name, options.backlog)
            table.to_csv(folder / "feed.csv", index=False)
            _write_rules(folder, table, name)
            busiest = table.merchant.value_counts().idxmax()
            plain = ["--model", name]
            ruled = [*plain, "--rules", str(folder / "rules.toml")]
            with Feed(DataFile([folder / "feed.csv"]), model, carry=_CARRIED) as feed:
                for _ in range(options.rounds):
                    figures = _drain(kafka, feed, plain, ruled)
                    steady_s = [_steady(kafka, feed, one) for one in (plain, ruled)]
                    figures["steady_times"] = steady_s[1] / steady_s[0]
                    figures |= _reload(kafka, feed, ruled, folder, busiest)
                    print(f"  {name}: {figures}", file=sys.stderr)
                    runs[name].append(figures)
    report("A worker with rules, against one without", runs)


def _table(model: str, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    if model == "shipped:cards":
        lines = simulate(rows // 140, 60, TRAINING_START_S, seed=2)
        table = pd.read_csv(io.BytesIO(b"".join(lines))).head(rows)
    else:
        table = generated_table(rows)
        table["card"] = _FIRST_CARD + random.integers(100_000, size=rows)
        table["merchant"] = [f"Shop {number}" for number in random.integers(5000, size=rows)]
    table["country"] = random.choice(_COUNTRIES, len(table))
    table["distance"] = random.exponential(50, len(table)).round(1)
    return table


def _write_rules(folder: Path, table: pd.DataFrame, model: str) -> None:
    """Two rules look in a list. Each other has three or four tests, and is seldom met."""
    if model == "shipped:cards":
        amount = "amount"
        rare = ["card_count_1h > 6", "amount_to_card_mean_30d > 25", "card_sum_1d > 4000"]
    else:
        amount = "Amount"
        rare = ["V14 < -9", "abs(V4) > 11", "V10 + V12 < -17"]
    whens = ["card in cards", "merchant in blocked"]
    for number in range(48):
        often = [
            f"{amount} > {5 + number}",
            f"country in {_COUNTRIES[number % 20 : number % 20 + 4]}",
            f"merchant not in blocked and distance > {number}",
            f"country != '{_COUNTRIES[number]}'",
        ][number % 4]
        whens.append(f"{often} and ({rare[number % 3]} or distance > {500 + number})")
    lines = ["[lists]", 'cards = "cards.txt"', 'blocked = "blocked.txt"']
    for number, when in enumerate(whens):
        lines += ["[[rule]]", f'name = "rule {number}"', f"when = {json.dumps(when)}"]
        lines += ['then = "suppress"' if number % 24 == 23 else 'then = "alert"']
        lines += ["trial = true"] * (number % 10 == 9)
    (folder / "rules.toml").write_text("\n".join(lines))
    in_use = table.card.unique()[::2000].tolist()
    others = range(4 * 10**15, 4 * 10**15 + _LISTED_CARDS - len(in_use))
    (folder / "cards.txt").write_text("".join(f"{card}\n" for card in [*in_use, *others]))
    (folder / "blocked.txt").write_text("".join(f"Closed {number}\n" for number in range(1000)))


def _drain(kafka: Kafka, feed: Feed, plain: list[str], ruled: list[str]) -> dict[str, float]:
    with ExitStack() as stack:
        backlogs = []
        for options in (plain, ruled):
            cluster = stack.enter_context(scratch_topics(kafka, "rules", feed.rows * RECORD_BYTES))
            fill(cluster, feed)
            backlogs.append(Backlog(cluster, feed.rows, options))
        (plain_us, plain_alerts), (ruled_us, ruled_alerts) = drain_side_by_side(*backlogs)
    return {"drain_times": ruled_us / plain_us, "alerts_times": ruled_alerts / plain_alerts}


def _start_worker(kafka: Kafka, options: list[str], stack: ExitStack) -> tuple[Cluster, int]:
    cluster = stack.enter_context(scratch_topics(kafka, "rules"))
    group = new_group(cluster)
    pid = stack.enter_context(our_worker(cluster, group, options))
    while not cluster.members(group):
        time.sleep(0.1)
    return cluster, pid


def _steady(kafka: Kafka, feed: Feed, options: list[str]) -> float:
    """Returns the worker's CPU seconds for a stretch of traffic that it keeps up with."""
    with ExitStack() as stack:
        cluster, pid = _start_worker(kafka, options, stack)
        replay = Replay(cluster, feed)
        marks = []
        for _ in replay.steps(Rate(STEADY_PER_S)):
            # The first three seconds warm the worker up.
            if replay.sent >= STEADY_PER_S * (3 + _STEADY_S * len(marks)):
                marks.append(sum(psutil.Process(pid).cpu_times()[:2]))
            if len(marks) == 2:
                break
        replay.confirm()
    return marks[1] - marks[0]


def _reload(
    kafka: Kafka, feed: Feed, options: list[str], folder: Path, merchant: str
) -> dict[str, float]:
    """Times the merchant's first alert. The million cards are written anew at the same moment."""
    additions = {folder / "cards.txt": "1", folder / "blocked.txt": merchant}
    with ExitStack() as stack:
        cluster, pid = _start_worker(kafka, options, stack)
        worker = psutil.Process(pid)
        alerts = stack.enter_context(Reader(cluster, cluster.kafka.topics.alerts, Start()))
        replay = Replay(cluster, feed)
        saved_at = math.inf
        resident_mb = []
        for _ in replay.steps(Rate(STEADY_PER_S), loop=True):
            if any(_BY_MERCHANT in one.alert.rules for one in parse_alerts(alerts.read(0))):
                break
            if saved_at < math.inf:
                resident_mb.append(worker.memory_info().rss / 1e6)
            elif replay.sent > 3 * STEADY_PER_S:
                saved_at = time.monotonic()
                for path, value in additions.items():
                    listed = path.read_text()
                    stack.callback(path.write_text, listed)
                    path.write_text(f"{value}\n{listed}")
        took_s = time.monotonic() - saved_at
        replay.confirm()
    return {"reload_s": took_s, "usual_mb": resident_mb[0], "reloading_mb": max(resident_mb)}


if __name__ == "__main__":
    main()
