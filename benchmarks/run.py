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
from fraudcore.contract.rows import Rows
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_chunks
from fraudcore.generated import generate
from fraudcore.kafka.settings import Kafka
from fraudstream.bench.load_test import warm_broker_up
from fraudstream.scratch import scratch_kafka
from models.bundle import load, locate
from producer.feed import Feed

CONTESTS = (
    "kernel",
    "drain",
    "latency",
    "latency_with_history",
    "latency_exactly_once",
    "costs",
    "replay",
    "score",
    "feeds",
)
KERNEL_ROWS = 60_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=lambda name: DataFile([Path(name)]),
        help="real rows, in place of synthetic ones",
    )
    parser.add_argument("--only", choices=CONTESTS, action="append")
    parser.add_argument("--skip", action="append", default=[], help="a contender's name")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--backlog", type=int, default=500_000)
    options = parser.parse_args()
    chosen = options.only or CONTESTS
    needs_peers = not {"costs", "score", "feeds"}.issuperset(chosen)
    if needs_peers:
        # Every peer is installed now, so that no installation runs while something is being timed.
        for environment, script in PEERS.values():
            peer_command(environment, script)
    print(f"Rows: {options.data or 'synthetic'}. Medians of {options.rounds}, with their ranges.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Feed(options.data, load("shipped:forest")) as feed,
    ):
        if needs_peers:
            convert_forest(options.data, Path(scratch))
        with scratch_kafka(warmed_up=True) as node:
            warm_broker_up(Kafka(node.address))
            contests = Contests(
                kafka=Kafka(node.address),
                feed=feed,
                data=options.data,
                folder=Path(scratch),
                rounds=options.rounds,
                backlog=options.backlog,
                skipped=options.skip,
            )
            for contest in chosen:
                run_contest = getattr(contests, contest)
                runs = defaultdict(list)
                for name, figures in run_contest():
                    print(f"  {contest}, {name}: {figures}", file=sys.stderr)
                    runs[name].append(figures)
                report(contest, runs)


def convert_forest(data: DataFile | None, folder: Path) -> None:
    model = load("shipped:forest")
    chunks = read_chunks(data, model.schema) if data else generate(model.schema, KERNEL_ROWS)
    features = Rows.join(list(chunks)).features[-KERNEL_ROWS:]
    np.save(folder / "rows.npy", model.scaler.apply(features).astype(np.float32))
    command = peer_command("kernels", "convert.py")
    command += [str(locate("shipped:forest")), str(folder)]
    subprocess.run(command, check=True)


def report(contest: str, runs: dict[str, list[Figures]]) -> None:
    print(f"\n{contest}")
    figures = dict.fromkeys(figure for runs_of_one in runs.values() for figure in runs_of_one[0])
    for figure in figures:
        for name, contender_runs in runs.items():
            values = [run[figure] for run in contender_runs]
            median = statistics.median(values)
            spread = f"({min(values):,.2f} to {max(values):,.2f})"
            line = f"  {figure:<16}{name:<27}{median:>12,.2f} {spread:<30}"
            if OURS in runs:
                ours = statistics.median(run[figure] for run in runs[OURS])
                line += f"ours is {ours / median:.2f}x"
            print(line, flush=True)


if __name__ == "__main__":
    main()
