"""What connections that do next to nothing cost the router, and the calls of others."""

import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from socket import socket
from statistics import median
from typing import Any

from bench.clients import TIMEOUT
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, deploy
from bench.target import anonymous_bytes
from harness import Server
from tls_support import Authority, TlsServer, dial

CALLERS = 8
SECONDS_A_BYTE = 5
# No connection may be closed while it is being measured.
PATIENT = {"headerTimeout": "1h", "clientTimeout": "1h", "keepAlive": "1h", "minClientRate": 0}

HTTP1_CALL = b"GET /hello HTTP/1.1\r\nHost: bench\r\n\r\n"
HTTP2_CALL = (
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
    b"\0\0\0\x04\0\0\0\0\0"  # no settings
    b"\0\0\x11\x01\x05\0\0\0\x01"  # the headers of stream 1, and its end
    b"\x82\x86\x04\x06/hello\x01\x05bench"
)


@dataclass
class Kind:
    name: str
    opening: bytes
    is_slow: bool = False  # else it has made one call, and is idle
    tls: bool = False


KINDS = [
    Kind("idle", HTTP1_CALL),
    Kind("slow in the head", b"GET /hello HTTP/1.1\r\nHost: bench\r\nX: ", is_slow=True),
    Kind(
        "slow in the body",
        b"POST /hello HTTP/1.1\r\nHost: bench\r\nContent-Length: 60000\r\n\r\n",
        is_slow=True,
    ),
    Kind("idle, TLS", HTTP1_CALL, tls=True),
    Kind("idle, HTTP/2", HTTP2_CALL),
    Kind("idle, HTTP/2 over TLS", HTTP2_CALL, tls=True),
]


def _p99_ms(url: str, seconds: int) -> float:
    command = ["wrk", "-t1", f"-c{CALLERS}", f"-d{seconds}s", "--timeout=10s", "--latency", url]
    output = subprocess.check_output(command, text=True, timeout=seconds + TIMEOUT)
    found = re.search(r"99%\s+([\d.]+)(us|ms|s)", output)
    if not found or "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(f"calls failed under load:\n{output}")
    return float(found[1]) * {"us": 0.001, "ms": 1, "s": 1000}[found[2]]


def _router_descriptors(server: Server) -> int:
    return len(list(Path(f"/proc/{server.role_pid('router')}/fd").iterdir()))


def _begin(connection: socket, kind: Kind) -> None:
    connection.sendall(kind.opening)
    reply = b""
    while not kind.is_slow and b"world" not in reply:
        if not (more := connection.recv(65536)):
            raise RuntimeError(f"a call failed: {reply!r}")
        reply += more


@contextmanager
def _trickling(connections: Sequence[socket]) -> Iterator[None]:
    """Goes on while the bare server is measured too, since it takes from the same cores."""
    over = threading.Event()

    def trickle() -> None:
        for count, connection in enumerate(cycle(connections)):
            connection.send(b"x")
            if count % 50 == 0 and over.wait(50 * SECONDS_A_BYTE / len(connections)):
                return

    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _measure_kind(plan: Plan, kind: Kind, authority: Authority) -> Iterator[Row]:
    settings: dict[str, Any] = dict(PATIENT)
    if kind.tls:
        settings["tls"] = {"certificates": [authority.issue("bench").setting]}
    protocol = "h2" if kind.opening == HTTP2_CALL else "http/1.1"
    context = authority.context(protocol) if kind.tls else None

    with ExitStack() as stack:
        crowded, bare = (stack.enter_context(closing(TlsServer(settings))) for _ in range(2))
        urls = []
        for server in (crowded, bare):
            deploy(server.start(), ["hello"], "python", HELLO["python"], min=2, max=2)
            urls.append(f"{'https' if kind.tls else 'http'}://{server.listen}/hello")
            _p99_ms(urls[-1], 1)

        router = crowded.role_pid("router")
        before = anonymous_bytes(router)
        connections = []
        for _ in range(plan.connections):
            connections.append(stack.enter_context(dial(crowded.listen, context)))
            _begin(connections[-1], kind)
        with _trickling(connections if kind.is_slow else []):
            rounds = [[_p99_ms(url, plan.load_seconds) for url in urls] for _ in range(plan.rounds)]
        kilobytes = (anonymous_bytes(router) - before) / len(connections) / 1000
        fault = "some were closed" if _router_descriptors(crowded) < len(connections) else ""

    ours, theirs = zip(*rounds, strict=True)
    name = f"{plan.connections:,} connections, {kind.name}"
    detail = f"{median(ours):.2f} ms; with none: {median(theirs):.2f}"
    yield Row(f"p99 with {name}", median_ratio(ours, theirs), "x", detail, at_most=2, fault=fault)
    yield Row(f"each of {name}", kilobytes, "KB", at_most=16, fault=fault)


def measure(plan: Plan) -> Iterator[Row]:
    """Thousands of idle or slow connections: their memory, and the p99 of other calls."""
    with tempfile.TemporaryDirectory() as folder:
        authority = Authority(Path(folder))
        for kind in KINDS:
            yield from _measure_kind(plan, kind, authority)
