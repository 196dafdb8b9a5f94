"""The desk's requests. Each needs a named person, and has to come from the page itself."""

from http import HTTPStatus
from sqlite3 import Connection
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fraudcore.web import Request
from fraudstream.dashboard.desk import RefusedError
from fraudstream.dashboard.desk.access import Access, refuse_other_sites
from fraudstream.dashboard.desk.claims import Claims, Seat
from fraudstream.dashboard.desk.verdicts import Verdict, Verdicts
from fraudstream.dashboard.index import cases
from fraudstream.dashboard.monitor import Monitor

_QUEUE_SHOWN = 12


class _Tab(BaseModel):
    tab: Annotated[str, Field(min_length=1, max_length=64)]


class _Wish(BaseModel):
    key: str | None = None
    """Without one, the next case is wanted."""
    skipped: Annotated[set[str], Field(max_length=1000)] = set()
    is_away: bool = False
    """Somebody who is away sees the queue, and holds no case."""


class Desk:
    def __init__(
        self,
        access: Access,
        monitor: Monitor,
        database: Connection,
        claims: Claims,
        verdicts: Verdicts,
    ) -> None:
        self._access = access
        self._monitor = monitor
        self._database = database
        self._claims = claims
        self._verdicts = verdicts

    def take_case(self, request: Request) -> dict[str, Any]:
        """Claims a case or renews the claim, and returns the case and the head of the queue."""
        seat = self._seat(request)
        wish = _Wish.model_validate_json(request.body)
        self._require_whole_index()
        key = self._claims.take_first(seat, self._candidates(wish))
        holders = self._claims.holders()
        shown = wish.key or key
        case = cases.describe_case(self._database, shown, self._monitor.limits) if shown else None
        head = cases.first_keys(self._database, _QUEUE_SHOWN)
        queue = filter(None, (cases.summarise_case(self._database, one) for one in head))

        def with_holder(summary: dict[str, Any]) -> dict[str, Any]:
            holder = holders.get(summary["key"], seat)
            return summary | {"held_by": None if holder == seat else holder.person}

        return {
            "person": seat.person,
            "cases": cases.count_cases(self._database),
            "queue": list(map(with_holder, queue)),
            "case": case and with_holder(case),
        }

    def release_case(self, request: Request) -> dict[str, Any]:
        self._claims.release(self._seat(request))
        return {}

    def give_verdict(self, request: Request) -> dict[str, Any]:
        seat = self._seat(request)
        self._require_whole_index()
        self._verdicts.give(seat, Verdict.model_validate_json(request.body))
        return {}

    def _seat(self, request: Request) -> Seat:
        refuse_other_sites(request)
        return Seat(self._access.person(request), _Tab.model_validate_json(request.body).tab)

    def _require_whole_index(self) -> None:
        """Until then, an alert may seem open only because its verdict has not been read."""
        if not self._monitor.is_caught_up:
            message = "The desk opens once the alerts and labels have been read."
            raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, message)

    def _candidates(self, wish: _Wish) -> list[str]:
        if wish.is_away:
            return []
        if wish.key:
            return [wish.key]
        enough = len(wish.skipped) + len(self._claims.holders()) + 1
        return [key for key in cases.first_keys(self._database, enough) if key not in wish.skipped]
