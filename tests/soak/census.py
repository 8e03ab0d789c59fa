"""Counts what a server holds of the machine."""

from __future__ import annotations

import os
import re
from collections import Counter
from contextlib import suppress

from harness import Server, descendants, read_proc, role_of
from machine import cgroup_folders, namespace_pids

Census = Counter[str]

MEMORY = "KiB of memory"
# An allocator keeps some of what was freed, SQLite's caches fill, and the roles keep a few idle
# connections to each other. Everything else must come back exactly.
SLACK = {MEMORY: 4096, "descriptors": 4}


def kind_of(server: Server, pid: int) -> str:
    numbers = namespace_pids(pid)
    if len(numbers) > len(namespace_pids(server.pid)):
        return "agent" if numbers[-1] == "1" else "instance"
    name = read_proc(pid, "comm").strip()
    role = role_of(pid) or ""
    return re.sub(r"-\d+$", "", role) or ("launcher" if name == "kaon-agent" else name)


def processes_by_kind(server: Server) -> dict[str, list[int]]:
    """Zombies are there too. Templates and pooled runtimes count as instances."""
    found = {"supervisor": [server.pid]}
    for pid in descendants(server.pid):
        found.setdefault(kind_of(server, pid), []).append(pid)
    return found


def take_census(server: Server) -> Census:
    census: Census = Counter()
    for kind, pids in processes_by_kind(server).items():
        census[f"{kind}: processes"] = len(pids)
        for pid in pids:
            with suppress(OSError):
                census[f"{kind}: descriptors"] += len(os.listdir(f"/proc/{pid}/fd"))
            if memory := re.search(r"RssAnon:\s*(\d+)", read_proc(pid, "status")):
                census[f"{kind}: {MEMORY}"] += int(memory[1])
    # The others are copies of what the machine had when the supervisor last started.
    census["mounts"] = read_proc(server.pid, "mountinfo").count(str(server.data))
    census["cgroups"] = sum(1 for top in cgroup_folders(server) for _ in os.walk(top))
    # Not bundles: one that was let go of just before the controller died stays for a day.
    for folder in "run", "cache", "logs", "builds/work":
        walk = os.walk(server.data / folder)
        census[f"files in {folder}/"] = sum(len(below) + len(files) for _, below, files in walk)
    return census


def excess(census: Census, baseline: Census) -> list[str]:
    return [
        f"{what}: {number}, from {baseline[what]}"
        for what, number in census.items()
        if number > baseline[what] + SLACK.get(what.partition(": ")[2], 0)
    ]
