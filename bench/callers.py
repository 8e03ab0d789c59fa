"""Hello with one caller, and with a thousand."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.clients import CONNECTIONS
from bench.load import Turn, closed_loop, failures, interleave, rates
from bench.peers import Peers
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, kaon, warm_hello
from bench.target import Target

MANY = 1000


def measure_single(plan: Plan) -> Iterator[Row]:
    """The p50 of Python's hello on one connection, beside the nginx hop's."""
    with kaon() as server, Peers() as peers:
        ours, hops = warm_hello(server, "python"), peers.nginx_hops()
        alone = partial(closed_loop, connections=1)
        turns = interleave([ours, *hops], plan.rounds, plan.turn_seconds, alone)

    p50 = {target: [turn.p50 for turn in its] for target, its in turns.items()}
    hop = min(hops, key=lambda target: median(p50[target]))
    ratio = median_ratio(p50[ours], p50[hop])
    detail = f"{median(p50[ours]):.0f} µs; {hop}: {median(p50[hop]):.0f}"
    measure = "python hello, p50 on one connection"
    yield Row(measure, ratio, "x nginx hop", detail, at_most=1.1, fault=failures(turns[ours]))


def measure_thousand(plan: Plan) -> Iterator[Row]:
    """Hello with 1,000 connections, beside the same with 64, and how nginx fares."""

    def run(load: tuple[Target, int], seconds: int) -> Turn:
        target, connections = load
        return closed_loop(target, seconds, connections)

    with kaon() as server, Peers() as peers:
        ours = {name: warm_hello(server, name) for name in plan.runtimes if name in HELLO}
        targets = ours | {"nginx hop": peers.nginx_hops()[0]}
        loads = [(target, count) for target in targets.values() for count in (CONNECTIONS, MANY)]
        turns = interleave(loads, plan.rounds, plan.turn_seconds, run)

    for name, target in targets.items():
        few, many = turns[target, CONNECTIONS], turns[target, MANY]
        detail = f"{median(rates(many)):,.0f} req/s; with {CONNECTIONS}: {median(rates(few)):,.0f}"
        yield Row(
            f"{name} hello, {MANY:,} connections",
            median_ratio(rates(many), rates(few)),
            f"x the rate with {CONNECTIONS}",
            detail,
            at_least=0.85 if name in ours else None,
            fault=failures(few + many) if name in ours else "",
        )
