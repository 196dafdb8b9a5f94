"""Adds alerts and labels to the index, and removes old ones. Call all of this while `writing`."""

from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import orjson

from fraudcore.contract.messages import Alert, Label
from fraudcore.contract.times import LATEST_S, seconds
from fraudstream.dashboard.index.database import fact, one_value, set_fact
from fraudstream.dashboard.index.standing import as_list, update_cases, update_transactions
from fraudstream.dashboard.index.words import words_of_alert, words_of_label

_SERIAL_BITS = 20
_LATEST_MS = 2**42
_FORGOTTEN_AT_ONCE = 5000


@dataclass(frozen=True)
class NewLabel:
    label: Label
    sent_ms: int
    known_at: float


def first_number_at(moment: float) -> int:
    return min(max(int(1000 * moment), 0), _LATEST_MS) << _SERIAL_BITS


def moment_of(number: int) -> float:
    return (number >> _SERIAL_BITS) / 1000


def add_alerts(database: Connection, kind: str, alerts: Sequence[tuple[Alert, int]]) -> None:
    """Each comes with its Kafka timestamp. Of a transaction's repeated alerts, the first stands."""
    numbers = _new_numbers(database, [sent_ms for _, sent_ms in alerts])
    for number, (alert, sent_ms) in zip(numbers, alerts, strict=True):
        scored_at = seconds(alert.scored_at) or sent_ms / 1000
        sent_at = alert.source.timestamp / 1000 if alert.source else scored_at
        if _insert_alert(database, number, kind, alert, sent_at, scored_at):
            _keep(database, number, alert, words_of_alert(alert))
        if alert.compared_with not in (None, alert.model) and not alert.is_below_threshold:
            _note_compared(database, kind, alert, sent_at, scored_at)
    if kind == "live":
        models = {(alert.model.hash, alert.model.last_training_time) for alert, _ in alerts}
        database.executemany("REPLACE INTO live_models VALUES (?, ?)", models)
    update_transactions(database, [alert.transaction_id for alert, _ in alerts])


def add_labels(database: Connection, labels: Sequence[NewLabel]) -> None:
    numbers = _new_numbers(database, [new.sent_ms for new in labels])
    for number, new in zip(numbers, labels, strict=True):
        label = new.label
        if _insert_label(database, number, new):
            _keep(database, number, label, words_of_label(label))
    update_transactions(database, [new.label.transaction_id for new in labels])


def forget_before(database: Connection, moment: float) -> None:
    """Removes a few thousand at most, so that no verdict has to wait for long."""
    oldest = "SELECT number FROM messages WHERE number < ? ORDER BY number LIMIT ?"
    last = one_value(
        database, f"SELECT max(number) FROM ({oldest})", first_number_at(moment), _FORGOTTEN_AT_ONCE
    )
    if last is None:
        return
    rows = database.execute("SELECT id, case_key FROM alerts WHERE number <= ?", [last]).fetchall()
    for table in ("messages", "words", "alerts", "labels"):
        database.execute(f"DELETE FROM {table} WHERE rowid <= ?", [last])
    ids = as_list(row["id"] for row in rows)
    database.execute("DELETE FROM compared WHERE id IN (SELECT value FROM json_each(?))", [ids])
    update_cases(database, [row["case_key"] for row in rows])
    set_fact(database, "lacks_old_alerts", True)


def case_key(alert: Alert) -> str:
    """Each lap of a replay has cards of its own, as it has a history of its own."""
    if alert.card:
        return f"card:{alert.card.token}:{alert.replay or ''}"
    return f"alert:{alert.transaction_id}"


def _new_numbers(database: Connection, sent_ms: list[int]) -> list[int]:
    first = fact(database, "serial") or 0
    set_fact(database, "serial", first + len(sent_ms))
    return [
        first_number_at((moment_ms + 0.5) / 1000) + serial % 2**_SERIAL_BITS
        for serial, moment_ms in enumerate(sent_ms, first)
    ]


def _insert_alert(
    database: Connection, number: int, kind: str, alert: Alert, sent_at: float, scored_at: float
) -> bool:
    row = {
        "number": number,
        "id": alert.transaction_id,
        "kind": kind,
        "case_key": case_key(alert),
        "replay": alert.replay,
        "score": alert.score,
        "amount": alert.amount,
        "time": _time_of(alert),
        "trained_until": alert.model.last_training_time,
        "is_by_model": not alert.is_below_threshold,
        "is_synthetic": alert.synthetic,
        "sent_at": sent_at,
        "scored_at": scored_at,
    }
    statement = """
        INSERT OR IGNORE INTO alerts VALUES (
          :number, :id, :kind, :case_key, :replay, :score, :amount, :time, :trained_until,
          :is_by_model, :is_synthetic, :sent_at, :scored_at, :kind, NULL, :kind = 'live', :scored_at
        )"""
    return bool(database.execute(statement, row).rowcount)


def _insert_label(database: Connection, number: int, new: NewLabel) -> bool:
    label = new.label
    row = {
        "number": number,
        "id": label.transaction_id,
        "is_fraud": None if label.withdrawn else label.fraud,
        "source": label.source,
        "decided": label.decided_at if label.is_review else None,
        "amount": label.amount,
        "time": _time_of(label),
        "is_synthetic": label.synthetic,
        "known_at": float(min(new.known_at, LATEST_S)),
        "sent_at": new.sent_ms / 1000,
        "list": "verdicts" if label.is_review else None,
    }
    statement = """
        INSERT OR IGNORE INTO labels VALUES (
          :number, :id, :is_fraud, :source, :decided, :amount, :time, :is_synthetic, :known_at,
          :sent_at, :list
        )"""
    return bool(database.execute(statement, row).rowcount)


def _keep(database: Connection, number: int, message: Alert | Label, words: str) -> None:
    database.execute("REPLACE INTO messages VALUES (?, ?)", (number, orjson.dumps(message)))
    database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, words))


def _note_compared(
    database: Connection, kind: str, alert: Alert, sent_at: float, scored_at: float
) -> None:
    """A suppressed alert counts for the live model, since rules do not act on the shadow."""
    assert alert.compared_with
    is_shadow = kind == "shadow"
    models = (alert.model, alert.compared_with)
    live, shadow = reversed(models) if is_shadow else models
    names = (live.name, live.hash, shadow.name, shadow.hash)
    database.execute("INSERT OR IGNORE INTO pairs VALUES (NULL, ?, ?, ?, ?)", names)
    time = _time_of(alert)
    ends = [model.last_training_time for model in models]
    is_seen = time is not None and any(end is not None and time <= end for end in ends)
    row = (
        alert.transaction_id,
        alert.replay,
        not is_shadow,
        is_shadow,
        not is_seen,
        sent_at,
        scored_at,
    )
    database.execute(
        """
        INSERT INTO compared SELECT pair, ?, ?, ?, ?, ?, ?, ?, NULL FROM pairs
        WHERE (live_name, live_hash, shadow_name, shadow_hash) = (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
          by_live = by_live OR excluded.by_live, by_shadow = by_shadow OR excluded.by_shadow
        """,
        (*row, *names),
    )


def _time_of(message: Alert | Label) -> float | None:
    time = seconds(message.transaction_time)
    return float(time) if time is not None and abs(time) <= LATEST_S else None
