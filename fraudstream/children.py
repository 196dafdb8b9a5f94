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
from fraudcore.temporary import raise_if_temporary_folder_is_full, temporary_folder

Process = subprocess.Popen[bytes]

_PR_SET_PDEATHSIG = 1
_GRACE_S = 15


def spawn(command: Sequence[str], **options: Any) -> Process:
    """Ctrl-C does not reach the child, so its parent can stop things in order.

    On Linux the kernel kills it when the calling thread ends, even by `kill -9`.
    """
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        options["preexec_fn"] = lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(command, start_new_session=True, **options)


def stop(process: Process) -> None:
    process.terminate()
    try:
        process.wait(_GRACE_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


class _Worker:
    """Runs `fraudstream worker`, as a user would start it."""

    def __init__(self, kafka: Kafka, arguments: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile(dir=temporary_folder())  # noqa: SIM115
        command = [sys.executable, "-Pm", "fraudstream", "worker"]
        command += ["--broker", kafka.broker, "--topic-prefix", kafka.topics.prefix]
        # The properties go through a pipe, which keeps secrets off the command line and the disk.
        command += ["-F", "/dev/stdin"]
        command += arguments
        self.process = spawn(
            command, stdin=subprocess.PIPE, stderr=self._log, env=_environment_without_options()
        )
        assert self.process.stdin
        with self.process.stdin as pipe:
            pipe.write(kafka.properties_text.encode())

    def check(self) -> None:
        if self.process.poll() is None:
            return
        raise_if_temporary_folder_is_full()
        self._log.seek(0)
        log = self._log.read().decode().strip()
        last_line = log.split("\n")[-1]
        raise RunError(f"The worker exited with status {self.process.returncode}. {last_line}")


def _environment_without_options() -> dict[str, str]:
    """Leaves out the variables that stand in for options, which are meant for this process."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith("FRAUDSTREAM_")
    }


class Workers:
    def __init__(self, kafka: Kafka, count: int, arguments: Sequence[str]) -> None:
        arguments = ["--http", "off", *arguments]
        self._workers = [_Worker(kafka, arguments) for _ in range(count)]
        self.pids = [worker.process.pid for worker in self._workers]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check(self) -> None:
        """Raises if a worker has exited."""
        for worker in self._workers:
            worker.check()

    def wait_until_reading(self, cluster: Cluster, group: str) -> None:
        while cluster.members(group) < len(self._workers):
            self.check()
            time.sleep(0.1)

    def stop(self) -> None:
        """Signals every worker before it waits for any, so that they shut down side by side."""
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            stop(worker.process)
