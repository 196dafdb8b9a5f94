"""Lays the history out again, for another number of partitions or another partitioner."""

import heapq
import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fraudcore.contract.arrays import Floats, Words
from fraudcore.contract.schema import Schema
from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.errors import with_retries
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.resuming import resume
from fraudstream.history.base import BaseWriter
from models.history.events import LIVE, RUN, partitions_of_events, times_of
from stream.history.blocks import Heading, Stretch, log_of
from stream.history.notes import Partitioner
from stream.history.opening import HistoryAccess, open_history, prepare_topics
from stream.history.partition import Partition
from stream.history.restoring import Restore, RestorePoint
from stream.history.saved import SavedHistory, block_consumer

log = logging.getLogger(__name__)

_LAST_FEW = 3


def move(cluster: Cluster, schema: Schema, group: str, partitioner: Partitioner | None) -> None:
    """The old blocks stay until retention takes them, so a move that is cut short harms nothing."""
    if cluster.members(group):
        raise SetupError(f"Group {group} has workers: stop them all, and then move the history.")
    topic = cluster.describe(cluster.kafka.topics.transactions)
    if topic is None:
        raise SetupError(f"Topic {cluster.kafka.topics.transactions} does not exist.")
    prepare_topics(cluster, schema)
    opened = open_history(cluster)
    with opened.notes as notes:
        old = notes.latest
        new = replace(
            old, partitions=len(topic.partitions), partitioner=partitioner, epoch=old.epoch + 1
        )
        writer = BaseWriter(cluster, schema, opened.tokens, new)
        heading = Heading.of(
            schema, epoch=old.epoch, log=log_of(topic.identity), writer=f"{group}/live"
        )
        offsets = _group_offsets(cluster, group, topic)
        moved = 0
        whole_froms = []
        last_times: list[float] = []
        for number in range(old.partitions):
            partition = Partition(schema, heading)
            last_few: Floats = np.empty(0)
            for events in _live_events(cluster, opened, partition, number, offsets.get(number, 0)):
                writer.add(events)
                moved += len(events)
                last_few = np.append(last_few, times_of(events))[-_LAST_FEW:]
            last_times += last_few.tolist()
            whole_froms.append(partition.live.coverage.whole_from)
            if number in offsets and partition.next_offset:
                # This empty block keeps workers from reading records that were placed the old way.
                no_events = np.zeros((0, heading.width), np.uint64)
                in_new_epoch = replace(heading, epoch=new.epoch)
                writer.send(Stretch(in_new_epoch, 0, partition.next_offset, no_events), number)
        whole_from = max(whole_froms)
        # The very latest times may be wild, so they do not decide where the base ends.
        ends_at = min(heapq.nlargest(_LAST_FEW, last_times), default=0.0)
        base = writer.finish(whole_from if whole_from < math.inf else None, ends_at)
        changes = {"partitions": new.partitions, "partitioner": partitioner, "epoch": new.epoch}
        if not notes.change(base=base, **changes):
            raise RunError("Something else changed the history meanwhile. Run this again.")
    log.info(
        "Moved %s events from %d to %d partitions.", f"{moved:,}", old.partitions, new.partitions
    )


def _group_offsets(cluster: Cluster, group: str, topic: Topic) -> Offsets:
    name = cluster.kafka.topics.transactions
    commits = with_retries(lambda: cluster.commits(group, name, topic.partitions))
    spans = with_retries(lambda: cluster.spans(name, topic.partitions))
    return {
        one.partition: resume(one, spans[one.partition], topic.identity).offset for one in commits
    }


def _live_events(
    cluster: Cluster, opened: HistoryAccess, partition: Partition, number: int, offset: int
) -> Iterator[Words]:
    """Restores the partition as a worker would, and yields its events. Replays' are left behind."""
    note = opened.notes.latest
    topic = cluster.kafka.topics.history
    span = with_retries(lambda: cluster.spans(topic, [number]))[number]
    saved = SavedHistory(partition.heading)
    with block_consumer(cluster) as consumer:
        for _ in saved.read(consumer, topic, number, span):
            pass
    restore = Restore(partition, number, saved, note, opened.tokens)
    for events in restore.steps(RestorePoint(offset, readable_from=offset)):
        # While the partitioner is unknown, either one accounts for every card once.
        partitioner = note.partitioner or "murmur2"
        is_here = (
            partitions_of_events(events, opened.tokens, partitioner, note.partitions) == number
        )
        yield events[is_here & (events[:, RUN] == LIVE)]
