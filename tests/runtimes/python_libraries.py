"""Stands in for the build step that installs a Python style's preinstalled libraries."""

import fcntl
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from stand_in import RUNTIMES, command_for

INSTALL = """
import sys
from _installer import needs, tools
tools.install(needs.Needs(files=[sys.argv[1]]), sys.argv[2])
"""
# Importing these compiles what most tests need, which is far less than all there is.
OFTEN_IMPORTED = {"fission": "flask", "fission-fastapi": "fastapi", "kubeless": "bottle"}


@functools.cache
def python_libraries(style):
    """The folder. It is kept in the build folder for as long as the list stays the same."""
    listing = RUNTIMES / "python" / "libraries" / f"{style}.txt"
    python = command_for("python")[0]
    key = hashlib.sha256(python.encode() + listing.read_bytes()).hexdigest()[:12]
    folder = RUNTIMES.parent / "test-libraries" / f"python-{style}-{key}"
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _install(python, listing, folder)
            if module := OFTEN_IMPORTED.get(style):
                command = [python, "-E", "-S", "-c", f"import {module}"]
                subprocess.run(command, cwd=folder, check=True)
    return str(folder)


def _install(python, listing, folder):
    """With the runtime's installer, which knows the machine's index, and the tests' uv."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "KAON_CACHE": scratch}
        command = [python, "-B", "-c", INSTALL, listing, f"{scratch}/packages"]
        subprocess.run(command, cwd=RUNTIMES / "python", env=env, check=True)
        Path(scratch, "packages").rename(folder)
