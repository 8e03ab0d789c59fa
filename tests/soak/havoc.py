"""The actor that sends SIGKILL, only ever to the soak's own server and its descendants."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress

from harness import descendants, is_alive, wait_until
from soak.census import processes_by_kind
from soak.stage import PATIENCE, Actor, Stage

# How often each is chosen.
SANDBOXES = {"agent": 4, "instance": 6}
EVERYTHING = {
    **SANDBOXES,
    "supervisor": 1,
    "controller": 4,
    "router": 3,
    "executor": 4,
    "builder": 1,
    "launcher": 1,
    "trigger-queue": 3,
    "trigger-cron": 2,
}


class Killer(Actor):
    pause = 3

    def __init__(self, stage: Stage, victims: Mapping[str, int]) -> None:
        super().__init__(stage, "killer")
        self.victims = victims

    def step(self) -> None:
        [kind] = self.dice.choices(list(self.victims), list(self.victims.values()))
        which = self.dice.random()  # drawn in any case, so that a seed gives one order of kinds
        candidates = processes_by_kind(self.stage.server).get(kind)
        if not candidates:
            return
        self.stage.kills.append((time.monotonic(), kind))
        self.stage.count(f"kills of the {kind}")
        if kind == "supervisor":
            self.restart_server()
            return
        with suppress(ProcessLookupError):
            os.kill(candidates[int(which * len(candidates))], signal.SIGKILL)

    def restart_server(self) -> None:
        server = self.stage.server
        family = descendants(server.pid)
        self.stage.serving.clear()
        server.kill()
        wait_until(lambda: not any(map(is_alive, family)), PATIENCE, "the orphans to end")
        server.start()
        self.stage.serving.set()
