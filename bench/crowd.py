"""What the platform costs at rest, nearly empty and very full."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median

from bench import baselines, clients
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, deploy, kaon, settle
from bench.target import cpu_nanoseconds
from harness import Server, descendants, read_proc

FROZEN_MEGABYTES = {"python": 5, "node": 8}


def _pss_megabytes(pids: Iterable[int]) -> float:
    found = (re.search(r"^Pss: +(\d+) kB", read_proc(pid, "smaps_rollup"), re.M) for pid in pids)
    return sum(int(match[1]) for match in found if match) * 1024 / 1e6


def _link(pid: int, name: str) -> str:
    try:
        return os.readlink(f"/proc/{pid}/{name}")
    except FileNotFoundError:
        return ""


def _runtime_of(pid: int) -> str | None:
    return next((name for name in HELLO if _link(pid, "exe") == baselines.interpreter(name)), None)


def _own_processes(server: Server) -> list[int]:
    """The supervisor, the roles and the agents: everything but interpreters."""
    return [pid for pid in [server.pid, *descendants(server.pid)] if not _runtime_of(pid)]


def measure_idle(plan: Plan) -> Iterator[Row]:
    """Memory of the platform's own processes."""
    with kaon() as server:
        for runtime, source in HELLO.items():
            deploy(server, [runtime], runtime, source, idle="100ms")
            clients.call(server.listen, f"/{runtime}")
        settle(server, plan.idle_seconds)
        pids = _own_processes(server)
        roles = {server.pid: "supervisor", **server.roles()}
        parts = [f"{name} {_pss_megabytes([pid]):.1f}" for pid, name in roles.items()]
        agents = [pid for pid in pids if pid not in roles]
        detail = ", ".join([*parts, f"{len(agents)} agents {_pss_megabytes(agents):.1f}"])
        yield Row("own processes, idle", _pss_megabytes(pids), "MB PSS", detail, at_most=25)


def _idle_cpu_percent(server: Server, seconds: float) -> float:
    """Of one core, in the platform and its sandboxes together."""
    pids = [server.pid, *descendants(server.pid)]

    before = {pid: cpu_nanoseconds(pid) for pid in pids}
    time.sleep(seconds)
    return sum(max(0, cpu_nanoseconds(pid) - before[pid]) for pid in pids) / 1e7 / seconds


def _measure_scrape(title: str, server: Server) -> Row:
    """The most CPU time that the router spends between two answers to a caller who never pauses."""
    router = server.role_pid("router")
    held, began = 0, time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        before = cpu_nanoseconds(router)
        scrape = thread.submit(server.api, "GET", "/metrics")
        while not scrape.done():
            server.get("/no-such-route")
            now = cpu_nanoseconds(router)
            held, before = max(held, now - before), now
    detail = f"{len(scrape.result().body) / 1e6:.1f} MB in {time.perf_counter() - began:.2f} s"
    return Row(f"{title}: a scrape holds the router", held / 1e6, "ms", detail, at_most=10)


def _loaded_sandboxes(server: Server) -> dict[str, list[float]]:
    """The PSS of every process in each sandbox that holds code, by runtime."""
    members = defaultdict(list)
    for pid in descendants(server.pid):
        members[_link(pid, "ns/pid")].append(pid)

    sizes = defaultdict(list)
    for pids in members.values():
        loaded = [pid for pid in pids if _link(pid, "cwd") == "/function"]
        if loaded and (runtime := _runtime_of(loaded[0])):
            sizes[runtime].append(_pss_megabytes(pids))
    return sizes


def _fill(plan: Plan, server: Server) -> None:
    """The functions to be frozen come last and are called, so that eviction prefers them."""
    unused = [f"unused-{n}" for n in range(plan.crowd_functions - plan.crowd_frozen)]
    deploy(server, unused, "python", HELLO["python"], idle="100ms")
    for runtime, source in HELLO.items():
        names = [f"{runtime}-{n}" for n in range(plan.crowd_frozen // len(HELLO))]
        deploy(server, names, runtime, source, idle="100ms")
        for name in names:
            clients.call(server.listen, f"/{name}")
    settle(server, plan.idle_seconds)


def measure(plan: Plan) -> Iterator[Row]:
    """Thousands of functions with routes, a tenth of them frozen. Takes some minutes."""
    title = f"{plan.crowd_functions:,} functions"
    with kaon({"maxFrozen": plan.crowd_frozen}) as crowded:
        _fill(plan, crowded)
        frozen = sum(function["frozen"] for function in crowded.node()["functions"].values())
        fault = "" if frozen >= plan.crowd_frozen else f"only {frozen} are frozen"
        cpu = _idle_cpu_percent(crowded, plan.idle_seconds)
        yield Row(f"{title}: idle CPU", cpu, "% of a core", at_most=1, fault=fault)
        yield _measure_scrape(title, crowded)

        sizes = _loaded_sandboxes(crowded)
        for runtime, target in FROZEN_MEGABYTES.items():
            each = sizes[runtime]
            yield Row(
                f"{title}: each frozen {runtime} one",
                mean(each or [0]),
                "MB PSS",
                f"{len(each)} of them, each a whole sandbox",
                at_most=target,
                fault="" if each else "none is frozen",
            )
        yield Row(f"{title}: own processes", _pss_megabytes(_own_processes(crowded)), "MB PSS")

        with kaon() as alone:
            for server in crowded, alone:
                deploy(server, ["hot"], "python", HELLO["python"], max=2)
            urls = {
                "crowded": f"http://{crowded.listen}/hot",
                "alone": f"http://{alone.listen}/hot",
            }
            rates = clients.compare_load(urls, plan.rounds, plan.load_seconds)
    ratio = median_ratio(rates["crowded"], rates["alone"])
    detail = f"{median(rates['crowded']):,.0f} req/s; alone {median(rates['alone']):,.0f}"
    yield Row(f"{title}: warm throughput", ratio, "x one function's", detail, at_least=0.9)
