from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.options import with_kafka


@with_kafka
def create_topics(kafka: Kafka) -> None:
    """Create every topic that is missing, for users who may not create any themselves."""
    Cluster(kafka).ensure_topics(kafka.topics.all)
    print(*kafka.topics.all, sep="\n")
