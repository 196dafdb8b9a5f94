"""Runs the programs that are timed."""

import os
import subprocess
import sys

from fraudcore.kafka.cluster import Cluster


def our_command(cluster: Cluster, *arguments: str) -> list[str]:
    command = [sys.executable, "-m", "fraudstream", *arguments]
    command += ["--broker", cluster.kafka.broker, "--topic-prefix", cluster.kafka.topics.prefix]
    return command


def run(command: list[str], **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    if done.returncode:
        sys.exit(done.stderr)
    return done
