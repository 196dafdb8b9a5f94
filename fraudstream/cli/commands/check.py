import signal
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NoReturn

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import USUAL_RECORD_LIMIT, Cluster
from fraudcore.kafka.latest import latest_records
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.feed_options import FeedOption, RegistryOption, open_feed
from fraudstream.cli.options import (
    DEFAULT_MODEL,
    GroupOption,
    GuaranteeOption,
    ModelOption,
    RulesOption,
    with_kafka_and_secret,
)

_GIVE_UP_AFTER_S = 20
_DAY_MS = 86_400_000
_COORDINATOR_TIMEOUT_S = 8


@with_kafka_and_secret
def check(
    kafka: Kafka,
    model: ModelOption = DEFAULT_MODEL,
    rules: RulesOption = None,
    feed_file: FeedOption = None,
    schema_registry: RegistryOption = None,
    group: GroupOption = None,
    guarantee: GuaranteeOption = "at-least-once",
) -> None:
    """Say whether a worker will run with this cluster, these credentials and these topics."""
    from fraudstream.cli.history_check import check_history, check_placement, needed_topics
    from fraudstream.cli.record_check import check_records, check_rules
    from models.bundle import load
    from models.rules.file import read_rules
    from stream.decode.decoders import Decoders

    # A worker would wait for the cluster at several of these steps, and this must not.
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_GIVE_UP_AFTER_S)
    kafka, feed = open_feed(kafka, feed_file, schema_registry)
    decoders = Decoders(feed, kafka.registry)
    loaded = load(model)
    print(f"ok  model {loaded.name} ({loaded.hash})")
    rules_file = read_rules(rules) if rules else None
    cluster = Cluster(kafka)
    print(f"ok  connected to {kafka.broker}")
    if decoders.registry:
        decoders.registry.client.check()
        print(f"ok  Schema Registry answers at {decoders.registry.client.address}")
    cluster.require_feed_topic()
    of_rules = [(topic, "Write") for topic in kafka.topics.of_rules if rules]
    _check_topics(cluster, [*needed_topics(cluster, loaded.schema), *of_rules])
    for topic in kafka.topics.all:
        # A worker's user may have no right to see the topics that it does not use.
        with suppress(SetupError):
            for risk in _risks(cluster, topic):
                print(f"!!  topic {topic} {risk}")
    _check_group(cluster, group or kafka.topics.workers_group, guarantee)
    note = check_history(cluster, loaded.schema) if loaded.schema.keys else None
    records = latest_records(cluster)
    if rules_file:
        check_rules(records, loaded, decoders, rules_file)
    batch = check_records(records, loaded, decoders.make(loaded.schema), feed)
    check_placement(cluster, batch, note)


def _check_topics(cluster: Cluster, other_needs: list[tuple[str, str]]) -> None:
    topics = cluster.kafka.topics
    needs = [
        (topics.transactions, "Read"),
        (topics.alerts, "Write"),
        (topics.dead_letters, "Write"),
    ]
    missing = set()
    for topic, operation in needs + other_needs:
        if cluster.describe(topic):
            cluster.require(operation, topic)
            print(f"ok  may {operation.lower()} topic {topic}")
        elif topic not in missing:
            missing.add(topic)
            cluster.create(topic, {}, dry_run=True)
            print(f"--  topic {topic} is missing; a worker will create it when it starts")


def _risks(cluster: Cluster, topic: str) -> Iterator[str]:
    """A worker runs in spite of these, so they do not fail the check."""
    if not (found := cluster.describe(topic)):
        return
    settings = cluster.settings(topic)
    if found.fewest_replicas == 1:
        yield "has one replica: the loss of one broker would empty it"
    elif settings.get("min.insync.replicas") == "1" and found.fewest_replicas > 2:
        yield "has min.insync.replicas=1: a confirmed record may have one copy"
    if (size_limit := int(settings.get("retention.bytes", -1))) >= 0:
        yield f"deletes past {size_limit:,} bytes a partition, read or not"
    if 0 <= (kept_ms := int(settings.get("retention.ms", -1))) < _DAY_MS:
        yield f"deletes records after {kept_ms / 60_000:g} min, read or not"
    topics = cluster.kafka.topics
    shares_keys = topic in (topics.transactions, topics.dead_letters)
    if shares_keys and "compact" in settings.get("cleanup.policy", ""):
        yield "is compacted: it keeps only a key's last record, and refuses one with no key"


def _check_group(cluster: Cluster, group: str, guarantee: str) -> None:
    from stream.consume.consumer import open_group_consumer
    from stream.consume.guarantees import GUARANTEES

    cluster.require_group(group, _COORDINATOR_TIMEOUT_S)
    with closing(open_group_consumer(cluster, group)) as consumer:
        GUARANTEES[guarantee](cluster.kafka, consumer, group, USUAL_RECORD_LIMIT).close()
    print(f"ok  may use group {group}, {guarantee}")


def _give_up(*_: object) -> NoReturn:
    raise RunError(
        f"The cluster did not finish the next step in {_GIVE_UP_AFTER_S} s: is a broker down?"
    )
