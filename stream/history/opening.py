"""Gets the cluster ready for a model's history. The worker and the `history` commands share it."""

from dataclasses import dataclass

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions  # type: ignore[attr-defined]

from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.errors import REQUEST_TIMEOUT_S
from fraudcore.kafka.retention import FOR_EVER, keep_at_least
from fraudcore.kafka.secret import find_secret
from fraudcore.kafka.settings import Topics
from models.history.tokens import Tokens
from stream.history.notes import Note, Notes, require_secret

# A group may fall this far behind, and still find its history when it restores.
_SPARE_S = 7 * 86_400


@dataclass(frozen=True)
class HistoryAccess:
    tokens: Tokens
    notes: Notes


def retentions(topics: Topics, schema: Schema) -> dict[str, float]:
    """The topics that the model's history is read from, and how long each has to keep records."""
    kept_s = {topics.history_notes: FOR_EVER}
    if schema.has_card_history:
        kept_s[topics.history] = schema.keep_s + _SPARE_S
    if schema.frauds_by:
        kept_s[topics.labels] = schema.keep_s + _SPARE_S
    return kept_s


def prepare_topics(cluster: Cluster, schema: Schema) -> None:
    topics = cluster.kafka.topics
    for topic, kept_s in retentions(topics, schema).items():
        cluster.ensure_topics([topic])
        cluster.require("Read", topic)
        keep_at_least(cluster, topic, kept_s)
    if schema.has_card_history:
        cluster.require("Write", topics.history)
        cluster.require("Write", topics.history_notes)
        _match_partitions(cluster)


def open_history(cluster: Cluster) -> HistoryAccess:
    """Call `prepare_topics` first, and close the notes afterwards."""
    tokens = Tokens(find_secret(cluster))
    count = len(cluster.partitions(cluster.kafka.topics.transactions))
    notes = Notes(cluster, Note(secret=tokens.fingerprint, partitions=count))
    require_secret(cluster, notes.latest, tokens.fingerprint)
    return HistoryAccess(tokens, notes)


def _match_partitions(cluster: Cluster) -> None:
    """A partition's history is saved in the partition that has the same number."""
    topics = cluster.kafka.topics
    count = len(cluster.partitions(topics.transactions))
    if len(cluster.partitions(topics.history)) >= count:
        return
    wanted = [NewPartitions(topics.history, count)]
    try:
        answers = cluster.admin.create_partitions(wanted, request_timeout=REQUEST_TIMEOUT_S)
        answers[topics.history].result()
    except KafkaException as error:
        # Another worker may have been quicker.
        if len(cluster.partitions(topics.history)) < count:
            raise SetupError(
                f"Topic {topics.history} needs {count} partitions, as {topics.transactions} has, "
                f"and they cannot be added from here ({error.args[0].str()}): have them added."
            ) from None
    cluster.wait_until_listed(topics.history, count)
