"""Creates a topic that outlives the loss of a broker, wherever the cluster allows that."""

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, NewTopic  # type: ignore[attr-defined]

from fraudcore.errors import SetupError
from fraudcore.kafka.errors import code

_CLUSTER_DEFAULT = -1
# The cluster is asked for each in turn, since its list of brokers leaves out any that are down.
# The last is for managed services, some of which let nobody choose.
_REPLICATIONS = (3, 2, 1, _CLUSTER_DEFAULT)
_NOT_THAT_REPLICATION = (
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.INVALID_CONFIG,
    KafkaError.POLICY_VIOLATION,
)


def create_topic(
    admin: AdminClient, topic: str, partitions: int, config: dict[str, str], *, dry_run: bool
) -> None:
    """A topic that exists already is left as it is."""
    for replication in _REPLICATIONS:
        wanted = NewTopic(topic, partitions, replication, config=_in_sync(replication) | config)
        try:
            admin.create_topics([wanted], request_timeout=30, validate_only=dry_run)[topic].result()
            return
        except KafkaException as error:
            if code(error) == KafkaError.TOPIC_ALREADY_EXISTS:
                return
            if code(error) not in _NOT_THAT_REPLICATION or replication == _CLUSTER_DEFAULT:
                raise SetupError(
                    f"Topic {topic} is missing and cannot be created ({error.args[0].str()}): "
                    "have it created, or check --topic-prefix."
                ) from None


def _in_sync(replication: int) -> dict[str, str]:
    """All replicas but one have to confirm a write, so that one broker's loss stops nothing."""
    if replication == _CLUSTER_DEFAULT:
        return {}
    return {"min.insync.replicas": str(max(1, replication - 1))}
