"""A worker's CPU time for each shape of feed, against that for the clean, flat record."""

import secrets
import subprocess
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
from confluent_kafka import Producer

from benchmarks.commands import our_command, run
from benchmarks.shapes import CLEAN, WIDE_CLEAN, Row, Shape, shapes
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream import children
from fraudstream.scratch import scratch_topics
from producer.feed import Feed
from producer.load.drain import audit, sample_usage
from tests.support.registry import running_registry

ROWS = 200_000
WIDE_ROWS = 20_000
_WIDE_COLUMNS = 500
_MOST_RECORD_BYTES = 15_000
_PARSED_FOR_TIMING = 2000


@dataclass(frozen=True)
class _Backlog:
    cluster: Cluster
    size: int
    options: list[str]
    parsing_us: float
    """The time that orjson alone takes for one record."""


def compare_shapes(
    kafka: Kafka, feed: Feed, folder: Path, turns: Callable[[list[str]], list[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    rows = list(islice(_rows_of(feed), ROWS))
    wide_rows = _train_wide_model(folder)
    with ExitStack() as stack:
        registry_url = stack.enter_context(running_registry())
        by_name = shapes(rows[0], registry_url)
        backlogs = {}
        for name in dict.fromkeys(turns(list(by_name))):
            shape = by_name[name]
            its_rows = wide_rows if shape.is_wide else rows
            topics = scratch_topics(kafka, "shapes", len(its_rows) * _MOST_RECORD_BYTES)
            options = _worker_options(shape, folder, registry_url)
            backlogs[name] = _fill(stack.enter_context(topics), its_rows, shape, options)

        # Each shape is held to the clean record's run of the same round.
        clean_us = 0.0
        clean_alerts = 0
        for name in turns(list(backlogs)):
            cpu_us, alerts = _drain(backlogs[name])
            if name in (CLEAN, WIDE_CLEAN):
                clean_us, clean_alerts = cpu_us, alerts
            if alerts != clean_alerts:
                sys.exit(f"{name} raised {alerts} alerts, and the clean records {clean_alerts}.")
            extra_us = 0.0
            if by_name[name].has_extra_bytes:
                extra_us = max(0, backlogs[name].parsing_us - backlogs[CLEAN].parsing_us)
            ratio = (cpu_us - extra_us) / clean_us
            yield name, {"cpu_us": cpu_us, "extra_parsing_us": extra_us, "times_clean": ratio}


def _rows_of(feed: Feed) -> Iterator[Row]:
    for chunk in feed:
        _, values = chunk.transactions("0123456789ab-", slice(None))
        yield from map(orjson.loads, values)


def _train_wide_model(folder: Path) -> list[Row]:
    """Returns synthetic rows for it."""
    random = np.random.default_rng(0)
    names = [f"Feature_{number}" for number in range(_WIDE_COLUMNS)]
    table = pd.DataFrame(random.normal(size=(WIDE_ROWS, _WIDE_COLUMNS)).round(6), columns=names)
    labelled = table.assign(Class=table[names[0]] > 3.1)
    labelled.to_csv(folder / "wide.csv", index=False)
    training = ["train", str(folder / "wide.csv"), "--model", "tree", "--threshold", "0.5"]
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


def _fill(cluster: Cluster, rows: list[Row], shape: Shape, options: list[str]) -> _Backlog:
    values = list(map(shape.write, rows))
    settings = {"bootstrap.servers": cluster.kafka.broker, "queue.buffering.max.messages": 0}
    producer = Producer(settings | {"enable.idempotence": True})
    for row, value in zip(rows, values, strict=True):
        producer.produce(cluster.kafka.topics.transactions, value, row["id"])
    producer.flush()
    is_json = not shape.needs_registry and not values[0].startswith(b"\0")
    parsing_us = min(_parsing_us(values[:_PARSED_FOR_TIMING]) for _ in range(9)) if is_json else 0
    return _Backlog(cluster, len(rows), options, parsing_us)


def _parsing_us(values: list[bytes]) -> float:
    started = time.process_time()
    for value in values:
        document = orjson.loads(value)
        if isinstance(document, str):
            orjson.loads(document)
    return 1e6 * (time.process_time() - started) / len(values)


def _drain(backlog: _Backlog) -> tuple[float, int]:
    """Returns the CPU time of a record, and the number of alerts."""
    cluster = backlog.cluster
    group = cluster.kafka.topics.prefix + secrets.token_hex(4)
    command = our_command(cluster, "worker", "--group", group, *backlog.options)
    with Reader(cluster, cluster.kafka.topics.alerts, Start(last=0), fixed=True) as alerts:
        process = children.spawn(command, stderr=subprocess.DEVNULL)
        try:
            usage = sample_usage(cluster, group, [process.pid], backlog.size, lambda: None)
        finally:
            children.stop(process)
        # Ids differ from shape to shape. With none expected, every alert counts as a duplicate.
        drain = audit(alerts, set(), backlog.size, usage)
    if drain.delivery.missing:
        sys.exit(f"A worker did not finish: {drain.delivery}")
    return drain.cpu_us, drain.delivery.duplicated
