"""Reading the Kafka client's errors."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException

from fraudcore.errors import SetupError

REQUEST_TIMEOUT_S = 10.0
NOT_ALLOWED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)

_T = TypeVar("_T")


def code(error: KafkaException) -> int:
    return int(error.args[0].code())


def missing_acl(operation: str, resource: str) -> SetupError:
    return SetupError(f"An ACL is missing: this user needs {operation} on {resource}.")


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C during a request of the admin client can come out wrapped in a SystemError."""
    try:
        yield
    except SystemError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def with_retries(request: Callable[[], _T]) -> _T:
    """Retries a request while leaders and coordinators settle, as they do on a new topic."""
    deadline = time.monotonic() + REQUEST_TIMEOUT_S
    while True:
        try:
            return request()
        except KafkaException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
