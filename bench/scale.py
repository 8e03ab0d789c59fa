"""Whether an operation costs more when there is ten times as much of everything else.

Two servers, one with N and one with 10 N of something, take turns at the same operations. What
counts is the CPU time of Kaon's own processes, which other work on the machine hardly changes.
"""

import http.client
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from statistics import median
from typing import Any

from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, NOTHING_FROZEN, deploy, kaon
from bench.target import anonymous_bytes, cpu_nanoseconds
from harness import connect, wait_until

MOST_GROWTH = 1.5
SPARE_BYTES = 2**20  # A server may have this much in hand, so that less growth does not show.
SPACE = "/v1/namespaces/default"
TENANT = "/v1/namespaces/tenant"


class Site(ExitStack):
    """A server that holds `size` of something."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.server = self.enter_context(kaon(NOTHING_FROZEN))
        self.serial = count()
        self.streams: list[http.client.HTTPResponse] = []

    def pids(self) -> list[int]:
        return [self.server.pid, *self.server.roles()]

    def heap_bytes(self) -> int:
        return sum(map(anonymous_bytes, self.pids()))

    @cached_property
    def tenant_token(self) -> str:
        order = {"name": "ci", "role": "deploy"}
        return str(json.loads(self.api("POST", f"{TENANT}/tokens", order))["token"])

    def api(self, method: str, path: str, body: Any = None, token: str = "") -> bytes:
        headers = {"Authorization": f"Bearer {token or self.server.token}"}
        reply = self.server.api(method, path, body, headers=headers)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.text}")
        return reply.body

    def call(self, path: str) -> None:
        if (reply := self.server.get(path)).status != 200:
            raise RuntimeError(f"GET {path}: {reply.text}")

    def open_stream(self, path: str) -> http.client.HTTPResponse:
        connection = self.enter_context(closing(connect(self.server.api_address)))
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.server.token}"})
        response = self.enter_context(connection.getresponse())
        if response.status != 200:
            raise RuntimeError(f"GET {path}: {response.read()!r}")
        return response


@dataclass
class Operation:
    title: str
    perform: Callable[[Site], object]
    repeats: int  # in a round
    touches_all: bool = False  # Its job grows with the size, so its cost is given for each thing.


@dataclass
class Dimension:
    things: str
    size: int  # N, as a multiple of the plan's
    prepare: Callable[[Site], object]
    fill: Callable[[Site], object]
    operations: list[Operation]


def _in_parallel(work: Callable[[int], object], total: int) -> None:
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(total)))


def _next_record(stream: http.client.HTTPResponse) -> Any:
    while (line := stream.readline()) == b"\n":
        pass
    return json.loads(line)


def _deploy_hot(site: Site) -> None:
    deploy(site.server, ["hot"], "python", HELLO["python"], min=1, max=1)
    site.call("/hot")


# Functions


def _fill_functions(site: Site) -> None:
    deploy(site.server, [f"f{n}" for n in range(site.size)], "python", HELLO["python"], idle="10ms")


def _deploy_and_delete(site: Site) -> None:
    name = f"passing-{next(site.serial)}"
    deploy(site.server, [name], "python", HELLO["python"])
    site.api("DELETE", f"triggers/{name}")
    site.api("DELETE", f"functions/{name}")


def _redeploy(site: Site) -> None:
    """Past keepRevisions, so that each also looks for what still needs the oldest."""
    deploy(site.server, ["busy"], "python", f"{HELLO['python']}# {next(site.serial)}\n")

    def is_served() -> bool:
        status = site.server.read("functions/busy")["status"]
        return bool(status["readyRevision"] == status["latestRevision"])

    wait_until(is_served, 120, "the new revision")


def _describe(site: Site) -> None:
    for path in "functions/f0", "functions/f0/activity", "revisions?function=f0":
        site.api("GET", path)


def _call_cold(site: Site) -> None:
    site.call(f"/f{next(site.serial) % site.size}")


FUNCTIONS = [
    Operation("a warm call", lambda site: site.call("/hot"), 200),
    Operation("a cold call", _call_cold, 8),
    Operation("deploy and delete", _deploy_and_delete, 8),
    Operation("redeploy", _redeploy, 12),
    Operation("describe one", _describe, 100),
    Operation("list 20", lambda site: site.api("GET", "functions?limit=20"), 300),
    Operation("list all", lambda site: site.api("GET", "functions"), 2, touches_all=True),
    Operation("a scrape", lambda site: site.api("GET", "/metrics"), 2, touches_all=True),
]


# Routes


def _put_route(site: Site, name: str) -> None:
    config = {"path": f"/api/{name}/{{id:[0-9]+}}"}
    spec = {"type": "http", "config": config, "functions": ["hot"]}
    site.api("PUT", f"triggers/{name}", {"spec": spec})


def _fill_routes(site: Site) -> None:
    _in_parallel(lambda number: _put_route(site, f"r{number}"), site.size)


def _add_and_delete_route(site: Site) -> None:
    _put_route(site, "passing")
    site.api("DELETE", "triggers/passing")


def _add_and_delete_as_tenant(site: Site) -> None:
    spec = {"type": "http", "config": {"path": "/tenant"}, "functions": ["hot"]}
    site.api("PUT", f"{TENANT}/triggers/passing", {"spec": spec}, site.tenant_token)
    site.api("DELETE", f"{TENANT}/triggers/passing", token=site.tenant_token)


ROUTES = [
    Operation("a call", lambda site: site.call(f"/api/r{next(site.serial) % site.size}/7"), 200),
    Operation("add and delete", _add_and_delete_route, 30),
    Operation("add and delete, with one namespace's token", _add_and_delete_as_tenant, 4),
    Operation("deploy and delete a function", _deploy_and_delete, 8),
    Operation("redeploy a function", _redeploy, 12),
]


# Watchers


def _fill_watchers(site: Site) -> None:
    site.streams += (site.open_stream(f"{SPACE}/configs?watch=true") for _ in range(site.size))


def _write(site: Site, path: str) -> None:
    site.api("PUT", path, {"spec": {"data": {"count": str(next(site.serial))}}})


def _write_watched(site: Site) -> None:
    _write(site, "configs/watched")
    for stream in site.streams:
        _next_record(stream)


WATCHERS = [
    Operation("a write that all watch", _write_watched, 10, touches_all=True),
    Operation("a write that none watch", lambda site: _write(site, "secrets/other"), 50),
]


# Backlog


def _prepare_queue(site: Site) -> None:
    """No program serves this type, so the measure is its carrier."""
    keys = [{"name": "topic", "type": "topic"}]
    site.api("PUT", "triggertypes/manual", {"spec": {"config": keys, "ownTopics": True}})
    spec = {"type": "manual", "config": {"topic": "orders"}, "functions": ["hot"]}
    site.api("PUT", "triggers/orders", {"spec": spec})
    _deploy_hot(site)


def _write_queue(site: Site, items: list[Any]) -> None:
    report = json.loads(site.api("POST", "/v1/queue", {"items": items}))
    if {item["status"] for item in report["items"]} != {200}:
        raise RuntimeError(f"the queue refused: {report['items'][:3]}")


def _publish(site: Site, events: int) -> None:
    item = {"op": "publish", "namespace": "default", "topic": "orders", "event": {"body": "x" * 99}}
    for first in range(0, events, 1000):
        _write_queue(site, [item] * min(1000, events - first))


def _fill_backlog(site: Site) -> None:
    _publish(site, site.size)
    site.streams.append(site.open_stream("/v1/queue?carrier=manual"))


def _pass_events(site: Site) -> None:
    _publish(site, 20)
    receipts: list[str] = []
    while len(receipts) < 20:
        if receipt := _next_record(site.streams[0]).get("receipt"):
            receipts.append(receipt)
    _write_queue(site, [{"op": "settle", "receipt": receipt} for receipt in receipts])


BACKLOG = [
    Operation("publish 20 and settle 20", _pass_events, 40),
    Operation("list topics", lambda site: site.api("GET", "topics"), 100),
    Operation("a scrape", lambda site: site.api("GET", "/metrics"), 20),
]

DIMENSIONS = [
    Dimension("functions", 2, _deploy_hot, _fill_functions, FUNCTIONS),
    Dimension("routes", 5, _deploy_hot, _fill_routes, ROUTES),
    Dimension("watchers", 3, _deploy_hot, _fill_watchers, WATCHERS),
    Dimension("queued events", 150, _prepare_queue, _fill_backlog, BACKLOG),
]


def _wait_for_rest(site: Site) -> None:
    """Until the roles have dealt with every change, and have all but stopped using the CPU."""
    site.api("POST", "/v1/sync")
    pids = site.pids()
    for _ in range(100):
        before = sum(map(cpu_nanoseconds, pids))
        time.sleep(0.03)
        if sum(map(cpu_nanoseconds, pids)) - before < 300_000:
            return


def _microseconds(site: Site, operation: Operation) -> float:
    pids = site.pids()
    before = sum(map(cpu_nanoseconds, pids))
    for _ in range(operation.repeats):
        operation.perform(site)
    _wait_for_rest(site)
    spent = sum(map(cpu_nanoseconds, pids)) - before
    return spent / 1000 / operation.repeats / (site.size if operation.touches_all else 1)


def _fill(site: Site, dimension: Dimension) -> float:
    """Returns the bytes that each thing takes."""
    dimension.prepare(site)
    _wait_for_rest(site)
    before = site.heap_bytes()
    dimension.fill(site)
    _wait_for_rest(site)
    return max(site.heap_bytes() - before, SPARE_BYTES) / site.size


def _compare(plan: Plan, dimension: Dimension) -> Iterator[Row]:
    size = dimension.size * plan.scale
    title = f"{10 * size:,} {dimension.things}"
    unit = f"x at {size:,}"
    with Site(size) as small, Site(10 * size) as large:
        few_bytes, many_bytes = _fill(small, dimension), _fill(large, dimension)
        detail = f"{many_bytes:,.0f} bytes, and {few_bytes:,.0f}"
        yield Row(
            f"{title}: memory for each", many_bytes / few_bytes, unit, detail, at_most=MOST_GROWTH
        )

        for operation in dimension.operations:
            few, many = [], []
            for _ in range(plan.rounds):
                few.append(_microseconds(small, operation))
                many.append(_microseconds(large, operation))
            name = f"{title}: {operation.title}" + ", for each" * operation.touches_all
            detail = f"{median(many):,.1f} µs of CPU, and {median(few):,.1f}"
            yield Row(name, median_ratio(many, few), unit, detail, at_most=MOST_GROWTH)


def measure(plan: Plan) -> Iterator[Row]:
    """The cost of an operation, with ten times the functions, routes, watchers or backlog."""
    for dimension in DIMENSIONS:
        yield from _compare(plan, dimension)
