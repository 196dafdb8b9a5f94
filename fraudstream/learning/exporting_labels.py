"""Writes the labels topic as the table that --labels takes."""

import logging
from collections.abc import Iterator
from typing import IO

import orjson

from fraudcore.contract.messages import FOR_HISTORY, FROM_REPLAY, Label
from fraudcore.contract.reading import read_label, when_known
from fraudcore.contract.times import EARLIEST_DATE_S, as_count, iso_date
from fraudcore.files.labels import FRAUD, ID, KNOWN_AT, is_fit_id
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.learning.exporting import Exported

log = logging.getLogger(__name__)


def export_labels(cluster: Cluster, exported: Exported, unit: str | None, file: IO[bytes]) -> None:
    """Writes those of other periods too, so that the latest file serves every earlier export.

    `unit` is what the transactions' times count, if they are numbers.
    """
    count = 0
    with_labels = set()
    for label, known_at in _read(cluster, exported):
        row = {
            ID: label.transaction_id,
            FRAUD: label.fraud,
            KNOWN_AT: _on_the_tables_clock(label, known_at, exported, unit),
            "source": label.source,
            "by": label.by,
            "note": label.note,
            "withdrawn": label.withdrawn,
        }
        file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        count += 1
        if label.transaction_id in exported.ids:
            with_labels.add(label.transaction_id)
    message = "Wrote %s labels. %s of these transactions have one."
    log.info(message, f"{count:,}", f"{len(with_labels):,}")


def _read(cluster: Cluster, exported: Exported) -> Iterator[tuple[Label, float]]:
    unfit = 0
    with Reader(cluster, cluster.kafka.topics.labels, Start(), fixed=True) as reader:
        for record in reader.each_of_backlog():
            label = read_label(record.value())
            known_at = when_known(label, record) if label else None
            if not (label and is_fit_id(label.transaction_id)) or known_at is None:
                unfit += 1
            elif _belongs(label, exported):
                yield label, known_at
    if unfit:
        log.warning("Left out %s labels whose id, verdict or time is unfit.", f"{unfit:,}")


def _belongs(label: Label, exported: Exported) -> bool:
    is_of_this_traffic = (not label.synthetic, label.replay or "") == exported.traffic
    # Another replay may have had the same ids, and other answers for them.
    if label.replay and label.source in (FROM_REPLAY, FOR_HISTORY) and not is_of_this_traffic:
        return False
    if label.transaction_id in exported.ids:
        return True
    return is_of_this_traffic and label.source != FOR_HISTORY


def _on_the_tables_clock(
    label: Label, known_at: float, exported: Exported, unit: str | None
) -> str | float | None:
    """A label whose time is on another clock is left undated, so that --label-delay dates it."""
    if label.known_at is None and label.source == FROM_REPLAY:
        return None
    if exported.last_time >= EARLIEST_DATE_S:
        return iso_date(known_at)
    return as_count(known_at, unit) if known_at < EARLIEST_DATE_S else None
