"""Workers with a fault planted in them, and the settings that faults are tried under."""

import sys

import pytest

with_and_without_scores = pytest.mark.parametrize(
    "publishes_scores", [False, True], ids=["alerts-only", "with-scores"]
)

FAULTY_WORKER = """
import itertools, time, fraudstream.cli.app, {module}
calls, original = itertools.count(1), {module}.{function}
def faulty(*arguments):
    if next(calls) == {call}:
        {fault}
    return original(*arguments)
{module}.{function} = faulty
fraudstream.cli.app.main()
"""


def faulty(module, function, call, fault):
    """The command, with the statement `fault` run at the start of one call to a function."""
    script = FAULTY_WORKER.format(module=module, function=function, call=call, fault=fault)
    return [sys.executable, "-c", script]
