"""Options that several commands share."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from fraudcore.kafka.settings import DEFAULT_BROKER, DEFAULT_PREFIX, Kafka, configure

DEFAULT_MODEL = "shipped:forest"
CARDS_MODEL = "shipped:cards"
DATA_HELP = (
    "Files or a folder, as one table: CSV or JSON Lines (plain, .zip or .gz), Parquet or xlsx."
)
DataArgument = Annotated[list[Path], Argument(help=DATA_HELP)]
MODEL_HELP = "A bundle's folder, or shipped: and then forest, dnn, ensemble or cards."
ModelOption = Annotated[str, Option(help=MODEL_HELP)]
RulesOption = Annotated[
    Path | None, Option("--rules", help="A TOML file of rules that raise or suppress alerts.")
]
GroupOption = Annotated[
    str | None, Option(help="The workers' consumer group.", show_default="PREFIXworkers")
]
GuaranteeOption = Annotated[
    Literal["at-least-once", "exactly-once"],
    Option(help="Whether an alert may be repeated after a crash."),
]
CardsOption = Annotated[
    bool, Option("--cards", help="Use simulated cards and merchants, and a model with history.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BadParameter("it must be a number above 0.")
    return value


def share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise BadParameter("it must be a number from 0 to 1.")
    return value


def model_for(model: str, *, cards: bool) -> str:
    """--cards only changes the default, so that a model trained on the simulation can be tried."""
    return CARDS_MODEL if cards and model == DEFAULT_MODEL else model


def option_group(name: str, build: Callable[..., Any]) -> Callable[[Any], Any]:
    """A decorator: the command gains `build`'s options, and gets its result as `name`."""
    added = inspect.signature(build).parameters

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def wrapper(**options: Any) -> Any:
            group_options = {key: options.pop(key) for key in added}
            options[name] = build(**group_options)
            return command(**options)

        # Typer finds a command's options in its signature and annotations, so both are replaced.
        parameters = dict(inspect.signature(command).parameters)
        parameters.pop(name, None)
        keywords = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in chain(parameters.values(), added.values())
        ]
        wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {keyword.name: keyword.annotation for keyword in keywords}
        return wrapper

    return decorate


_kafka_option = functools.partial(Option, rich_help_panel="Kafka")


def _kafka(
    broker: Annotated[
        str | None, _kafka_option(help="HOST:PORT, or several.", show_default=DEFAULT_BROKER)
    ] = None,
    topic_prefix: Annotated[
        str | None, _kafka_option(help="Starts every topic's name.", show_default=DEFAULT_PREFIX)
    ] = None,
    properties_file: Annotated[
        Path | None, _kafka_option("--properties-file", "-F", help="librdkafka properties.")
    ] = None,
    properties: Annotated[
        list[str] | None, _kafka_option("--property", "-X", help="One more, as key=value.")
    ] = None,
) -> Kafka:
    return configure(broker, topic_prefix, properties_file, properties or [])


with_kafka = option_group("kafka", _kafka)


@with_kafka
def _kafka_and_secret(
    kafka: Kafka,
    history_secret: Annotated[
        Path | None,
        _kafka_option(help="A file with the secret for cards' tokens.", show_default="a topic's"),
    ] = None,
) -> Kafka:
    return replace(kafka, history_secret=history_secret)


with_kafka_and_secret = option_group("kafka", _kafka_and_secret)
