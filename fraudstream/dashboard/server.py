"""Serves the page and its state, and keeps the monitor ticking."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from fraudcore.kafka.cluster import Cluster
from fraudcore.web import Reply, serve
from fraudstream.dashboard import DEFAULT_HTTP
from fraudstream.dashboard.monitor import Monitor

_TICK_S = 1.0
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


@contextmanager
def run_dashboard(
    cluster: Cluster,
    http: str | None,
    group: str,
    window_s: float,
    label_delay_s: float,
    host_names: tuple[str, ...] = (),
) -> Iterator[tuple[str, threading.Thread]]:
    """Yields the page's URL, and the thread that reads Kafka, which ends only if it fails."""
    with ExitStack() as stack:
        monitor = Monitor(cluster, stack, group, window_s, label_delay_s)

        def state() -> Reply:
            return Reply(
                b'{"now":%f,"state":%b}' % (time.time(), monitor.state), "application/json"
            )

        routes = {path: partial(_file, *file) for path, file in _FILES.items()}
        url = stack.enter_context(
            serve({**routes, "/state": state}, http, DEFAULT_HTTP, host_names)
        )
        stop = threading.Event()

        def keep_reading() -> None:
            monitor.tick()
            while not stop.wait(_TICK_S):
                monitor.tick()

        reader = threading.Thread(target=keep_reading, name="monitor", daemon=True)
        reader.start()
        stack.callback(reader.join)
        stack.callback(stop.set)
        yield url, reader


def _file(name: str, kind: str) -> Reply:
    return Reply(Path(__file__).with_name(name).read_bytes(), f"{kind}; charset=utf-8")
