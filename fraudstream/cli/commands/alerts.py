import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from fraudcore.contract.durations import read_duration
from fraudcore.contract.messages import Record
from fraudcore.contract.times import seconds
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.options import share, with_kafka
from fraudstream.cli.terminal import plain, set_up_logging
from fraudstream.cli.webhook_options import WebhookOptions, with_webhook

if TYPE_CHECKING:
    from fraudcore.contract.reading import ReceivedAlert
    from fraudstream.delivery.subscription import Destination

log = logging.getLogger(__name__)

_LAST_FEW_PER_PARTITION = 4


@dataclass(frozen=True)
class _Reading:
    kind: str
    topic: str
    start: Start
    kafka_group: str | None
    exit_at_end: bool
    is_wanted: Callable[["ReceivedAlert"], bool]


@with_kafka
@with_webhook
def alerts(
    kafka: Kafka,
    hook: WebhookOptions | None,
    from_beginning: Annotated[
        bool, Option("--from-beginning", help="Start at the oldest alert.")
    ] = False,
    since: Annotated[
        str | None, Option(help="Start this long ago (90s, 15m, 2h, 1d) or at an ISO time (UTC).")
    ] = None,
    group: Annotated[str | None, Option(help="Resume where this name last stopped.")] = None,
    kind: Annotated[
        Literal["live", "suppressed", "trial", "shadow", "undelivered"],
        Option(help="Which topic of alerts to read."),
    ] = "live",
    min_score: Annotated[
        float, Option(help="Leave out lower scores, unless a rule was met.", callback=share)
    ] = 0,
    as_json: Annotated[bool, Option("--json", help="JSON lines, as in a pipe.")] = False,
    exit_at_end: Annotated[
        bool, Option("--exit-at-end", help="Print what is there, and exit.")
    ] = False,
) -> None:
    """Show alerts as they come, or post them. Never takes any from another subscriber."""
    if hook and not group:
        raise SetupError("--webhook needs --group, which keeps its place across restarts.")
    if hook and kind == "undelivered":
        raise SetupError("To post undelivered alerts, give --resend in place of --kind.")
    as_table = sys.stdout.isatty() and not as_json
    if since:
        start = Start(since_ms=_milliseconds(since))
    elif from_beginning or group or exit_at_end:
        start = Start()
    else:
        start = Start(last=_LAST_FEW_PER_PARTITION if as_table else 0)
    topics = kafka.topics
    topic = {
        "suppressed": topics.suppressed_alerts,
        "trial": topics.trial_alerts,
        "shadow": topics.shadow_alerts,
    }.get(kind, topics.alerts)
    reading = _Reading(
        kind=kind,
        topic=topic,
        start=start,
        # The topic's name goes in front, so that no name can move another subscriber's offsets.
        kafka_group=f"{topic}-{group}" if group else None,
        exit_at_end=exit_at_end,
        is_wanted=partial(_is_wanted, min_score),
    )
    with suppress(KeyboardInterrupt):
        if hook:
            _post(kafka, reading, hook)
        elif kind == "undelivered":
            _list_undelivered(kafka, reading.kafka_group, as_table=as_table)
        else:
            _print(kafka, reading, as_table=as_table)


def _is_wanted(min_score: float, received: "ReceivedAlert") -> bool:
    alert = received.alert
    is_only_a_trials = bool(alert.trial_rules) and alert.is_below_threshold
    return alert.score >= min_score or bool(alert.rules) or is_only_a_trials


def _print(kafka: Kafka, reading: _Reading, *, as_table: bool) -> None:
    from fraudstream.delivery.pipe import Pipe, is_a_pipe

    cluster = _connect(kafka, reading)
    if reading.kafka_group and is_a_pipe(sys.stdout.fileno()):
        _deliver(cluster, reading, Pipe(sys.stdout.fileno()))
    else:
        _deliver(cluster, reading, _printer(as_table=as_table))


def _printer(*, as_table: bool) -> "Destination":
    from fraudstream.cli.alert_table import print_alert, print_header
    from fraudstream.delivery.printing import Printer, print_json

    if not as_table:
        return Printer(print_json)
    print_header()
    return Printer(lambda received: print_alert(received.alert))


def _list_undelivered(kafka: Kafka, kafka_group: str | None, *, as_table: bool) -> None:
    from fraudstream.delivery.undelivered import causes_of, still_undelivered

    alerts = still_undelivered(Cluster(kafka), kafka_group)
    printer = _printer(as_table=as_table)
    for received in alerts:
        printer.send(received)
    for cause, count in causes_of(alerts).items():
        log.info("%d: %s.", count, plain(cause))


def _post(kafka: Kafka, reading: _Reading, hook: WebhookOptions) -> None:
    from fraudstream.delivery.posting import Posting
    from fraudstream.delivery.receiver import Receiver
    from fraudstream.delivery.signing import read_keys
    from fraudstream.delivery.slack import slack_message
    from fraudstream.delivery.undelivered import Undelivered, still_undelivered

    def write_body(received: "ReceivedAlert") -> bytes:
        if hook.is_slack:
            return slack_message(received.alert, reading.kind)
        return received.record.value() or b""

    # It may run for weeks, so its log needs the time.
    set_up_logging("text")
    keys = read_keys(hook.secret) if hook.secret else []
    with Receiver(hook.url, keys, hook.timeout_s, allow_http=hook.allow_http) as receiver:
        cluster = _connect(kafka, reading)
        undelivered = Undelivered(cluster, str(reading.kafka_group))
        posting = Posting(receiver, undelivered, write_body)
        if hook.resend:
            posting.resend(still_undelivered(cluster, reading.kafka_group))
        else:
            posting.run(partial(_deliver, cluster, reading), has_an_end=reading.exit_at_end)


def _connect(kafka: Kafka, reading: _Reading) -> Cluster:
    return Cluster(kafka) if reading.exit_at_end else wait_for_cluster(kafka)


def _deliver(cluster: Cluster, reading: _Reading, destination: "Destination") -> None:
    from fraudstream.delivery.subscription import Subscription

    with Reader(cluster, reading.topic, reading.start, reading.kafka_group) as reader:
        if not reader.exists:
            log.info("Topic %s does not exist yet.", reading.topic)
        batches = reader.backlog() if reading.exit_at_end else _follow(reader, reading.start)
        Subscription(reader, destination, reading.is_wanted).run(batches)


def _follow(reader: Reader, start: Start) -> Iterator[list[Record]]:
    # The last few are gathered from all partitions first, so that they can be shown in order.
    last_few = []
    while start.last and not reader.caught_up:
        last_few += reader.read()
    yield last_few
    while True:
        yield reader.read()


def _milliseconds(since: str) -> int:
    ago_s = read_duration(since)
    moment = seconds(since) if ago_s is None else time.time() - ago_s
    if moment is None:
        raise SetupError(f"--since takes 15m, 2h or 2026-01-31T09:00, say; not {since}.")
    return max(0, round(1000 * moment))
