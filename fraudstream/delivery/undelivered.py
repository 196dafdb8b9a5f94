"""The topic that keeps the alerts which a webhook has refused, until they are sent again.

Every webhook shares it, so a record is marked with its subscriber's Kafka group. One with no value
says that the alert has been taken since. A group's offsets could not, as Kafka lets them expire.
"""

from collections import Counter

from fraudcore.contract.messages import Record
from fraudcore.contract.reading import ReceivedAlert, parse_alerts
from fraudcore.contract.records import Content, Header, headers_of
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.sender import Sender

_GROUP_HEADER = "fraudstream.group"
_CAUSE_HEADER = "fraudstream.cause"


class Undelivered:
    """Each of its methods returns once the broker has the record."""

    def __init__(self, cluster: Cluster, kafka_group: str) -> None:
        self.topic = cluster.kafka.topics.undelivered_alerts
        self._group: Header = (_GROUP_HEADER, kafka_group.encode())
        self._sender = Sender(cluster.kafka, cluster.prepare_to_write([self.topic]))

    def keep(self, received: ReceivedAlert, cause: str) -> None:
        headers = [self._group, (_CAUSE_HEADER, cause.encode())]
        self._write(received, received.record.value(), headers)

    def mark_as_taken(self, received: ReceivedAlert) -> None:
        self._write(received, None, [self._group])

    def _write(self, received: ReceivedAlert, value: bytes | None, headers: list[Header]) -> None:
        key = received.alert.transaction_id.encode()
        self._sender.send(self.topic, Content(key, value, headers))
        self._sender.confirm()


def still_undelivered(cluster: Cluster, kafka_group: str | None) -> list[ReceivedAlert]:
    """Those of one group, or of all."""
    latest: dict[tuple[bytes | None, bytes | None], Record] = {}
    with Reader(cluster, cluster.kafka.topics.undelivered_alerts, Start()) as reader:
        for record in reader.whole_backlog():
            group = dict(headers_of(record)).get(_GROUP_HEADER)
            if kafka_group is None or group == kafka_group.encode():
                latest[group, record.key()] = record
    return parse_alerts(record for record in latest.values() if record.value() is not None)


def causes_of(alerts: list[ReceivedAlert]) -> Counter[str]:
    """Counts the alerts by their group, and by what its webhook did."""
    causes: Counter[str] = Counter()
    for received in alerts:
        headers = dict(headers_of(received.record))
        group, cause = (headers.get(name) or b"" for name in (_GROUP_HEADER, _CAUSE_HEADER))
        causes[(b"the webhook of %b %b" % (group, cause)).decode(errors="replace")] += 1
    return causes
