"""Variables that stand in for options."""

import json
from collections import Counter

import pytest

from fraudstream.cli.app import build
from tests.support.processes import run

A_WORKERS_VARIABLES = {
    "FRAUDSTREAM_THRESHOLD": "0.123",
    "FRAUDSTREAM_MODEL": "/models/own",
    "FRAUDSTREAM_GROUP": "scorers",
    "FRAUDSTREAM_HTTP": "off",
}
TRAIN = "train rows.csv --out bundle"
IMPORT = "model import own.pkl --data rows.csv --out bundle"
COMPARE = "compare rows.csv --out report"


def parse(line):
    """Returns the values that a command would be called with."""
    words = line.split()
    command = build()
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return command.make_context("fraudstream", words).params


def options_of(command, name=""):
    """Yields every option below `command`, with the name of the command that has it."""
    for subname, subcommand in getattr(command, "commands", {}).items():
        full_name = f"{name} {subname}".strip()
        for parameter in subcommand.params:
            if parameter.opts[0].startswith("-"):
                yield full_name, parameter
        yield from options_of(subcommand, full_name)


def set_variables(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def test_train_chooses_a_threshold_though_a_workers_is_set(scored, tmp_path):
    train = ["train", scored.path, "--model", "tree", "--out", tmp_path / "model", "--json"]
    figures = json.loads(run(*train, env=A_WORKERS_VARIABLES).stdout)
    assert figures["threshold"] != 0.123
    assert "precision" in figures["threshold_rule"]


@pytest.mark.parametrize(
    ("line", "option"),
    [
        (TRAIN, "threshold"),
        (TRAIN, "model"),
        (IMPORT, "threshold"),
        (COMPARE, "model"),
        ("alerts", "group"),
        ("dashboard", "http"),
    ],
)
def test_a_workers_variable_is_not_read_where_it_means_something_else(line, option, monkeypatch):
    default = parse(line)[option]
    set_variables(monkeypatch, A_WORKERS_VARIABLES)
    assert parse(line)[option] == default


@pytest.mark.parametrize(
    ("line", "option", "value"),
    [
        ("worker", "threshold", 0.123),
        ("worker", "http", "off"),
        ("check", "group", "scorers"),
        ("dashboard", "group", "scorers"),
        ("replay", "model", "/models/own"),
        ("model show", "model", "/models/own"),
    ],
)
def test_a_workers_variable_is_read_where_it_means_the_same(line, option, value, monkeypatch):
    set_variables(monkeypatch, A_WORKERS_VARIABLES)
    assert parse(line)[option] == value


@pytest.mark.parametrize(
    ("line", "variable"),
    [
        ("worker", "FRAUDSTREAM_WORKER_THRESHOLD"),
        (TRAIN, "FRAUDSTREAM_TRAIN_THRESHOLD"),
        (IMPORT, "FRAUDSTREAM_MODEL_IMPORT_THRESHOLD"),
    ],
)
def test_a_commands_own_variable_beats_the_shared_one_but_not_the_flag(line, variable, monkeypatch):
    set_variables(monkeypatch, A_WORKERS_VARIABLES | {variable: "0.7"})
    assert parse(line)["threshold"] == 0.7
    assert parse(f"{line} --threshold 0.9")["threshold"] == 0.9


def test_a_variable_is_named_after_the_flag_with_underscores_for_hyphens(monkeypatch):
    monkeypatch.setenv("FRAUDSTREAM_DEAD_LETTERS_JSON", "1")
    assert parse("dead-letters")["as_json"] is True


def test_no_other_option_reads_a_commands_own_variable():
    options = [option for _, option in options_of(build())]
    readers = Counter()
    for option in options:
        readers.update(option.envvar)
    for option in options:
        assert readers[option.envvar[0]] == 1, option.envvar[0]


def test_an_option_that_shares_a_workers_variable_is_described_as_the_workers_is():
    """A new option that fails this must be listed in cli/app.py as having its own meaning."""
    options = list(options_of(build()))
    workers_help = {option.envvar[-1]: option.help for name, option in options if name == "worker"}
    described_otherwise = set()
    for name, option in options:
        shared_variable = option.envvar[-1]
        if workers_help.get(shared_variable, option.help) != option.help:
            described_otherwise.add((name, shared_variable))
    # Both name the fields that travel to an alert: a replay sends them, and a worker copies them.
    assert described_otherwise == {("replay", "FRAUDSTREAM_CARRY")}
