"""Child processes that never outlive this one."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any, Self

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka

Process = subprocess.Popen[bytes]

_PR_SET_PDEATHSIG = 1


def spawn(command: Sequence[str], **options: Any) -> Process:
    """Ctrl-C does not reach the child, so its parent can stop things in order.

    On Linux the kernel kills it when the calling thread ends, even by `kill -9`.
    """
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        options["preexec_fn"] = lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(command, start_new_session=True, **options)


def stop(process: Process, grace_s: float = 15) -> None:
    process.terminate()
    try:
        process.wait(grace_s)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


class _Worker:
    """`fraudstream worker`, as a user would start it."""

    def __init__(self, kafka: Kafka, arguments: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        where = ["--broker", kafka.broker, "--topic-prefix", kafka.topics.prefix]
        self.process = spawn(
            [
                sys.executable,
                "-Pm",
                "fraudstream",
                "worker",
                *where,
                "-F",
                "/dev/stdin",
                *arguments,
            ],
            stdin=subprocess.PIPE,  # secrets stay off the command line and off the disk
            stderr=self._log,
            env={k: v for k, v in os.environ.items() if not k.startswith("FRAUDSTREAM_")},
        )
        assert self.process.stdin
        with self.process.stdin as pipe:
            pipe.write("".join(f"{k}={v}\n" for k, v in kafka.properties.items()).encode())

    def check(self) -> None:
        if self.process.poll() is not None:
            self._log.seek(0)
            last = self._log.read().decode().strip().rpartition("\n")[2]
            raise RunError(f"The worker exited with status {self.process.returncode}. {last}")


class Workers:
    def __init__(self, kafka: Kafka, count: int, arguments: Sequence[str]) -> None:
        self._all = [_Worker(kafka, ["--http", "off", *arguments]) for _ in range(count)]
        self.pids = [worker.process.pid for worker in self._all]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check(self) -> None:
        """Raises if one has exited."""
        for worker in self._all:
            worker.check()

    def wait_until_reading(self, cluster: Cluster, group: str) -> None:
        while cluster.members(group) < len(self._all):
            self.check()
            time.sleep(0.1)

    def stop(self) -> None:
        for worker in self._all:
            worker.process.terminate()
        for worker in self._all:
            stop(worker.process)
