import gc
import json
import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import (
    DEFAULT_MODEL,
    CardsOption,
    GuaranteeOption,
    JsonOption,
    ModelOption,
    model_for,
    positive,
    with_kafka,
)

log = logging.getLogger(__name__)

DEFAULT_BACKLOG = 1_000_000
DEFAULT_RATE = 10_000.0


@with_kafka
@with_file_options
def bench(
    kafka: Kafka,
    describe: Describe,
    data: Annotated[list[Path] | None, Option(help="Send these rows, not synthetic ones.")] = None,
    model: ModelOption = DEFAULT_MODEL,
    cards: CardsOption = False,
    workers: Annotated[int, Option(min=1, max=12, help="How many to run.")] = 1,
    guarantee: GuaranteeOption = "at-least-once",
    backlog: Annotated[int | None, Option(min=10_000, help="Time a drain of this many.")] = None,
    rate: Annotated[
        list[float] | None, Option(min=1, help="Measure latency at this rate. Repeatable.")
    ] = None,
    max_p99: Annotated[
        float | None,
        Option(
            help="Milliseconds that each --rate must hold. Alone: find the highest rate that does.",
            callback=positive,
        ),
    ] = None,
    duration: Annotated[float, Option(min=1, help="Seconds measured at each rate.")] = 10,
    warm_up: Annotated[float, Option(min=0, help="Seconds at each rate before that.")] = 5,
    plot: Annotated[Path | None, Option(help="Draw latency against rate: .png or .svg.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Load-test on topics of its own; without --broker, on a local Kafka of its own.

    By default: a drain of a million transactions, then latency at 10,000 a second.
    """
    from fraudcore.generated import DEFAULT_ROWS
    from fraudstream.bench import report
    from fraudstream.bench.load_test import RECORD_BYTES, LoadTest, Results, warm_broker_up
    from fraudstream.scratch import scratch_kafka, scratch_topics
    from models.bundle import load
    from producer.feed import Feed
    from producer.load.latency import find_highest_rate

    model = model_for(model, cards=cards)
    if not (backlog or rate or max_p99):
        backlog = DEFAULT_BACKLOG
        rate = [DEFAULT_RATE]
    measures_latency = bool(rate or max_p99)
    if plot:
        _check_plot(plot, measures_latency)
    file = describe(data) if data else None

    results = Results()
    with ExitStack() as stack:
        loaded = load(model)
        # A short simulation, sent lap after lap, would never hold as many cards as a long one.
        limit = max(backlog or 0, DEFAULT_ROWS) if loaded.schema.keys and not file else None
        feed = stack.enter_context(Feed(file, loaded, limit=limit))
        if not kafka.broker_was_given:
            log.info("Starting a local Kafka.")
            local_kafka = stack.enter_context(scratch_kafka(warmed_up=True))
            kafka = replace(kafka, broker=local_kafka.address)
            warm_broker_up(kafka)
        backlog_bytes = (backlog or 0) * RECORD_BYTES
        cluster = stack.enter_context(scratch_topics(kafka, "bench", backlog_bytes))
        test = LoadTest(cluster, feed, workers, ["--model", model, "--guarantee", guarantee])
        gc.freeze()  # A full garbage collection here would be measured as latency.
        if backlog:
            results.drains = test.drains(backlog)
        if measures_latency:
            offer = stack.enter_context(test.at_rates(warm_up, duration))
        if rate:
            distinct_rates = dict.fromkeys(rate)
            results.rates = [offer(per_s) for per_s in distinct_rates]
        elif max_p99:

            def holds(per_s: float) -> bool:
                run = offer(per_s)
                results.rates.append(run)
                return run.meets_target(max_p99)

            results.highest_per_s = find_highest_rate(holds)

    if as_json:
        setup = {"model": model, "workers": workers, "guarantee": guarantee, "synthetic": not data}
        print(json.dumps(setup | report.as_json(results)))
    else:
        print(f"{workers} worker(s), {model}, {guarantee}, {file or 'synthetic feed'}\n")
        report.print_tables(results)
        if results.highest_per_s:
            print(f"The highest rate with a p99 of {max_p99:g} ms: {results.highest_per_s:,.0f}/s.")
    if plot:
        report.plot(results.rates, plot)
    if results.missing:
        raise RunError(f"{results.missing:,} transactions are missing.")
    if max_p99 and not results.meet_target(max_p99):
        raise RunError(f"The target was missed: the rate, with a p99 of {max_p99:g} ms.")


def _check_plot(path: Path, measures_latency: bool) -> None:
    can_be_written = path.suffix in (".png", ".svg") and path.parent.is_dir()
    if not (can_be_written and measures_latency):
        raise SetupError("--plot takes a .png or .svg in a folder that exists, and rates to draw.")
