"""Actors that deploy, call and delete functions."""

from __future__ import annotations

import time
from typing import Any

from harness import wait_until
from soak.stage import PATIENCE, SOURCES, Actor, Stage

# Whose death may cause each error. Any other must go unnoticed by callers.
CAUSES = {
    "crashed": {"supervisor", "router", "launcher", "agent", "instance"},
    # The kernel closes a dead agent's pipes a moment before it ends the sandbox, so a print fails.
    "handler": {"agent"},
}
IN_A_LOAD = {"launcher", "agent", "instance"}


# Python again, with a build that lasts long enough to be killed in.
BUILT = "built"
BUILD = {"compile": {"when": ["main.py"], "command": ["sleep", "0.5"]}}


def deploy(stage: Stage, name: str, runtime: str, release: str) -> None:
    """Deploys at /NAME, and waits until that release answers there."""
    spec = {
        "runtime": runtime,
        "source": {
            "inline": f"{SOURCES['python' if runtime == BUILT else runtime]}\n'{release}'\n"
        },
        "env": {"SINK_PORT": str(stage.sink.server_address[1]), "RELEASE": release},
        "scale": {"max": 3, "idle": "2s"},
    }
    route = {
        "metadata": {"annotations": {"kaon/route-of": name}},
        "spec": {"type": "http", "config": {"path": f"/{name}"}, "functions": [name]},
    }
    while True:
        began = time.monotonic()
        stage.insist("PUT", f"functions/{name}", {"spec": spec})
        ready = outcome_of_load(stage, name)
        if ready["status"] == "True":
            break
        assert stage.was_killed(IN_A_LOAD, began), f"{name} did not load: {ready}"
        stage.count("loads that a kill broke")
    stage.insist("PUT", f"triggers/{name}", route)

    def is_served() -> bool:
        reply = stage.call(f"/{name}", "")
        return reply is not None and reply.status == 200 and reply.json()["release"] == release

    wait_until(is_served, PATIENCE, f"release {release} of {name}", 0.1)
    stage.count("deploys")


def outcome_of_load(stage: Stage, name: str) -> Any:
    def read() -> Any:
        reply = stage.insist("GET", f"functions/{name}")
        assert reply.status == 200, f"the function {name} is lost"
        function = reply.json()
        status = function["status"]
        is_known = status.get("observedGeneration", 0) >= function["metadata"]["generation"]
        return is_known and status["conditions"][0]

    return wait_until(read, PATIENCE, f"the load of {name}", 0.1)


class Caller(Actor):
    """Calls the function that is named after a runtime. A reply must be this call's own."""

    pause = 0.2

    def __init__(self, stage: Stage, name: str, function: str) -> None:
        super().__init__(stage, name)
        self.function = function

    def step(self) -> None:
        size = self.dice.choices([10, 5_000, 200_000], [90, 9, 1])[0]
        text = self.dice.randbytes(size).hex()
        began = time.monotonic()
        reply = self.stage.call(f"/{self.function}?ms={self.dice.choice([0, 0, 20, 200])}", text)
        if reply and reply.status == 200:
            answer = reply.json()
            assert (answer["function"], answer["echo"]) == (self.function, text), "a wrong reply"
            self.stage.count("calls answered")
            return
        failure = f"a call of {self.function} got {reply or 'no reply'}"
        causes = CAUSES.get(reply.headers["Kaon-Error"] if reply else "crashed", ())
        assert self.stage.was_killed(causes, began), failure
        self.stage.count("calls that a kill broke")


class Releaser(Actor):
    """Deploys the busy functions anew, under their callers' feet."""

    pause = 15

    def step(self) -> None:
        runtime = self.dice.choice(list(SOURCES))
        deploy(self.stage, runtime, runtime, self.dice.randbytes(4).hex())


class Churner(Actor):
    """Makes, builds, replaces and deletes functions that are otherwise idle."""

    pause = 2

    def begin(self) -> None:
        self.releases: dict[str, str | None] = {f"churn-{number}": None for number in range(6)}
        python = self.stage.insist("GET", "runtimes/python").json()["spec"]
        self.stage.insist("PUT", f"runtimes/{BUILT}", {"spec": {**python, "build": BUILD}})
        self.release("churn-0", BUILT)

    def release(self, name: str, runtime: str) -> None:
        release = self.releases[name] = self.dice.randbytes(4).hex()
        deploy(self.stage, name, runtime, release)

    def step(self) -> None:
        name = self.dice.choice(list(self.releases))
        self.verify(name)
        if self.releases[name] and self.dice.random() < 0.6:
            self.releases[name] = None
            self.stage.insist("DELETE", f"functions/{name}")
            self.stage.count("deletes")
        else:
            self.release(name, self.dice.choice([*SOURCES, BUILT]))

    def verify(self, name: str) -> None:
        release = self.releases[name]
        for kind in "functions", "triggers":
            status = self.stage.insist("GET", f"{kind}/{name}").status
            assert status == (200 if release else 404), f"{kind}/{name} gives {status}"

        def is_so() -> bool:
            reply = self.stage.call(f"/{name}", "")
            if reply and reply.status == 200:
                return bool(reply.json()["release"] == release)
            return reply is not None and reply.status == 404 and not release

        wait_until(is_so, PATIENCE, f"/{name} to serve {release}", 0.1)

    def audit(self) -> None:
        for name in self.releases:
            self.verify(name)
