"""SIGTERM and Ctrl-C: ask the worker to drain, and end it if that takes too long."""

import logging
import os
import signal
import threading
import time

log = logging.getLogger(__name__)

DEADLINE_S = 8.0


def stop_on_signal() -> threading.Event:
    """Returns the event that a signal sets. Call it from the main thread."""
    stop = threading.Event()
    # A Python handler would not run while the main thread is blocked inside librdkafka, but the
    # interpreter writes to its wake-up descriptor at once.
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)

    def wait_for_signal() -> None:
        os.read(signals, 1)
        log.info("Stopping.")
        stop.set()

    def enforce_deadline() -> None:
        stop.wait()
        time.sleep(DEADLINE_S)
        log.error("Could not drain in %.0f s. Uncommitted records will be read again.", DEADLINE_S)
        os._exit(1)

    for task in (wait_for_signal, enforce_deadline):
        threading.Thread(target=task, name=task.__name__, daemon=True).start()
    return stop
