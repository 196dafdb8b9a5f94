"""A script at the other end of a pipe, as a destination. Some shells and Node use a socket.

The pipe holds one alert at a time. An alert is done once the script has come back for more: when it
takes the next one, or is seen waiting for it.
"""

import fcntl
import logging
import os
import select
import stat
import sys
import termios
import time
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto

from fraudcore.contract.reading import ReceivedAlert
from fraudcore.errors import RunError
from fraudstream.delivery.pipe_readers import is_read_by_an_event_loop, is_waited_on
from fraudstream.delivery.printing import as_json_line

log = logging.getLogger(__name__)

_LONGEST_PAUSE_S = 0.02
_SEEN_WAITING_WITHIN_S = 0.5
_EVENT_LOOP_GRACE_S = 2.0
_LAST_ALERT_TIMEOUT_S = 300.0


class _Script(Enum):
    BLOCKING = auto()
    """It can be seen to wait for a line."""
    EVENT_LOOP = auto()
    """It takes lines whether or not it is ready, so all that it can show is that it stays alive."""
    UNSEEN = auto()
    """Only taking the next line shows that it has finished one."""


def is_a_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


class Pipe:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._is_socket = stat.S_ISSOCK(os.fstat(descriptor).st_mode)
        self._poll = select.poll()
        # With no event asked for, it reports only that the other end has been closed.
        self._poll.register(descriptor, 0)
        self._in_hand: ReceivedAlert | None = None
        self._taken_at = 0.0
        self._script: _Script | None = None

    def send(self, received: ReceivedAlert) -> None:
        line = as_json_line(received).encode()
        if self._script is None:
            # A script that has only the start of a line has to be waiting for the rest.
            self._hand_over(line[:1])
            self._script = self._watch_it_wait()
            line = line[1:]
        self._hand_over(line)
        self._in_hand = received
        self._taken_at = time.monotonic()

    def unfinished(self) -> Iterable[ReceivedAlert]:
        return [self._in_hand] if self._in_hand else []

    def tend(self) -> None:
        has_come_back = self._in_hand is not None and self._has_come_back()
        self._require_open()
        if has_come_back:
            self._in_hand = None

    def finish(self) -> None:
        deadline = self._taken_at + _LAST_ALERT_TIMEOUT_S
        while self._in_hand and self._script is not _Script.UNSEEN and time.monotonic() < deadline:
            time.sleep(_LONGEST_PAUSE_S)
            self.tend()
        if self._in_hand:
            log.warning("The reader was not seen to finish the last alert, so it will come again.")

    def _has_come_back(self) -> bool:
        if self._script is _Script.EVENT_LOOP:
            return time.monotonic() > self._taken_at + _EVENT_LOOP_GRACE_S
        return self._script is _Script.BLOCKING and is_waited_on(self._descriptor)

    def _watch_it_wait(self) -> _Script:
        deadline = time.monotonic() + _SEEN_WAITING_WITHIN_S
        has_polled = False
        while time.monotonic() < deadline:
            if is_waited_on(self._descriptor):
                return _Script.BLOCKING
            time.sleep(_LONGEST_PAUSE_S)
            has_polled = has_polled or is_read_by_an_event_loop(self._descriptor)
        return _Script.EVENT_LOOP if has_polled else _Script.UNSEEN

    def _hand_over(self, content: bytes) -> None:
        """Returns once the script has read all of it."""
        with suppress(ConnectionError):
            while content:
                content = content[os.write(self._descriptor, content) :]
        started = time.monotonic()
        while content or self._holds_unread_bytes():
            self._require_open()
            time.sleep(min((time.monotonic() - started) / 10, _LONGEST_PAUSE_S))
        if self._is_socket:
            # Closing a socket empties it too.
            self._require_open()

    def _holds_unread_bytes(self) -> bool:
        request = termios.TIOCOUTQ if self._is_socket else termios.FIONREAD
        count = fcntl.ioctl(self._descriptor, request, bytes(4))
        return int.from_bytes(count, sys.byteorder) > 0

    def _require_open(self) -> None:
        if self._poll.poll(0):
            raise RunError(
                "The reader has closed the pipe. The group goes on from the first alert that it "
                "had not finished."
            )
