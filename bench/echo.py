"""Large bodies, through the router and through nginx to the same backend."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench.load import closed_loop, failures, fastest, interleave, rates
from bench.peers import APPS, WORKERS, Peers, worker_counts
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import as_target, kaon
from bench.target import Target, anonymous_bytes

MIB = 2**20
LARGE = 16 * MIB
CALLERS = 8
# A router that held bodies would grow by all of this. Longer bodies only fill more of its buffers.
MORE_IN_FLIGHT_MIB = CALLERS * (LARGE - MIB) / MIB

# Neither touches the disk.
NGINX_TUNINGS = {
    "streaming": """proxy_request_buffering off; client_body_buffer_size 256k;
        proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;""",
    "buffering": """client_body_buffer_size 2m;
        proxy_buffer_size 256k; proxy_buffers 8 256k; proxy_max_temp_file_size 0;""",
}


def measure(plan: Plan) -> Iterator[Row]:
    """A 1 MiB echo beside nginx, and the router's memory with bodies 16 times as large."""
    with kaon() as server, Peers() as peers:
        flags = ["--runtime", "server", "--style", "socket", "--handler", "node echo.js"]
        flags += ["--min", str(WORKERS), "--max", str(WORKERS), "--memory", "1Gi"]
        function = server.deploy({"echo.js": (APPS / "echo.js").read_bytes()}, *flags)
        ours = as_target(server, function, "Kaon")
        backend = peers.node(APPS / "echo.js")
        theirs = [
            peers.behind_nginx("nginx", f"{name}, workers: {count}", backend, count, tuning)
            for name, tuning in NGINX_TUNINGS.items()
            for count in worker_counts()
        ]
        for target in (ours, *theirs):
            _echo_checked(target, random.randbytes(MIB))
        echo = partial(closed_loop, connections=CALLERS, body_size=MIB)
        turns = interleave([ours, *theirs], plan.rounds, plan.turn_seconds, echo)
        small, large = (_peak_mib(ours, plan.rounds, size) for size in (MIB, LARGE))

    nginx = fastest(theirs, turns)
    mine, its = rates(turns[ours]), rates(turns[nginx])
    detail = f"{median(mine):,.0f} req/s; {nginx}: {median(its):,.0f}"
    ratio = median_ratio(mine, its)
    yield Row("1 MiB echo", ratio, "x nginx", detail, at_least=0.9, fault=failures(turns[ours]))
    detail = f"peak {small:.1f} MiB with 1 MiB bodies, {large:.1f} with 16 MiB"
    measure = "router's growth with bodies 16 times as large"
    yield Row(measure, large - small, "MiB", detail, at_most=MORE_IN_FLIGHT_MIB / 20)


def _echo_checked(target: Target, body: bytes) -> None:
    if (reply := target.request("POST", body)).body != body:
        raise RuntimeError(f"{target} answered {reply.status}, and not with the body")


def _peak_mib(ours: Target, rounds: int, body_size: int) -> float:
    body = random.randbytes(body_size)
    peak = 0
    with ThreadPoolExecutor(CALLERS) as threads:
        calls = [threads.submit(_echo_checked, ours, body) for _ in range(rounds * CALLERS)]
        while not all(call.done() for call in calls) or not peak:
            peak = max(peak, sum(map(anonymous_bytes, ours.front)))
            time.sleep(0.002)
    for call in calls:
        call.result()
    return peak / MIB
