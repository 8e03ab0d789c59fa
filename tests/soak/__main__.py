"""Plays three rounds on one server. Each ends with its accounts, and by deleting all it made.

The first warms the server up, and what that then holds is the baseline. The second kills anything.
The third spares the roles, since a role that is killed takes its leaks with it.
"""

from __future__ import annotations

import argparse
import random
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from harness import SANITIZER_REPORT, Server, descendants, is_alive, wait_until
from machine import cgroup_folders
from soak.census import Census, excess, take_census
from soak.events import AsyncCaller, Clock, Publisher
from soak.functions import Caller, Churner, Releaser, deploy
from soak.havoc import EVERYTHING, SANDBOXES, Killer
from soak.objects import Writer
from soak.stage import PATIENCE, SOURCES, Actor, Stage

# Each one's name, its share of the time, and its victims.
ROUNDS = [("warm-up", 0.05, SANDBOXES), ("storm", 0.6, EVERYTHING), ("wear", 0.35, SANDBOXES)]
CRASH = re.compile(r"the \S+ (exited with status [^0]|was killed by (?!SIGKILL)).*")


def cast(stage: Stage, victims: Mapping[str, int]) -> list[Actor]:
    return [
        *(Caller(stage, f"caller {n} of {name}", name) for name in SOURCES for n in range(3)),
        Releaser(stage, "releaser"),
        Churner(stage, "churner"),
        Writer(stage, "writer"),
        AsyncCaller(stage, "async caller"),
        Publisher(stage, "publisher"),
        Clock(stage, "clock"),
        Killer(stage, victims),
    ]


def perform(actor: Actor, action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as error:
        actor.stage.fault(f"{actor.name}: {error!r}")


def keep_stepping(actor: Actor, over: threading.Event) -> None:
    while not over.wait(actor.dice.expovariate(1 / actor.pause)):
        perform(actor, actor.step)


def play(stage: Stage, victims: Mapping[str, int], seconds: float) -> None:
    for runtime in SOURCES:
        deploy(stage, runtime, runtime, "first")
    actors, over = cast(stage, victims), threading.Event()
    for actor in actors:
        actor.begin()
    threads = [threading.Thread(target=keep_stepping, args=(a, over), daemon=True) for a in actors]
    for thread in threads:
        thread.start()
    try:
        time.sleep(seconds)
    finally:
        over.set()
    for thread in threads:
        thread.join()
    for actor in actors:
        perform(actor, actor.audit)


def clear(stage: Stage) -> None:
    for kind in "triggers", "functions", "configs":
        for item in stage.insist("GET", kind).json()["items"]:
            stage.insist("DELETE", f"{kind}/{item['metadata']['name']}")
    stage.insist("DELETE", "dead-letters")


def census_at_rest(server: Server) -> Census:
    """Waits until the pools are full, and nothing has changed for longer than any tidying takes."""
    recent: list[Census] = []

    def is_still() -> bool:
        recent.append(take_census(server))
        is_full = all(pool["ready"] == pool["target"] for pool in server.node()["pools"])
        return is_full and len(recent) > 15 and recent[-15] <= recent[-1]

    wait_until(is_still, 2 * PATIENCE, "the server to come to rest", 1)
    return recent[-1]


def census_against(stage: Stage, baseline: Census) -> Census:
    with suppress(AssertionError):
        wait_until(lambda: not excess(take_census(stage.server), baseline), PATIENCE, pause=1)
    census = take_census(stage.server)
    for line in excess(census, baseline):
        stage.fault(f"above the baseline: {line}")
    return census


def stop(server: Server) -> list[str]:
    """Gives what crashed unasked, and what the server left behind."""
    family, cgroups = descendants(server.pid), cgroup_folders(server)
    server.forget_roles()
    server.stop()
    log = server.log()
    faults = [found[0] for pattern in (CRASH, SANITIZER_REPORT) for found in pattern.finditer(log)]
    faults += [f"the process {pid} outlived the server" for pid in family if is_alive(pid)]
    return faults + [f"{path} outlived the server" for path in cgroups if path.exists()]


def print_table(columns: Mapping[str, Census]) -> None:
    print(f"\n{'':36}" + "".join(f"{name:>10}" for name in columns))
    for row in sorted(set().union(*columns.values())):
        print(f"{row:36}" + "".join(f"{column[row]:10}" for column in columns.values()))


def soak(server: Server, minutes: float, seed: int) -> list[str]:
    faults: list[str] = []
    counts: dict[str, Census] = {}
    held: dict[str, Census] = {}
    for name, share, victims in ROUNDS:
        print(f"{time.strftime('%T')} {name}, for {minutes * share * 60:.0f} s", flush=True)
        stage = Stage(server, f"{seed} {name}")
        play(stage, victims, minutes * share * 60)
        clear(stage)
        held[name] = census_against(stage, held["warm-up"]) if held else census_at_rest(server)
        counts[name] = stage.counts
        faults += stage.faults
    print_table(counts)
    print_table(held)
    return faults + stop(server)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak ARGS=...", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="of traffic (20)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(random)")
    options = parser.parse_args()

    server = Server({"routers": 2})
    server.copy_programs()  # so that a build meanwhile changes nothing
    print(f"seed {options.seed}; the server's log is {server.log_path}", flush=True)
    try:
        faults = soak(server.start(), options.minutes, options.seed)
    finally:
        server.forget_roles()
        server.stop()
    if faults:
        print(f"\n{len(faults)} faults; {server.home} is kept:", *faults[:50], sep="\n  ")
        return 1
    server.close()
    print("\nEverything is accounted for.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
