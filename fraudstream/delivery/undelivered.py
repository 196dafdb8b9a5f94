"""The topic that keeps the alerts which a webhook has refused, until they are sent again."""

from fraudcore.contract.reading import ReceivedAlert
from fraudcore.contract.records import Content, Header, headers_of
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import Sender

_GROUP_HEADER = "fraudstream.group"
_CAUSE_HEADER = "fraudstream.cause"


class Undelivered:
    """Every webhook shares the topic, so each alert is marked with its subscriber's Kafka group."""

    def __init__(self, cluster: Cluster, kafka_group: str) -> None:
        self.topic = cluster.kafka.topics.undelivered_alerts
        self._group = kafka_group.encode()
        self._sender = Sender(cluster.kafka, cluster.prepare_to_write([self.topic]))

    def keep(self, received: ReceivedAlert, cause: str) -> None:
        """Returns once the broker has it."""
        headers: list[Header] = [(_GROUP_HEADER, self._group), (_CAUSE_HEADER, cause.encode())]
        record = received.record
        self._sender.send(self.topic, Content(record.key(), record.value(), headers))
        self._sender.confirm()

    def is_ours(self, received: ReceivedAlert) -> bool:
        return (_GROUP_HEADER, self._group) in headers_of(received.record)
