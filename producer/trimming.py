"""Keeps a looping replay from filling the disk of a broker that fraudstream itself runs.

Such a broker deletes nothing by size, since real traffic may share the topic. So the replay
deletes the oldest records that every group has read, and waits while too many are unread.
"""

import logging
import time
from contextlib import suppress

from confluent_kafka import KafkaException

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.offsets import Offsets, as_places

log = logging.getLogger(__name__)

KEPT_RECORDS = 1_000_000
"""The latest are kept even once they have been read. Of Kaggle's rows, this is about 750 MB."""
_LOOK_EVERY_S = 1.0


class Trimmer:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._topic = cluster.kafka.topics.transactions
        self._look_at = 0.0
        self._is_waiting = False

    def make_room(self) -> None:
        """Call it between sends. It blocks while the topic holds twice the records to be kept."""
        while time.monotonic() >= self._look_at:
            # The sender reports a broker that is away, and nothing grows meanwhile.
            with suppress(KafkaException):
                if not self._trim():
                    time.sleep(_LOOK_EVERY_S)
                    continue
            self._look_at = time.monotonic() + _LOOK_EVERY_S

    def _trim(self) -> bool:
        """Returns whether there is room."""
        partitions = self._cluster.partitions(self._topic)
        spans = self._cluster.spans(self._topic, partitions)
        held = sum(span.end - span.first for span in spans.values())
        if held <= KEPT_RECORDS:
            return True
        groups = self._groups_offsets(partitions)
        firsts = {}
        for partition, span in spans.items():
            read_by_all = min((offsets[partition] for offsets in groups.values()), default=0)
            oldest_kept = span.end - KEPT_RECORDS // len(partitions)
            firsts[partition] = max(span.first, min(read_by_all, oldest_kept))
        for deleted in self._cluster.admin.delete_records(as_places(self._topic, firsts)).values():
            deleted.result()

        held = sum(span.end - firsts[partition] for partition, span in spans.items())
        has_room = held < 2 * KEPT_RECORDS
        if not has_room and not self._is_waiting:
            self._say_why_it_waits(held, groups)
        self._is_waiting = not has_room
        return has_room

    def _groups_offsets(self, partitions: list[int]) -> dict[str, Offsets]:
        """Returns the offsets of every group that has committed any on the topic."""
        groups = {}
        for group in self._cluster.admin.list_consumer_groups().result().valid:
            commits = self._cluster.commits(group.group_id, self._topic, partitions)
            if any(committed.offset >= 0 for committed in commits):
                groups[group.group_id] = {one.partition: one.offset for one in commits}
        return groups

    def _say_why_it_waits(self, held: int, groups: dict[str, Offsets]) -> None:
        slowest = min(groups, key=lambda group: sum(groups[group].values()), default=None)
        reader = f"group {slowest}" if slowest else "a worker"
        log.warning(
            "%s holds %s records. To spare the disk, the replay waits for %s to read them.",
            self._topic,
            f"{held:,}",
            reader,
        )
