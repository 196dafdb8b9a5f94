"""Writes the labels topic as the table that --labels takes."""

from dataclasses import dataclass
from typing import IO

import orjson

from fraudcore.contract.messages import FOR_HISTORY, FROM_REPLAY, Label, Record
from fraudcore.contract.reading import read_label, when_known
from fraudcore.contract.times import EARLIEST_DATE_S, iso_date, seconds
from fraudcore.files.labels import FRAUD, ID, KNOWN_AT
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.learning.exporting import Exported


@dataclass(frozen=True)
class LabelCounts:
    labels: int
    frauds_in_the_period: int


def export_labels(cluster: Cluster, exported: Exported, file: IO[bytes]) -> LabelCounts:
    """Writes those of other periods too, so that the latest file serves every earlier export."""
    dated: list[tuple[float, Label]] = []
    with Reader(cluster, cluster.kafka.topics.labels, Start(), fixed=True) as reader:
        for records in reader.backlog():
            for record in records:
                label = read_label(record.value())
                if label and _belongs(label, exported):
                    known_at = _on_the_tables_clock(label, record, exported)
                    if known_at is not None:
                        dated.append((known_at, label))

    dated.sort(key=lambda pair: pair[0])
    are_dates = all(iso_date(known_at) for known_at, _ in dated)
    for known_at, label in dated:
        row = {
            ID: label.transaction_id,
            FRAUD: label.fraud,
            KNOWN_AT: iso_date(known_at) if are_dates else known_at,
            "source": label.source,
            "by": label.by,
            "note": label.note,
            "withdrawn": label.withdrawn,
        }
        file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
    frauds = {label.transaction_id for _, label in dated if label.fraud}
    return LabelCounts(len(dated), len(frauds & exported.ids))


def _belongs(label: Label, exported: Exported) -> bool:
    assert exported.traffic
    if label.transaction_id in exported.ids:
        return True
    if label.source == FOR_HISTORY:
        return False
    return (not label.synthetic, label.replay or "") == exported.traffic


def _on_the_tables_clock(label: Label, record: Record, exported: Exported) -> float | None:
    """Kafka's timestamp means nothing to a replay, or to times that are no dates.

    Such a label counts from its transaction's own time, which `train` also takes a 0 for.
    """
    has_own_clock = exported.last_time < EARLIEST_DATE_S or label.source in (
        FROM_REPLAY,
        FOR_HISTORY,
    )
    if label.known_at is None and has_own_clock:
        return seconds(label.transaction_time) or 0
    return when_known(label, record)
