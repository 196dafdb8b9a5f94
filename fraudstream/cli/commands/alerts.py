import json
import logging
import re
import sys
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from fraudcore.contract.messages import Record, seconds
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.alert_table import parse_alerts, print_alert, print_header
from fraudstream.cli.options import share, with_kafka

log = logging.getLogger(__name__)

_LAST_FEW_PER_PARTITION = 4
_REMEMBERED = 100_000
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@with_kafka
def alerts(
    kafka: Kafka,
    from_beginning: Annotated[
        bool, Option("--from-beginning", help="Start at the oldest alert.")
    ] = False,
    since: Annotated[
        str | None, Option(help="Start this long ago (90s, 15m, 2h, 1d) or at an ISO time (UTC).")
    ] = None,
    group: Annotated[str | None, Option(help="Resume where this name last stopped.")] = None,
    min_score: Annotated[float, Option(help="Leave out lower scores.", callback=share)] = 0,
    as_json: Annotated[bool, Option("--json", help="JSON lines, as in a pipe.")] = False,
    exit_at_end: Annotated[
        bool, Option("--exit-at-end", help="Print what is there, and exit.")
    ] = False,
) -> None:
    """Show alerts as they come. Never takes any from another subscriber."""
    as_table = sys.stdout.isatty() and not as_json
    if since:
        start = Start(since_ms=_milliseconds(since))
    elif from_beginning or group or exit_at_end:
        start = Start()
    else:
        start = Start(last=_LAST_FEW_PER_PARTITION if as_table else 0)
    seen: OrderedDict[str, None] = OrderedDict()
    topic = kafka.topics.alerts
    group = group and f"{topic}-{group}"  # so that it cannot move another subscriber's offsets
    with Reader(Cluster(kafka), topic, start, group) as reader, suppress(KeyboardInterrupt):
        if not reader.exists:
            log.info("Topic %s does not exist yet.", topic)
        if as_table:
            print_header()
        for records in reader.backlog() if exit_at_end else _follow(reader, start):
            for alert in parse_alerts(records):
                if alert["score"] < min_score or _is_repeat(alert, seen):
                    continue
                print_alert(alert) if as_table else print(json.dumps(alert))
            sys.stdout.flush()
            reader.commit()


def _follow(reader: Reader, start: Start) -> Iterator[list[Record]]:
    last_few = []  # gathered from all partitions, so that they can be shown in order
    while start.last and not reader.caught_up:
        last_few += reader.read()
    yield last_few
    while True:
        yield reader.read()


def _is_repeat(alert: dict[str, Any], seen: OrderedDict[str, None]) -> bool:
    """The same record scored by the same model again, as happens after a worker's crash."""
    key = f"{alert['transaction_id']} {alert['model']['hash']} {alert.get('source')}"
    if key in seen:
        return True
    seen[key] = None
    if len(seen) > _REMEMBERED:
        seen.popitem(last=False)
    return False


def _milliseconds(since: str) -> int:
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])", since):
        return max(0, round(1000 * (time.time() - float(ago[1]) * _UNITS_S[ago[2]])))
    if (moment := seconds(since)) is None:
        raise SetupError(f"--since takes 15m, 2h or 2026-01-31T09:00, say; not {since}.")
    return max(0, round(1000 * moment))
