import math
from contextlib import suppress
from typing import Annotated

from typer import Option

from fraudcore.errors import RunError
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.feed_options import FeedOption, open_feed
from fraudstream.cli.options import GroupOption, positive, with_kafka
from fraudstream.dashboard import DEFAULT_HTTP


@with_kafka
def dashboard(
    kafka: Kafka,
    http: Annotated[str | None, Option(help="HOST:PORT.", show_default=DEFAULT_HTTP)] = None,
    host_name: Annotated[
        list[str] | None, Option(help="A domain name that browsers may reach it by.")
    ] = None,
    group: GroupOption = None,
    feed_file: FeedOption = None,
    label_delay: Annotated[
        float, Option(help="Seconds within which a fraud's label arrives.", callback=positive)
    ] = 10,
    window: Annotated[float, Option(help="Hours that outcomes cover.", callback=positive)] = 24,
) -> None:
    """Serve the live, read-only web page."""
    from fraudstream.dashboard.server import run_dashboard

    kafka, _ = open_feed(kafka, feed_file)
    group = group or kafka.topics.workers_group
    host_names = tuple(name.lower() for name in host_name or ())
    with suppress(KeyboardInterrupt):
        cluster = wait_for_cluster(kafka, wait_s=math.inf)
        cluster.require_feed_topic()
        cluster.ensure_labels_topic()
        running = run_dashboard(cluster, http, group, window * 3600, label_delay, host_names)
        with running as (url, reader):
            print(f"Dashboard at {url}", flush=True)
            reader.join()
            raise RunError("The dashboard could not go on reading Kafka.")
