"""A real Apache Kafka node on loopback, broker and controller in one."""

import secrets
import socket
import subprocess
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Self

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.cluster import Cluster
from fraudstream import children
from fraudstream.local_kafka.jars import java_command

HOST = "127.0.0.1"
_CLUSTER_ID_START = "fraudstream"
_START_TIMEOUT_S = 120
_MARK = "# fraudstream writes this file anew at every start.\n"
_QUICK_COMPILER = "-XX:TieredStopAtLevel=1"
_CONFIG = "kafka.properties"
_MEMORY = ("-Xms512m", "-Xmx1g", "-XX:MaxGCPauseMillis=20")
_STARTED = b"Kafka Server started"


def free_port(wanted: int = 0) -> int:
    with socket.create_server((HOST, wanted)) as server:
        return int(server.getsockname()[1])


def new_cluster_id() -> str:
    """Workers tell clusters apart by their ids, which are 16 bytes in 22 characters of base 64."""
    return f"{_CLUSTER_ID_START}{secrets.token_hex(5)}A"


def is_local(cluster: Cluster) -> bool:
    """Whether this is the broker of `fraudstream broker` or of the Compose file."""
    return cluster.id.startswith(_CLUSTER_ID_START)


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
        cluster_id: str | None = None,
    ) -> None:
        self._cluster_id = cluster_id or new_cluster_id()
        self._compiler = [] if warmed_up else [_QUICK_COMPILER]
        self.folder = folder.resolve()
        self.port = port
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
            # Disk space is freed a whole segment at a time.
            "log.segment.bytes": 64 << 20,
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
        self._require_port()
        self._require_folder()
        java = java_command()
        self.folder.mkdir(parents=True, exist_ok=True)
        lines = [f"{name}={value}\n" for name, value in self.settings.items()]
        (self.folder / _CONFIG).write_text(_MARK + "".join(lines))
        with self.log_file.open("wb") as log:
            spawn = partial(
                children.spawn, cwd=self.folder, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
            if not (self.folder / "data" / "meta.properties").exists():
                tool = [*java, _QUICK_COMPILER, "kafka.tools.StorageTool"]
                spawn([*tool, "format", "-c", _CONFIG, "-t", self._cluster_id]).wait()
            self.process = spawn([*java, *self._compiler, *_MEMORY, "kafka.Kafka", _CONFIG])

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while _STARTED not in self.log_file.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"Kafka did not start. {self._complaint()}See {self.log_file}")
            time.sleep(0.1)

    def _require_port(self) -> None:
        try:
            free_port(self.port)
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise SetupError(
                f"Cannot listen on {self.address}: {cause}. Choose another --port."
            ) from None

    def _require_folder(self) -> None:
        config = self.folder / _CONFIG
        if config.is_file() and config.read_bytes().startswith(_MARK.encode()):
            return
        if any(path.exists() for path in (config, self.log_file, self.folder / "data")):
            raise SetupError(f"{self.folder} holds files of something else: choose another --dir.")

    def _complaint(self) -> str:
        lines = self.log_file.read_text().splitlines()
        return next((f"{line.strip()} " for line in lines if "Exception: " in line), "")
