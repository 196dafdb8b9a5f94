"""Compares a shadow with the live model, on the transactions that both have scored."""

from dataclasses import asdict
from sqlite3 import Connection
from typing import Any

from fraudstream.dashboard.index.outcomes import Cutoffs, is_presumed_false

_MOST_PAIRS = 3


def compare_models(database: Connection, limits: Cutoffs, since: float) -> list[dict[str, Any]]:
    """Returns the latest pairs of a live model and a shadow, each with figures of its own.

    The period reaches back by the label delay too, so that it has alerts whose labels are all in.
    """
    is_caught = "is_unseen AND is_fraud IS 1"
    is_false = f"is_unseen AND coalesce(NOT is_fraud, {is_presumed_false('compared')})"
    rows = database.execute(
        f"""
        SELECT pairs.*, sum(NOT is_unseen) AS seen_in_training,
          sum(by_live AND is_unseen) AS live_unseen,
          sum(by_shadow AND is_unseen) AS shadow_unseen,
          sum(by_live) AS live_alerts,
          sum(by_shadow) AS shadow_alerts,
          sum(NOT by_shadow) AS live_alone,
          sum(NOT by_live) AS shadow_alone,
          sum(by_live AND {is_caught}) AS live_caught,
          sum(by_shadow AND {is_caught}) AS shadow_caught,
          sum(by_live AND {is_false}) AS live_false,
          sum(by_shadow AND {is_false}) AS shadow_false
        FROM compared INDEXED BY compared_by_change CROSS JOIN pairs USING (pair)
        WHERE changed_at >= :since
        GROUP BY pair ORDER BY max(sent_at) DESC LIMIT {_MOST_PAIRS}
        """,
        asdict(limits) | {"since": since - (limits.label_delay_s or 0)},
    )
    return list(map(dict, rows))
