"""The first contact with a cluster. librdkafka would retry in silence; this says what is wrong."""

import logging
import time

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from fraudcore.errors import SetupError
from fraudcore.kafka.client_log import client_log
from fraudcore.kafka.settings import Kafka

CONNECT_TIMEOUT_S = 4.5


class UnreachableError(SetupError):
    """No broker answers at the address. It may only be that the broker is not up yet.

    A proxy in front of such a broker, like a port that Docker publishes, accepts and hangs up.
    """


class _ConnectionLog:
    """Collects a client's errors until it has connected, and then passes its log on."""

    def __init__(self) -> None:
        self.errors: list[KafkaError] = []
        self.is_connected = False
        self.was_hung_up_on = False

    def note_error(self, error: KafkaError) -> None:
        if not self.is_connected and error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.errors.append(error)

    def log(self, level: int, form: str, *parts: object) -> None:
        """To the client a hang-up is no error, so only its log tells of one."""
        line = form % parts
        if "Disconnected" in line or "Invalid response size" in line:
            self.was_hung_up_on = True
        if level == logging.DEBUG or self.is_connected:
            client_log.log(level, form, *parts)


def connect(kafka: Kafka) -> tuple[AdminClient, ClusterMetadata]:
    """Returns a client that the cluster has answered, and the answer."""
    attempts = _ConnectionLog()
    admin = kafka.client(AdminClient, {"error_cb": attempts.note_error, "logger": attempts})
    deadline = time.monotonic() + CONNECT_TIMEOUT_S
    while True:
        try:
            metadata = admin.list_topics(kafka.topics.transactions, timeout=1)
        except KafkaException:
            admin.poll(0)
            if refusal := _refusal(kafka, attempts.errors):
                raise refusal from None
            if time.monotonic() > deadline:
                raise _silence(kafka, attempts) from None
        else:
            admin.poll(0)
            attempts.is_connected = True
            return admin, metadata


def _refusal(kafka: Kafka, errors: list[KafkaError]) -> SetupError | None:
    """Finds a failure that waiting will not mend."""
    for error in errors:
        detail = _detail(error)
        if error.code() == KafkaError._AUTHENTICATION:
            return SetupError(
                f"Login failed at {kafka.broker} ({detail}): "
                "check sasl.mechanism, sasl.username and sasl.password."
            )
        if error.code() == KafkaError._SSL or "SSL routines" in detail:
            return SetupError(
                f"TLS failed at {kafka.broker} ({detail}): check security.protocol, "
                "ssl.ca.location and, for mutual TLS, ssl.certificate.location."
            )
    return None


def _silence(kafka: Kafka, attempts: _ConnectionLog) -> UnreachableError:
    if attempts.was_hung_up_on:
        return UnreachableError(
            f"The broker at {kafka.broker} hung up. Unless it is still starting, it expects "
            "another kind of TLS or login: check security.protocol in -F."
        )
    detail = _detail(attempts.errors[-1]) if attempts.errors else "no answer"
    return UnreachableError(
        f"Kafka is unreachable at {kafka.broker} ({detail}): "
        "check --broker, or start one with `fraudstream broker`."
    )


def _detail(error: KafkaError) -> str:
    """Leaves out the broker's name before the cause, and the connection's state after it."""
    without_broker = error.str().split(": ", 1)[-1]
    return without_broker.split(" (after ")[0]
