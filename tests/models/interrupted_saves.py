"""Overwrites a bundle again and again, each time with a fault at a later step.

Usage: interrupted_saves.py OLD NEW RESULTS. What each attempt leaves is in
RESULTS/SYSTEM/FAULT/STEP, where the bundle's folder is named `forest`.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

from fraudstream.cli.interrupt import interrupt, on_stop_signals
from models import saving
from models.bundle import load

# Python announces each of these to audit hooks just before it happens.
STEPS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.rmtree"}
SIGNALS = {"ctrl-c": signal.SIGINT, "sigterm": signal.SIGTERM, "kill": signal.SIGKILL}
FAULTS = [*SIGNALS, "one-error", "lasting-error"]
NO_FAULT_STRUCK = 7


def save_with_fault(folder, parts, fault, fault_step):
    """Runs in a process of its own, which it ends."""
    steps_taken = 0

    def strike(event, _):
        nonlocal steps_taken
        if event not in STEPS:
            return
        steps_taken += 1
        is_still_failing = fault == "lasting-error" and steps_taken > fault_step
        if steps_taken != fault_step and not is_still_failing:
            return
        if fault in SIGNALS:
            signal.raise_signal(SIGNALS[fault])
        raise OSError(errno.EIO, "The disk failed")

    sys.addaudithook(strike)
    try:
        saving.save(folder, *parts, overwrite=True)
    finally:
        os._exit(NO_FAULT_STRUCK if steps_taken < fault_step else 0)


def main(old, new, results):
    on_stop_signals(interrupt)
    arrays = dict(np.load(new / "model.npz"))
    probes = dict(np.load(new / "probes.npz"))
    parts = (load(str(new)).manifest, arrays, probes)
    for system, fault in itertools.product(("with-exchange", "without-exchange"), FAULTS):
        if system == "without-exchange":
            saving._exchange = lambda first, second: False
        for step in itertools.count(1):
            folder = shutil.copytree(old, results / system / fault / str(step) / "forest")
            child = os.fork()
            if not child:
                save_with_fault(folder, parts, fault, step)
            _, status = os.waitpid(child, 0)
            if os.waitstatus_to_exitcode(status) == NO_FAULT_STRUCK:
                break


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
