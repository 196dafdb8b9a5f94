"""Restarts the worker with small fetches before one fetch can use up its memory.

librdkafka decompresses the whole of a fetch before it looks at any limit, and padded records
shrink several thousand times. It can be neither interrupted nor given another fetch size, and
fetches that are small enough for any record would slow every feed down. So a worker fetches at full
size until its memory leaps, and then replaces its own process. To Kafka that is a crash, which
loses nothing.
"""

import ctypes
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from fraudcore.kafka.settings import Kafka
from stream.ops.allocator import give_back_freed_memory

log = logging.getLogger(__name__)

LEAP_BYTES = 170_000_000
_CREEP_BYTES_PER_S = 10_000
_ROOM_FOR_A_HELD_BYTE = 3
_LOOK_EVERY_S = 0.02
_MEMORY_FILE = Path("/proc/self/statm")
_PR_SET_PDEATHSIG = 1
_PR_GET_PDEATHSIG = 2


class Baseline:
    """The memory that a worker usually holds. It follows a fall at once, and a rise only slowly."""

    def __init__(self, resident_bytes: int) -> None:
        self.bytes: float = resident_bytes

    def is_leapt_by(self, resident_bytes: int, elapsed_s: float) -> bool:
        self.bytes = min(resident_bytes, self.bytes + _CREEP_BYTES_PER_S * elapsed_s)
        return resident_bytes > self.bytes + LEAP_BYTES


class MemoryGuard:
    def __init__(self, kafka: Kafka, stop: threading.Event, held: Callable[[], int]) -> None:
        """`held` gives the bytes of history, whose growth is not held against the fetches."""
        self._held = held
        self._kafka = kafka
        self._stop = stop
        self._baseline: Baseline | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        """Call it on the main thread. On a system other than Linux, it does nothing."""
        if not _MEMORY_FILE.exists():
            return
        self._baseline = Baseline(_resident_bytes())
        arguments = (self._baseline, _parent_death_signal())
        threading.Thread(target=self._run, args=arguments, name="memory", daemon=True).start()

    @contextmanager
    def allowing_growth(self) -> Iterator[None]:
        """What is allocated inside, such as a new model, is not held against the fetches."""
        if self._baseline is None:
            yield
            return
        with self._lock:
            # What a backlog has left free would otherwise hide the growth.
            give_back_freed_memory()
            before = _resident_bytes()
            try:
                yield
            finally:
                give_back_freed_memory()
                self._baseline.bytes += max(0, _resident_bytes() - before)

    def _run(self, baseline: Baseline, parent_death_signal: int) -> None:
        # The restarted worker keeps this thread's signal, and a new thread starts with none.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, parent_death_signal)
        held = self._held()
        while True:
            time.sleep(_LOOK_EVERY_S)
            with self._lock:
                held_before, held = held, self._held()
                baseline.bytes += _ROOM_FOR_A_HELD_BYTE * max(0, held - held_before)
                if baseline.is_leapt_by(_resident_bytes(), _LOOK_EVERY_S):
                    self._restart()

    def _restart(self) -> NoReturn:
        try:
            log.warning(
                "Memory has grown by %d MB, as it does with large compressed records. "
                "Restarting with --small-fetches; uncommitted records will be read again.",
                LEAP_BYTES // 1_000_000,
            )
            if not self._stop.is_set():
                arguments = [*sys.orig_argv[1:], "--small-fetches", *self._kafka_options()]
                os.execv(sys.executable, [sys.executable, *arguments])
        finally:
            os._exit(1)

    def _kafka_options(self) -> list[str]:
        """The properties may have come from a pipe, so they are handed on in a file in memory."""
        descriptor = os.memfd_create("properties", flags=0)
        os.write(descriptor, self._kafka.properties_text.encode())
        return ["--broker", self._kafka.broker, "-F", f"/proc/self/fd/{descriptor}"]


def _resident_bytes() -> int:
    resident_pages = _MEMORY_FILE.read_bytes().split()[1]
    return int(resident_pages) * os.sysconf("SC_PAGE_SIZE")


def _parent_death_signal() -> int:
    """The signal that this thread gets when the worker's parent dies, or 0 for none."""
    number = ctypes.c_int()
    ctypes.CDLL(None).prctl(_PR_GET_PDEATHSIG, ctypes.byref(number))
    return number.value
