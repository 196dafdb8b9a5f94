"""The steps of `check` for a model with history. They change nothing."""

from collections.abc import Iterator

import numpy as np

from fraudcore.contract.durations import spell_span
from fraudcore.contract.messages import REPLAY_FIELD, Record
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError, SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.retention import keep_at_least
from fraudcore.kafka.secret import existing_secret
from models.history.tokens import PARTITIONERS, Tokens, partition_hashes, partitions_of
from stream.decode.batch import Batch
from stream.history.notes import Note, read_latest_note, require_partitions, require_secret
from stream.history.opening import retentions
from stream.history.verdicts import describe_missing_keys, read_verdict

_LABELS_A_PARTITION = 50


def needed_topics(cluster: Cluster, schema: Schema) -> Iterator[tuple[str, str]]:
    """Yields each topic with an operation that a worker needs on it."""
    if not schema.keys:
        return
    topics = cluster.kafka.topics
    read = [*retentions(topics, schema)]
    if not cluster.kafka.history_secret:
        read.append(topics.history_secret)
    for topic in read:
        yield topic, "Read"
        if topic != topics.labels:
            yield topic, "Write"


def check_history(cluster: Cluster, schema: Schema) -> Note | None:
    """Returns the history's latest note, if there is one."""
    topics = cluster.kafka.topics
    for topic, kept_s in retentions(topics, schema).items():
        keep_at_least(cluster, topic, kept_s, dry_run=True)
    if schema.frauds_by:
        _check_labels(cluster, schema)
    note = read_latest_note(cluster)
    if note is None:
        span = spell_span(schema.span_s)
        print(
            f"!!  there is no history yet: it takes {span} to fill, or `fraudstream history load`"
        )
        return None
    secret = existing_secret(cluster)
    require_secret(cluster, note, Tokens(secret).fingerprint if secret else "")
    if schema.has_card_history:
        require_partitions(cluster, note)
    print("ok  the history is under this secret, and laid out for these partitions")
    return note


def check_placement(cluster: Cluster, batch: Batch, note: Note | None) -> None:
    schema = batch.schema
    if not (schema.card and schema.has_card_history):
        return
    card_hashes = partition_hashes(batch.keys[schema.card])
    is_judged = (card_hashes != 0) & np.array([not name for name in batch.keys[REPLAY_FIELD]], bool)
    if not is_judged.any():
        return
    count = len(cluster.partitions(cluster.kafka.topics.transactions))
    allowed = [note.partitioner] if note and note.partitioner else PARTITIONERS
    misplaced = {
        name: np.count_nonzero(
            is_judged & (partitions_of(card_hashes, name, count) != batch.partitions)
        )
        for name in allowed
    }
    partitioner = min(misplaced, key=misplaced.__getitem__)
    if misplaced[partitioner]:
        raise SetupError(
            f"{misplaced[partitioner]} of the {is_judged.sum()} latest records are not in their "
            f"card's partition by {' or '.join(allowed)}. Key them by {schema.card}, or have "
            "`fraudstream rekey` do so."
        )
    print(f"ok  the latest records are in their cards' partitions, by {partitioner}")


def _check_labels(cluster: Cluster, schema: Schema) -> None:
    with Reader(cluster, cluster.kafka.topics.labels, Start(last=_LABELS_A_PARTITION)) as reader:
        records = reader.whole_backlog()
    causes = list(filter(None, (_fault_of_label(record, schema) for record in records)))
    if causes:
        print(
            f"!!  history cannot count {len(causes)} of the {len(records)} latest labels. "
            f"{causes[-1]}"
        )
    elif records:
        print(f"ok  history can count the {len(records)} latest labels")
    else:
        print("!!  there are no labels yet, and the model counts known frauds")


def _fault_of_label(record: Record, schema: Schema) -> str | None:
    try:
        _, verdict = read_verdict(record, schema, Tokens())
    except BadRecordError as error:
        return str(error)
    return describe_missing_keys(schema, verdict.keys) if verdict.is_fraud else None
