from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.options import with_kafka


@with_kafka
def create_topics(kafka: Kafka) -> None:
    """Create every topic that is missing, for users who may not create any themselves."""
    wait_for_cluster(kafka).ensure_topics(kafka.topics.all)
    print(*kafka.topics.all, sep="\n")
