"""Reads the queue of cases, and one case."""

from sqlite3 import Connection
from typing import Any

import orjson

from fraudstream.dashboard.index.database import one_value
from fraudstream.dashboard.index.lists import describe_alerts
from fraudstream.dashboard.index.outcomes import Cutoffs

MOST_OPEN_SHOWN = 100
_MOST_EARLIER_SHOWN = 30


def count_cases(database: Connection) -> int:
    return int(one_value(database, "SELECT cases FROM queue"))


def first_keys(database: Connection, count: int) -> list[str]:
    """The most money at risk comes first, and then the latest alert."""
    rows = database.execute(
        "SELECT case_key FROM cases ORDER BY at_risk DESC, latest DESC LIMIT ?", [count]
    )
    return [key for (key,) in rows]


def summarise_case(database: Connection, key: str) -> dict[str, Any] | None:
    """Returns None for a case that has no open alert."""
    row = database.execute(
        "SELECT at_risk, alerts, body FROM cases JOIN messages ON number = latest "
        "WHERE case_key = ?",
        [key],
    ).fetchone()
    if row is None:
        return None
    latest = orjson.loads(row["body"])
    summary = {"key": key, "at_risk": row["at_risk"], "alerts": row["alerts"]}
    return summary | {name: latest[name] for name in ("transaction_id", "card", "merchant")}


def describe_case(database: Connection, key: str, limits: Cutoffs) -> dict[str, Any] | None:
    """Returns None for a case that has never had an alert."""
    open_ones = _latest_alerts(database, key, is_open=True, count=MOST_OPEN_SHOWN)
    earlier = _latest_alerts(database, key, is_open=False, count=_MOST_EARLIER_SHOWN)
    if not (open_ones or earlier):
        return None
    summary = summarise_case(database, key) or {"key": key, "at_risk": 0, "alerts": 0}
    return summary | {
        "open": _latest_first(describe_alerts(database, open_ones, limits)),
        "earlier": _latest_first(describe_alerts(database, earlier, limits)),
    }


def _latest_first(alerts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(alerts, key=lambda alert: alert["time"] or 0, reverse=True)


def _latest_alerts(database: Connection, key: str, *, is_open: bool, count: int) -> list[int]:
    rows = database.execute(
        """
        SELECT number FROM alerts INDEXED BY alerts_by_case
        WHERE case_key = ? AND is_open = ? AND kind = 'live' ORDER BY number DESC LIMIT ?
        """,
        (key, is_open, count),
    )
    return [number for (number,) in rows]
