"""What it costs to see in."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from bench.clients import compare_load
from bench.peers import WORKERS
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import HELLO, deploy, kaon
from harness import Server

SCRAPE_SECONDS = 1
# A difference of a few percent is less than that between two rounds, so there are many short ones.
TURN_SECONDS = 1


@contextmanager
def _scraping(server: Server) -> Iterator[None]:
    stop = threading.Event()

    def scrape() -> None:
        while not stop.wait(SCRAPE_SECONDS):
            server.api("GET", "/metrics")

    thread = threading.Thread(target=scrape)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def measure(plan: Plan) -> Iterator[Row]:
    """Hello with metrics and unsampled tracing, beside the same with neither."""
    with socket.create_server(("127.0.0.1", 0)) as collector:
        endpoint = f"http://127.0.0.1:{collector.getsockname()[1]}"
        tracing = {"endpoint": endpoint, "sampleRatio": 0}
        with kaon({"tracing": tracing}) as seen, kaon({"metrics": False}) as unseen:
            for runtime, source in HELLO.items():
                urls = {}
                for name, server in (("on", seen), ("off", unseen)):
                    deploy(server, [runtime], runtime, source, max=WORKERS)
                    urls[name] = f"http://{server.listen}/{runtime}"
                with _scraping(seen):
                    rates = compare_load(urls, plan.rounds * plan.load_seconds, TURN_SECONDS)
                if f'function="{runtime}",code="200"' not in seen.api("GET", "/metrics").text:
                    raise RuntimeError("the calls were not counted")

                cost = 100 * (1 - median_ratio(rates["on"], rates["off"]))
                detail = f"{median(rates['on']):,.0f} req/s; neither: {median(rates['off']):,.0f}"
                yield Row(f"metrics and tracing, {runtime}", cost, "% of calls", detail, at_most=5)
