"""Runs fraudstream and its peers on one broker, and prints medians and ratios."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.contests import OURS, PEERS, Contests, Figures
from benchmarks.environments import peer_command
from fraudcore.contract.schema import Rows
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_chunks
from fraudcore.generated import generate
from fraudcore.kafka.settings import Kafka
from fraudstream.scratch import scratch_kafka
from models.bundle import load, locate
from producer.feed import Feed

CONTESTS = ("kernel", "drain", "latency", "replay")
KERNEL_ROWS = 60_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=lambda name: DataFile(Path(name)),
        help="real rows, in place of synthetic ones",
    )
    parser.add_argument("--only", choices=CONTESTS, action="append")
    parser.add_argument("--skip", action="append", default=[], help="a contender's name")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--backlog", type=int, default=500_000)
    asked = parser.parse_args()
    for peer in PEERS.values():
        peer_command(*peer)  # no installing while something is being timed
    print(f"Rows: {asked.data or 'synthetic'}. Medians of {asked.rounds}, with their ranges.")
    with tempfile.TemporaryDirectory() as scratch, Feed(asked.data, load("forest")) as feed:
        convert_forest(asked.data, Path(scratch))
        with scratch_kafka(warmed_up=True) as node:  # by the drains, before latency is timed
            sizes = (asked.rounds, asked.backlog, asked.skip)
            contests = Contests(Kafka(node.address), feed, asked.data, Path(scratch), *sizes)
            for contest in asked.only or CONTESTS:
                runs = defaultdict(list)
                for name, figures in getattr(contests, contest)():
                    print(f"  {contest}, {name}: {figures}", file=sys.stderr)
                    runs[name].append(figures)
                report(contest, runs)


def convert_forest(data: DataFile | None, folder: Path) -> None:
    model = load("forest")
    chunks = read_chunks(data, model.schema) if data else generate(model.schema, KERNEL_ROWS)
    features = Rows.join(list(chunks)).features[-KERNEL_ROWS:]
    np.save(folder / "rows.npy", model.scaler.apply(features).astype(np.float32))
    subprocess.run([*peer_command("kernels", "convert.py"), locate("forest"), folder], check=True)


def report(contest: str, runs: dict[str, list[Figures]]) -> None:
    print(f"\n{contest}")
    for figure in runs[OURS][0]:
        ours = statistics.median(run[figure] for run in runs[OURS])
        for name, own in runs.items():
            values = [run[figure] for run in own]
            median = statistics.median(values)
            spread = f"({min(values):,.2f} to {max(values):,.2f})"
            line = f"  {figure:<16}{name:<27}{median:>12,.2f} {spread:<30}"
            print(f"{line}ours is {ours / median:.2f}x", flush=True)


if __name__ == "__main__":
    main()
