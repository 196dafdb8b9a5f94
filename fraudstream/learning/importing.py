"""Sends a chargeback file to the labels topic. A file may be imported again without harm."""

import math
import re
import time
from dataclasses import dataclass, replace

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.labels import LABELS_KEPT_S, LONGEST_NOTE
from fraudcore.contract.messages import FROM_CHARGEBACK, FROM_UNMATCHED, Label
from fraudcore.contract.reading import read_label
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import mask_card_numbers
from fraudcore.contract.times import EARLIEST_DATE_S, iso_date, seconds
from fraudcore.errors import SetupError
from fraudcore.files.labels import LabelRow, Wait, require_one_clock
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.retention import keep_at_least
from fraudcore.kafka.secret import find_secret
from fraudcore.kafka.sender import Sender
from fraudstream.learning.matching import among_alerts, among_transactions
from models.history.labels import needs_tokens, with_keys
from models.history.tokens import Tokens

_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum):?", re.IGNORECASE)

_Sent = dict[str, list[tuple[bool, float | None]]]
"""For each id, whether each earlier chargeback was a fraud, with its own known_at."""


@dataclass(frozen=True)
class PreparedLabels:
    matched: list[Label]
    unmatched: list[tuple[LabelRow, Label]]
    """Kafka has neither an alert nor a transaction for these."""
    repeated: int
    """The topic has this many of the rows already."""
    overtaken: list[LabelRow]
    """An earlier import says otherwise, with a later date, so that one still stands."""


def prepare(
    cluster: Cluster, rows: list[LabelRow], model: Schema | None, feed: FeedFile
) -> PreparedLabels:
    """Reads the topics, and sends no label."""
    if verdict := next((row for row in rows if row.is_review), None):
        raise SetupError(f"{verdict.place} is a verdict, which must not come back as a chargeback.")
    rows = [row for row in rows if not _TOTAL.fullmatch(row.transaction_id)]
    schema = model or Schema(features=())
    tokens = Tokens(find_secret(cluster)) if needs_tokens(schema) else None
    sent = _sent_before(cluster, {row.transaction_id for row in rows})
    new_rows = _not_yet_sent(rows, sent)
    ids = {row.transaction_id for row in new_rows}
    found = among_alerts(cluster, ids, has_model=model is not None) if ids else {}
    found |= among_transactions(cluster, ids - found.keys(), schema, feed, tokens)
    require_one_clock(_waits(new_rows, found), schema)

    matched, unmatched = [], []
    for row in new_rows:
        if label := found.get(row.transaction_id):
            matched.append(_as_the_row_says(label, row, FROM_CHARGEBACK))
        else:
            label = _from_the_file_alone(row, schema, tokens)
            unmatched.append((row, _as_the_row_says(label, row, FROM_UNMATCHED)))
    overtaken = [row for row in new_rows if _is_overtaken(row, sent[row.transaction_id])]
    return PreparedLabels(matched, unmatched, len(rows) - len(new_rows), overtaken)


def send(cluster: Cluster, labels: list[Label]) -> None:
    """Returns once the broker has them all."""
    topic = cluster.kafka.topics.labels
    sender = Sender(cluster.kafka, cluster.prepare_to_write([topic]))
    keep_at_least(cluster, topic, LABELS_KEPT_S, needed_for="training")
    sender.send_by_id(topic, labels)
    sender.confirm()


def _sent_before(cluster: Cluster, ids: set[str]) -> _Sent:
    sent: _Sent = {id_: [] for id_ in ids}
    with Reader(cluster, cluster.kafka.topics.labels, Start(), fixed=True) as reader:
        for record in reader.each_of_backlog():
            label = read_label(record.value())
            is_imported = label and label.source in (FROM_CHARGEBACK, FROM_UNMATCHED)
            if label and is_imported and label.transaction_id in ids:
                sent[label.transaction_id].append((label.fraud, seconds(label.known_at)))
    return sent


def _not_yet_sent(rows: list[LabelRow], sent: _Sent) -> list[LabelRow]:
    """With no known_at, only a transaction's last row counts, and is new if it is a change."""
    last_rows = {row.transaction_id: row for row in rows}
    new_rows = {}
    for row in rows:
        earlier = sent[row.transaction_id]
        said = (row.fraud, _whole_second(row.known_at))
        if math.isnan(row.known_at):
            is_a_change = not earlier or earlier[-1][0] != row.fraud
            is_new = is_a_change and row is last_rows[row.transaction_id]
        else:
            is_new = said not in earlier
        if is_new:
            new_rows[row.transaction_id, said] = row
    return list(new_rows.values())


def _waits(rows: list[LabelRow], found: dict[str, Label]) -> list[Wait]:
    """Leaves out the rows whose transaction's time is not on Kafka."""
    times = {id_: seconds(label.transaction_time) for id_, label in found.items()}
    waits = []
    for row in rows:
        if (time_s := times.get(row.transaction_id)) is not None:
            # A label with no date will count from now, and so it is exported beside real dates.
            counts_from_now = math.isnan(row.known_at) and time_s >= EARLIEST_DATE_S
            waits.append(Wait(time_s, time.time() if counts_from_now else row.known_at))
    return waits


def _is_overtaken(row: LabelRow, earlier: list[tuple[bool, float | None]]) -> bool:
    """A label that was sent with no date is known from its sending, which is taken as now."""
    dated = [(time.time() if known_at is None else known_at, fraud) for fraud, known_at in earlier]
    latest_at, is_fraud = max(dated, default=(-math.inf, row.fraud))
    return latest_at > row.known_at and is_fraud != row.fraud


def _from_the_file_alone(row: LabelRow, schema: Schema, tokens: Tokens | None) -> Label:
    label = Label(
        row.transaction_id, row.fraud, amount=None, transaction_time=None, synthetic=False
    )
    by_role = {schema.card: row.card, schema.merchant: row.merchant}
    keys = {name: text for name, text in by_role.items() if name}
    return with_keys(label, keys, schema, tokens)


def _as_the_row_says(label: Label, row: LabelRow, source: str) -> Label:
    known_at = _whole_second(row.known_at)
    has_only_its_amount = label.amount is None and not math.isnan(row.amount)
    return replace(
        label,
        fraud=row.fraud,
        amount=row.amount if has_only_its_amount else label.amount,
        known_at=iso_date(known_at) or known_at,
        source=source,
        note=mask_card_numbers(row.note)[:LONGEST_NOTE] or None,
    )


def _whole_second(known_at: float) -> int | None:
    return None if math.isnan(known_at) else math.ceil(known_at)
