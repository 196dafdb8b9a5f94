"""Topics, groups and folders for one run, which are removed even if the run is killed.

A janitor process does the removing. It waits on a pipe that closes when its parent is done or dead.
"""

import pickle
import secrets
import shutil
import signal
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
from confluent_kafka.admin import AdminClient

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import OTHER_PARTITIONS, Cluster
from fraudcore.kafka.errors import code
from fraudcore.kafka.settings import Kafka, Topics
from fraudcore.temporary import raise_if_temporary_folder_is_full, temporary_folder
from fraudstream.local_kafka.node import LocalKafka, free_port

PARTITION_CAP_BYTES = 256 << 20
_RETENTION_MS = 3_600_000  # The broker deletes the data even if the janitor is killed too.
_SEGMENT_BYTES = 64 << 20
_GROUP_REMOVAL_ATTEMPTS = 30


@contextmanager
def scratch_topics(kafka: Kafka, purpose: str, backlog_bytes: int = 0) -> Iterator[Cluster]:
    """Yields the same cluster under a prefix that nobody else uses, with topics capped by size."""
    prefix = f"{kafka.topics.prefix}{purpose}-{secrets.token_hex(4)}."
    cluster = Cluster(replace(kafka, topics=Topics(prefix)))
    cap_bytes = max(PARTITION_CAP_BYTES, backlog_bytes // OTHER_PARTITIONS)
    limits = {
        "retention.ms": str(_RETENTION_MS),
        "retention.bytes": str(cap_bytes),
        "segment.bytes": str(_SEGMENT_BYTES),
    }
    with _janitor(partial(_remove_topics, cluster.kafka)):
        cluster.ensure_topics(cluster.kafka.topics.all, limits)
        yield cluster


@contextmanager
def scratch_kafka(*, warmed_up: bool = False) -> Iterator[LocalKafka]:
    """Yields a Kafka that keeps its data in the temporary folder. Call it on the main thread."""
    folder = Path(tempfile.mkdtemp(prefix="fraudstream-kafka-", dir=temporary_folder()))
    kafka = LocalKafka(folder, free_port(), warmed_up=warmed_up)
    with _janitor(partial(shutil.rmtree, folder)):
        try:
            with kafka, _failing_if_it_exits(kafka):
                yield kafka
        except Exception:
            # A broker without room fails in many ways. The janitor has not yet freed its room.
            raise_if_temporary_folder_is_full()
            raise


@contextmanager
def _failing_if_it_exits(kafka: LocalKafka) -> Iterator[None]:
    """Interrupts the block, whose clients would wait for a broker that nobody will restart."""

    def on_child_exit(*_: object) -> None:
        status = kafka.process.poll()
        if status is not None:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # The clean-up must run undisturbed.
            raise RunError(f"The local Kafka exited with status {status}.")

    signal.signal(signal.SIGCHLD, on_child_exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


@contextmanager
def _janitor(clean_up: Callable[[], None]) -> Iterator[None]:
    """Has another process call `clean_up` when the block ends, or when this process dies."""
    script = "import pickle, sys; pickle.loads(sys.stdin.buffer.read())()"
    command = [sys.executable, "-Pc", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        assert janitor.stdin
        janitor.stdin.write(pickle.dumps(clean_up))
        janitor.stdin.flush()
        yield


def _remove_topics(kafka: Kafka) -> None:
    try:
        admin = Cluster(kafka).admin
    except SetupError as error:
        sys.exit(f"Topics {kafka.topics.prefix}* were not removed. {error}")
    deletions = admin.delete_topics(kafka.topics.all, request_timeout=30)
    for topic, deletion in deletions.items():
        try:
            deletion.result()
        except KafkaException as error:
            if code(error) != KafkaError.UNKNOWN_TOPIC_OR_PART:
                print(f"Topic {topic} was not removed: {error.args[0].str()}.", file=sys.stderr)
    # A killed worker stays in its group until its session times out, which delays the removal.
    for _ in range(_GROUP_REMOVAL_ATTEMPTS):
        if _remove_groups(admin, kafka.topics.prefix):
            return
        time.sleep(1)


def _remove_groups(admin: AdminClient, prefix: str) -> bool:
    """Returns whether every group with the prefix is gone."""
    listed = admin.list_consumer_groups().result().valid
    groups = [group.group_id for group in listed if group.group_id.startswith(prefix)]
    if not groups:
        return True
    deletions = admin.delete_consumer_groups(groups)
    errors = [deletion.exception() for deletion in deletions.values()]
    return all(error is None for error in errors)
