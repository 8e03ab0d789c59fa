"""Builds that do what a test tells them: Python's runtime, with shell scripts for its steps."""

from __future__ import annotations

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Server, scaled

INSTALL = "echo installing now"


def write_runtime(server: Server) -> Path:
    """A manifest for a `python` whose builds run a source's deps.sh, and then its build.sh."""
    spec = server.read("runtimes/python")["spec"]
    spec["build"] = {
        "ignore": {"deps.sh": ["/installed/"]},
        "dependencies": {"when": ["deps.sh"], "folder": ".deps", "command": ["sh", "deps.sh"]},
        "compile": {"when": ["build.sh"], "command": ["sh", "build.sh"]},
    }
    spec["pool"] = {"min": 0, "max": 2}
    runtime = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": "python"}}
    return server.write({"runtime.json": json.dumps({**runtime, "spec": spec})})


class Gate:
    """Holds a build at the line `gate.wait` of its script, until the test lets it go on."""

    def __init__(self, host: str = Server.host) -> None:
        self.listener = socket.create_server((host, 0))
        self.listener.settimeout(scaled(60))
        code = f"import socket; socket.create_connection({self.listener.getsockname()}).recv(1)"
        self.wait = f'"$KAON_INTERPRETER" -I -S -c "{code}"'

    @contextmanager
    def holding(self) -> Iterator[socket.socket]:
        """Waits for a build to arrive. The socket reads as ended if that build is killed."""
        with self.listener.accept()[0] as arrival:
            arrival.settimeout(scaled(60))
            yield arrival

    def close(self) -> None:
        self.listener.close()
