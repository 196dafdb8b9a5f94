from contextlib import suppress
from typing import Annotated

from typer import Option

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.options import GroupOption, positive, with_kafka


@with_kafka
def dashboard(
    kafka: Kafka,
    http: Annotated[str | None, Option(help="HOST:PORT.", show_default="127.0.0.1:8050")] = None,
    host_name: Annotated[
        list[str] | None, Option(help="A domain name that browsers may reach it by.")
    ] = None,
    group: GroupOption = None,
    label_delay: Annotated[
        float, Option(help="Seconds within which a fraud's label arrives.", callback=positive)
    ] = 10,
    window: Annotated[float, Option(help="Hours that outcomes cover.", callback=positive)] = 24,
) -> None:
    """Serve the live, read-only web page."""
    from fraudstream.dashboard.server import run_dashboard

    group = group or kafka.topics.workers_group
    host_names = tuple(name.lower() for name in host_name or ())
    running = run_dashboard(Cluster(kafka), http, group, window * 3600, label_delay, host_names)
    with suppress(KeyboardInterrupt), running as (url, reader):
        print(f"Dashboard at {url}", flush=True)
        reader.join()
        raise RunError("The dashboard could not go on reading Kafka.")
