"""A worker's CPU time for each shape of feed, against that for the clean, flat record."""

import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from benchmarks.commands import run
from benchmarks.shapes import CLEAN, WIDE_CLEAN, Row, Shape, shapes
from benchmarks.side_by_side import Backlog, drain_side_by_side, send_plainly
from fraudcore.contract.messages import REPLAY_FIELD
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudstream.scratch import scratch_topics
from producer.encode import Lap
from producer.feed import Feed
from tests.support.registry import running_registry

ROWS = 200_000
WIDE_ROWS = 60_000
_WIDE_COLUMNS = 500
_MOST_RECORD_BYTES = 15_000
_PARSED_FOR_TIMING = 2000


@dataclass(frozen=True)
class _Shaped(Backlog):
    sample: list[bytes]


def compare_shapes(
    kafka: Kafka, feed: Feed, folder: Path, turns: Callable[[list[str]], list[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    rows = list(islice(rows_of(feed), ROWS))
    wide_rows = _train_wide_model(folder)
    with ExitStack() as stack:
        registry_url = stack.enter_context(running_registry())
        by_name = shapes(rows[0], registry_url)
        names = turns([name for name in by_name if name not in (CLEAN, WIDE_CLEAN)])
        backlogs = {}
        for name in dict.fromkeys([CLEAN, WIDE_CLEAN, *names]):
            shape = by_name[name]
            its_rows = wide_rows if shape.is_wide else rows
            topics = scratch_topics(kafka, "shapes", len(its_rows) * _MOST_RECORD_BYTES)
            options = _worker_options(shape, folder, registry_url)
            backlogs[name] = _fill(stack.enter_context(topics), its_rows, shape, options)
        for name in names:
            clean = backlogs[WIDE_CLEAN if by_name[name].is_wide else CLEAN]
            yield name, _compare(backlogs[name], clean, by_name[name])


def _compare(backlog: _Shaped, clean: _Shaped, shape: Shape) -> dict[str, float]:
    (cpu_us, alerts), (clean_us, clean_alerts) = drain_side_by_side(backlog, clean)
    if alerts != clean_alerts:
        sys.exit(f"A shape raised {alerts} alerts, and the clean records {clean_alerts}.")
    extra_us = _extra_parsing_us(backlog.sample, clean.sample) if shape.has_extra_bytes else 0
    return {"times_clean": cpu_us / clean_us, "less_parsing": (cpu_us - extra_us) / clean_us}


def rows_of(feed: Feed) -> Iterator[Row]:
    for chunk in feed:
        _, values = chunk.transactions(Lap("0123456789ab-", "unused"), slice(None))
        for row in map(orjson.loads, values):
            del row[REPLAY_FIELD]
            yield row


def _train_wide_model(folder: Path) -> list[Row]:
    """Returns synthetic rows for it."""
    random = np.random.default_rng(0)
    names = [f"Feature_{number}" for number in range(_WIDE_COLUMNS)]
    table = pd.DataFrame(random.normal(size=(WIDE_ROWS, _WIDE_COLUMNS)).round(6), columns=names)
    labelled = table.assign(Class=table[names[0]] > 3.1)
    labelled.to_csv(folder / "wide.csv", index=False)
    training = ["train", str(folder / "wide.csv"), "--model", "tree", "--threshold", "0.5"]
    training += ["--features", f"*,{names[0]}"]
    run([sys.executable, "-m", "fraudstream", *training, "--out", str(folder / "wide")])
    return [{"id": f"wide-{number}"} | row for number, row in table.to_dict("index").items()]


def _worker_options(shape: Shape, folder: Path, registry_url: str) -> list[str]:
    options = ["--model", str(folder / "wide")] if shape.is_wide else []
    if shape.needs_registry:
        options += ["--schema-registry", registry_url]
    if shape.feed_file:
        path = folder / f"{secrets.token_hex(4)}.toml"
        path.write_text(shape.feed_file)
        options += ["--feed", str(path)]
    return options


def _fill(cluster: Cluster, rows: list[Row], shape: Shape, options: list[str]) -> _Shaped:
    values = list(map(shape.write, rows))
    send_plainly(cluster, [row["id"] for row in rows], values)
    return _Shaped(cluster, len(rows), options, values[:_PARSED_FOR_TIMING])


def _extra_parsing_us(values: list[bytes], clean_values: list[bytes]) -> float:
    """How much longer orjson alone takes over one of these than over a clean record."""
    turns = [(_parsing_us(values), _parsing_us(clean_values)) for _ in range(15)]
    longer, clean = (min(times) for times in zip(*turns, strict=True))
    return longer - clean


def _parsing_us(values: list[bytes]) -> float:
    started = time.process_time()
    for value in values:
        document = orjson.loads(value)
        if isinstance(document, str):
            orjson.loads(document)
    return 1e6 * (time.process_time() - started) / len(values)
