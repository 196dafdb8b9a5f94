"""Restarts the worker with small fetches before one fetch can use up its memory.

librdkafka decompresses the whole of a fetch before it looks at any limit, and padded records
shrink several thousand times. It can be neither interrupted nor given another fetch size, and
fetches that are small enough for any record would slow every feed down. So a worker fetches at full
size until its memory leaps, and then replaces its own process. To Kafka that is a crash, which
loses nothing.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

MOST_GROWTH_BYTES = 170_000_000
_LOOK_EVERY_S = 0.02
_MEMORY_FILE = Path("/proc/self/statm")


class MemoryGuard:
    def __init__(self, kafka: Kafka, stop: threading.Event) -> None:
        self._kafka = kafka
        self._stop = stop
        self._is_on = False
        self._limit_bytes = 0
        self._lock = threading.Lock()

    def start(self) -> bool:
        """Returns False on a system other than Linux, where fetches have to be small anyway."""
        self._is_on = _MEMORY_FILE.exists()
        if self._is_on:
            self._limit_bytes = _resident_bytes() + MOST_GROWTH_BYTES
            threading.Thread(target=self._run, name="memory", daemon=True).start()
        return self._is_on

    @contextmanager
    def allowing_growth(self) -> Iterator[None]:
        """What is allocated inside, such as a new model, is not held against the fetches."""
        if not self._is_on:
            yield
            return
        with self._lock:
            before = _resident_bytes()
            yield
            self._limit_bytes += _resident_bytes() - before

    def _run(self) -> None:
        while True:
            time.sleep(_LOOK_EVERY_S)
            with self._lock:
                if _resident_bytes() > self._limit_bytes:
                    self._restart()

    def _restart(self) -> NoReturn:
        try:
            log.warning(
                "Memory has grown by %d MB, as it does with large compressed records. "
                "Restarting with --small-fetches; uncommitted records will be read again.",
                MOST_GROWTH_BYTES // 1_000_000,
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
