"""Any role, or all of them, can be killed."""

import os
import signal
import threading
from contextlib import closing, contextmanager

import pytest

from harness import connect, descendants, is_alive, wait_until
from machine import (
    agents,
    all_at_once,
    cgroup_folders,
    cgroup_names,
    instances,
    wait_for_zero,
)

COUNTERS = {
    "main.py": """
        import time
        calls = 0

        def handler(event, context):
            global calls
            calls += 1
            print(event.query.get("say", ""), end="")
            time.sleep(float(event.query.get("sleep", 0)))
            return str(calls)
    """,
    "index.js": """
        let calls = 0;
        exports.handler = () => String(++calls);
    """,
}
COUNTER = COUNTERS["main.py"]


@contextmanager
def steady_calls(server, path):
    """Calls in a loop, and gives the list of statuses."""
    statuses, stop = [], threading.Event()

    def call():
        while not stop.wait(0.002) and len(statuses) < 50_000:
            try:
                statuses.append(server.get(path).status)
            except OSError as error:
                statuses.append(error)

    thread = threading.Thread(target=call)
    thread.start()
    try:
        yield statuses
    finally:
        stop.set()
        thread.join()


@contextmanager
def stopped(server, *roles):
    """The supervisor restarts a dead role at once, so this is how to keep one away."""
    pids = [server.role_pid(role) for role in roles]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def node_of(server):
    reply = server.api("GET", "/v1/node")
    return reply.json() if reply.status == 200 else None


def assert_nothing_leaked(server, containers, forks=0):
    """Beside the pools, exactly that many containers and forked instances are on the machine."""

    def is_tidy():
        node = node_of(server)
        if not node or any(pool["ready"] != pool["target"] for pool in node["pools"]):
            return False
        expected = containers + sum(pool["ready"] for pool in node["pools"])
        groups = expected + forks if node["cgroups"] != "none" else 0
        return (len(agents(server)), len(cgroup_names(server))) == (expected, groups)

    wait_until(is_tidy, 20, "every sandbox and cgroup to be accounted for")


@pytest.mark.parametrize("role", ["controller", "executor"])
def test_warm_calls_go_on_while_a_role_is_killed(start_server, role):
    server = start_server()
    name = server.deploy(COUNTER, "--max", "1")
    assert server.get(f"/{name}").text == "1"

    with steady_calls(server, f"/{name}") as statuses:
        for _ in range(3):
            server.kill_role(role)
            before = len(statuses)
            wait_until(lambda before=before: node_of(server) and len(statuses) > before + 20)
    assert set(statuses) == {200}
    assert server.get(f"/{name}").text == str(len(statuses) + 2), "one instance served them all"
    assert server.get(f"/{server.deploy(COUNTER)}").text == "1"


def test_warm_calls_go_on_while_controller_and_executor_are_both_away(start_server):
    server = start_server()
    name = server.deploy(COUNTER)
    server.get(f"/{name}")
    with stopped(server, "controller", "executor"):
        assert [server.get(f"/{name}").text for _ in range(50)] == list(map(str, range(2, 52)))


def test_a_cold_call_waits_for_the_executor_to_come_back(start_server):
    server = start_server()
    name = server.deploy(COUNTER)
    server.kill_role("executor")
    assert server.get(f"/{name}").text == "1"


def test_a_killed_router_comes_back_to_the_same_instances(start_server):
    server = start_server()
    name = server.deploy(COUNTER, "--max", "1")
    for count in range(1, 4):
        assert server.get(f"/{name}").text == str(count)
        wait_until(lambda: server.activity(name)["active"] == 0)
        server.kill_role("router")


def test_a_call_that_a_killed_router_left_running_holds_up_no_other(start_server):
    server = start_server()
    name = server.deploy(COUNTER, "--max", "1")
    with closing(connect(server.listen)) as stuck:
        stuck.request("GET", f"/{name}?sleep=600")
        wait_until(lambda: server.activity(name)["active"] == 1)
        server.kill_role("router")
    assert server.get(f"/{name}", timeout=10).text == "1"


@pytest.mark.sandbox
def test_a_new_executor_adopts_what_is_running_and_leaks_nothing(start_server):
    server = start_server()
    warm = [server.deploy(source, "--max", "2", file=file) for file, source in COUNTERS.items()]
    frozen = server.deploy(COUNTER)
    all_at_once(2, lambda _: server.get(f"/{warm[0]}?sleep=1"))
    server.get(f"/{warm[1]}")
    before = [{(i["id"], i["pid"]) for i in instances(server, name)} for name in warm]
    assert list(map(len, before)) == [2, 1]

    server.kill_role("executor")
    assert_nothing_leaked(server, containers=3, forks=3)
    assert [{(i["id"], i["pid"]) for i in instances(server, name)} for name in warm] == before
    assert server.get(f"/{warm[1]}").text == "2"
    assert server.get(f"/{frozen}").headers["Kaon-Start"] == "fork"

    # What it adopted is its own: it gets the logs, scales it down and ends it.
    server.get(f"/{warm[0]}?say=adopted%0A")
    wait_until(lambda: any(line["text"] == "adopted" for line in server.logs(warm[0])))
    server.cli("deploy", "--name", warm[0], "--idle", "100ms")
    wait_for_zero(server, warm[0])
    for name in [*warm, frozen]:
        server.cli("delete", "function", name)
    assert_nothing_leaked(server, containers=0)
    wait_until(lambda: not list((server.data / "cache").glob("*/*")), what="the code to be removed")


def test_killing_the_executor_in_the_middle_of_starts_leaks_nothing(start_server):
    server = start_server({"maxFrozen": 0})
    names = [server.deploy(COUNTER, "--idle", "100ms") for _ in range(4)]

    def work(index):
        if index == 0:
            return [
                server.kill_role("executor") or wait_until(lambda: node_of(server))
                for _ in range(4)
            ]
        return [server.get(f"/{names[index % 4]}?sleep=0.05").status for _ in range(10)]

    statuses = [status for some in all_at_once(13, work)[1:] for status in some]
    assert set(statuses) == {200}
    assert_nothing_leaked(server, containers=0)


def test_a_deploy_outlasts_the_executor(start_server):
    server = start_server()
    source = server.write({"main.py": "import time\ntime.sleep(1)\nhandler = lambda *_: 'late'"})
    with server.spawn("deploy", source, "--name", "slow", "--route", "/slow") as deploy:
        wait_until(lambda: server.api("GET", "functions/slow").status == 200)
        server.kill_role("executor")
        assert deploy.wait(60) == 0
    assert server.get("/slow").text == "late"


def test_logs_wait_for_the_controller_and_the_executor(start_server):
    server = start_server()
    name = server.deploy(COUNTER)
    server.get(f"/{name}")
    for role in ("controller", "executor"):
        with stopped(server, role):
            server.get(f"/{name}?say=without+{role}%0A")
        wait_until(lambda role=role: f"without {role}" in server.cli("logs", name).stdout)


def test_a_flood_of_logs_is_dropped_and_counted_while_nobody_reads(start_server):
    server = start_server()
    # More than the agent holds, and less than the executor does while the controller is busy.
    flood = 5_000
    name = server.deploy(f"def handler(*_):\n    print(('x' * 99 + '\\n') * {flood}, end='')")

    def accounted_for():
        lines = server.logs(name, "tail=100000")
        dropped = sum(int(line["text"].split()[0]) for line in lines if "dropped" in line["text"])
        return sum(line["stream"] == "stdout" for line in lines), dropped

    server.get(f"/{name}")
    wait_until(lambda: accounted_for() == (flood, 0), what="a reader to get every line")
    with stopped(server, "executor"):
        assert server.get(f"/{name}").status == 204
    wait_until(lambda: sum(accounted_for()) == 2 * flood, what="kept and dropped to add up")
    assert accounted_for()[1] > 0


@pytest.mark.sandbox
def test_sandboxes_die_with_the_supervisor(start_server):
    server = start_server()
    server.get(f"/{server.deploy(COUNTER)}")
    server.deploy(COUNTER)
    family = descendants(server.pid)
    folders = cgroup_folders(server)

    server.kill()
    wait_until(lambda: not any(map(is_alive, family)), what="every process to end")
    server.start().stop()
    assert not any(folder.exists() for folder in folders)


def test_f29_everything_returns_after_a_power_cut(start_server):
    """Twenty functions, their routes, secrets and the login come back; no orphan remains."""
    server = start_server()
    server.cli("secret", "set", "db", "password=swordfish")
    source = "handler = lambda e, c: f'{} ' + open('/secrets/default/db/password').read()"
    names = [server.deploy(source.replace("{}", str(n)), "--secret", "db") for n in range(20)]
    for name in names[:10]:
        server.get(f"/{name}")
    token, family, groups = server.token, descendants(server.pid), cgroup_names(server)

    # No process gets to react to the end of another.
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for pid in [server.pid, *server.roles()]:
            os.kill(pid, how)
    server.kill()
    server.start()

    assert server.token == token
    assert [server.get(f"/{name}").text for name in names] == [f"{n} swordfish" for n in range(20)]
    assert {f["status"]["readyRevision"] for f in server.read("functions")["items"]} == {1}
    assert not any(map(is_alive, family))
    assert not groups & cgroup_names(server)
    assert_nothing_leaked(server, containers=20)
