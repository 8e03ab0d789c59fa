"""Queues and async calls, with a function that does nothing."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from confluent_kafka import TopicPartition

from bench.clients import requests_per_second
from bench.peers import WORKERS
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import deploy, kaon
from brokers.kafka import Kafka
from harness import Server

NO_OP = "def handler(event, context):\n    pass\n"
BODY = '{"order": 12345, "customer": "c-17", "total": 99.5}'
TOPIC = "orders"
LONGEST_DRAIN = 300


def _wait_for(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LONGEST_DRAIN
    while not is_done():
        if time.monotonic() > deadline:
            raise RuntimeError("the backlog did not drain")
        time.sleep(0.05)


def _drain_rate(server: Server, trigger: str, count: int, is_settled: Callable[[], bool]) -> float:
    """From resuming the trigger, so connecting counts, until the last acknowledgement is kept."""
    start = time.perf_counter()
    server.api("PATCH", f"triggers/{trigger}", {"spec": {"paused": False}})
    _wait_for(is_settled)
    rate = count / (time.perf_counter() - start)
    server.cli("trigger", "pause", trigger)
    if server.read("dead-letters")["items"]:
        raise RuntimeError("some calls failed")
    return rate


def _drain_queue(server: Server, count: int) -> float:
    event = {"headers": [["content-type", "application/json"]], "body": BODY}
    item = {"op": "publish", "namespace": "default", "topic": TOPIC, "event": event}
    for first in range(0, count, 1000):
        reply = server.api("POST", "/v1/queue", {"items": [item] * min(1000, count - first)})
        if {answer["status"] for answer in reply.json()["items"]} != {200}:
            raise RuntimeError(reply.text[:500])

    def is_settled() -> bool:
        return not any(topic["queued"] for topic in server.read("topics")["items"])

    return _drain_rate(server, "queue", count, is_settled)


def _drain_kafka(server: Server, broker: Kafka, count: int) -> float:
    partitions = [TopicPartition(TOPIC, number) for number in range(broker.partitions)]
    observer = broker.consumer("kaon.default.kafka")

    def committed() -> int:
        return sum(max(partition.offset, 0) for partition in observer.committed(partitions, 30))

    goal = committed() + count
    broker.publish(TOPIC, [BODY.encode()] * count)
    return _drain_rate(server, "kafka", count, lambda: committed() == goal)


def measure_drain(plan: Plan) -> Iterator[Row]:
    """A backlog on Kafka and on the built-in queue, beside the same function over HTTP."""
    rates: dict[str, list[float]] = {"http": [], "kafka": [], "queue": []}
    with kaon() as server, Kafka(jvm_flags=["-Xmx1g"]) as broker:
        deploy(server, ["noop"], "python", NO_OP, max=WORKERS)
        broker.create(TOPIC)
        sources = {"kafka": [f"brokers={broker.address}"], "queue": []}
        for kind, config in sources.items():
            words = ["--type", kind, "--function", "noop", f"topic={TOPIC}", *config]
            server.cli("trigger", "set", kind, *words)
            server.cli("trigger", "pause", kind)

        url = f"http://{server.listen}/noop"
        requests_per_second(url, 1)
        for _ in range(plan.rounds):
            rates["http"].append(requests_per_second(url, plan.load_seconds))
            rates["kafka"].append(_drain_kafka(server, broker, plan.backlog))
            rates["queue"].append(_drain_queue(server, plan.backlog))

    for kind in sources:
        detail = f"{median(rates[kind]):,.0f} events/s; HTTP: {median(rates['http']):,.0f}"
        ratio = median_ratio(rates[kind], rates["http"])
        yield Row(f"{kind} backlog", ratio, "x HTTP", detail, at_least=0.4)


def _commits_per_second(path: Path, seconds: float) -> float:
    """As durable as the queue's, and on the same disk."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("CREATE TABLE IF NOT EXISTS events (body)")
        count, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            database.execute("INSERT INTO events VALUES (?)", [BODY])
            count += 1
    return count / elapsed


def _async_calls_per_second(server: Server, seconds: int, delay: int) -> float:
    """Returns once they have all run."""
    path = "/v1/namespaces/default/functions/noop/invoke"
    headers = {"Prefer": "respond-async", "Authorization": f"Bearer {server.token}"}
    if delay:
        headers["Kaon-Delay"] = f"{delay}s"
    rate = requests_per_second(f"http://{server.api_address}{path}", seconds, headers, BODY)
    last = server.api("POST", path, BODY, headers=headers).headers["Location"]
    _wait_for(lambda: server.api("GET", last).status == 200)
    return rate


def measure_async(plan: Plan) -> Iterator[Row]:
    """Durable async calls from 64 clients, beside one SQLite commit for each."""
    seconds = plan.load_seconds
    at_once, delayed, commits = [], [], []
    with kaon() as server:
        deploy(server, ["noop"], "python", NO_OP, max=WORKERS)
        _async_calls_per_second(server, 1, delay=0)
        for _ in range(plan.rounds):
            at_once.append(_async_calls_per_second(server, seconds, delay=0))
            delayed.append(_async_calls_per_second(server, seconds, delay=seconds + 1))
            commits.append(_commits_per_second(server.home / "baseline.db", seconds))

    for name, calls, target in ("run at once", at_once, 5), ("run afterwards", delayed, None):
        detail = f"{median(calls):,.0f} calls/s; commits: {median(commits):,.0f}"
        ratio = median_ratio(calls, commits)
        yield Row(f"async calls, {name}", ratio, "x one commit each", detail, at_least=target)
