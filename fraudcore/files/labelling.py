"""Gives a table's rows the labels of a --labels file, each from the time when it was known."""

import heapq
import logging
import math
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from fraudcore.contract.arrays import Flags
from fraudcore.contract.durations import spell_span
from fraudcore.contract.labels import in_force
from fraudcore.contract.rows import Report, Rows
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import EARLIEST_DATE_S, spell_time
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.labels import MOST_MISTYPED, LabelRow, Wait, read_labels_of, require_one_clock

log = logging.getLogger(__name__)


class Labelling:
    """A row that has no label is taken for genuine. `has_had_time` says where that is safe."""

    def __init__(self, table: DataFile, schema: Schema) -> None:
        self._table = table
        self._schema = schema
        self._waits: list[Wait] = []
        self._by_id: dict[str, list[LabelRow]] = defaultdict(list)
        for label in read_labels_of(table, schema):
            self._by_id[label.transaction_id].append(label)

    def add_to(self, rows: Rows) -> Rows:
        assert rows.ids is not None
        frauds = np.zeros(len(rows), bool)
        reports = np.full(len(rows), None)
        for row, id_ in enumerate(rows.ids.tolist()):
            if labels := self._by_id.get(id_):
                # A label that was dated before its own transaction would give that one away.
                earliest = float(rows.times[row])
                reports[row] = [
                    Report(max(label.known_at, earliest), label.fraud) for label in in_force(labels)
                ]
                frauds[row] = reports[row][-1].is_fraud
                self._waits.append(Wait(earliest, max(label.known_at for label in labels)))
        return replace(rows, labels=frauds, reports=reports)

    def check_matches(self) -> None:
        """Call it after the last rows."""
        table = self._table
        if not self._waits:
            raise SetupError(f"No transaction_id of {table.labels} is an id of {table}: see --id.")
        if table.time or self._schema.time:
            require_one_clock(self._waits, self._schema)
        if others := len(self._by_id) - len(self._waits):
            log.info("%s of the ids in %s are not in the table.", f"{others:,}", table.labels)


def has_had_time(table: DataFile, schema: Schema, rows: Rows, delay_s: float | None) -> Flags:
    """Marks the rows that are old enough for a fraud among them to have had its label."""
    if table.labels is None:
        return np.ones(len(rows), bool)
    if not schema.time:
        if not _may_trust_the_rest(table, rows):
            raise SetupError(
                "With no times, a row that has no label may be a fraud whose label has yet to "
                "come. Name the --time, or pass --unlabelled-are-genuine."
            )
        return np.ones(len(rows), bool)
    if delay_s is None:
        raise SetupError(
            "With --labels, a recent row may be a fraud whose label has yet to come: say how long "
            "a label takes, as with --label-delay 30d."
        )
    complete_until = _complete_until(table, schema, rows)
    is_old_enough: Flags = rows.times + delay_s <= complete_until
    unit = table.time_style.unit or schema.time_style.unit
    end, delay = spell_time(complete_until, unit), spell_span(delay_s)
    cause = f"The labels end at {end}, and a label takes {delay} to come"
    if not is_old_enough.any():
        raise SetupError(
            f"{cause}, so every row is too recent to have one. Check --label-delay and --time-unit."
        )
    log.info("%s, so %s recent rows are left out.", cause, f"{np.count_nonzero(~is_old_enough):,}")
    return is_old_enough


def _may_trust_the_rest(table: DataFile, rows: Rows) -> bool:
    """Says whether the user vouches for the rows that have no label, or there are none."""
    unlabelled = np.count_nonzero(~rows.is_reported)
    if unlabelled and table.unlabelled_are_genuine:
        message = "%s rows with no label count as genuine. Any fraud among them skews the figures."
        log.warning(message, f"{unlabelled:,}")
    return not unlabelled or table.unlabelled_are_genuine


def _complete_until(table: DataFile, schema: Schema, rows: Rows) -> float:
    """Verdicts come within hours, so they do not show how far chargebacks have been taken in."""
    labels = read_labels_of(table, schema)
    others = [label for label in labels if not label.is_review]
    if not (others or _may_trust_the_rest(table, rows)):
        raise SetupError(
            f"{table.labels} has only verdicts, so every fraud that raised no alert would pass for "
            "genuine. Import the chargebacks too, or pass --unlabelled-are-genuine."
        )
    last_row = float(rows.times.max())
    known_ats = [label.known_at for label in others or labels if not math.isnan(label.known_at)]
    if last_row < EARLIEST_DATE_S <= max(known_ats, default=0):
        raise SetupError(
            f"{table.labels} has dates in known_at, and the times of {table} are no dates: give "
            "it as a number on their clock, or leave it out."
        )
    # Neither a mistyped year nor a date in the future may make recent rows look old.
    end = min(heapq.nlargest(MOST_MISTYPED + 1, known_ats), default=last_row)
    return min(end, max(time.time(), last_row))
