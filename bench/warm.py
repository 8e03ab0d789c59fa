"""Warm calls of hello, beside every peer."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import median

from bench import field, plot
from bench.load import Latency, Turn, closed_loop, failures, fastest, interleave, open_loop, rates
from bench.peers import Peers
from bench.plan import Plan
from bench.report import Row, Table, median_ratio
from bench.subject import kaon, warm_hello
from bench.target import Target
from harness import REPOSITORY

Turns = Mapping[Target, list[Turn]]
Latencies = Mapping[Target, list[Latency]]

SHARE_OF_THE_HOP = {"python": 0.8, "node": 0.7, "c": 0.8}
PLOT = REPOSITORY / "build/bench/performance.svg"


def measure(plan: Plan) -> Iterator[Row | Table]:
    """Hello beside every peer: rate, CPU and latency, and the plot."""
    with kaon() as server, Peers() as peers:
        ours = {runtime: warm_hello(server, runtime) for runtime in plan.runtimes}
        hops = peers.nginx_hops()
        theirs = {
            group: list(field.start(peers, group)) if plan.peers else []
            for group in ("haproxy", *ours)
        }
        groups = [hops + theirs["haproxy"], *([ours[name], *theirs[name]] for name in ours)]
        everyone = [target for group in groups for target in group]
        for target in everyone:
            _check_reply(target)

        turns = interleave(everyone, plan.rounds, plan.turn_seconds, closed_loop)
        best = [_at_their_best(group, turns) for group in groups]
        shown = [target for group in best for target in group]
        paced = partial(open_loop, rate=plan.open_rate)
        latencies = interleave(
            shown if plan.open_rate else [], plan.rounds, plan.turn_seconds, paced
        )

    hop = fastest(hops, turns)
    yield _rate_table("Hello with 64 connections", shown, turns, hop)
    if slower := [target for target in everyone if target not in shown]:
        yield _rate_table("The settings that were slower", slower, turns, hop)
    if latencies:
        yield _latency_table(f"Hello at {plan.open_rate:,} calls a second", latencies)
        PLOT.parent.mkdir(exist_ok=True)
        PLOT.write_text(_plot(best, list(ours.values()), turns, latencies, plan.open_rate))
    for runtime, target in ours.items():
        fault = failures([*turns[target], *latencies.get(target, [])])
        for row in _verdicts(runtime, target, hops, theirs[runtime], turns):
            row.fault = fault
            yield row


def _check_reply(target: Target) -> None:
    reply = target.request("GET")
    if reply.status != 200 or reply.json() != {"hello": "world"}:
        raise RuntimeError(f"{target} answered {reply.status}: {reply.text}")


def _at_their_best(targets: Sequence[Target], turns: Turns) -> list[Target]:
    """Each server in its fastest setting."""
    names = dict.fromkeys(target.name for target in targets)
    return [fastest((t for t in targets if t.name == name), turns) for name in names]


def _verdicts(
    runtime: str, ours: Target, hops: list[Target], peers: list[Target], turns: Turns
) -> Iterator[Row]:
    def against(peer: Target, unit: str, at_least: float) -> Row:
        mine, theirs = rates(turns[ours]), rates(turns[peer])
        detail = f"{median(mine):,.0f} req/s; {peer}: {median(theirs):,.0f}"
        ratio = median_ratio(mine, theirs)
        return Row(f"warm {runtime} hello", ratio, unit, detail, at_least=at_least)

    yield against(fastest(hops, turns), "x nginx hop", SHARE_OF_THE_HOP[runtime])
    if peers:
        yield against(fastest(peers, turns), "x the fastest peer", 1)

    cpu = {target: [turn.front_cpu for turn in turns[target]] for target in (ours, *hops)}
    leanest = min(hops, key=lambda hop: median(cpu[hop]))
    ratio = median_ratio(cpu[ours], cpu[leanest])
    detail = f"{median(cpu[ours]):.1f} µs; the proxy of {leanest}: {median(cpu[leanest]):.1f}"
    yield Row(f"router CPU per call, {runtime}", ratio, "x nginx", detail, at_most=1)


def _rate_table(title: str, targets: Sequence[Target], turns: Turns, hop: Target) -> Table:
    columns = ["calls a second", "of the nginx hop", "CPU a call, µs", "router or proxy alone, µs"]
    table = Table(title, columns)
    for target in targets:
        its = turns[target]
        table.add(
            ": ".join(filter(None, [str(target), failures(its)])),
            f"{round(median(rates(its)), -2):,.0f}",
            f"{median_ratio(rates(its), rates(turns[hop])):.2f}",
            f"{median(turn.cpu for turn in its):.1f}",
            f"{median(turn.front_cpu for turn in its):.1f}",
        )
    return table


def _milliseconds(rounds: Sequence[Latency]) -> list[float]:
    """p50, p99 and p99.9."""
    columns = zip(*((each.p50, each.p99, each.p999) for each in rounds), strict=True)
    return [median(column) / 1000 for column in columns]


def _latency_table(title: str, latencies: Latencies) -> Table:
    table = Table(title, ["p50, ms", "p99, ms", "p99.9, ms"])
    for target, rounds in latencies.items():
        name = ": ".join(filter(None, [target.name, failures(rounds)]))
        table.add(name, *(f"{value:.2f}" for value in _milliseconds(rounds)))
    return table


def _plot(
    groups: Sequence[Sequence[Target]],
    ours: list[Target],
    turns: Turns,
    latencies: Latencies,
    open_rate: int,
) -> str:
    def line(target: Target) -> plot.Line:
        rate, latency = median(rates(turns[target])), _milliseconds(latencies[target])
        return plot.Line(target.name, target in ours, rate, latency)

    return plot.draw([list(map(line, group)) for group in groups], open_rate)
