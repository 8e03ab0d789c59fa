"""Warm calls to a function in C."""

import os
from collections.abc import Iterator
from statistics import median

from bench.clients import compare_load
from bench.peers import Peers
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import deploy, kaon
from harness import REPOSITORY


def measure(plan: Plan) -> Iterator[Row]:
    """The C hello through the router, beside nginx."""
    with kaon() as server, Peers() as peers:
        deploy(server, ["c"], "c", (REPOSITORY / "examples/hello-c/main.c").read_text())
        cores = len(os.sched_getaffinity(0))
        hops = {f"nginx hop, {n} + {n} workers": peers.nginx_hop(n) for n in sorted({1, cores})}
        ours = {"c": f"http://{server.listen}/c"}
        rates = compare_load(ours | hops, plan.rounds, plan.load_seconds)

    hop = max(hops, key=lambda name: median(rates[name]))
    detail = f"{median(rates['c']):,.0f} req/s; {hop}: {median(rates[hop]):,.0f}"
    ratio = median_ratio(rates["c"], rates[hop])
    yield Row("warm c hello", ratio, "x nginx hop", detail, at_least=0.8)
