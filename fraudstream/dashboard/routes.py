"""What the server answers: the page's files, its state, its lists, and the desk."""

import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import orjson
from pydantic import ValidationError

from fraudcore.web import Reply, Request, Route
from fraudstream.dashboard.desk import RefusedError
from fraudstream.dashboard.desk.access import Access
from fraudstream.dashboard.desk.routes import Desk
from fraudstream.dashboard.index.lists import Search, search_list
from fraudstream.dashboard.monitor import Monitor

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# In another site's frame, a visitor could be led to click a verdict unawares.
_NO_FRAMES = {"X-Frame-Options": "DENY"}

_Answer = Callable[[Request], Reply | dict[str, Any]]


class Routes:
    """All but verdicts are answered on the server's one thread, which alone uses `database`."""

    def __init__(
        self, monitor: Monitor, database: Connection, access: Access | None, desk: Desk | None
    ) -> None:
        self.state_sent_at = 0.0
        self._monitor = monitor
        self._database = database
        self._access = access
        self._desk = desk

    def all(self) -> list[Route]:
        routes = [self._route("/state", self._state), self._route("/list", self._list)]
        for file in _PAGE.iterdir():
            if file.suffix in _TYPES:
                path = "/" if file.suffix == ".html" else f"/{file.name}"
                routes.append(self._route(path, partial(self._file, file)))
        if desk := self._desk:
            routes += [
                self._route("/case", desk.take_case, method="POST"),
                self._route("/release", desk.release_case, method="POST"),
                self._route("/verdict", desk.give_verdict, method="POST", may_block=True),
            ]
        return routes

    def _route(self, path: str, answer: _Answer, **options: Any) -> Route:
        return Route(path, partial(self._respond, answer), **options)

    def _respond(self, answer: _Answer, request: Request) -> Reply:
        try:
            if self._access:
                self._access.admit(request)
            result = answer(request)
        except RefusedError as error:
            return _as_json({"error": str(error)}, error.status)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "The request"
            return _as_json({"error": f"{where}: {first['msg']}."}, HTTPStatus.BAD_REQUEST)
        return result if isinstance(result, Reply) else _as_json(result, HTTPStatus.OK)

    def _file(self, file: Path, _: Request) -> Reply:
        headers = _NO_FRAMES if self._desk else {}
        return Reply(file.read_bytes(), f"{_TYPES[file.suffix]}; charset=utf-8", headers=headers)

    def _state(self, _: Request) -> dict[str, Any]:
        self.state_sent_at = time.time()
        has_desk = self._desk is not None
        return {"now": self.state_sent_at, "has_desk": has_desk, "state": self._monitor.state}

    def _list(self, request: Request) -> dict[str, Any]:
        search = Search.model_validate(request.query)
        return search_list(self._database, search, self._monitor.limits)


def _as_json(fields: dict[str, Any], status: int) -> Reply:
    return Reply(orjson.dumps(fields), "application/json", status)
