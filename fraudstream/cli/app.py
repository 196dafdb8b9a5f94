"""The entry point: lists the commands, and turns errors into one line and an exit status."""

import logging
import re
import signal
import sys
from typing import Any, NoReturn

import typer
from confluent_kafka import KafkaException

from fraudcore.errors import RunError, SetupError
from fraudstream.cli.commands import (
    alerts,
    bench,
    broker,
    check,
    compare,
    create_topics,
    dashboard,
    dead_letters,
    demo,
    fetch_data,
    model,
    replay,
    score,
    train,
    worker,
)
from fraudstream.cli.interrupt import on_stop_signals
from fraudstream.cli.terminal import plain, set_up_logging

_EXTRAS = {
    "train": ("imblearn", "joblib", "kagglehub", "keras", "pandas", "sklearn", "tensorflow"),
    "parquet": ("pyarrow",),
    "bench": ("hdrh", "matplotlib", "psutil"),
}


def build() -> Any:
    app = typer.Typer(help="Streaming card-fraud detection on Kafka.", add_completion=False)
    for command in (
        demo.demo,
        broker.broker,
        worker.worker,
        replay.replay,
        alerts.alerts,
        dead_letters.dead_letters,
        dashboard.dashboard,
        check.check,
        create_topics.create_topics,
        bench.bench,
        fetch_data.fetch_data,
        train.train,
        compare.compare,
        score.score,
    ):
        app.command()(command)
    app.add_typer(model.app, name="model")
    root = typer.main.get_command(app)
    _read_environment(root)
    return root


def main() -> NoReturn:
    set_up_logging()
    on_stop_signals(signal.default_int_handler)
    try:
        sys.exit(build()(sys.argv[1:] or ["--help"], "fraudstream", standalone_mode=False))
    except typer.TyperException as error:
        # A stray word is not repeated: it may be a password that had a space in place of its =.
        said = re.sub(r"(extra argument\S*) \(.*", r"\1.", error.format_message(), flags=re.S)
        _fail(f"{said} See --help.", 2)
    except SetupError as error:
        _fail(str(error), 2)
    except ModuleNotFoundError as error:
        for extra, modules in _EXTRAS.items():
            if str(error.name).partition(".")[0] in modules:
                _fail(f'This needs {error.name}: in a clone, run pip install ".[{extra}]".', 2)
        raise
    except KafkaException as error:
        _fail(f"Kafka failed: {error.args[0].str()}.", 1)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(
            f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error}", 2
        )


def _read_environment(command: Any) -> None:
    """Lets FRAUDSTREAM_<OPTION> stand in for every option of every command."""
    for parameter in command.params:
        if long := [name for name in parameter.opts if name.startswith("--")]:
            parameter.envvar = "FRAUDSTREAM_" + long[0][2:].upper().replace("-", "_")
            parameter.show_envvar = False
    for subcommand in getattr(command, "commands", {}).values():
        _read_environment(subcommand)


def _fail(message: str, status: int) -> NoReturn:
    logging.critical("%s", plain(" ".join(message.split())))
    sys.exit(status)
