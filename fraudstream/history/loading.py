"""Starts the stream's history from a table."""

import logging
import math
import time
from dataclasses import replace

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import spell_time
from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import Cluster
from fraudstream.history.base import BaseWriter
from fraudstream.history.loading_labels import load_labels
from models.history.events import PARTITION_HASHES, make_events
from models.history.offline import in_time_order
from models.history.tokens import partition_hashes
from models.history.transactions import Transactions
from stream.history.notes import Note, Partitioner, require_partitions
from stream.history.opening import HistoryAccess, open_history, prepare_topics

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 100_000
# This many rows at either end of a table may have wild times without moving its limits.
_WILD_ROWS = 4


def load(
    cluster: Cluster,
    schema: Schema,
    rows: Rows,
    until: float | None,
    partitioner: Partitioner | None,
) -> None:
    """It takes the rows before `until`, and replaces whatever was loaded before."""
    rows = rows[in_time_order(rows)]
    rows = rows[: int(rows.times.searchsorted(math.inf if until is None else until))]
    if not len(rows):
        raise SetupError("No row is earlier than --until.")
    wild_rows = min(_WILD_ROWS, len(rows) // 100)
    first_time = float(rows.times[wild_rows])
    last_time = min(float(rows.times[-1 - wild_rows]), max(time.time(), first_time))
    whole_from = max(first_time, last_time - schema.keep_s)

    prepare_topics(cluster, schema)
    opened = open_history(cluster)
    with opened.notes:
        if schema.has_card_history:
            _check_layout(cluster, opened.notes.latest, partitioner)
        if schema.frauds_by:
            load_labels(cluster, schema, rows, opened.tokens, known_from=last_time - schema.keep_s)
        if schema.has_card_history:
            recent = rows[rows.times >= last_time - schema.keep_s]
            _write_base(cluster, schema, recent, opened, (whole_from, last_time), partitioner)
            log.info(
                "Loaded %s transactions, from %s to %s. The stream has to go on from there.",
                f"{len(recent):,}",
                spell_time(whole_from, schema.time_style.unit),
                spell_time(float(rows.times[-1]), schema.time_style.unit),
            )
    if last_time - first_time < schema.span_s:
        log.warning(
            "The table is shorter than the model's longest window, so history is incomplete."
        )


def _check_layout(cluster: Cluster, note: Note, partitioner: Partitioner | None) -> None:
    require_partitions(cluster, note)
    if partitioner and note.partitioner not in (None, partitioner):
        raise SetupError(
            f"The history is placed by {note.partitioner}: drop --partitioner, or run "
            "`fraudstream history move` first."
        )


def _write_base(
    cluster: Cluster,
    schema: Schema,
    rows: Rows,
    opened: HistoryAccess,
    period: tuple[float, float],
    partitioner: Partitioner | None,
) -> None:
    notes, tokens = opened.notes, opened.tokens
    layout = replace(notes.latest, partitioner=partitioner or notes.latest.partitioner)
    writer = BaseWriter(cluster, schema, tokens, layout)
    assert schema.card
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[first : first + _ROWS_AT_ONCE]
        transactions = Transactions.of_rows(part, schema, tokens)
        ids = [f"\0row {number}" for number in part.numbers] if part.ids is None else part.ids
        events = make_events(schema, transactions, tokens.of(list(ids)), from_file=True)
        cards = transactions.keys[schema.card]
        events[:, PARTITION_HASHES] = tokens.encrypt(
            partition_hashes(part.key_texts(schema.keys)[schema.card]), cards
        )
        writer.add(events[cards != 0])
    base = writer.finish(*period)
    notes.catch_up()
    is_still_fit = notes.latest.epoch == layout.epoch and (
        layout.partitioner is None or notes.latest.partitioner in (None, layout.partitioner)
    )
    partitioner = notes.latest.partitioner or layout.partitioner
    if not (is_still_fit and notes.change(base=base, partitioner=partitioner)):
        raise RunError("Something else changed the history meanwhile. Run this again.")
