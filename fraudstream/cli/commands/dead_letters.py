import json
import logging
import sys
from dataclasses import asdict
from typing import Annotated

from typer import Option

from fraudcore.contract import dead_letters as letters
from fraudcore.contract.messages import Record
from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.sender import Sender
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.options import with_kafka
from fraudstream.cli.terminal import plain

log = logging.getLogger(__name__)


@with_kafka
def dead_letters(
    kafka: Kafka,
    show_payloads: Annotated[
        bool, Option("--show-payloads", help="Print the records too. They may hold card numbers.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="JSON lines, as in a pipe.")] = False,
    resubmit: Annotated[
        bool, Option("--resubmit", help="Put those not yet resubmitted back, under their own ids.")
    ] = False,
) -> None:
    """List the records that workers refused, with the reasons."""
    cluster = Cluster(kafka)
    if resubmit:
        _resubmit(cluster)
        return
    count = 0
    with Reader(cluster, kafka.topics.dead_letters, Start()) as reader:
        for records in reader.backlog():
            count += len(records)
            for record in records:
                _print(record, show_payloads, as_json or not sys.stdout.isatty())
    log.info("%d dead letters.", count)


def _print(record: Record, with_payload: bool, as_json: bool) -> None:
    cause = letters.cause(record)
    payload = (record.value() or b"").decode(errors="backslashreplace")
    if as_json:
        print(json.dumps(asdict(cause) | ({"payload": payload} if with_payload else {})))
        return
    print(plain(f"{cause.origin:<32}  {cause.reason:<15}  {cause.message}{' (cut)' * cause.cut}"))
    if with_payload:
        print("   ", plain(payload))


def _resubmit(cluster: Cluster) -> None:
    """A group remembers how far this got, so that running it again repeats nothing."""
    topics = cluster.kafka.topics
    record_limit = cluster.prepare_to_write([topics.transactions])
    sender = Sender(cluster.kafka, record_limit)
    resubmitted = too_large = 0
    with Reader(cluster, topics.dead_letters, Start(), topics.prefix + "resubmit") as reader:
        for records in reader.backlog():
            for record in records:
                cause, letter = letters.cause(record), letters.restore(record)
                if cause.cut or letters.size(letter) > record_limit:
                    log.warning("Too large to resubmit: %s", plain(cause.origin))
                    too_large += 1
                else:
                    sender.send(topics.transactions, letter.key, letter.value, letter.headers)
                    resubmitted += 1
            sender.confirm()
            reader.commit()
        print(f"Resubmitted {resubmitted:,} records to {topics.transactions}.")
        if not reader.commit():
            raise RunError("The place was not saved, so another --resubmit would repeat records.")
    if too_large:
        raise RunError(f"{too_large:,} records were too large: send them again from their origin.")
