"""Kaon, set up to be measured."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from bench.peers import WORKERS
from bench.target import Target
from harness import REPOSITORY, Server, wait_until

HELLO = {
    "python": """def handler(event, context):
    return {"hello": event.query.get("name", "world")}
""",
    "node": 'exports.handler = async (event) => ({ hello: event.query.name ?? "world" });\n',
}
TITLES = {"python": "Python", "node": "Node", "c": "C"}
NOTHING_FROZEN = {"maxFrozen": 0}


@contextmanager
def kaon(settings: dict[str, Any] | None = None) -> Iterator[Server]:
    server = Server(settings)
    try:
        yield server.start()
    finally:
        server.close()


def _put(server: Server, kind: str, name: str, spec: dict[str, Any]) -> None:
    document = {"apiVersion": "kaon/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    reply = server.api("PUT", f"{kind.lower()}s/{name}", document)
    if reply.status >= 300:
        raise RuntimeError(reply.text)


def deploy(server: Server, names: Sequence[str], runtime: str, source: str, **scale: Any) -> None:
    """Serves each at /NAME. Each has code of its own, so that they share no bundle or cache."""
    comment = "#" if runtime == "python" else "//"

    def deploy_one(name: str) -> None:
        inline = f"{source}{comment} {name}\n"
        spec = {"runtime": runtime, "source": {"inline": inline}, "scale": scale}
        _put(server, "Function", name, spec)
        route = {"type": "http", "config": {"prefix": f"/{name}"}, "functions": [name]}
        _put(server, "Trigger", name, route)
        wait_until(lambda: server.read(f"functions/{name}")["status"].get("conditions"), 120, name)
        if not (status := server.read(f"functions/{name}")["status"]).get("readyRevision"):
            raise RuntimeError(f"{name} did not load: {status}")

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(deploy_one, names))
    server.api("POST", "/v1/sync")


def as_target(server: Server, function: str, title: str) -> Target:
    routers = tuple(pid for pid, role in server.roles().items() if role.startswith("router"))
    return Target(title, "", f"http://{server.listen}/{function}", routers, (server.pid,))


def warm_hello(server: Server, runtime: str) -> Target:
    """With as many instances as a peer has workers."""
    source = HELLO.get(runtime) or (REPOSITORY / "examples/hello/c/main.c").read_text()
    deploy(server, [runtime], runtime, source, min=WORKERS, max=WORKERS)
    return as_target(server, runtime, f"Kaon, {TITLES[runtime]}")


def settle(server: Server, pause: float) -> None:
    """Waits until every function has scaled to zero and the pools are full, and then pauses."""

    def at_rest() -> bool:
        node = server.node()
        running = any(function["instances"] for function in node["functions"].values())
        return not running and all(pool["ready"] >= pool["target"] for pool in node["pools"])

    wait_until(at_rest, 120, "every function to scale to zero, and the pools to fill")
    time.sleep(pause)
