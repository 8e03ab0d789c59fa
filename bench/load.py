"""Closed-loop load from wrk, and open-loop load from bench/pacer."""

import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

from bench.clients import CONNECTIONS, TIMEOUT
from bench.peers import INSTALLED
from bench.target import Target

Key = TypeVar("Key")
Result = TypeVar("Result")

WRK_REPORT = """
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""
WRK_BODY = 'wrk.method = "POST"; wrk.body = string.rep("x", {size})'


@dataclass(frozen=True)
class Turn:
    """Times are in microseconds, and CPU is for each call."""

    rate: float
    p50: float
    cpu: float
    front_cpu: float
    errors: int


@dataclass(frozen=True)
class Latency:
    """In microseconds, from when each call was due."""

    p50: float
    p99: float
    p999: float
    errors: int


def closed_loop(
    target: Target, seconds: int, connections: int = CONNECTIONS, body_size: int = 0
) -> Turn:
    """Each connection calls again as soon as it has its reply."""
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(WRK_REPORT + (WRK_BODY.format(size=body_size) if body_size else ""))
        script.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s"]
        command += [f"--script={script.name}", target.url]
        before = target.cpu_seconds()
        output = subprocess.check_output(command, text=True, timeout=seconds + TIMEOUT)
        after = target.cpu_seconds()

    calls, duration, p50, errors = map(float, output.splitlines()[-1].split())
    if not calls:
        return Turn(math.nan, math.nan, math.nan, math.nan, errors=connections)
    cpu = {pid: (spent - before.get(pid, 0)) * 1e6 / calls for pid, spent in after.items()}
    front_cpu = sum(cpu[pid] for pid in target.front)
    return Turn(calls * 1e6 / duration, p50, sum(cpu.values()), front_cpu, int(errors))


def open_loop(target: Target, seconds: int, rate: int) -> Latency:
    """Calls leave on a schedule, whether or not the earlier ones have been answered."""
    command = [str(INSTALLED / "pacer"), f"-rate={rate}", f"-duration={seconds}s", target.url]
    return Latency(**json.loads(subprocess.check_output(command, timeout=seconds + TIMEOUT)))


def interleave(
    keys: Iterable[Key], rounds: int, seconds: int, run: Callable[[Key, int], Result]
) -> dict[Key, list[Result]]:
    """Each one's result in each round. They take turns, after a second each to warm up."""
    results: dict[Key, list[Result]] = {key: [] for key in keys}
    for key in results:
        run(key, 1)
    for _ in range(rounds):
        for key, so_far in results.items():
            so_far.append(run(key, seconds))
    return results


def rates(turns: Iterable[Turn]) -> list[float]:
    return [turn.rate for turn in turns]


def fastest(targets: Iterable[Target], turns: Mapping[Target, list[Turn]]) -> Target:
    return max(targets, key=lambda target: median(rates(turns[target])))


def failures(results: Iterable[Turn | Latency]) -> str:
    """A row's fault."""
    count = sum(result.errors for result in results)
    return f"{count:,} calls failed" if count else ""
