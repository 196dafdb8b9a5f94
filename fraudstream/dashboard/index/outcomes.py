"""Counts the outcomes that are certain, and says which ones are not. docs/dashboard.md has why."""

import math
import statistics
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import Any

from fraudcore.contract.durations import DAY_S
from fraudcore.contract.messages import FROM_REPLAY, FROM_UNMATCHED
from fraudstream.dashboard.index.adding import first_number_at, moment_of
from fraudstream.dashboard.index.database import fact, one_value

_REPLAY_DELAY_S = 10.0
"""A replay sends a label within this long of its transaction, before it or after."""
_LONGEST_CHARGEBACK_S = 120 * DAY_S
_LATENCY_ALERTS = 50
_BESIDE_A_REPLAY_S = 30


def is_presumed_false(table: str) -> str:
    """Returns SQL that is true once an alert's label is overdue.

    With no --label-delay, that is known only in a replay without history, whose labels are prompt.
    """
    return f"""
        coalesce(sent_at <= :settled_at - :label_delay_s, (
          sent_at <= :settled_at - {_REPLAY_DELAY_S} AND replay IS NULL AND EXISTS (
            SELECT 1 FROM labels AS near WHERE near.source = '{FROM_REPLAY}'
              AND near.sent_at >= {table}.sent_at - {_BESIDE_A_REPLAY_S}
              AND near.sent_at <= {table}.sent_at + {_BESIDE_A_REPLAY_S}
          )
        ))"""


OUTCOME_OF_AN_ALERT = f"""
    CASE
      WHEN time <= trained_until THEN 'training'
      WHEN is_fraud THEN 'caught'
      WHEN NOT is_fraud THEN 'genuine'
      WHEN {is_presumed_false("alerts")} THEN 'presumed'
      ELSE 'pending'
    END"""
# Nothing says which model scored a fraud that it missed. For a replay's, it is that of the next
# alert. Any other label may be weeks late, so only what every live model had seen is left out.
OUTCOME_OF_A_FRAUD = f"""
    CASE
      WHEN time <= CASE WHEN source = '{FROM_REPLAY}' THEN coalesce(
        (SELECT trained_until FROM alerts WHERE list = 'live' AND number > labels.number LIMIT 1),
        :trained_until_now
      ) ELSE :trained_until_always END THEN 'training'
      WHEN (:lacks_old_alerts OR source = '{FROM_UNMATCHED}')
        AND coalesce(time < :held_from_time, sent_at < :doubtful_until) THEN 'unknown'
      WHEN sent_at <= :missed_before THEN 'missed'
      ELSE 'pending'
    END"""


@dataclass(frozen=True)
class Cutoffs:
    """These turn what the index holds into outcomes."""

    label_delay_s: float | None = None
    settled_at: float = -math.inf
    missed_before: float = -math.inf
    trained_until_now: float | None = None
    trained_until_always: float | None = None
    """These are the ends of training: of the present live model, and of the earliest one."""
    lacks_old_alerts: bool = False
    held_from_time: float | None = None
    doubtful_until: float | None = None
    """A label from before these two may be for a transaction that is older than the first alert."""


def find_cutoffs(
    database: Connection, settled_at: float, label_delay_s: float | None, trained: list[float]
) -> Cutoffs:
    """All that was sent by `settled_at` is in the index. `trained` is of the present models."""
    earliest = one_value(database, "SELECT min(trained_until) FROM live_models")
    first = database.execute("SELECT time, scored_at FROM alerts WHERE list = 'live' LIMIT 1")
    held_from_time, held_from = first.fetchone() or (None, math.inf)
    ever_trained = trained if earliest is None else [*trained, earliest]
    return Cutoffs(
        label_delay_s=label_delay_s,
        settled_at=settled_at,
        missed_before=settled_at - min(label_delay_s or math.inf, _REPLAY_DELAY_S),
        trained_until_now=min(trained, default=earliest),
        trained_until_always=min(ever_trained, default=None),
        lacks_old_alerts=bool(fact(database, "lacks_old_alerts")),
        held_from_time=held_from_time,
        doubtful_until=held_from + (label_delay_s or _LONGEST_CHARGEBACK_S),
    )


def count_outcomes(database: Connection, limits: Cutoffs, since: float) -> dict[str, Any]:
    """An outcome belongs to the moment that decided it, which may be long after its alert."""
    values = asdict(limits) | {
        "since": since,
        "unlabelled_since": since - (limits.label_delay_s or 0),
        "first_number": first_number_at(since),
    }
    rows = database.execute(
        f"""
        SELECT {OUTCOME_OF_AN_ALERT} AS outcome, count(*), total(abs(amount)), max(is_synthetic)
        FROM alerts INDEXED BY alerts_by_change
        WHERE kind = 'live' AND changed_at >= :unlabelled_since
          AND (is_fraud IS NULL OR changed_at >= :since)
        GROUP BY outcome
        UNION ALL
        SELECT {OUTCOME_OF_A_FRAUD} AS outcome, count(*), total(abs(amount)), max(is_synthetic)
        FROM labels WHERE list = 'missed' AND number >= :first_number
        GROUP BY outcome
        """,
        values,
    ).fetchall()
    names = ("caught", "missed", "genuine", "presumed", "pending", "training", "unknown")
    counts = dict.fromkeys(names, 0)
    amounts = dict.fromkeys(names, 0.0)
    for outcome, count, amount, _ in rows:
        counts[outcome] += count
        amounts[outcome] += amount
    is_labelled = one_value(database, "SELECT 1 FROM labels LIMIT 1")
    first_number = one_value(database, "SELECT min(number) FROM messages") or 0
    return {
        "since": max(since, moment_of(first_number)),
        "label_delay_s": limits.label_delay_s,
        "synthetic": any(is_synthetic for *_, is_synthetic in rows),
        "is_labelled": bool(is_labelled),
        "counts": counts,
        "amounts": {name: amounts[name] for name in ("caught", "missed")},
    }


def recent_latency(database: Connection, since: float) -> dict[str, float] | None:
    rows = database.execute(
        """
        SELECT max(0, scored_at - sent_at) FROM alerts
        WHERE list = 'live' AND number >= ? ORDER BY number DESC LIMIT ?
        """,
        (first_number_at(since), _LATENCY_ALERTS),
    )
    if latencies := [latency for (latency,) in rows]:
        return {"median": statistics.median(latencies), "max": max(latencies)}
    return None
