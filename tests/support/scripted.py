"""A Kafka in memory, with just enough behaviour to take the worker's source through its faults."""

from collections import deque
from types import SimpleNamespace

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from fraudcore.kafka.cluster import Topic
from fraudcore.kafka.identity import TopicIdentity
from fraudcore.kafka.offsets import Span
from fraudcore.kafka.settings import Topics

TOPIC = Topics().transactions


class ScriptedCluster:
    """It also stands in for the settings that make clients, and for the watch."""

    group = "workers"
    topics = Topics()

    def __init__(self, partitions):
        self.kafka = self.cluster = self
        self.ends = dict.fromkeys(range(partitions), 0)
        self.firsts = dict(self.ends)
        self.leaderless = []
        self.identity = TopicIdentity("cluster", TOPIC, "first")
        self.commits = {}
        self.outputs = []
        """What a subscriber that reads committed records would see."""
        self.refuses_outputs = False
        self.refuses_commits = False

    @property
    def topic(self):
        return Topic(self.identity, list(self.ends), self.leaderless, 1, None)

    @property
    def committed(self):
        return {partition: place.offset for partition, place in self.commits.items()}

    def look(self):
        return self.topic

    def spans(self, topic, partitions, timeout_s):
        return {number: Span(self.firsts[number], self.ends[number]) for number in partitions}

    def client(self, kind, required, defaults):
        return ScriptedProducer(self, required)

    def commit(self, places):
        if self.refuses_commits:
            raise KafkaException(KafkaError(KafkaError.ILLEGAL_GENERATION))
        self.commits.update({place.partition: place for place in places})


class ScriptedConsumer:
    def __init__(self, cluster):
        self.script = deque()
        """Steps that the next calls of `consume` take after their records, as librdkafka may."""
        self._cluster = cluster
        self._positions = {}

    def subscribe(self, topics, on_assign, on_revoke, on_lost):
        self._callbacks = SimpleNamespace(assign=on_assign, revoke=on_revoke, lost=on_lost)

    def will_be_assigned(self, *partitions):
        places = [TopicPartition(TOPIC, partition) for partition in partitions]
        self.script.append(lambda: self._callbacks.assign(self, places))

    def will_be_revoked(self):
        self.script.append(lambda: self._callbacks.revoke(self, []))

    def will_be_lost(self):
        self.script.append(lambda: self._callbacks.lost(self, []))

    def will_report(self, code, partition=0, offset=0):
        event = Message(TOPIC, partition, offset, error=KafkaError(code))
        self.script.append(lambda: event)

    def consume(self, count, timeout):
        messages = []
        for partition, first in self._positions.items():
            end = min(self._cluster.ends[partition], first + count - len(messages))
            messages += [Message(TOPIC, partition, at, value=b"{}") for at in range(first, end)]
            self._positions[partition] = max(first, end)
        if self.script and (event := self.script.popleft()()) is not None:
            messages.append(event)
        return messages

    def poll(self, timeout):
        return None

    def assign(self, places):
        self._positions = {place.partition: place.offset for place in places}

    def unassign(self):
        self._positions = {}

    def committed(self, places, timeout):
        return [self._cluster.commits.get(place.partition, place) for place in places]

    def commit(self, offsets, asynchronous):
        self._cluster.commit(offsets)
        return offsets

    def consumer_group_metadata(self):
        return "generation"

    def list_topics(self, topic, timeout):
        pass

    def close(self):
        pass


class ScriptedProducer:
    """It delivers only when it is given time to wait, so an output can be unconfirmed."""

    def __init__(self, cluster, settings):
        self._cluster = cluster
        self._report = settings["on_delivery"]
        self._queue = []
        self._delivered = [] if "transactional.id" in settings else cluster.outputs

    def __len__(self):
        return len(self._queue)

    def produce(self, topic, value, key, partition):
        self._queue.append(Message(topic, value=value))

    def poll(self, timeout):
        if not timeout:
            return
        for message in self._queue:
            if self._cluster.refuses_outputs:
                self._report(KafkaError(KafkaError.NOT_ENOUGH_REPLICAS), message)
            else:
                self._delivered.append(message.value())
        self._queue = []

    flush = poll

    def purge(self):
        self._queue = []

    def init_transactions(self, timeout):
        pass

    def begin_transaction(self):
        self._delivered = []

    def send_offsets_to_transaction(self, offsets, generation, timeout):
        self._offsets = offsets

    def commit_transaction(self, timeout):
        self._cluster.commit(self._offsets)
        self._cluster.outputs += self._delivered
