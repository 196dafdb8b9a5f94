"""A copy of the project with its C code under the address and undefined-behaviour sanitizers."""

import shutil
import sys
import sysconfig
from functools import partial

from tests.support.needs import program
from tests.support.processes import ROOT, run


def sanitized_python(folder):
    """Returns a function like `run`, whose arguments go to a Python that uses the copy."""
    compiler = [program("gcc")]
    for package in ("models", "stream", "tests"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wall", "-Werror"]
    checks += ["-fsanitize=float-cast-overflow"]
    options = [*checks, "-O1", "-shared", "-fPIC", "-I", sysconfig.get_path("include")]
    for kernel in folder.glob("**/*.c"):
        run(*options, kernel, "-o", kernel.with_suffix(".so"), command=compiler)
    env = {
        "LD_PRELOAD": run("-print-file-name=libasan.so", command=compiler).stdout.strip(),
        # The interpreter keeps much until it exits. Recording the stack of every allocation
        # would find no more faults, and takes much of the time.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
        "PYTHONMALLOC": "malloc",  # so that Python's own allocations are watched too
        "PYTHONPATH": str(folder),
    }
    python = partial(run, command=[sys.executable], cwd=folder, env=env)
    for kernel in folder.glob("**/*.c"):
        name = ".".join(kernel.relative_to(folder).with_suffix("").parts)
        assert str(folder) in python("-c", f"import {name} as built; print(built)").stdout
    return python
