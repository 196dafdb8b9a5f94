"""Standard output as a destination, when it is a screen or a file, or has no place to keep."""

import json
import sys
from collections.abc import Callable, Iterable

from fraudcore.contract.reading import ReceivedAlert


def as_json_line(received: ReceivedAlert) -> str:
    return json.dumps(received.fields) + "\n"


def print_json(received: ReceivedAlert) -> None:
    sys.stdout.write(as_json_line(received))


class Printer:
    def __init__(self, show: Callable[[ReceivedAlert], None]) -> None:
        self._show = show
        self._unflushed: list[ReceivedAlert] = []

    def send(self, received: ReceivedAlert) -> None:
        self._unflushed.append(received)
        self._show(received)

    def unfinished(self) -> Iterable[ReceivedAlert]:
        return self._unflushed

    def tend(self) -> None:
        sys.stdout.flush()
        self._unflushed = []

    def finish(self) -> None:
        """Every batch has been flushed already."""
