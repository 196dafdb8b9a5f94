import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from fraudcore.errors import RunError
from fraudstream.folders import data_folder
from fraudstream.local_kafka.node import LocalKafka

log = logging.getLogger(__name__)


def broker(
    port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = 9092,
    folder: Annotated[
        Path | None,
        Option(
            "--dir", help="Keeps the data.", show_default="~/.local/share/fraudstream/kafka-PORT"
        ),
    ] = None,
) -> None:
    """Run a real single-node Apache Kafka on loopback, until Ctrl-C."""
    folder = folder or data_folder() / f"kafka-{port}"
    log.info("Starting Kafka, with its data in %s", folder)
    with suppress(KeyboardInterrupt), LocalKafka(folder, port) as kafka:
        print(f"Kafka is ready at {kafka.address}", flush=True)
        status = kafka.process.wait()
        raise RunError(f"Kafka exited with status {status}. See {kafka.log_file}")
