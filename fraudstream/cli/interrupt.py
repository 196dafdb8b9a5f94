"""Ctrl-C and SIGTERM."""

import signal
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import NoReturn, TypeVar

_T = TypeVar("_T")


def on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> None:
    """SIGTERM is handled as Ctrl-C is, and Ctrl-C even where a shell's `&` had it ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def interrupt(*_: object) -> NoReturn:
    """Python's own handler will not do: in a delivery report, it ends as a SystemError."""
    raise KeyboardInterrupt


def until_interrupted(steps: Iterable[_T]) -> Iterator[_T]:
    """Stops between two steps after a first signal. A second raises KeyboardInterrupt."""
    is_interrupted = False

    def note_signal(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        on_stop_signals(interrupt)

    on_stop_signals(note_signal)
    try:
        for step in steps:
            yield step
            if is_interrupted:
                return
    finally:
        on_stop_signals(interrupt)
