"""A process that runs out of descriptors or memory says so, loses nothing, and recovers.

test_disk.py and test_queue_storage.py have the full disk.
"""

import os
import re
import resource
import select
from contextlib import closing, contextmanager

import pytest

from api_support import HELLO, function, settled, tar_of, write
from build_support import Project, await_tidiness, building_server
from harness import connect, is_alive, read_proc, scaled, wait_until
from load import WORKER
from machine import MIB, agents, cgroup_folders, has_cgroups, instances
from trigger_support import Workbench, numbered

SHORTAGE = "Too many open files"
MACHINE_LIMITS = {
    "memory.limit_in_bytes": 160 * MIB,
    "memory.memsw.limit_in_bytes": 160 * MIB,
    "memory.max": 160 * MIB,
    "memory.swap.max": 0,
}


@contextmanager
def without_descriptors(pid, spare=0):
    """It keeps those that it has. With none to spare, it gets no other even if it closes some."""
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    free = [number for number in range(len(used) + spare + 1) if number not in used]
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[spare] if spare else 0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


def call_later(server, name):
    """The id of the result, or None if the call was refused."""
    reply = server.api("POST", f"functions/{name}/invoke", headers={"Prefer": "respond-async"})
    return reply.json().get("result")


def assert_succeeds(server, result):
    assert server.read(f"results/{result}?wait={scaled(25):g}s")["state"] == "succeeded"


def assert_works(server):
    name = server.deploy(f"{HELLO}# {os.urandom(8).hex()}")
    assert server.get(f"/{name}").text == "hello"
    assert_succeeds(server, wait_until(lambda: call_later(server, name), what="the queue to open"))


def ask(server, connection, method, path, body=None):
    """A request on a connection that is open already. Gives the status and the body."""
    connection.request(method, path, body, {"Authorization": f"Bearer {server.token}"})
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_a_controller_without_descriptors(start_server):
    server = start_server()
    name = server.deploy(HELLO)
    server.get(f"/{name}")
    space = "/v1/namespaces/default"
    with closing(connect(server.api_address)) as api:
        ask(server, api, "GET", "/readyz")
        with without_descriptors(server.role_pid("controller")):
            for path, body in ("bundles", tar_of({"main.py": b""})), ("topics/news/events", "1"):
                status, problem = ask(server, api, "POST", f"{space}/{path}", body)
                assert status == 503 and SHORTAGE in problem, problem
            assert server.get(f"/{name}").text == "hello"
    assert_works(server)


def test_the_history_of_usage_is_read_once_there_are_descriptors(start_server):
    server = start_server()
    name = server.deploy(HELLO)
    server.get(f"/{name}")
    server.stop()
    server.start()
    with closing(connect(server.api_address)) as api:
        ask(server, api, "GET", "/readyz")
        with without_descriptors(server.role_pid("controller")):
            api.request("GET", "/v1/usage", headers={"Authorization": f"Bearer {server.token}"})
            select.select([api.sock], [], [], 0.5)  # A controller that gives up answers at once.
        assert name in api.getresponse().read().decode()


def test_an_executor_that_runs_out_of_descriptors_at_each_step_of_a_start(start_server):
    server = start_server({"runtimes": {"python": {"pool": {"min": 0, "max": 0}}}})
    write(server, "PUT", "functions/warm", function())  # whose code the others share
    settled(server, "functions/warm")
    assert server.api("GET", "functions/warm/invoke").text == "hello"
    executor, failed = server.role_pid("executor"), []

    for spare in range(2, 40):
        with without_descriptors(executor, spare):
            write(server, "PUT", f"functions/f{spare}", function())
            [ready] = settled(server, f"functions/f{spare}")["status"]["conditions"]
            assert server.api("GET", "functions/warm/invoke").text == "hello"
        if ready["status"] == "True":
            break
        assert SHORTAGE in ready["message"]
        failed.append(f"functions/f{spare}")
    assert failed and ready["status"] == "True"

    write(server, "PUT", failed[0], function())
    assert settled(server, failed[0])["status"]["readyRevision"] == 1
    wait_until(lambda: len(agents(server)) == 3, what="the failed starts to leave nothing")


def test_a_builder_that_runs_out_of_descriptors_at_each_step_of_a_build():
    with building_server() as server:
        project, builder, causes = Project(server), server.role_pid("builder"), []
        project.deploy({"compile.sh": "true"})
        for spare in range(4, 60, 3):
            with without_descriptors(builder, spare):
                project.submit({"compile.sh": f"echo {spare} > made"})
                settled(server, f"functions/{project.name}")
            if project.build()["phase"] == "Succeeded":
                break
            causes.append(project.build()["message"])
        assert any(SHORTAGE in cause for cause in causes), causes
        assert project.read("made") == f"{spare}\n"
        await_tidiness(server)


def test_a_supervisor_without_descriptors(start_server):
    server = start_server()
    with without_descriptors(server.pid):
        name = server.deploy(HELLO)
        assert server.get(f"/{name}").text == "hello"
        wait_until(lambda: f"not survive a restart of the executor: {SHORTAGE}" in server.log())
        result = call_later(server, name)
        wait_until(lambda: re.search(f"cannot start the trigger-queue: .*{SHORTAGE}", server.log()))
    assert_succeeds(server, result)

    # It could not take that sandbox into its keeping, so the next executor starts another.
    [instance] = instances(server, name)
    server.kill_role("executor")
    wait_until(lambda: not is_alive(instance["pid"]), what="the sandbox to end")
    assert_works(server)
    assert server.get(f"/{name}").text == "hello"


def test_a_trigger_controller_without_descriptors_holds_its_events_and_spends_no_try(start_server):
    """It has made no call yet, so it has no connection to a router."""
    server = start_server()
    with Workbench(server) as workbench:
        recorder = workbench.function()
        trigger = workbench.trigger("queue", ["topic=news"], recorder, retries=0)
        with without_descriptors(server.role_pid("trigger-queue")):
            for body in numbered(range(3)):
                assert server.api("POST", "topics/news/events", body).status == 202
            wait_until(lambda: "events must wait" in server.log(), 30, "the warning")
        recorder.wait_for_numbers(range(3), 60)
        assert {call.attempt for call in recorder.calls} == {1}
        trigger.wait_for_lag(0)
        assert trigger.dead_letters() == []


@pytest.mark.sandbox
def test_when_the_machine_runs_out_of_memory_a_function_goes_and_is_told_why(start_server):
    """The cgroup above all sandboxes stands for the machine."""
    server = start_server()
    neighbour = server.deploy(HELLO)
    hog = server.deploy(WORKER, "--memory", "512Mi", "--timeout", "5m")
    server.get(f"/{neighbour}")
    [instance] = instances(server, neighbour)
    assert int(read_proc(instance["pid"], "oom_score_adj")) >= 500, "so that it goes before a role"
    if not has_cgroups(server):
        return

    for folder in cgroup_folders(server):
        for name, limit in MACHINE_LIMITS.items():
            if (folder / name).exists():
                (folder / name).write_text(str(limit))
    reply = server.get(f"/{hog}?mib=400")
    assert (reply.status, reply.headers["Kaon-Error"]) == (502, "out-of-memory")
    wait_until(lambda: "the machine ran out of memory" in server.cli("status", hog).stdout)
    assert server.get(f"/{hog}?mib=1").text == "done"
    assert instances(server, neighbour)[0]["pid"] == instance["pid"]
    assert_works(server)
