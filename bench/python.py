"""Python projects with dependencies."""

import time
from collections.abc import Iterator
from statistics import median

from bench.clients import call, compare_load
from bench.field import GUNICORN
from bench.peers import APPS, WORKERS, Peers
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import kaon
from harness import Server

NUMPY = "import numpy\n\ndef handler():\n    return numpy.arange({})\n"


FLASK = """
from flask import Flask, request

app = Flask(__name__)

@app.get("/")
def hello():
    return {"hello": request.args.get("name", "world")}
"""

# The same view, as Fission's users write it.
FISSION = """
from flask import request

def main():
    return {"hello": request.args.get("name", "world")}
"""


def _seconds_until_served(server: Server, edit: int) -> float:
    source = server.write({"requirements.txt": "numpy\n", "main.py": NUMPY.format(edit)})
    start = time.perf_counter()
    server.cli("deploy", source, "--name", "numpy", "--route", "/numpy", timeout=600)
    call(server.listen, "/numpy")
    seconds = time.perf_counter() - start
    if server.get("/numpy").json() != list(range(edit)):
        raise RuntimeError("the old code still serves")
    return seconds


def measure_redeploy(plan: Plan) -> Iterator[Row]:
    """A code-only redeploy of a numpy function, beside its first build."""
    firsts, edits = [], []
    for _ in range(plan.rounds):
        with kaon() as server:  # a new one has nothing cached
            firsts.append(_seconds_until_served(server, 1))
            edits.append(_seconds_until_served(server, 2))
            tool = "uv" if "with uv" in server.cli("logs", "numpy@1", "--build").stdout else "pip"
    detail = f"{median(edits) * 1000:.0f} ms; first build, with {tool}: {median(firsts):.1f} s"
    yield Row("numpy redeploy", median_ratio(edits, firsts), "x first build", detail, at_most=0.1)


def measure_wsgi(plan: Plan) -> Iterator[Row]:
    """One Flask application, under Kaon and under nginx and gunicorn."""
    pins = (APPS / "requirements.txt").read_text().splitlines()
    files = {"app.py": FLASK, "requirements.txt": next(p for p in pins if p.startswith("Flask=="))}
    yield _beside_gunicorn(plan, "warm Flask", "wsgi", files)


def measure_fission(plan: Plan) -> Iterator[Row]:
    """A Fission-style hello, beside the same view under nginx and gunicorn."""
    yield _beside_gunicorn(plan, "warm Fission hello", "fission", {"hello.py": FISSION})


def _flask(peers: Peers, worker_class: str) -> str:
    folder = peers.new_folder()
    (folder / "app.py").write_text(FLASK)
    origin = peers.python([*GUNICORN, f"--worker-class={worker_class}", "app:app"], folder)
    return peers.behind_nginx("Flask", worker_class, origin).url


def _beside_gunicorn(plan: Plan, title: str, style: str, files: dict[str, str]) -> Row:
    with kaon() as server, Peers() as peers:
        flags = ["--style", style, "--max", WORKERS, "--route", "/"]
        server.deploy(files, *flags, route=False)
        theirs = {kind: _flask(peers, kind) for kind in ("sync", "gthread")}
        urls = {"kaon": f"http://{server.listen}/", **theirs}
        rates = compare_load(urls, plan.rounds, plan.load_seconds)

    best = max(theirs, key=lambda kind: median(rates[kind]))
    ratio = median_ratio(rates["kaon"], rates[best])
    detail = f"{median(rates['kaon']):,.0f} req/s; gunicorn, {best}: {median(rates[best]):,.0f}"
    return Row(title, ratio, "x nginx + gunicorn", detail, at_least=1.5)
