"""A real Apache Kafka node on loopback, broker and controller in one."""

import socket
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from fraudcore.errors import RunError, SetupError
from fraudstream import children
from fraudstream.local_kafka.jars import java_command

HOST = "127.0.0.1"
PARTITION_CAP_BYTES = 256 << 20
_START_TIMEOUT_S = 120
_MARK = "# fraudstream writes this file anew at every start.\n"
_QUICK_COMPILER = "-XX:TieredStopAtLevel=1"
_STARTED = b"Kafka Server started"


def free_port(wanted: int = 0) -> int:
    with socket.create_server((HOST, wanted)) as server:
        return int(server.getsockname()[1])


class LocalKafka:
    """Keeps its data in `folder`, and finds it there when it starts again.

    Java's optimising compiler takes a core for a busy node's first minutes, and would show in every
    latency. So only a node that is `warmed_up` before it is measured gets to use it.
    """

    def __init__(
        self,
        folder: Path,
        port: int,
        overrides: Mapping[str, object] = {},
        *,
        warmed_up: bool = False,
    ) -> None:
        self._compiler = [] if warmed_up else [_QUICK_COMPILER]
        self.folder, self.port = folder.resolve(), port
        self.address = f"{HOST}:{port}"
        self.log_file = self.folder / "kafka.log"
        self.process: children.Process
        controller = f"{HOST}:{free_port()}"
        self.settings = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 3,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 3,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.retention.bytes": PARTITION_CAP_BYTES,
            "log.segment.bytes": PARTITION_CAP_BYTES // 4,
            "log.retention.check.interval.ms": 5000,
            "log.segment.delete.delay.ms": 5000,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            **overrides,
        }

    def __enter__(self) -> Self:
        self.launch()
        try:
            self.wait_until_ready()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        children.stop(self.process)

    def launch(self) -> None:
        try:
            free_port(self.port)
        except OSError as error:
            cause = error.strerror.partition(" (")[0] if error.strerror else error
            raise SetupError(
                f"Cannot listen on {self.address}: {cause}. Choose another --port."
            ) from None
        config = self.folder / "kafka.properties"
        is_ours = config.is_file() and config.read_bytes().startswith(_MARK.encode())
        if not is_ours and any(map(Path.exists, (config, self.log_file, self.folder / "data"))):
            raise SetupError(f"{self.folder} holds files of something else: choose another --dir.")
        java = java_command()
        self.folder.mkdir(parents=True, exist_ok=True)
        config.write_text(_MARK + "".join(f"{k}={value}\n" for k, value in self.settings.items()))
        with self.log_file.open("wb") as log:
            where = {"cwd": self.folder, "stdout": log, "stderr": log, "stdin": subprocess.DEVNULL}
            if not (self.folder / "data" / "meta.properties").exists():
                tool = [_QUICK_COMPILER, "kafka.tools.StorageTool", "format"]
                storage = ["-c", config.name, "-t", "fraudstreamLocalKafkaA"]
                children.spawn([*java, *tool, *storage], **where).wait()
            server = ["-Xms512m", "-Xmx1g", "-XX:MaxGCPauseMillis=20", "kafka.Kafka", config.name]
            self.process = children.spawn([*java, *self._compiler, *server], **where)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while _STARTED not in self.log_file.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"Kafka did not start. {self._complaint()}See {self.log_file}")
            time.sleep(0.1)

    def _complaint(self) -> str:
        lines = self.log_file.read_text().splitlines()
        return next((f"{line.strip()} " for line in lines if "Exception: " in line), "")
