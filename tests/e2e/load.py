"""Steady load on a function, and what the executor makes of it."""

import threading
import time
from contextlib import contextmanager

from harness import scaled
from machine import instances

WORKER = """
    import time
    hoard = []

    def handler(event, context):
        while len(hoard) < int(event.query.get("mib", 0)):
            hoard.append(b"x" * (1 << 20))
        until = time.process_time() + float(event.query.get("compute", 0))
        while time.process_time() < until:
            pass
        time.sleep(float(event.query.get("sleep", 0)))
        return "done"
"""


@contextmanager
def clients(server, path, count):
    """That many callers loop on path, for a minute at most. Gives the list of statuses."""
    statuses, stop, deadline = [], threading.Event(), time.monotonic() + scaled(60)

    def call():
        while not stop.is_set() and time.monotonic() < deadline:
            statuses.append(server.get(path, timeout=60).status)

    threads = [threading.Thread(target=call) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield statuses
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def highest(measure, seconds):
    until = time.monotonic() + seconds
    samples = [measure()]
    while time.monotonic() < until:
        time.sleep(0.02)
        samples.append(measure())
    return max(samples)


def count(server, name):
    return len(instances(server, name))


def reasons(server, name):
    return " | ".join(decision["reason"] for decision in server.activity(name)["decisions"])
