"""Works out what follows from all of a transaction's alerts and labels, in whatever order read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection

import orjson

from fraudcore.contract.labels import in_force
from fraudcore.contract.messages import FROM_REPLAY, FROM_REVIEW


@dataclass(frozen=True)
class IndexedLabel:
    number: int
    is_fraud: int | None
    source: str | None
    known_at: float
    sent_at: float

    @property
    def is_review(self) -> bool:
        return self.source == FROM_REVIEW


def as_list(values: Iterable[str]) -> str:
    """SQL reads it with json_each, which takes any number of values."""
    return orjson.dumps(sorted(set(values))).decode()


def labels_of(database: Connection, ids: Iterable[str]) -> dict[str, list[IndexedLabel]]:
    """Each transaction's labels are in the order of sending. One with none is left out."""
    rows = database.execute(
        """
        SELECT id, number, is_fraud, source, known_at, sent_at FROM labels
        WHERE id IN (SELECT value FROM json_each(?)) ORDER BY +number
        """,
        [as_list(ids)],
    )
    labels = defaultdict(list)
    for id_, *fields in rows:
        labels[id_].append(IndexedLabel(*fields))
    return dict(labels)


def closing_label(labels: list[IndexedLabel]) -> IndexedLabel | None:
    """A replay gives its answers before anyone could look, so they leave an alert open."""
    counted = in_force(label for label in labels if label.source != FROM_REPLAY)
    return counted[-1] if counted and counted[-1].is_fraud is not None else None


def update_transactions(database: Connection, ids: list[str]) -> None:
    for id_, labels in labels_of(database, ids).items():
        _apply_labels(database, id_, labels)
    listed = as_list(ids)
    database.execute(
        """
        UPDATE alerts SET list = NULL
        WHERE id IN (SELECT value FROM json_each(?)) AND kind = 'shadow' AND EXISTS (
          SELECT 1 FROM alerts AS other
          WHERE other.id = alerts.id AND other.kind != 'shadow' AND other.is_by_model
        )""",
        [listed],
    )
    keys = database.execute(
        """
        SELECT case_key FROM json_each(?) AS ids
        CROSS JOIN alerts ON alerts.id = ids.value AND kind = 'live'
        """,
        [listed],
    )
    update_cases(database, [key for (key,) in keys])


def update_cases(database: Connection, keys: list[str]) -> None:
    """A refund puts as much at risk as a payment of its size."""
    listed = [as_list(keys)]
    database.execute("DELETE FROM cases WHERE case_key IN (SELECT value FROM json_each(?))", listed)
    database.execute(
        """
        INSERT INTO cases
        SELECT case_key, total(abs(amount)), count(*), max(number)
        FROM alerts INDEXED BY alerts_by_case
        WHERE case_key IN (SELECT value FROM json_each(?)) AND is_open = 1 AND kind = 'live'
        GROUP BY case_key
        """,
        listed,
    )


def _apply_labels(database: Connection, id_: str, labels: list[IndexedLabel]) -> None:
    standing = in_force(labels)[-1]
    values = {
        "id": id_,
        "number": standing.number,
        "is_fraud": standing.is_fraud,
        # A verdict that has been withdrawn leaves the alert as old as it was.
        "labelled_at": 0 if standing.is_fraud is None else standing.sent_at,
        "is_open": closing_label(labels) is None,
    }
    database.execute(
        """
        UPDATE alerts SET
          is_fraud = :is_fraud,
          is_open = :is_open AND kind = 'live',
          changed_at = max(scored_at, :labelled_at)
        WHERE id = :id
        """,
        values,
    )
    database.execute(
        """
        UPDATE compared SET is_fraud = :is_fraud, changed_at = max(changed_at, :labelled_at)
        WHERE id = :id
        """,
        values,
    )
    # A label that leaves out the amount or the time keeps those of the transaction's others.
    database.execute(
        """
        UPDATE labels SET
          amount = coalesce(amount, (SELECT max(amount) FROM labels WHERE id = :id)),
          time = coalesce(time, (SELECT max(time) FROM labels WHERE id = :id)),
          list = CASE
            WHEN list = 'verdicts' THEN list
            WHEN EXISTS (SELECT 1 FROM alerts WHERE id = :id AND kind = 'live') THEN NULL
            WHEN number = :number AND is_fraud THEN 'missed'
          END
        WHERE id = :id
        """,
        values,
    )
