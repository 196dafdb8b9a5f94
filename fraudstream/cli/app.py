"""The entry point: lists the commands, and turns errors into one line and an exit status."""

import gc
import logging
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import Annotated, Any, NoReturn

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
    evaluate,
    export,
    fetch_data,
    history,
    labels,
    model,
    rekey,
    replay,
    score,
    train,
    worker,
)
from fraudstream.cli.extras import extra_that_provides, install_command
from fraudstream.cli.interrupt import interrupt, on_stop_signals
from fraudstream.cli.terminal import plain, set_up_logging

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
# These options share a name with one of a worker's, but not its meaning. A variable that was set
# for workers must not reach them, so they read only FRAUDSTREAM_<COMMAND>_<OPTION>.
_OPTIONS_WITH_THEIR_OWN_MEANING = {
    ("alerts", "--group"),
    ("compare", "--model"),
    ("dashboard", "--http"),
    ("demo", "--http"),
    ("evaluate", "--model"),
    ("export", "--carry"),
    ("labels import", "--id"),
    ("labels import", "--label"),
    ("model import", "--threshold"),
    ("train", "--model"),
    ("train", "--threshold"),
}


def build() -> Any:
    app = typer.Typer(help="Streaming card-fraud detection on Kafka.", add_completion=False)
    app.callback()(_top_level_options)
    for command in (
        demo.demo,
        broker.broker,
        worker.worker,
        replay.replay,
        rekey.rekey,
        alerts.alerts,
        dead_letters.dead_letters,
        dashboard.dashboard,
        check.check,
        create_topics.create_topics,
        bench.bench,
        fetch_data.fetch_data,
        train.train,
        compare.compare,
        evaluate.evaluate,
        score.score,
        export.export,
    ):
        app.command()(command)
    app.add_typer(history.app, name="history")
    app.add_typer(labels.app, name="labels")
    app.add_typer(model.app, name="model")
    root = typer.main.get_command(app)
    for name, subcommand in _commands_below(root):
        _name_variables(name, subcommand)
    return root


def main() -> NoReturn:
    # Loading libraries makes many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    set_up_logging()
    on_stop_signals(interrupt)
    arguments = sys.argv[1:] or ["--help"]
    try:
        command = build()
        status = command(arguments, prog_name="fraudstream", standalone_mode=False)
    except typer.TyperException as error:
        message = _without_stray_words(error.format_message())
        full_stop = "" if message.endswith((".", "?", "?)")) else "."
        _fail(f"{message}{full_stop} See --help.", 2)
    except SetupError as error:
        _fail(str(error), 2)
    except ModuleNotFoundError as error:
        extra = extra_that_provides(str(error.name))
        if extra is None:
            raise
        _fail(
            f"This needs {error.name}. In a clone of fraudstream, run: {install_command(extra)}", 2
        )
    except KafkaException as error:
        _fail(f"Kafka failed: {error.args[0].str()}.", 1)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        if error.filename:
            _fail(f"Cannot use {error.filename}: {error.strerror}.", 2)
        _fail(str(error), 2)
    sys.exit(status)


def _print_version(asked: bool) -> None:
    if not asked:
        return
    try:
        print(f"fraudstream {metadata.version('fraudstream')}")
    except metadata.PackageNotFoundError:
        raise SetupError("This clone has no version until it is installed.") from None
    raise typer.Exit


def _top_level_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """These come before the command's name. No environment variable stands in for them."""


def _without_stray_words(usage_error: str) -> str:
    """A stray word must not be repeated: it may be a password with a space in place of its =."""
    return re.sub(r"(extra argument\S*) \(.*", r"\1.", usage_error, flags=re.DOTALL)


def _commands_below(group: Any) -> Iterator[tuple[str, Any]]:
    """Yields each command with its name as it is typed, such as "model import"."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            for subname, subcommand in _commands_below(command):
                yield f"{name} {subname}", subcommand
        else:
            yield name, command


def _name_variables(command_name: str, command: Any) -> None:
    """Lets FRAUDSTREAM_<COMMAND>_<OPTION>, or else FRAUDSTREAM_<OPTION>, set each option."""
    for parameter in command.params:
        flags = [flag for flag in parameter.opts if flag.startswith("--")]
        if not flags:
            continue
        flag = flags[0]
        parameter.envvar = [_variable_name(command_name, flag)]
        # The dashboard's delay is on the wall clock, and a table's is on the table's own.
        is_a_tables_delay = flag == "--label-delay" and command_name != "dashboard"
        if (command_name, flag) not in _OPTIONS_WITH_THEIR_OWN_MEANING and not is_a_tables_delay:
            parameter.envvar.append(_variable_name(flag))
        parameter.show_envvar = False


def _variable_name(*parts: str) -> str:
    words = re.findall(r"\w+", " ".join(parts))
    return "FRAUDSTREAM_" + "_".join(words).upper()


def _fail(message: str, status: int) -> NoReturn:
    one_line = " ".join(message.split())
    logging.critical("%s", plain(one_line))
    sys.exit(status)
