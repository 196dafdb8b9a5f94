"""A sample of the transactions that have come last."""

import math

from fraudcore.contract.messages import Record
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start

_SAMPLE_RECORDS = 240


def latest_records(cluster: Cluster) -> list[Record]:
    topic = cluster.kafka.topics.transactions
    partitions = max(1, len(cluster.partitions(topic)))
    # It takes two offsets at least, since the last of a transactional partition is a marker.
    start = Start(last=max(2, math.ceil(_SAMPLE_RECORDS / partitions)))
    with Reader(cluster, topic, start) as reader:
        return reader.whole_backlog()
