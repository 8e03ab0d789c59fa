"""Callers that cost as little as possible, since they share the cores with what they measure."""

import re
import selectors
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

TIMEOUT = 90
CONNECTIONS = 64


@dataclass
class Answer:
    status: int
    start: str  # Kaon-Start, or "warm"

    @classmethod
    def parse(cls, reply: bytes) -> "Answer":
        start = re.search(rb"(?i)\r\nkaon-start: (\w+)", reply)
        return cls(int(reply[9:12] or 0), start[1].decode() if start else "warm")


def _send(address: str, path: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    connection = socket.socket()
    connection.settimeout(TIMEOUT)
    connection.connect((host, int(port)))
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
    return connection


def call(address: str, path: str) -> tuple[float, Answer]:
    """Seconds from before connecting until the reply, which must fit in one read."""
    start = time.perf_counter()
    with _send(address, path) as connection:
        reply = connection.recv(65536)
        seconds = time.perf_counter() - start
    answer = Answer.parse(reply)
    if answer.status != 200:
        raise RuntimeError(f"GET {path}: {reply!r}")
    return seconds, answer


def call_at_once(address: str, paths: Sequence[str]) -> tuple[float, list[Answer]]:
    """Seconds from before the first connection until the last reply."""
    replies = []
    with selectors.DefaultSelector() as selector:
        start = time.perf_counter()
        connections = [_send(address, path) for path in paths]
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ, connection)
        while selector.get_map() and (events := selector.select(TIMEOUT)):
            for key, _ in events:
                replies.append(key.data.recv(65536))
                selector.unregister(key.data)
        seconds = time.perf_counter() - start
    for connection in connections:
        connection.close()
    replies += [b""] * (len(paths) - len(replies))
    return seconds, [Answer.parse(reply) for reply in replies]


def requests_per_second(
    url: str, seconds: int, headers: Mapping[str, str] | None = None, json_body: str = ""
) -> float:
    """GET, or with a body POST."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s"]
    command += [f"--header={name}: {value}" for name, value in (headers or {}).items()]
    with tempfile.NamedTemporaryFile("w") as script:
        if json_body:
            print(f'wrk.method = "POST"; wrk.body = [[{json_body}]]', file=script, flush=True)
            command += [f"--script={script.name}", "--header=Content-Type: application/json"]
        output = subprocess.check_output([*command, url], text=True, timeout=seconds + TIMEOUT)
    rate = re.search(r"Requests/sec:\s*([\d.]+)", output)
    if not rate or "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(f"calls failed under load:\n{output}")
    return float(rate[1])


def compare_load(urls: dict[str, str], rounds: int, seconds: int) -> dict[str, list[float]]:
    """Each URL's requests a second in each round. They take turns, after one turn to warm up."""
    rates: dict[str, list[float]] = {name: [] for name in urls}
    for url in urls.values():
        requests_per_second(url, 1)
    for _ in range(rounds):
        for name, url in urls.items():
            rates[name].append(requests_per_second(url, seconds))
    return rates
