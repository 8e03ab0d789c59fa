"""Runs uv if the machine has it, and otherwise pip."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NoReturn

from _installer import pip_settings
from _installer.needs import BuildError, Needs

HASH = re.compile(r" --hash=\S+")
NO_INSTALLER = (
    "{python} has no pip, and there is no uv on the server's PATH. Install either:"
    " `apt install python3-pip`, `dnf install python3-pip` or `conda install pip`"
)


def install(needs: Needs, target: Path) -> None:
    cache = Path(os.environ["KAON_CACHE"])
    uv = None if os.environ.get("KAON_INSTALLER") == "pip" else shutil.which("uv")
    print(f"Installing with {'uv' if uv else 'pip'} for Python {sys.version.split()[0]}")
    command, env = _uv(uv, needs, cache / "uv") if uv else _pip(needs, cache / "pip")
    requirements = needs.requirements
    if not uv and not all(map(HASH.search, requirements)):
        requirements = [HASH.sub("", line) for line in requirements]  # pip checks all or none

    command += ["--target", str(target), *["--no-deps"] * needs.locked]
    command += [f"--requirement={file}" for file in needs.files]
    with tempfile.TemporaryDirectory() as scratch:
        indexes = [f"--extra-index-url {url}" for url in needs.extra_indexes]
        lists = {"requirement": indexes + requirements, "constraint": needs.constraints}
        for option, lines in lists.items():
            if lines:
                file = Path(scratch, f"{option}s-of-pyproject.txt")
                file.write_text("\n".join(lines), "utf-8")
                command.append(f"--{option}={file}")
        if subprocess.run(command, env=env, check=False).returncode != 0:
            sys.exit(1)  # the tool's own words stay last


def become_pip(words: list[str]) -> NoReturn:
    """For a user's script, which counts on a `pip` of this interpreter's."""
    if home := find_pip():
        os.execv(sys.executable, [sys.executable, *_pip_words(home), *words])
    uv = shutil.which("uv")
    if not uv:
        raise BuildError(NO_INSTALLER.format(python=sys.executable))
    words = ["--target" if word == "-t" else word for word in words]
    env = pip_settings.uv_variables(pip_settings.read())
    env.update(UV_PYTHON=sys.executable, UV_LINK_MODE="copy")
    os.execve(uv, [uv, "pip", *words], env)


def _pip_words(home: str) -> list[str]:
    return [f"{home}/pip"] if home.endswith(".whl") else ["-m", "pip"]


def find_pip() -> str | None:
    """The folder or wheel to import it from. Many a Python without pip has ensurepip's copy."""
    if (spec := importlib.util.find_spec("pip")) and spec.origin:
        return str(Path(spec.origin).parents[1])
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
    folders = filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled])
    return next((str(wheel) for f in folders for wheel in Path(f).glob("pip-*.whl")), None)


def _uv(program: str, needs: Needs, cache: Path) -> tuple[list[str], dict[str, str]]:
    settings = pip_settings.read()
    env = pip_settings.uv_variables(settings)
    if needs.names_index:
        env = {k: v for k, v in env.items() if k not in ("UV_INDEX_URL", "UV_DEFAULT_INDEX")}
    # A layer must not share files with the cache, which later builds can write to.
    env.update(UV_CACHE_DIR=str(cache), UV_LINK_MODE="copy", UV_COMPILE_BYTECODE="0")
    env.update(UV_PYTHON_DOWNLOADS="never", UV_NO_PROGRESS="1")
    command = [program, "pip", "install", "--python", sys.executable, "--no-sources"]
    return command + pip_settings.uv_arguments(settings), env


def _pip(needs: Needs, cache: Path) -> tuple[list[str], dict[str, str]]:
    """With --target, pip ignores the machine's packages, and does not mind who manages them."""
    home = find_pip()
    if not home:
        raise BuildError(NO_INSTALLER.format(python=sys.executable))
    command = [
        sys.executable,
        "-I",
        "-u",
        *_pip_words(home),
        "install",
        "--no-compile",
        "--no-input",
    ]
    command += ["--progress-bar=off", "--disable-pip-version-check", "--no-warn-conflicts"]
    # pip would know a local archive by its name alone, and so miss a change to it.
    if any(path.endswith((".tar.gz", ".zip")) for path in needs.inputs):
        command.append("--no-cache-dir")
    env = {k: v for k, v in os.environ.items() if k not in ("PIP_PREFIX", "PIP_ROOT")}
    env.update(PIP_CACHE_DIR=str(cache), PIP_USER="0", PIP_REQUIRE_VIRTUALENV="0")
    env.update(PIP_ROOT_USER_ACTION="ignore")
    return command, env
