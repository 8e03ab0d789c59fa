"""Warm calls."""

import os
from collections.abc import Iterator
from statistics import median

from bench.clients import compare_load
from bench.peers import Peers
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, deploy, kaon

WORKERS = 2


def measure(plan: Plan) -> Iterator[Row]:
    """Hello through the router, beside nginx and Flask."""
    with kaon() as server, Peers() as peers:
        for runtime, source in HELLO.items():
            deploy(server, [runtime], runtime, source, max=WORKERS)
        ours = {runtime: f"http://{server.listen}/{runtime}" for runtime in HELLO}
        cores = len(os.sched_getaffinity(0))
        hops = {f"nginx hop, {n} + {n} workers": peers.nginx_hop(n) for n in sorted({1, cores})}
        flasks = {f"Flask, {kind}": peers.flask(WORKERS, kind) for kind in ("sync", "gthread")}
        rates = compare_load(ours | hops | flasks, plan.rounds, plan.load_seconds)

    # Each peer counts at the better of its two settings.
    hop, flask = (max(names, key=lambda name: median(rates[name])) for names in (hops, flasks))
    for runtime, peer, unit, target in [
        ("python", hop, "x nginx hop", 0.45),
        ("python", flask, "x nginx + gunicorn + Flask", 4),
        ("node", hop, "x nginx hop", 0.5),
    ]:
        ratio = median_ratio(rates[runtime], rates[peer])
        detail = f"{median(rates[runtime]):,.0f} req/s; {peer}: {median(rates[peer]):,.0f}"
        yield Row(f"warm {runtime} hello", ratio, unit, detail, at_least=target)
