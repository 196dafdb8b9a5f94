"""Searches the page's lists, newest first, and describes their rows."""

from collections.abc import Sequence
from dataclasses import asdict
from sqlite3 import Connection
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field, FiniteFloat

from fraudcore.contract.labels import in_force
from fraudstream.dashboard.index.database import one_value
from fraudstream.dashboard.index.outcomes import OUTCOME_OF_A_FRAUD, OUTCOME_OF_AN_ALERT, Cutoffs
from fraudstream.dashboard.index.standing import IndexedLabel, closing_label, labels_of
from fraudstream.dashboard.index.words import as_queries

_LAST_NUMBER = 2**63 - 1
_MOST_NEWER = 100
_FEW_MATCHES = 1000
_MOST_LABELS_SHOWN = 20
_OF_LABELS = ("missed", "verdicts")


class Search(BaseModel):
    list: Literal["live", "missed", "shadow", "suppressed", "verdicts"] = "live"
    search: Annotated[str, Field(max_length=300)] = ""
    min_score: FiniteFloat | None = None
    min_amount: FiniteFloat | None = None
    top: Annotated[int, Field(ge=0, le=_LAST_NUMBER)] = _LAST_NUMBER
    """The list starts at this number, so that it can stand still while newer rows arrive."""
    rows: Annotated[int, Field(ge=1, le=200)] = 50


def search_list(database: Connection, search: Search, limits: Cutoffs) -> dict[str, Any]:
    for query in as_queries(search.search):
        finder = _Finder(database, search, query, limits)
        numbers = finder.numbers("<=", limit=search.rows + 1)
        newer = finder.numbers(">", limit=_MOST_NEWER) if search.top < _LAST_NUMBER else []
        if numbers or newer:
            break
    describe = _describe_labelled if search.list in _OF_LABELS else describe_alerts
    return {
        "rows": describe(database, numbers[: search.rows], limits),
        "has_older": len(numbers) > search.rows,
        "newer": len(newer),
    }


def describe_alerts(
    database: Connection, numbers: Sequence[int], limits: Cutoffs
) -> list[dict[str, Any]]:
    columns = f"kind, case_key, is_open, {OUTCOME_OF_AN_ALERT} AS outcome"
    return _describe(database, "alerts", columns, numbers, limits)


def _describe_labelled(
    database: Connection, numbers: Sequence[int], limits: Cutoffs
) -> list[dict[str, Any]]:
    """A label comes with its transaction's alert. A missed fraud may have a suppressed one."""
    columns = f"""
        list AS kind, amount, sent_at, {OUTCOME_OF_A_FRAUD} AS outcome,
        (SELECT number FROM alerts WHERE id = labels.id ORDER BY kind = 'shadow') AS alert"""
    rows = _describe(database, "labels", columns, numbers, limits)
    for row in rows:
        row["alert"] = next(iter(describe_alerts(database, [row["alert"] or 0], limits)), None)
    return rows


def _describe(
    database: Connection, table: str, columns: str, numbers: Sequence[int], limits: Cutoffs
) -> list[dict[str, Any]]:
    rows = database.execute(
        f"""
        SELECT number, id, time, body, {columns} FROM {table} JOIN messages USING (number)
        WHERE number IN (SELECT value FROM json_each(:numbers)) ORDER BY number DESC
        """,
        asdict(limits) | {"numbers": str(list(numbers))},
    ).fetchall()
    labels = labels_of(database, [row["id"] for row in rows])
    described = []
    for row in map(dict, rows):
        # JavaScript would round so large a number.
        row["number"] = str(row["number"])
        row["message"] = orjson.Fragment(row.pop("body"))
        described.append(row | _describe_labels(database, labels.get(row["id"], [])))
    return described


def _describe_labels(database: Connection, labels: list[IndexedLabel]) -> dict[str, Any]:
    standing = in_force(labels)[-1:]
    closing = closing_label(labels)
    trail = []
    for label in labels[-_MOST_LABELS_SHOWN:]:
        body = one_value(database, "SELECT body FROM messages WHERE number = ?", label.number)
        message = orjson.Fragment(body)
        trail.append({"message": message, "sent_at": label.sent_at, "stands": label in standing})
    return {
        "labels": trail,
        "verdicts": sum(label.is_review for label in labels),
        "can_reopen": closing is not None and closing.is_review,
    }


class _Finder:
    """SQLite cannot tell which filter is the rare one, so this looks, and starts from that one."""

    def __init__(self, database: Connection, search: Search, query: str, limits: Cutoffs) -> None:
        self._database = database
        self._table = "labels" if search.list in _OF_LABELS else "alerts"
        self._query = query
        least = {"amount": search.min_amount}
        if self._table == "alerts":
            least["score"] = search.min_score
        self._least = {column: value for column, value in least.items() if value is not None}
        self._values = asdict(limits) | self._least
        self._values |= {"list": search.list, "query": query, "top": search.top}
        self._rare_column = next(filter(self._is_rare, self._least), None)

    def numbers(self, side_of_top: str, limit: int) -> list[int]:
        table = self._table
        conditions = ["list = :list", *(f"{column} >= :{column}" for column in self._least)]
        if self._values["list"] == "missed":
            conditions.append(f"{OUTCOME_OF_A_FRAUD} IN ('missed', 'unknown')")
        if self._query:
            conditions.append("words MATCH :query AND words.rowid = number")
        order = "number"
        if self._rare_column:
            source = f"{table} INDEXED BY {table}_by_{self._rare_column}"
            source += " CROSS JOIN words" if self._query else ""
        elif self._query:
            source = f"words CROSS JOIN {table}"
            order = "words.rowid"
        else:
            source = f"{table} INDEXED BY {table}_in_order"
        rows = self._database.execute(
            f"""
            SELECT number FROM {source}
            WHERE {" AND ".join(conditions)} AND {order} {side_of_top} :top
            ORDER BY {order} DESC LIMIT {limit}
            """,
            self._values,
        )
        return [number for (number,) in rows]

    def _is_rare(self, column: str) -> bool:
        query = f"""
            SELECT 1 FROM {self._table} INDEXED BY {self._table}_by_{column}
            WHERE list = :list AND {column} >= :{column} LIMIT 1 OFFSET {_FEW_MATCHES}
            """
        return self._database.execute(query, self._values).fetchone() is None
