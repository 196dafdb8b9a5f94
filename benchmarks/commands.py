"""Runs the programs that are timed."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from fraudcore.kafka.cluster import Cluster
from fraudstream import children


def our_command(cluster: Cluster, *arguments: str) -> list[str]:
    command = [sys.executable, "-m", "fraudstream", *arguments]
    command += ["--broker", cluster.kafka.broker, "--topic-prefix", cluster.kafka.topics.prefix]
    return command


def new_group(cluster: Cluster) -> str:
    return cluster.kafka.topics.prefix + secrets.token_hex(4)


def our_worker(cluster: Cluster, group: str, options: list[str]) -> AbstractContextManager[int]:
    command = our_command(cluster, "worker", "--group", group, *options)
    return running(command, stderr=subprocess.DEVNULL)


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[int]:
    """Yields the process's id, and stops it afterwards."""
    process = children.spawn(command, **options)
    try:
        yield process.pid
    finally:
        children.stop(process)


def run(command: list[str], **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    if done.returncode:
        sys.exit(done.stderr)
    return done
