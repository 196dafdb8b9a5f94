"""Makes each peer's virtual environment, once."""

import hashlib
import subprocess
import sys
import tomllib
from pathlib import Path

from fraudstream.folders import cache_folder
from fraudstream.local_kafka.jars import jars_of, java_command

PEERS = Path(__file__).with_name("peers")


def peer_command(environment: str, script: str) -> list[str]:
    if environment == "java":
        return _java_peer_command(script)
    environments = tomllib.loads((PEERS / "environments.toml").read_text())
    packages = environments[environment]
    # Another Python or another list of packages gets a folder of its own.
    contents = repr((sys.version, packages))
    digest = hashlib.sha256(contents.encode()).hexdigest()[:8]
    folder = cache_folder() / "peers" / f"{environment}-{digest}"
    if not (folder / "complete").exists():
        print(f"Installing the {environment} environment.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        (folder / "complete").touch()
    return [str(folder / "bin/python"), str(PEERS / script)]


def _java_peer_command(source: str) -> list[str]:
    """It needs a JDK, which compiles the source as it starts."""
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    return [*java_command(jars_of(PEERS / "streams-pom.xml")), quiet, str(PEERS / source)]
