"""Sends a chargeback file to the labels topic. A file may be imported again without harm."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import orjson

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.labels import LABELS_KEPT_S
from fraudcore.contract.messages import FROM_CHARGEBACK, Label
from fraudcore.contract.reading import read_label
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import mask_card_numbers
from fraudcore.contract.times import iso_date, seconds
from fraudcore.errors import SetupError
from fraudcore.files.labels import LabelRow
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.retention import keep_at_least
from fraudcore.kafka.secret import find_secret
from fraudcore.kafka.sender import Sender
from fraudstream.learning.matching import among_alerts, among_transactions
from models.history.labels import needs_tokens, with_keys
from models.history.tokens import Tokens

_LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Import:
    new: list[Label]
    repeated: int
    """The topic has this many of the rows already."""
    unmatched: list[LabelRow]
    """These are among the new ones. Kafka has neither an alert nor a transaction for them."""
    has_any_match: bool


def prepare(cluster: Cluster, rows: list[LabelRow], model: Schema | None, feed: FeedFile) -> Import:
    """Reads the topics, and sends no label."""
    if verdict := next((row for row in rows if row.is_review), None):
        raise SetupError(f"{verdict.place} is a verdict, which must not come back as a chargeback.")
    schema = model or Schema(features=())
    tokens = Tokens(find_secret(cluster)) if needs_tokens(schema) else None
    new_rows = _not_yet_sent(cluster, rows)
    ids = {row.transaction_id for row in new_rows}
    found = among_alerts(cluster, ids, has_model=model is not None) if ids else {}
    found |= among_transactions(cluster, ids - found.keys(), schema, feed, tokens)

    labels = []
    for row in new_rows:
        label = found.get(row.transaction_id) or _from_the_file_alone(row, schema, tokens)
        labels.append(_with_the_files_word(label, row))
    repeated = len(rows) - len(new_rows)
    unmatched = [row for row in new_rows if row.transaction_id not in found]
    return Import(labels, repeated, unmatched, has_any_match=bool(found or repeated))


def send(cluster: Cluster, labels: list[Label]) -> None:
    """Returns once the broker has them all."""
    topic = cluster.kafka.topics.labels
    sender = Sender(cluster.kafka, cluster.prepare_to_write([topic]))
    keep_at_least(cluster, topic, LABELS_KEPT_S, needed_for="training")
    sender.send_all(topic, [label.transaction_id for label in labels], map(orjson.dumps, labels))
    sender.confirm()


def _not_yet_sent(cluster: Cluster, rows: list[LabelRow]) -> list[LabelRow]:
    """With no known_at, a transaction's last row is its label, and is new if it changes it."""
    ids = {row.transaction_id for row in rows}
    sent: dict[str, list[tuple[bool, float | None]]] = defaultdict(list)
    with Reader(cluster, cluster.kafka.topics.labels, Start(), fixed=True) as reader:
        for records in reader.backlog():
            for label in filter(None, (read_label(record.value()) for record in records)):
                if label.transaction_id in ids and label.source == FROM_CHARGEBACK:
                    sent[label.transaction_id].append((label.fraud, seconds(label.known_at)))

    last_rows = {row.transaction_id: row for row in rows}
    new_rows = []
    for row in rows:
        earlier = sent[row.transaction_id]
        if math.isnan(row.known_at):
            is_a_change = not earlier or earlier[-1][0] != row.fraud
            is_new = is_a_change and row is last_rows[row.transaction_id]
        else:
            is_new = (row.fraud, _whole_second(row.known_at)) not in earlier
        if is_new:
            new_rows.append(row)
            earlier.append((row.fraud, _whole_second(row.known_at)))
    return new_rows


def _from_the_file_alone(row: LabelRow, schema: Schema, tokens: Tokens | None) -> Label:
    label = Label(
        row.transaction_id, row.fraud, amount=None, transaction_time=None, synthetic=False
    )
    keys = {
        name: text
        for name, text in ((schema.card, row.card), (schema.merchant, row.merchant))
        if name
    }
    return with_keys(label, keys, schema, tokens)


def _with_the_files_word(label: Label, row: LabelRow) -> Label:
    known_at = _whole_second(row.known_at)
    has_only_its_amount = label.amount is None and not math.isnan(row.amount)
    return replace(
        label,
        fraud=row.fraud,
        amount=row.amount if has_only_its_amount else label.amount,
        known_at=iso_date(known_at) or known_at,
        source=FROM_CHARGEBACK,
        note=mask_card_numbers(row.note[:_LONGEST_NOTE]) or None,
    )


def _whole_second(known_at: float) -> int | None:
    return None if math.isnan(known_at) else math.ceil(known_at)
