"""Starts the dashboard: opens the index, serves the page, and keeps the monitor ticking."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.web import serve
from fraudstream.dashboard import DEFAULT_HTTP
from fraudstream.dashboard.desk.access import Access
from fraudstream.dashboard.desk.claims import Claims
from fraudstream.dashboard.desk.routes import Desk
from fraudstream.dashboard.desk.verdicts import Verdicts
from fraudstream.dashboard.index.database import connect, delete, own_index_file
from fraudstream.dashboard.monitor import TICK_S, Monitor, Scope
from fraudstream.dashboard.routes import Routes

_WATCHED_WITHIN_S = 5
_LONGEST_FINISH_S = 15
_LAST_POLL_S = 2.5


@dataclass(frozen=True)
class Serving:
    index_folder: Path
    http: str | None
    host_names: tuple[str, ...] = ()
    access: Access | None = None
    reviews: bool = False


class Dashboard:
    def __init__(self, addresses: list[str], monitor: Monitor, routes: Routes, index: Path) -> None:
        self.addresses = addresses
        """These lines tell people where to go."""
        self._monitor = monitor
        self._routes = routes
        self._index = index
        self._failure: Exception | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_reading, name="monitor", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def wait(self) -> None:
        """It ends only by raising what has stopped it from reading."""
        self._thread.join()
        assert self._failure
        raise self._failure

    def finish(self) -> None:
        """Says that the feed has ended, and gives any open page the time to get its last state."""
        if time.time() - self._routes.state_sent_at > _WATCHED_WITHIN_S:
            return
        self._monitor.has_feed_ended = True
        deadline = time.monotonic() + _LONGEST_FINISH_S
        while not (self._monitor.state or {}).get("is_finished") and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(_LAST_POLL_S)

    def _keep_reading(self) -> None:
        try:
            pause_s = 0.0
            while not self._stop.wait(pause_s):
                due_at = time.monotonic() + TICK_S
                self._monitor.tick()
                pause_s = max(0, due_at - time.monotonic())
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                delete(self._index)
            self._failure = RunError(f"The index {self._index} has failed: {error}.")
        except Exception as error:
            self._failure = error


@contextmanager
def run_dashboard(cluster: Cluster, scope: Scope, serving: Serving) -> Iterator[Dashboard]:
    with ExitStack() as stack:
        index = stack.enter_context(own_index_file(serving.index_folder, cluster.kafka))

        def connection() -> Connection:
            return stack.enter_context(closing(connect(index)))

        monitor = stack.enter_context(closing(Monitor(cluster, connection(), scope)))
        for_pages = connection()
        desk = None
        if serving.reviews:
            assert serving.access
            claims = Claims()
            verdicts = Verdicts(cluster, connection(), claims)
            desk = Desk(serving.access, monitor, for_pages, claims, verdicts)
        routes = Routes(monitor, for_pages, serving.access, desk)
        server = serve(routes.all(), serving.http, DEFAULT_HTTP, serving.host_names)
        url = stack.enter_context(server)
        links = serving.access.links(url) if serving.access else {}
        addresses = [f"Dashboard at {url}"]
        addresses += [f"Review as {name} at {link}" for name, link in links.items()]
        yield stack.enter_context(closing(Dashboard(addresses, monitor, routes, index)))
