"""Keeps a looping replay from filling the disk of a broker that fraudstream itself runs.

Such a broker deletes nothing by size, since real traffic may share the topic. So the replay
deletes the oldest records that workers have scored and every other group has read, and waits while
too many are left.
"""

import logging
import time

from confluent_kafka import KafkaException

from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.errors import interruptible
from fraudcore.kafka.offsets import Offsets, Span, as_places
from fraudcore.kafka.resuming import resume

log = logging.getLogger(__name__)

KEPT_RECORDS = 1_000_000
"""The latest are kept even once they have been read. Of Kaggle's rows, this is about 750 MB."""
_LOOK_EVERY_S = 1.0


class Trimmer:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._name = cluster.kafka.topics.transactions
        self._look_at = 0.0
        self._last_warning: str | None = None

    def make_room(self) -> None:
        """Call it between sends. It blocks while the topic holds twice the records to be kept."""
        if time.monotonic() < self._look_at:
            return
        try:
            while reader := self._trim():
                self._warn(f"{self._name} is full, so the replay waits for {reader} to read it.")
                time.sleep(_LOOK_EVERY_S)
            self._last_warning = None
        except KafkaException as error:
            # The replay goes on, since it is the sender that decides when a broker is lost.
            self._warn(f"Cannot trim {self._name} for now: {error.args[0].str()}.")
        self._look_at = time.monotonic() + _LOOK_EVERY_S

    @interruptible()
    def _trim(self) -> str | None:
        """Returns the reader to wait for, or None if there is room."""
        if not (topic := self._cluster.describe(self._name)):
            return None
        spans = self._cluster.spans(self._name, topic.partitions)
        if sum(span.end - span.first for span in spans.values()) <= KEPT_RECORDS:
            return None
        readers = self._readers(topic, spans)
        firsts = {}
        for partition, span in spans.items():
            read_by_all = min(offsets[partition] for offsets in readers.values())
            oldest_kept = span.end - KEPT_RECORDS // len(spans)
            firsts[partition] = max(span.first, min(read_by_all, oldest_kept))
        for deleted in self._cluster.admin.delete_records(as_places(self._name, firsts)).values():
            deleted.result()

        left = sum(span.end - firsts[partition] for partition, span in spans.items())
        if left < 2 * KEPT_RECORDS:
            return None
        return min(readers, key=lambda reader: sum(readers[reader].values()))

    def _readers(self, topic: Topic, spans: dict[int, Span]) -> dict[str, Offsets]:
        """Returns how far each group on the topic is, and a worker too if none has started."""
        readers = {}
        has_workers = False
        for group in self._cluster.admin.list_consumer_groups().result().valid:
            commits = self._cluster.commits(group.group_id, self._name, topic.partitions)
            if all(committed.offset < 0 for committed in commits):
                continue
            has_workers |= any(CommitMetadata.read(committed.metadata) for committed in commits)
            readers[f"group {group.group_id}"] = {
                one.partition: resume(one, spans[one.partition], topic.identity).offset
                for one in commits
            }
        if not has_workers:
            readers["a worker"] = {partition: span.first for partition, span in spans.items()}
        return readers

    def _warn(self, warning: str) -> None:
        if warning != self._last_warning:
            log.warning("%s", warning)
        self._last_warning = warning
