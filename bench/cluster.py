"""Starts on Kubernetes, in the one-node cluster of the tests."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from statistics import median

from bench.plan import Plan
from bench.report import Row, median_ratio
from harness import REPOSITORY

MEASURE = "python-hello in a cluster: pool"
# The first is what a call would wait for without the pool.
BASELINES = [("generic", "a generic pod's start", 1 / 100), ("bare", "a bare pod's start", None)]


def measure(plan: Plan) -> Iterator[Row]:
    """First response from a pool of pods, against starting a pod. Needs root."""
    if os.geteuid() != 0:
        yield Row(MEASURE, 0, "", fault="not measured: the cluster needs root")
        return
    with tempfile.NamedTemporaryFile("r") as results:
        samples = max(1, plan.samples // 4)
        words = [str(plan.rounds), str(samples), results.name]
        subprocess.run([REPOSITORY / "scripts/test-cluster", "bench", *words], check=True)
        seconds: dict[str, list[float]] = json.load(results)

    for key, name, target in BASELINES:
        detail = f"{1000 * median(seconds['hit']):.2f} ms; baseline {median(seconds[key]):.2f} s"
        ratio = median_ratio(seconds["hit"], seconds[key])
        yield Row(MEASURE, ratio, f"x {name}", detail, at_most=target)
