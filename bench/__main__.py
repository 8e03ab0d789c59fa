"""Measures Kaon beside its peers and baselines, in one run, and compares it with its targets."""

import argparse
import math
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from bench import (
    callers,
    cluster,
    connections,
    crowd,
    echo,
    events,
    go,
    observing,
    python,
    report,
    scale,
    starts,
    warm,
)
from bench.plan import FULL, SMOKE, Plan
from bench.report import Row, Table

BROKEN = "the measure broke"

MEASURES: dict[str, Callable[[Plan], Iterable[Row | Table]]] = {
    "warm": warm.measure,
    "single": callers.measure_single,
    "thousand": callers.measure_thousand,
    "echo": echo.measure,
    "pool": starts.measure_pool,
    "observing": observing.measure,
    "wsgi": python.measure_wsgi,
    "fission": python.measure_fission,
    "go": go.measure,
    "drain": events.measure_drain,
    "async": events.measure_async,
    "redeploy": python.measure_redeploy,
    "idle": crowd.measure_idle,
    "hello": starts.measure_hello,
    "pandas": starts.measure_pandas,
    "burst": starts.measure_burst,
    "many": starts.measure_many,
    "crowd": crowd.measure,
    "scale": scale.measure,
    "connections": connections.measure,
    "cluster": cluster.measure,
}


def _parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:13}{measure.__doc__}" for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser(
        prog="bench",
        description=__doc__,
        epilog=f"measures:\n{listing}\n\nThe exit status is 1 if a target is missed.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="by default, all")
    parser.add_argument("--smoke", action="store_true", help="only check that the measures work")
    parser.add_argument("--rounds", type=int, help=f"instead of {FULL.rounds}")
    parser.add_argument("--seconds", type=int, help="of load, for each server in each round")
    parser.add_argument("--rate", type=int, help="of warm's open loop; 0 leaves that out")
    parser.add_argument(
        "--runtime", action="append", choices=FULL.runtimes, help="only this, in warm and thousand"
    )
    parser.add_argument("--no-peers", action="store_true", help="only the nginx hop, in warm")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    for name, least in ("rounds", 1), ("seconds", 1), ("rate", 0):
        if (value := getattr(options, name)) is not None and value < least:
            parser.error(f"--{name} must be at least {least}")
    return options


def _plan(options: argparse.Namespace) -> Plan:
    plan = SMOKE if options.smoke else FULL
    return replace(
        plan,
        rounds=options.rounds or plan.rounds,
        load_seconds=options.seconds or plan.load_seconds,
        turn_seconds=options.seconds or plan.turn_seconds,
        open_rate=plan.open_rate if options.rate is None else options.rate,
        runtimes=tuple(dict.fromkeys(options.runtime or plan.runtimes)),
        peers=not options.no_peers,
    )


def _run(name: str, plan: Plan) -> Iterator[Row]:
    """Prints its tables as they come. A measure that breaks does not end the run."""
    print(f"{time.strftime('%T')} Measuring {name}", file=sys.stderr)
    try:
        for result in MEASURES[name](plan):
            if isinstance(result, Table):
                print(f"\n{result}\n", flush=True)
            else:
                yield result
    except Exception:
        traceback.print_exc()
        yield Row(name, math.nan, "", fault=BROKEN)


def main() -> int:
    options = _parse_arguments()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped

    rows: list[Row] = []
    try:
        for name in options.measures or MEASURES:
            rows.extend(_run(name, _plan(options)))
    finally:
        print(f"\n{report.table(rows)}\n\n{report.machine()}")
    if options.smoke:
        print("This was a smoke run: its figures mean nothing.")
        return int(any(row.fault == BROKEN for row in rows))
    return int(any(row.verdict == "MISSED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
