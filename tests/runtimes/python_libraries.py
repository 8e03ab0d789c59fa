"""Stands in for the build step that installs a Python style's preinstalled libraries."""

import fcntl
import functools
import hashlib
import subprocess
import sys
from pathlib import Path

from stand_in import RUNTIMES, command_for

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
            partial = folder.with_suffix(".partial")
            pip = [Path(sys.executable).with_name("pip"), "--python", python, "install", "--quiet"]
            flags = ["--no-compile", "--upgrade", "--target", partial, "-r", listing]
            subprocess.run([*pip, *flags], check=True)
            partial.rename(folder)
            if module := OFTEN_IMPORTED.get(style):
                subprocess.run(
                    [python, "-E", "-S", "-c", f"import {module}"], cwd=folder, check=True
                )
    return str(folder)
