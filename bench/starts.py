"""Cold starts, as a caller feels them."""

import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import baselines, clients
from bench.plan import Plan
from bench.report import Row, median_ratio, percentile
from bench.subject import HELLO, NOTHING_FROZEN, deploy, kaon, settle
from harness import REPOSITORY, Server

SHORT_IDLE = "100ms"
SLEEPER = "import time\n\ndef handler(event, context):\n    time.sleep(1)\n    return 'rested'\n"
PANDAS = """import pandas

def handler(event, context):
    return {"sum": int(pandas.Series([1, 2, 3]).sum())}
"""


@dataclass
class Baseline:
    name: str
    program: str
    samples: int


BARE = Baseline("bare Python start", "pass", 15)


def _first_responses(
    plan: Plan, server: Server, name: str, baseline: Baseline, samples: int
) -> Iterator[Row]:
    """A row, with no target yet, for each kind of start that calls to the idle function met."""
    seconds: dict[str, list[float]] = defaultdict(list)
    ratios: dict[str, list[float]] = defaultdict(list)
    bases = []
    for _ in range(plan.rounds):
        this_round: dict[str, list[float]] = defaultdict(list)
        for _ in range(samples):
            settle(server, plan.pause_seconds)
            taken, answer = clients.call(server.listen, f"/{name}")
            this_round[answer.start].append(taken)
        settle(server, 0)
        bases.append(baselines.python_start(baseline.program, baseline.samples))
        for kind, times in this_round.items():
            seconds[kind] += times
            ratios[kind].append(median(times) / bases[-1])

    state = "evicted" if server.settings == NOTHING_FROZEN else "scaled to zero"
    for kind, times in seconds.items():
        p50, p99 = (1000 * percentile(times, percent) for percent in (50, 99))
        detail = f"p50 {p50:.2f} ms, p99 {p99:.2f} ms of {len(times)}"
        detail += f"; baseline {1000 * median(bases):.1f} ms"
        yield Row(f"{name}, {state}: {kind}", median(ratios[kind]), f"x {baseline.name}", detail)


def _hello(plan: Plan, runtime: str, settings: dict[str, int] | None) -> Iterator[Row]:
    with kaon(settings) as server:
        name = f"{runtime}-hello"
        deploy(server, [name], runtime, HELLO[runtime], idle=SHORT_IDLE)
        yield from _first_responses(plan, server, name, BARE, plan.samples)


def measure_pool(plan: Plan) -> Iterator[Row]:
    """First response of Python's hello from the pool."""
    for row in _hello(plan, "python", NOTHING_FROZEN):
        row.at_most = 0.2
        row.fault = "" if row.measure.endswith("pool") else "not from the pool"
        yield row


def measure_hello(plan: Plan) -> Iterator[Row]:
    """First response of hello by a fork, by a thaw and from Node's pool."""
    for runtime in HELLO:
        for row in _hello(plan, runtime, None):
            row.at_most = 0.25
            yield row
    yield from _hello(plan, "node", NOTHING_FROZEN)


def _pandas_folder() -> Path:
    folder = REPOSITORY / "build/bench/pandas"
    requirements = Path(__file__).with_name("pandas.txt")
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        shutil.rmtree(folder, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, f"--target={folder}", f"--requirement={requirements}"], check=True)
        shutil.copy(requirements, installed)
    (folder / "main.py").write_text(PANDAS)
    return folder


def measure_pandas(plan: Plan) -> Iterator[Row]:
    """First response of a function that imports pandas."""
    folder = _pandas_folder()
    program = f"import sys; sys.path.append({str(folder)!r}); import pandas"
    baseline = Baseline("importing pandas", program, 3)
    for settings in None, NOTHING_FROZEN:
        with kaon(settings) as server:
            server.cli("deploy", folder, "--route", "/pandas", "--idle", SHORT_IDLE, timeout=300)
            samples = max(1, plan.samples // 4) if settings else plan.samples
            for row in _first_responses(plan, server, "pandas", baseline, samples):
                row.at_most = None if settings else 1 / 25
                yield row


def _describe(answers: list[clients.Answer]) -> tuple[str, str]:
    """The kinds of start, and the failures if there were any."""
    kinds = Counter(answer.start for answer in answers if answer.status == 200)
    failures = len(answers) - kinds.total()
    starts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    return starts, f"{failures} calls failed" if failures else ""


def measure_burst(plan: Plan) -> Iterator[Row]:
    """Many calls at once to one idle function that sleeps for a second."""
    times, answers = [], []
    with kaon() as server:
        deploy(server, ["sleeper"], "python", SLEEPER, idle="500ms", max=plan.burst_calls)
        for _ in range(plan.rounds):
            settle(server, 4 * plan.pause_seconds)
            seconds, batch = clients.call_at_once(server.listen, ["/sleeper"] * plan.burst_calls)
            times.append(seconds)
            answers += batch
    starts, fault = _describe(answers)
    measure = f"{plan.burst_calls} calls of 1 s at once, all answered"
    detail = f"worst round {max(times):.2f} s; {starts}"
    yield Row(measure, median(times), "s", detail, at_most=1.3, fault=fault)


def measure_many(plan: Plan) -> Iterator[Row]:
    """Many different idle functions called at once, both frozen and evicted."""
    names = [f"cold-{number}" for number in range(plan.cold_functions)]
    for state, settings in ("frozen", None), ("evicted", NOTHING_FROZEN):
        ours, bare, answers = [], [], []
        with kaon(settings) as server:
            # Long enough that the first do not stop while the last are starting.
            deploy(server, names, "python", HELLO["python"], idle="4s")
            for _ in range(plan.rounds):
                settle(server, 4 * plan.pause_seconds)
                bare.append(baselines.python_starts_per_second(len(names)))
                seconds, batch = clients.call_at_once(server.listen, [f"/{n}" for n in names])
                ours.append(len(names) / seconds)
                answers += batch
        starts, fault = _describe(answers)
        measure = f"{len(names)} {state} functions called at once"
        detail = f"{median(ours):.0f} starts/s; baseline {median(bare):.0f}; {starts}"
        ratio = median_ratio(ours, bare)
        yield Row(measure, ratio, "x bare Python starts", detail, at_least=0.7, fault=fault)
