"""Commands that are still running, and what they have printed so far."""

from __future__ import annotations

import os
import pty
import re
import subprocess
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import Server, scaled, unique, wait_until

Printed = Callable[[], str]


@contextmanager
def _started(
    server: Server, args: tuple[object, ...], output: int, cwd: Path | None = None, **env: str
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [server.binary, *map(str, args)],
        stdout=output,
        stderr=output,
        env={**server.env, "TERM": "xterm", "NO_COLOR": "1", **env},
        cwd=cwd or server.home,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(scaled(30))


@contextmanager
def running(
    server: Server, *args: object, cwd: Path | None = None
) -> Iterator[tuple[subprocess.Popen[bytes], Printed]]:
    """Runs a command in the background, and yields it with a way to read all it has printed."""
    path = server.home / unique("output")
    try:
        with path.open("w") as output, _started(server, args, output.fileno(), cwd) as process:
            yield process, path.read_text
    finally:
        print(path.read_text())


@contextmanager
def on_terminal(server: Server, *args: object) -> Iterator[tuple[subprocess.Popen[bytes], Printed]]:
    """The same with a terminal for its output, which takes only so much until it is read."""
    screen, device = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def read() -> str:
        with suppress(BlockingIOError):
            while piece := os.read(screen, 65536):
                shown.extend(piece)
        return shown.decode(errors="replace")

    try:
        with _started(server, args, device) as process:
            yield process, read
    finally:
        os.close(device)
        os.close(screen)


def shown_by(server: Server, *args: object, columns: int = 0, **env: str) -> str:
    """All that a command puts on a terminal, from its start to its end."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (0, columns))
    shown = bytearray()
    with open(screen, "rb", buffering=0) as output, _started(server, args, device, None, **env):
        os.close(device)
        with suppress(OSError):  # which is how a terminal says that its other side has closed
            while piece := output.read(65536):
                shown.extend(piece)
    return shown.decode().replace("\r\n", "\n")


def url_in(printed: Printed) -> str:
    """The address that `kaon run` serves on, once it has said so."""
    return wait_until(lambda: re.search(r"^http://(\S+)/$", printed(), re.MULTILINE), 60)[1]
