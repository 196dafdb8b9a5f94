import signal
from contextlib import closing
from typing import NoReturn

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.options import (
    DEFAULT_MODEL,
    GroupOption,
    GuaranteeOption,
    ModelOption,
    with_kafka,
)

_PATIENCE_S = 20


@with_kafka
def check(
    kafka: Kafka,
    model: ModelOption = DEFAULT_MODEL,
    group: GroupOption = None,
    guarantee: GuaranteeOption = "at-least-once",
) -> None:
    """Say whether a worker will run with this cluster, these credentials and these topics."""
    from fraudcore.kafka.cluster import USUAL_RECORD_LIMIT, Cluster
    from fraudcore.kafka.reader import Reader, Start
    from models.bundle import load
    from stream.consume.guarantees import GUARANTEES
    from stream.consume.source import open_group_consumer
    from stream.decode.batch import decode

    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_PATIENCE_S)  # where a worker would wait for the cluster, this must not
    topics, group = kafka.topics, group or kafka.topics.workers_group
    loaded = load(model)
    print(f"ok  model {loaded.name} ({loaded.hash})")
    cluster = Cluster(kafka)
    print(f"ok  connected to {kafka.broker}")
    needs = {topics.transactions: "Read", topics.alerts: "Write", topics.dead_letters: "Write"}
    for topic, operation in needs.items():
        if cluster.describe(topic):
            cluster.require(operation, topic)
            print(f"ok  may {operation.lower()} topic {topic}")
        else:
            cluster.create(topic, {}, dry_run=True)
            print(f"--  topic {topic} is missing; a worker will create it")
    cluster.require_group(group)
    with closing(open_group_consumer(cluster, group)) as consumer:
        GUARANTEES[guarantee](kafka, consumer, group, USUAL_RECORD_LIMIT).close()
    print(f"ok  may use group {group}, {guarantee}")
    # Two offsets, since the last of a transactional partition is a marker.
    with Reader(cluster, topics.transactions, Start(last=2)) as reader:
        sample = [record for records in reader.backlog() for record in records]
    if refused := decode(sample, loaded.schema).refused:
        raise SetupError(
            f"{len(refused)} of the {len(sample)} latest records do not fit the model: "
            f"{refused[0][1]} Check --model and --topic-prefix."
        )
    print(f"ok  the {len(sample)} latest records fit the model" if sample else "--  no records yet")


def _give_up(*_: object) -> NoReturn:
    raise RunError(
        f"The cluster did not finish the next step in {_PATIENCE_S} s: is a broker down?"
    )
