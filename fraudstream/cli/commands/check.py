import signal
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NoReturn

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import USUAL_RECORD_LIMIT, Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.options import (
    DEFAULT_MODEL,
    GroupOption,
    GuaranteeOption,
    ModelOption,
    with_kafka,
)

if TYPE_CHECKING:
    from models.model import Model

_GIVE_UP_AFTER_S = 20
_DAY_MS = 86_400_000
_COORDINATOR_TIMEOUT_S = 8


@with_kafka
def check(
    kafka: Kafka,
    model: ModelOption = DEFAULT_MODEL,
    group: GroupOption = None,
    guarantee: GuaranteeOption = "at-least-once",
) -> None:
    """Say whether a worker will run with this cluster, these credentials and these topics."""
    from models.bundle import load

    # A worker would wait for the cluster at several of these steps, and this must not.
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_GIVE_UP_AFTER_S)
    loaded = load(model)
    print(f"ok  model {loaded.name} ({loaded.hash})")
    cluster = Cluster(kafka)
    print(f"ok  connected to {kafka.broker}")
    _check_topics(cluster)
    for topic in kafka.topics.all:
        # A worker's user may have no right to see the topics that it does not use.
        with suppress(SetupError):
            for risk in _risks(cluster, topic):
                print(f"!!  topic {topic} {risk}")
    _check_group(cluster, group or kafka.topics.workers_group, guarantee)
    _check_records(cluster, loaded)


def _check_topics(cluster: Cluster) -> None:
    topics = cluster.kafka.topics
    needs = {topics.transactions: "Read", topics.alerts: "Write", topics.dead_letters: "Write"}
    for topic, operation in needs.items():
        if cluster.describe(topic):
            cluster.require(operation, topic)
            print(f"ok  may {operation.lower()} topic {topic}")
        else:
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


def _check_records(cluster: Cluster, model: "Model") -> None:
    from stream.decode.batch import decode

    # It takes two offsets, since the last of a transactional partition is a marker.
    with Reader(cluster, cluster.kafka.topics.transactions, Start(last=2)) as reader:
        sample = [record for records in reader.backlog() for record in records]
    if not sample:
        print("--  no records yet")
        return
    if refused := decode(sample, model.schema).refused:
        _, cause = refused[0]
        raise SetupError(
            f"{len(refused)} of the {len(sample)} latest records do not fit the model: "
            f"{cause} Check --model and --topic-prefix."
        )
    print(f"ok  the {len(sample)} latest records fit the model")


def _give_up(*_: object) -> NoReturn:
    raise RunError(
        f"The cluster did not finish the next step in {_GIVE_UP_AFTER_S} s: is a broker down?"
    )
