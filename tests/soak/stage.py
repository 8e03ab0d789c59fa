"""What the actors of a round share: the server, the sink, and the record of what happened."""

from __future__ import annotations

import http.client
import json
import random
import socketserver
import threading
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from harness import Reply, Server, scaled, wait_until

HANDLERS = Path(__file__).with_name("handlers")
SOURCES = {
    "python": (HANDLERS / "main.py").read_text(),
    "node": (HANDLERS / "index.js").read_text(),
}
PATIENCE = 90  # seconds, for anything that must happen in the end
AFTERMATH = 1  # seconds after a kill in which a call may still meet the victim
BROKEN = (OSError, http.client.HTTPException)


class Receipt(NamedTuple):
    """A function's word that it got an event."""

    function: str
    type: str
    id: str
    time: str
    text: str


class Sink(socketserver.ThreadingTCPServer):
    """Takes a receipt on each connection. The function goes on when that closes."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.receipts: list[Receipt] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with request.makefile("rb") as stream:
            line = stream.readline()
        if line.endswith(b"\n"):
            self.receipts.append(Receipt(*json.loads(line)))

    def of(self, function: str, event_type: str) -> list[Receipt]:
        return [r for r in list(self.receipts) if (r.function, r.type) == (function, event_type)]


class Stage:
    def __init__(self, server: Server, seed: str) -> None:
        self.server, self.seed = server, seed
        self.sink = Sink()
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.kills: list[tuple[float, str]] = []
        self.serving = threading.Event()  # clear while the ports may be someone else's
        self.serving.set()
        self._lock = threading.Lock()

    def count(self, what: str, number: int = 1) -> None:
        with self._lock:
            self.counts[what] += number

    def fault(self, text: str) -> None:
        recent = ", ".join(f"{who} {time.monotonic() - at:.1f} s" for at, who in self.kills[-2:])
        self.faults.append(text)
        print(f"{time.strftime('%T')} FAULT: {text} (since the last kills: {recent})", flush=True)

    def was_killed(self, victims: Collection[str], since: float) -> bool:
        return any(who in victims and at > since - scaled(AFTERMATH) for at, who in self.kills)

    def call(self, path: str, body: str) -> Reply | None:
        """A public request. None if the connection broke."""
        self.serving.wait(scaled(PATIENCE))
        try:
            return self.server.post(path, body, timeout=PATIENCE)
        except TimeoutError:
            raise
        except BROKEN:
            return None

    def attempt(self, method: str, path: str, body: Any = None, **options: Any) -> Reply | None:
        """An API request. None if it may or may not have been carried out."""
        self.serving.wait(scaled(PATIENCE))
        try:
            reply = self.server.api(method, path, body, timeout=PATIENCE, **options)
        except TimeoutError:
            raise
        except BROKEN:
            return None
        return None if reply.status in (503, 504) else reply

    def insist(self, method: str, path: str, body: Any = None, **options: Any) -> Reply:
        """Repeats an API request until it is answered. The only refusal that it allows is 404."""
        reply = wait_until(
            lambda: self.attempt(method, path, body, **options), PATIENCE, f"{method} {path}", 0.1
        )
        assert reply.status < 300 or reply.status == 404, f"{method} {path}: {reply}"
        return reply


class Actor:
    """One kind of work, on a thread of its own. An exception in any method is a fault."""

    pause = 1.0  # the mean, in seconds, between steps

    def __init__(self, stage: Stage, name: str) -> None:
        self.stage, self.name = stage, name
        self.dice = random.Random(f"{stage.seed} {name}")

    def begin(self) -> None:
        """Before the first kill."""

    def step(self) -> None:
        """Over and over, among the kills."""

    def audit(self) -> None:
        """After the last kill: checks that all that was acknowledged has come true."""
