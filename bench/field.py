"""Who serves hello beside Kaon, and with which settings. Each counts at its fastest."""

from collections.abc import Iterator

from bench.peers import APPS, INSTALLED, WORKERS, Peers, worker_counts
from bench.target import Target

GRANIAN = ["granian", "--uds={socket}", f"--workers={WORKERS}", "--no-ws", "--log-level=error"]
GUNICORN = ["gunicorn", "--bind=unix:{socket}", f"--workers={WORKERS}", "--log-level=error"]
GUNICORN += ["--no-control-socket", "--keep-alive=600"]
UVICORN = ["uvicorn", "--uds={socket}", f"--workers={WORKERS}", "--log-level=error"]
UVICORN += ["--loop=uvloop", "--http=httptools", "--ws=none", "--lifespan=off"]
UVICORN += ["--no-access-log", "--no-proxy-headers", "--no-server-header", "--no-date-header"]
UVICORN += ["--timeout-keep-alive=600"]
GUNICORN_ASGI = [*GUNICORN, "--worker-class=asgi", "--asgi-loop=uvloop", "--asgi-lifespan=off"]

FRAMEWORK = "Functions Framework"
FRAMEWORK_WSGI = f"functions_framework:create_app('hello', '{APPS}/framework.py')"
FRAMEWORK_ASGI = f"functions_framework.aio:create_asgi_app('hello_async', '{APPS}/framework.py')"

PYTHON = [
    ("Granian", "RSGI", [*GRANIAN, "--interface=rsgi", "--loop=uvloop", "bare:rsgi"]),
    ("Granian", "WSGI", [*GRANIAN, "--interface=wsgi", "--blocking-threads=1", "bare:wsgi"]),
    ("uvicorn", "uvloop, httptools", [*UVICORN, "bare:asgi"]),
    ("gunicorn", "sync", [*GUNICORN, "bare:wsgi"]),
    ("gunicorn", "ASGI", [*GUNICORN_ASGI, "bare:asgi"]),
    (f"{FRAMEWORK}, Python", "WSGI", [*GUNICORN, FRAMEWORK_WSGI]),
    (f"{FRAMEWORK}, Python", "ASGI", [*GUNICORN_ASGI, FRAMEWORK_ASGI]),
]

FRAMEWORK_NODE = INSTALLED / "node_modules/.bin/functions-framework"
NODE: list[tuple[str, list[object]]] = [
    ("node:http", [APPS / "bare.js"]),
    ("Fastify", [APPS / "fastify.js"]),
    (f"{FRAMEWORK}, Node", [FRAMEWORK_NODE, "--target=hello", f"--source={APPS}/framework.js"]),
]


def start(peers: Peers, group: str) -> Iterator[Target]:
    """The peers of a runtime, or HAProxy's hops."""
    if group == "haproxy":
        yield from map(peers.haproxy_hop, worker_counts())
    elif group == "python":
        for name, setting, command in PYTHON:
            yield peers.behind_nginx(name, setting, peers.python(command))
    elif group == "node":
        for name, arguments in NODE:
            yield peers.behind_nginx(name, "", peers.node(*arguments))
