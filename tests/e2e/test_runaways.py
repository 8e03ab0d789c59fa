"""While a function runs away, its neighbours and the platform go on, and it can be deleted.

test_limits.py has what becomes of the runaway itself. Each here is capped by its limits, and ends
by itself within minutes.
"""

import os
from contextlib import closing, contextmanager, suppress

import pytest

from harness import Server, is_alive, scaled, unique, wait_until
from load import clients
from machine import MIB, cgroup_names, has_cgroups, instances, sandboxed_processes

pytestmark = pytest.mark.sandbox

NEIGHBOUR = """
    def handler(event, context):
        print(event.query.get("say"))
        with open("/tmp/note", "wb") as note:
            return str(note.write(bytes(1 << 20)))
"""

FORK_BOMB = """
    import os, time

    def handler():
        until = time.monotonic() + 200
        if os.fork():
            return
        while time.monotonic() < until:
            try:
                if os.fork() == 0:
                    os.setsid()
            except OSError:
                time.sleep(0.05)
        os._exit(0)
"""

LOG_FLOOD = """
    import os, threading, time

    def flood():
        until = time.monotonic() + 200
        while time.monotonic() < until:
            os.write(1, b"x" * 1000 + b"\\n")

    def handler():
        threading.Thread(target=flood).start()
"""

TMP_FILLER = """
    def handler(event, context):
        with open(f"/tmp/{context.request_id}", "wb", 0) as heap:
            for _ in range(100):
                heap.write(bytes(1 << 20))
"""

MEMORY_HOG = """
    def handler():
        return len([b"x" * (1 << 20) for _ in range(200)])
"""


@pytest.fixture(scope="module")
def host():
    settings = {"tmpSize": "64Mi", "maxFunctionLog": "1Mi", "maxTotalLog": "4Mi"}
    with closing(Server(settings)) as server:
        yield server.start()


@contextmanager
def runaway(host, source, *flags):
    """Gives its name. Afterwards it is deleted, and nothing of it may remain."""
    limits = ["--max", "1", "--cpu", "0.25", "--processes", "24", "--timeout", "5m"]
    name = host.deploy(source, *limits, "--load-timeout", "5m", "--idle", "5m", *flags)
    try:
        yield name
        containers = tuple(it["id"].partition("-")[0] for it in instances(host, name))
    finally:
        host.cli("delete", "function", name)
    wait_until(lambda: not any(it.startswith(containers) for it in cgroup_names(host)), 30)
    host.check()


def assert_others_go_on(host):
    """A deploy, a cold and a warm call, the log, and an async call. Gives the function's name."""
    name, words = host.deploy(NEIGHBOUR), unique("words")
    assert [host.get(f"/{name}?say={words}").text for _ in range(3)] == [str(MIB)] * 3
    wait_until(lambda: [line["text"] for line in host.logs(name)] == [words] * 3, 30, "the log")
    receipt = host.api("POST", f"functions/{name}/invoke", headers={"Prefer": "respond-async"})
    result = f"results/{receipt.json()['result']}?wait={scaled(25):g}s"
    assert host.read(result)["state"] == "succeeded"
    return name


def pid_namespace(pid):
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/pid")


def test_a_fork_bomb(host):
    with runaway(host, FORK_BOMB) as name:
        assert host.get(f"/{name}").status == 204
        sandbox = pid_namespace(instances(host, name)[0]["pid"])

        def swarm():
            return [pid for pid in sandboxed_processes(host) if pid_namespace(pid) == sandbox]

        wait_until(lambda: len(swarm()) >= 20, 30, "the bomb to go off")
        assert_others_go_on(host)
        members = swarm()
        assert len(members) <= 24 + 2, "beside its own, there are the agent and the template"
    wait_until(lambda: not any(map(is_alive, members)), 30, "the bomb to end")


def test_a_flood_of_logs(host):
    earlier = assert_others_go_on(host)
    with runaway(host, LOG_FLOOD) as name:
        host.get(f"/{name}")
        folder = host.data / "logs" / host.read(f"functions/{name}")["metadata"]["uid"]

        def offsets():
            return [int(path.stem) for path in folder.glob("*.ndjson")]

        first = min(wait_until(offsets))
        wait_until(lambda: max(offsets(), default=0) > first + 5 * MIB, 60, "more than maxTotalLog")
        assert_others_go_on(host)
        assert len(host.api("GET", f"functions/{name}/logs?tail=100000").body) < 2 * MIB
    assert len(host.logs(earlier)) == 4


@pytest.mark.parametrize(
    ("source", "memory", "error"),
    [
        pytest.param(TMP_FILLER, "256Mi", 500, id="tmp past tmpSize"),
        pytest.param(TMP_FILLER, "48Mi", 502, id="tmp past memory"),
        pytest.param(MEMORY_HOG, "48Mi", 502, id="memory"),
    ],
)
def test_a_hoarder_that_is_called_again_and_again(host, source, memory, error):
    with runaway(host, source, "--memory", memory) as name, clients(host, f"/{name}", 1) as seen:
        wait_until(lambda: len(seen) >= 2, 60, "it to fail twice")
        assert_others_go_on(host)
    # Without a cgroup, files do not count as memory.
    assert seen[0] == (error if has_cgroups(host) or source == MEMORY_HOG else 500)
    assert min(seen) >= 500
