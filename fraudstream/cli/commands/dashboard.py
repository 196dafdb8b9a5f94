import math
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fraudcore.contract.durations import UNITS_S, read_duration
from fraudcore.errors import SetupError
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.feed_options import FeedOption, open_feed
from fraudstream.cli.options import GroupOption, with_kafka
from fraudstream.cli.review_options import with_serving

if TYPE_CHECKING:
    from fraudstream.dashboard.server import Serving


@with_kafka
@with_serving
def dashboard(
    kafka: Kafka,
    serving: "Serving",
    group: GroupOption = None,
    feed_file: FeedOption = None,
    label_delay: Annotated[
        str | None,
        Option(
            help="Every fraud has its label within this many seconds, or within 30d, say.",
            show_default="none, or 10 in a replay",
        ),
    ] = None,
    window: Annotated[str, Option(help="The hours that outcomes cover, or 7d, say.")] = "24",
) -> None:
    """Serve the live web page, and with --review the desk for verdicts."""
    from fraudstream.dashboard.monitor import Scope
    from fraudstream.dashboard.server import run_dashboard

    kafka, _ = open_feed(kafka, feed_file)
    scope = Scope(
        group=group or kafka.topics.workers_group,
        window_s=_seconds("--window", window, "hours"),
        label_delay_s=_seconds("--label-delay", label_delay, "seconds") if label_delay else None,
    )
    with suppress(KeyboardInterrupt):
        cluster = wait_for_cluster(kafka, wait_s=math.inf)
        cluster.require_feed_topic()
        cluster.ensure_labels_topic()
        with run_dashboard(cluster, scope, serving) as running:
            print("\n".join(running.addresses), flush=True)
            running.wait()


def _seconds(option: str, text: str, usual_unit: str) -> float:
    try:
        length_s = float(text) * UNITS_S[usual_unit]
    except ValueError:
        length_s = read_duration(text) or 0
    if not 0 < length_s < math.inf:
        raise SetupError(
            f"{option} takes {usual_unit} above 0, or a length such as 7d; not {text}."
        )
    return length_s
