"""Results, and the tables that show them."""

import math
import os
import platform
import re
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.baselines import interpreter


@dataclass
class Row:
    measure: str
    value: float
    unit: str
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None
    fault: str = ""  # misses the target whatever the value

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:g}"
        return "" if self.at_most is None else f"<= {self.at_most:g}"

    @property
    def verdict(self) -> str:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        if self.fault or too_low or too_high:
            return "MISSED"
        return "met" if self.target else ""


@dataclass
class Table:
    """Figures with no target, as docs/performance.md shows them."""

    title: str
    columns: list[str]
    lines: list[list[str]] = field(default_factory=list)

    def add(self, name: str, *figures: str) -> None:
        self.lines.append([name, *figures])

    def __str__(self) -> str:
        head, *body = (f"| {' | '.join(line)} |" for line in [["", *self.columns], *self.lines])
        return "\n".join([f"{self.title}:\n", head, "|---|" + "--:|" * len(self.columns), *body])


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Pairs the rounds, so that a slow spell on the machine slows both sides of a ratio."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def percentile(samples: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def table(rows: Sequence[Row]) -> str:
    """In Markdown."""
    lines = [["measure", "result", "target", "verdict", "detail"]]
    for row in rows:
        detail = "; ".join(filter(None, [row.fault, row.detail]))
        lines.append([row.measure, f"{row.value:.3g} {row.unit}", row.target, row.verdict, detail])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cgroups = "v2" if Path("/sys/fs/cgroup/cgroup.controllers").exists() else "v1"
    python, node = (
        subprocess.check_output([interpreter(name), "--version"], text=True).strip()
        for name in ("python", "node")
    )
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, Linux {platform.release()}, cgroup {cgroups}, uid {os.getuid()}; "
        f"{python}, Node {node}"
    )
