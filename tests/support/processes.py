"""Runs the command as a user would."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fraudstream.children import spawn

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # only pytest shows it, for a test that fails

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-Pm", "fraudstream"]


def run(*arguments, status=0, command=COMMAND, env=None, timeout=240, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=timeout,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=2, **options):
    """The one line that a mistake gets."""
    said = run(*arguments, status=status, **options).stderr
    assert "Traceback" not in said
    [line] = [line for line in said.splitlines() if line.startswith("error: ")]
    assert said.endswith(line + "\n")
    return line


def wait_for(condition, timeout_s=60, explain=lambda: ""):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s {explain()}"
        time.sleep(0.1)
    return result


class Running:
    def __init__(self, *arguments, command=COMMAND, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = Path(self._folder.name, "out"), Path(self._folder.name, "err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            streams = {"stdout": out, "stderr": err, "stdin": subprocess.DEVNULL}
            self.process = spawn([*command, *map(str, arguments)], **streams | options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        log.warning("%s\n%s", self.process.args[-8:], self.stderr[-4000:])
        self._folder.cleanup()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    def until(self, text, count=1, timeout_s=60):
        def said():
            alive = self.alive
            found = (self.stdout + self.stderr).count(text) >= count
            assert found or alive, self.stderr
            return found

        wait_for(said, timeout_s, lambda: f"for {text!r} in:\n{self.stderr}")
        return self

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self, timeout_s=10):
        self.process.terminate()
        return self.process.wait(timeout_s)

    def kill(self):
        self.process.kill()
        self.process.wait()
