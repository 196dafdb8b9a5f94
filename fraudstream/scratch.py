"""Topics, groups and folders for one run, which are removed even if the run is killed.

A janitor process does the removing. It waits on a pipe that closes when its parent is done or dead.
"""

import pickle
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException

from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import OTHER_PARTITIONS, Cluster
from fraudcore.kafka.errors import code
from fraudcore.kafka.settings import Kafka, Topics
from fraudstream.local_kafka.node import LocalKafka, free_port

PARTITION_CAP_BYTES = 256 << 20
_KEEP_MS = 3_600_000  # should the janitor die too, the data still goes


@contextmanager
def scratch_topics(kafka: Kafka, purpose: str, backlog_bytes: int = 0) -> Iterator[Cluster]:
    """The same cluster under a prefix that nobody else uses. Its topics are capped by size."""
    prefix = f"{kafka.topics.prefix}{purpose}-{secrets.token_hex(4)}."
    cluster = Cluster(replace(kafka, topics=Topics(prefix)))
    cap_bytes = max(PARTITION_CAP_BYTES, backlog_bytes // OTHER_PARTITIONS)
    limits = {"retention.ms": _KEEP_MS, "retention.bytes": cap_bytes, "segment.bytes": 64 << 20}
    with _janitor(partial(_remove_topics, cluster.kafka)):
        cluster.ensure_topics(cluster.kafka.topics.all, {k: str(v) for k, v in limits.items()})
        yield cluster


@contextmanager
def scratch_kafka(*, warmed_up: bool = False) -> Iterator[LocalKafka]:
    folder = Path(tempfile.mkdtemp(prefix="fraudstream-kafka-"))
    kafka = LocalKafka(folder, free_port(), warmed_up=warmed_up)
    with _janitor(partial(shutil.rmtree, folder)), kafka:
        yield kafka


@contextmanager
def _janitor(chore: Callable[[], None]) -> Iterator[None]:
    script = "import pickle, sys; pickle.loads(sys.stdin.buffer.read())()"
    command = [sys.executable, "-Pc", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        assert janitor.stdin
        janitor.stdin.write(pickle.dumps(chore))
        janitor.stdin.flush()
        yield


def _remove_topics(kafka: Kafka) -> None:
    try:
        admin = Cluster(kafka).admin
    except SetupError as trouble:
        sys.exit(f"Topics {kafka.topics.prefix}* were not removed. {trouble}")
    for topic, deleted in admin.delete_topics(kafka.topics.all, request_timeout=30).items():
        error = deleted.exception()
        if isinstance(error, KafkaException) and code(error) != KafkaError.UNKNOWN_TOPIC_OR_PART:
            print(f"Topic {topic} was not removed: {error.args[0].str()}.", file=sys.stderr)
    for _ in range(30):  # a killed worker stays in its group until its session times out
        listed = admin.list_consumer_groups().result().valid
        groups = [g.group_id for g in listed if g.group_id.startswith(kafka.topics.prefix)]
        deletions = admin.delete_consumer_groups(groups).values() if groups else []
        if not [deleted for deleted in deletions if deleted.exception()]:
            return
        time.sleep(1)
