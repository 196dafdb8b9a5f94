"""The first contact with a cluster. librdkafka would retry in silence; this says what is wrong."""

import logging
import time

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from fraudcore.errors import SetupError
from fraudcore.kafka.client_log import client_log
from fraudcore.kafka.settings import Kafka

CONNECT_TIMEOUT_S = 4.5


class _Witness:
    """Hears what a client says until it has connected."""

    def __init__(self) -> None:
        self.errors: list[KafkaError] = []
        self.listening, self.was_hung_up_on = True, False

    def note(self, error: KafkaError) -> None:
        if self.listening and error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.errors.append(error)

    def log(self, level: int, form: str, *parts: object) -> None:
        """To the client a hang-up is no error, so only its log tells of one."""
        said = form % parts
        self.was_hung_up_on |= "Disconnected" in said or "Invalid response size" in said
        if level == logging.DEBUG or not self.listening:
            client_log.log(level, form, *parts)


def connect(kafka: Kafka) -> tuple[AdminClient, ClusterMetadata]:
    """Returns a client that the cluster has answered, and the answer."""
    witness = _Witness()
    admin = kafka.client(AdminClient, {"error_cb": witness.note, "logger": witness})
    deadline = time.monotonic() + CONNECT_TIMEOUT_S
    while True:
        try:
            metadata = admin.list_topics(kafka.topics.transactions, timeout=1)
        except KafkaException:
            admin.poll(0)
            refusal = _refusal(kafka, witness.errors)
            if refusal or time.monotonic() > deadline:
                raise SetupError(refusal or _silence(kafka, witness)) from None
        else:
            admin.poll(0)
            witness.listening = False
            return admin, metadata


def _refusal(kafka: Kafka, errors: list[KafkaError]) -> str | None:
    """A failure that waiting will not mend."""
    for error in errors:
        detail = _detail(error)
        if error.code() == KafkaError._AUTHENTICATION:
            return (
                f"Login failed at {kafka.broker} ({detail}): "
                "check sasl.mechanism, sasl.username and sasl.password."
            )
        if error.code() == KafkaError._SSL or "SSL routines" in detail:
            return (
                f"TLS failed at {kafka.broker} ({detail}): check security.protocol, "
                "ssl.ca.location and, for mutual TLS, ssl.certificate.location."
            )
    return None


def _silence(kafka: Kafka, witness: _Witness) -> str:
    if witness.was_hung_up_on:
        return (
            f"The broker at {kafka.broker} hung up, so it probably expects another kind of TLS "
            "or login: check security.protocol in -F."
        )
    detail = _detail(witness.errors[-1]) if witness.errors else "no answer"
    return (
        f"Kafka is unreachable at {kafka.broker} ({detail}): "
        "check --broker, or start one with `fraudstream broker`."
    )


def _detail(error: KafkaError) -> str:
    """Without the broker's name before it and the connection's state after it."""
    return error.str().split(": ", 1)[-1].split(" (after ")[0]
