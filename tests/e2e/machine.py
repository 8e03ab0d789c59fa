"""What a server has running on the machine, seen from outside it."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import CLUSTER, NOBODY, command_line, descendants, is_alive, read_proc, wait_until

MIB = 1 << 20
IN_VM = "KAON_TEST_VM" in os.environ

# Root can also test as someone else. In the VM, the whole suite runs twice instead.
USERS = [None, NOBODY] if os.geteuid() == 0 and not IN_VM and not CLUSTER else [None]


def user_id(user):
    return "ourselves" if user is None else "nobody"


def has_cgroups(server):
    return server.node()["cgroups"] != "none"


def cgroup_folders(server):
    record = server.data / "run/cgroups.json"
    found = json.loads(record.read_text()) if record.exists() else {}
    return {Path(found[name]) for name in ("memory", "pids", "cpu") if name in found}


def cgroup_names(server):
    return {
        group.name for top in cgroup_folders(server) for group in top.iterdir() if group.is_dir()
    }


def namespace_pids(pid):
    """The process's number in each PID namespace that it is in, outermost first."""
    lines = read_proc(pid, "status").splitlines()
    return next((line.split()[1:] for line in lines if line.startswith("NSpid:")), [])


def sandboxed_processes(server):
    depth = len(namespace_pids(server.pid))
    return [p for p in descendants(server.pid) if is_alive(p) and len(namespace_pids(p)) > depth]


def agents(server):
    return [pid for pid in sandboxed_processes(server) if namespace_pids(pid)[-1:] == ["1"]]


def processes_running(server, *words):
    return [pid for pid in descendants(server.pid) if command_line(pid) == list(words)]


def cpu_ticks(pid):
    fields = read_proc(pid, "stat").rpartition(") ")[2].split()
    return int(fields[11]) + int(fields[12])


def instances(server, name):
    return server.activity(name)["instances"]


def wait_for_zero(server, name, timeout=10):
    wait_until(lambda: not instances(server, name), timeout, f"{name} to scale to zero")


def all_at_once(count, call):
    """Runs call(0) to call(count - 1), each on a thread, and returns the results."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


def use_up(disk):
    """Fills a small file system with the file `filler`."""
    with open(disk / "filler", "ab", buffering=0) as filler:
        try:
            for _ in range(128):
                filler.write(bytes(MIB))
        except OSError as error:
            if error.errno == errno.ENOSPC:
                return
            raise
    raise AssertionError(f"{disk} is not small")


def free_bytes(disk):
    status = os.statvfs(disk)
    return status.f_bavail * status.f_frsize
