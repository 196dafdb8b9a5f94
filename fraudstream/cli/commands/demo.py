import logging
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from fraudcore.contract.labels import LABELS_KEPT_S
from fraudcore.errors import RunError
from fraudcore.kafka.settings import Kafka
from fraudcore.temporary import temporary_folder
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import (
    CARDS_MODEL,
    DEFAULT_MODEL,
    CardsOption,
    ModelOption,
    model_for,
    positive,
    with_kafka,
)
from fraudstream.cli.review_options import HttpOption
from fraudstream.cli.terminal import out

log = logging.getLogger(__name__)

RULES = Path(__file__).parents[2] / "demo/rules.toml"
LABEL_DELAY_S = 3
DASHBOARD_WINDOW_S = LABELS_KEPT_S
"""The page covers the whole demo, as the figures at its end do."""
ANALYST = "demo"
SYNTHETIC_PER_S = 1000
LONGEST_SYNTHETIC_FEED_S = 600
SYNTHETIC_NOTE = "The feed is synthetic, so its catch rate is no measure of the model."


@with_kafka
@with_file_options
def demo(
    kafka: Kafka,
    describe: Describe,
    data: Annotated[list[Path] | None, Option(help="Replay this file's held-out rows.")] = None,
    model: ModelOption = DEFAULT_MODEL,
    cards: CardsOption = False,
    duration: Annotated[
        float, Option(help="Seconds to fit the feed into.", callback=positive)
    ] = 60,
    loop: Annotated[bool, Option("--loop", help="Repeat the feed until Ctrl-C.")] = False,
    http: HttpOption = None,
) -> None:
    """Run a broker, a worker and a replay in this terminal, and show the alerts."""
    from fraudcore.kafka.cluster import Cluster
    from fraudstream import children
    from fraudstream.cli.alert_table import print_header
    from fraudstream.cli.interrupt import until_interrupted
    from fraudstream.dashboard.desk.access import Links
    from fraudstream.dashboard.monitor import Scope
    from fraudstream.dashboard.server import Serving, run_dashboard
    from fraudstream.demo.embedded import embedded_cluster
    from fraudstream.demo.show import DemoSubscriber
    from fraudstream.kaggle import fetched_file
    from fraudstream.scratch import scratch_topics
    from models.bundle import load
    from producer.feed import Feed
    from producer.pacing import Rate
    from producer.replay import Replay

    model = model_for(model, cards=cards)
    loaded = load(model)
    if not (data or loaded.schema.keys) and (fetched := fetched_file()):
        data = [fetched]
    file = describe(data) if data else None
    limit = None if data else _synthetic_row_count(duration)
    with ExitStack() as stack:
        if kafka.broker_was_given:
            cluster = stack.enter_context(scratch_topics(kafka, "demo"))
        else:
            embedded = stack.enter_context(embedded_cluster(kafka.topics))
            cluster = Cluster(embedded)
        arguments = ["--model", model, "--publish-scores"]
        # The rules read the shipped model's features, which another model may lack.
        has_rules = cards and model == CARDS_MODEL
        if has_rules:
            arguments += ["--rules", str(RULES)]
        worker = stack.enter_context(children.Workers(cluster.kafka, 1, arguments))
        feed = stack.enter_context(Feed(file, loaded, held_out=True, limit=limit))
        if data:
            log.info("Replaying the %s held-out rows of %s.", f"{feed.rows:,}", file)
        elif feed.schema.keys:
            log.info("%s\nIts cards, merchants and frauds are simulated.", SYNTHETIC_NOTE)
        else:
            log.info("%s\nFor real rows: fraudstream demo --data creditcard.csv", SYNTHETIC_NOTE)
        if has_rules:
            log.info("Alerts name the rules of %s in brackets.", RULES)
        group = cluster.kafka.topics.workers_group
        # A label comes after the model's delay, on the feed's own clock.
        speed = (feed.last_time - feed.first_time + 1) / duration
        label_delay_s = LABEL_DELAY_S + (feed.schema.label_delay_s or 0) / speed
        scope = Scope(group, DASHBOARD_WINDOW_S, label_delay_s)
        index = stack.enter_context(TemporaryDirectory(dir=temporary_folder()))
        serving = Serving(Path(index), http, access=Links([ANALYST]), reviews=True)
        dashboard = stack.enter_context(run_dashboard(cluster, scope, serving))
        log.info("%s", "\n".join(dashboard.addresses))
        log.info("Subscribe from another terminal:\n  %s\n", _subscribe_command(cluster.kafka))
        replay = Replay(cluster, feed)
        subscriber = DemoSubscriber(cluster, worker, stack)
        print_header()
        steps = replay.steps(Rate(feed.rows / duration), loop=loop)
        subscriber.follow(replay, until_interrupted(steps))
        subscriber.wait_for_last_scores(replay)
        worker.stop()
        subscriber.read_last_alerts()
        dashboard.finish()

    outcomes = subscriber.outcomes
    out.print()
    for name, figure in outcomes.summary(labelled=feed.labelled, has_rules=has_rules).items():
        out.print(f"{name:<14}{figure:>10,}")
    if feed.synthetic:
        out.print(SYNTHETIC_NOTE)
    if outcomes.unscored:
        raise RunError(f"{len(outcomes.unscored):,} transactions were sent but not scored.")


def _synthetic_row_count(duration_s: float) -> int:
    feed_s = min(duration_s, LONGEST_SYNTHETIC_FEED_S)
    return max(1, round(SYNTHETIC_PER_S * feed_s))


def _subscribe_command(kafka: Kafka) -> str:
    """Gives the program's full path, since the other terminal may not have it on its PATH."""
    program = Path(sys.executable).with_name("fraudstream")
    words = [str(program)] if program.exists() else [sys.executable, "-m", "fraudstream"]
    words += ["alerts", "--broker", kafka.broker]
    if kafka.topics != Kafka().topics:
        words += ["--topic-prefix", kafka.topics.prefix]
    command = shlex.join(words)
    if kafka.properties:
        command += "  # and your -F and -X options"
    return command
