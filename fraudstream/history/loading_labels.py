"""Sends a table's frauds as labels, in place of those of an earlier load."""

import logging
import math
from collections import Counter
from dataclasses import replace

import numpy as np

from fraudcore.contract.messages import FOR_HISTORY, Label
from fraudcore.contract.reading import read_label
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import seconds
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.sender import Sender
from models.history.labels import with_keys
from models.history.tokens import Tokens, as_hex

log = logging.getLogger(__name__)


def load_labels(
    cluster: Cluster, schema: Schema, rows: Rows, tokens: Tokens, known_from: float
) -> None:
    """The rows are in time order. Labels that were known before `known_from` no longer count."""
    assert schema.label_delay_s is not None
    reports = rows.each_report(schema.label_delay_s)
    still_counted = {row for row, report in reports if report.known_at >= known_from}
    frauds = rows[np.array(sorted(still_counted), np.intp)]
    is_still_unknown = frauds.times + schema.label_delay_s > rows.times[-1]
    # With no id, such a label could not be told from the same one when it comes on the stream.
    if rows.ids is None and is_still_unknown.any():
        frauds = frauds[~is_still_unknown]
        log.warning(
            "The table has no ids, so it is for you to send the labels of the %d frauds that "
            "become known after its end.",
            is_still_unknown.sum(),
        )
    labels = _labels(frauds, schema, tokens)
    withdrawn = _withdrawals(cluster, labels, known_from)
    topic = cluster.kafka.topics.labels
    sender = Sender(cluster.kafka, cluster.prepare_to_write([topic]))
    sender.send_by_id(topic, withdrawn + labels)
    sender.confirm()
    log.info("Sent %s frauds to %s.", f"{len(labels):,}", topic)


def _labels(frauds: Rows, schema: Schema, tokens: Tokens) -> list[Label]:
    keys = frauds.key_texts(schema.keys)
    ids = _label_ids(frauds, tokens)
    labels = []
    for row, report in frauds.each_report(schema.label_delay_s or 0):
        amount, time = float(frauds.amounts[row]), float(frauds.times[row])
        label = Label(
            transaction_id=ids[row],
            fraud=report.is_fraud,
            amount=None if math.isnan(amount) else amount,
            transaction_time=time,
            synthetic=False,
            known_at=report.known_at,
            source=FOR_HISTORY,
        )
        its_keys = {name: texts[row] for name, texts in keys.items()}
        labels.append(with_keys(label, its_keys, schema, tokens))
    return labels


def _withdrawals(cluster: Cluster, labels: list[Label], known_from: float) -> list[Label]:
    """An earlier load's label is replaced by one from the same moment, so it never counts."""
    standing: dict[tuple[str, object], Label] = {}
    with Reader(cluster, cluster.kafka.topics.labels, Start()) as reader:
        for records in reader.backlog():
            for label in filter(None, (read_label(record.value()) for record in records)):
                if label.source == FOR_HISTORY and not label.replay:
                    standing[label.transaction_id, label.known_at] = label
    counts_from = {label.transaction_id: _known_at(label) for label in reversed(labels)}
    return [
        replace(label, fraud=False)
        for label in standing.values()
        if label.fraud
        and known_from <= _known_at(label) < counts_from.get(label.transaction_id, math.inf)
    ]


def _known_at(label: Label) -> float:
    return seconds(label.known_at) or 0


def _label_ids(frauds: Rows, tokens: Tokens) -> list[str]:
    """An id that is made up depends only on its row, so that a second load repeats it."""
    if frauds.ids is not None:
        return list(frauds.ids)
    assert frauds.keys is not None
    seen: Counter[str] = Counter()
    texts = []
    for content in zip(
        frauds.times.tolist(), frauds.amounts.tolist(), frauds.keys[:, 0], strict=True
    ):
        seen[str(content)] += 1
        texts.append(f"{content} {seen[str(content)]}")
    return [f"loaded-{as_hex(token)}" for token in tokens.of(texts).tolist()]
