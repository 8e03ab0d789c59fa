"""The function that `kaon runtime test` deploys."""

import os
import sys
import time
from collections.abc import Iterator

from kaon import Context, Event


def describe(event: Event, context: Context) -> str:
    facts = {
        "method": event.method,
        "path": event.path,
        "query": event.query.get("q", ""),
        "header": event.headers.get("x-probe", ""),
        "env": os.environ.get("PROBE", ""),
        "request": context.request_id,
        "function": context.function_name,
        "deadline": round(context.deadline * 1000),
        "type": event.type,
        "attempt": event.attempt,
        "caller": context.caller or "",
    }
    return "".join(f"{name}={value}\n" for name, value in facts.items())


def stream() -> Iterator[str]:
    yield "1\n"
    time.sleep(0.3)
    yield "2\n"


def handler(event: Event, context: Context) -> object:
    if event.path == "/describe":
        return describe(event, context)
    if event.path == "/status":
        return context.response("teapot", 418, {"x-probe": "yes", "set-cookie": ["a=1", "b=2"]})
    if event.path == "/empty":
        return None
    if event.path == "/log":
        print("probe log")
        return "logged"
    if event.path == "/fail":
        raise RuntimeError("probe failure")
    if event.path == "/exit":
        sys.exit(3)
    if event.path == "/sleep":
        time.sleep(int(event.query["ms"]) / 1000)
        return "awake"
    if event.path == "/stream":
        return stream()
    if event.path == "/call":
        return context.call(event.query["name"], "ping")
    return event.body
