import logging
import math
import time
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.data_options import Describe, names, with_file_options
from fraudstream.cli.options import (
    DATA_HELP,
    DEFAULT_MODEL,
    ModelOption,
    positive,
    with_kafka_and_secret,
)
from fraudstream.cli.terminal import progress_bar, spell_duration
from fraudstream.local_kafka.node import is_local

log = logging.getLogger(__name__)

DEFAULT_SPEED = 60


@with_kafka_and_secret
@with_file_options
def replay(
    kafka: Kafka,
    describe: Describe,
    data: Annotated[list[Path] | None, Argument(help=DATA_HELP)] = None,
    synthetic: Annotated[
        bool, Option("--synthetic", help="Send the generated feed in place of a file.")
    ] = False,
    model: ModelOption = DEFAULT_MODEL,
    speed: Annotated[
        float | None,
        Option(
            help="Keep the file's rhythm, this many times faster.",
            show_default=str(DEFAULT_SPEED),
            callback=positive,
        ),
    ] = None,
    rate: Annotated[str | None, Option(help="Transactions a second, or max.")] = None,
    rows: Annotated[
        Literal["all", "held-out"], Option(help="held-out: only those after the model's training.")
    ] = "all",
    limit: Annotated[int | None, Option(min=1, help="Send at most this many rows a lap.")] = None,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    run_id: Annotated[str | None, Option(help="Starts each id.", show_default="random")] = None,
    carry: Annotated[
        list[str] | None, Option(help="Send this column too, which the model does not use.")
    ] = None,
) -> None:
    """Put a file's transactions on Kafka, as a live feed."""
    from models.bundle import load
    from producer.feed import Feed
    from producer.pacing import Rate, Rhythm
    from producer.replay import Replay
    from producer.trimming import Trimmer

    if synthetic == bool(data):
        raise SetupError("Give either a file to replay or --synthetic.")
    if synthetic and carry:
        raise SetupError("The synthetic feed has no other column to --carry.")
    if speed and rate:
        raise SetupError("Give either --speed or --rate.")
    if not (kafka.is_loopback or kafka.prefix_was_given):
        raise SetupError(
            f"{kafka.broker} is not on loopback, and a replay there could raise real alerts: "
            "name the topics with --topic-prefix."
        )
    pace = Rate(_per_second(rate)) if rate else Rhythm(speed or DEFAULT_SPEED)
    loaded = load(model)
    file = describe(data) if data else None
    if file:
        file.parts()  # A mistyped name should not have to wait for the broker.
    cluster = wait_for_cluster(kafka)
    held_out = rows == "held-out"
    with Feed(
        file, loaded, held_out=held_out, in_rhythm=not rate, limit=limit, carry=names(carry)
    ) as feed:
        run = Replay(cluster, feed, run_id)
        kind = "synthetic rows" if synthetic else "rows"
        timing = "at full speed" if rate == "max" else f"about {spell_duration(pace.lap_s(feed))}"
        if loop:
            timing += " a lap"
        plan = f"Run {run.run_id}: {feed.rows:,} {kind} to {kafka.topics.transactions}, {timing}."
        if feed.has_times:
            plan += (
                f" {feed.trained_on:,} of them are in the period that {loaded.name} was trained on."
            )
        log.info(plan)
        if feed.schema.keys:
            start = f"with {feed.warm_up_rows:,} earlier rows" if feed.warm_up_rows else "empty"
            log.info(
                "A replay has a history of its own, apart from live traffic's. It starts %s.", start
            )
        trimmer = Trimmer(cluster) if loop and is_local(cluster) else None
        started = time.monotonic()
        was_interrupted = False
        try:
            with progress_bar() as bar:
                task = bar.add_task("Sent", total=None if loop else feed.rows)
                for ids in run.steps(pace, loop=loop):
                    bar.advance(task, len(ids))
                    if trimmer:
                        trimmer.make_room()
                run.confirm()
        except KeyboardInterrupt:
            was_interrupted = True
        finally:
            confirmed, is_whole = run.close()
            took_s = time.monotonic() - started
            log.info(f"The broker confirmed {confirmed:,} rows in {took_s:.2f} s.")
    if was_interrupted and not is_whole:
        raise RunError("Interrupted before the broker had confirmed every row that was sent.")
    if was_interrupted and not loop:
        raise RunError("Interrupted before the end. The broker has every row that was sent.")


def _per_second(rate: str) -> float:
    try:
        per_s = math.inf if rate == "max" else float(rate)
    except ValueError:
        per_s = 0
    if not per_s > 0:
        raise SetupError(f"--rate takes a number above 0, or max; not {rate}.")
    return per_s
