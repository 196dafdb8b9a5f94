import json
import logging
import sys
from contextlib import nullcontext
from typing import Annotated

from typer import Option

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.interrupt import until_interrupted
from fraudstream.cli.options import with_kafka
from fraudstream.cli.terminal import plain
from fraudstream.dead_letters.reading import Letter, read_letters
from fraudstream.dead_letters.resubmitting import Resubmission
from fraudstream.dead_letters.turns import our_turn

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
        has_letters = cluster.describe(kafka.topics.dead_letters) is not None
        with our_turn(cluster) if has_letters else nullcontext():
            _resubmit(cluster)
        return
    show = _print_json if as_json or not sys.stdout.isatty() else _print_line
    count = 0
    with Reader(cluster, kafka.topics.dead_letters, Start()) as reader:
        for letters in read_letters(cluster, reader):
            count += len(letters)
            for letter in letters:
                show(letter, _payload(letter) if show_payloads else None)
    log.info("%d dead letters.", count)


def _payload(letter: Letter) -> str:
    return (letter.content.value or b"").decode(errors="backslashreplace")


def _print_json(letter: Letter, payload: str | None) -> None:
    fields = dict(vars(letter.cause))
    if payload is not None:
        fields["payload"] = payload
    print(json.dumps(fields))


def _print_line(letter: Letter, payload: str | None) -> None:
    cause = letter.cause
    mark = " (cut)" if cause.cut else ""
    print(plain(f"{cause.origin:<32}  {cause.reason:<15}  {cause.message}{mark}"))
    if payload is not None:
        print("   ", plain(payload))


def _resubmit(cluster: Cluster) -> None:
    topics = cluster.kafka.topics
    with Reader(cluster, topics.dead_letters, Start(), topics.prefix + "resubmit") as reader:
        run = Resubmission(cluster, reader)
        try:
            for _ in until_interrupted(run.steps()):
                pass
            run.finish()
            is_whole = reader.caught_up
        except KeyboardInterrupt:
            is_whole = False
        finally:
            print(f"Resubmitted {run.resubmitted:,} records to {topics.transactions}.")
    if run.origins - {topics.transactions}:
        log.warning(
            "Some came from a --feed file's topic, which is never written to. To score them, run "
            "a worker with that file and --resubmitted."
        )
    troubles = []
    if not is_whole:
        troubles.append("Interrupted. Run it again for the rest: nothing is sent twice.")
    if run.too_large:
        troubles.append(
            f"{run.too_large:,} records were too large, and are kept: raise max.message.bytes of "
            f"{topics.transactions}, and run it again."
        )
    if run.cut:
        troubles.append(f"{run.cut:,} letters are not whole: send those again from their origin.")
    if troubles:
        raise RunError(" ".join(troubles))
