"""The secret under which cards are hashed. It comes from a file, or is shared through a topic."""

import hashlib
import logging
import secrets
from pathlib import Path

from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.retention import FOR_EVER, keep_at_least
from fraudcore.kafka.sender import Sender

log = logging.getLogger(__name__)

_SECRET_BYTES = 16
_SHORTEST_PHRASE = 16


def find_secret(cluster: Cluster) -> bytes:
    """Makes one on first use. If several processes do so at once, the topic's first stands."""
    topic = cluster.kafka.topics.history_secret
    if not cluster.kafka.history_secret:
        cluster.ensure_topics([topic])
        keep_at_least(cluster, topic, FOR_EVER)
    while (secret := existing_secret(cluster)) is None:
        log.info("Making the secret for cards' tokens, in topic %s.", topic)
        sender = Sender(cluster.kafka, cluster.prepare_to_write([topic]))
        sender.send_all(topic, [b"secret"], [secrets.token_hex(32).encode()], partition=0)
        sender.confirm()
    return secret


def existing_secret(cluster: Cluster) -> bytes | None:
    path = cluster.kafka.history_secret
    phrase = _read_file(path) if path else _read_topic(cluster)
    return phrase and hashlib.blake2b(phrase, digest_size=_SECRET_BYTES).digest()


def _read_file(path: Path) -> bytes:
    phrase = path.read_bytes().strip()
    if len(phrase) < _SHORTEST_PHRASE:
        raise SetupError(
            f"The --history-secret file needs at least {_SHORTEST_PHRASE} random characters. "
            "`openssl rand -hex 32` makes one."
        )
    return phrase


def _read_topic(cluster: Cluster) -> bytes | None:
    with Reader(cluster, cluster.kafka.topics.history_secret, Start()) as reader:
        values = (record.value() for record in reader.each_of_backlog())
        return next(filter(None, values), None)
