"""Measures Kaon beside its peers and baselines, in one run, and compares it with its targets."""

import argparse
import sys
from collections.abc import Callable, Iterable

from bench import cluster, crowd, events, go, native, python, report, starts, throughput
from bench.plan import FULL, SMOKE, Plan
from bench.report import Row

MEASURES: dict[str, Callable[[Plan], Iterable[Row]]] = {
    "throughput": throughput.measure,
    "wsgi": python.measure_wsgi,
    "fission": python.measure_fission,
    "c": native.measure,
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
    "cluster": cluster.measure,
}


def main() -> int:
    listing = "\n".join(f"  {name:12}{measure.__doc__}" for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser(
        prog="bench",
        description=__doc__,
        epilog=f"measures:\n{listing}\n\nThe exit status is 1 if a target is missed.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="by default, all")
    parser.add_argument("--smoke", action="store_true", help="only check that the measures work")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")

    rows: list[Row] = []
    try:
        for name in options.measures or MEASURES:
            print(f"Measuring {name}", file=sys.stderr)
            rows.extend(MEASURES[name](SMOKE if options.smoke else FULL))
    finally:
        print(f"\n{report.table(rows)}\n\n{report.machine()}")
    if options.smoke:
        print("This was a smoke run: its figures mean nothing.")
        return 0
    return int(any(row.verdict == "MISSED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
