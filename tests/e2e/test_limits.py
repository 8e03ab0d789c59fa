"""A function that runs away harms only itself. Each is capped by its own limits and by its code."""

import os
import time

import pytest

from harness import CLUSTER, Server, is_alive, scaled, wait_until
from machine import IN_VM, USERS, cgroup_names, has_cgroups, instances, processes_running, user_id

pytestmark = pytest.mark.sandbox


@pytest.fixture(scope="module", params=USERS, ids=user_id)
def host(request):
    if CLUSTER:
        yield request.getfixturevalue("shared_cluster")
        return
    server = Server({"tmpSize": "16Mi"}, user=request.param)
    try:
        yield server.start()
    finally:
        server.close()


SPINNERS = {
    "main.py": """
        import subprocess

        def handler(event, context):
            if event.query.get("spin"):
                subprocess.Popen(["sleep", "601"], start_new_session=event.query["spin"] == "far")
                while True:
                    pass
            return "ok"
    """,
    "index.js": """
        const { spawn } = require("node:child_process");
        exports.handler = (event) => {
          if (event.query.spin) {
            spawn("sleep", ["601"], { detached: event.query.spin === "far" });
            for (;;);
          }
          return "ok";
        };
    """,
}

HOGS = {
    "main.py": """
        def handler(event, context):
            hoard = [b"x" * (1 << 20) for _ in range(int(event.query.get("mib", 0)))]
            return str(len(hoard))
    """,
    "index.js": """
        exports.handler = (event) => {
          const length = event.query.mib ?? 0;
          const hoard = Array.from({ length }, () => Buffer.alloc(1 << 20, 1));
          return String(hoard.length);
        };
    """,
}


def test_cgroups_are_used_wherever_they_can_be(host):
    """So that the other tests cannot pass on the fallback alone."""
    node = host.node()
    if IN_VM:
        assert node["cgroups"] == "v2"
    elif os.geteuid() == 0 and host.user is None:
        assert node["cgroups"] in ("v1", "v2")
    assert (node["cgroups"] == "none") == any("no cgroup" in text for text in node["notices"])


@pytest.mark.parametrize("file", SPINNERS)
def test_f17_a_timeout_kills_the_handler_and_its_child(host, file):
    """A handler starts a child and spins: 504 soon after the timeout, and both are gone."""
    name = host.deploy(SPINNERS[file], "--timeout", f"{scaled(2):g}s", file=file)
    assert host.get(f"/{name}").text == "ok"
    [spinner] = instances(host, name)

    # Only a cgroup follows a fork's child out of its session.
    began = time.monotonic()
    reply = host.get(f"/{name}?spin={'far' if has_cgroups(host) else 'near'}")
    assert (reply.status, reply.headers["Kaon-Error"]) == (504, "timeout")
    assert scaled(2) <= time.monotonic() - began + 0.01 < scaled(3)

    wait_until(lambda: not is_alive(spinner["pid"]), what="the handler to die")
    wait_until(lambda: not processes_running(host, "sleep", "601"), what="its child to die")
    assert host.get(f"/{name}").text == "ok"
    assert "timeout" in host.cli("status", name).stdout


@pytest.mark.parametrize("file", HOGS)
def test_f19_running_out_of_memory_is_reported_and_the_instance_replaced(host, file):
    """A handler passes its 128 MB: a prompt 502, status and logs say why, and nothing leaks."""
    name = host.deploy(HOGS[file], "--memory", "128Mi", "--timeout", "5m", file=file)
    assert host.get(f"/{name}?mib=40").text == "40"
    [hog] = instances(host, name)

    reply = host.get(f"/{name}?mib=400")
    assert (reply.status, reply.headers["Kaon-Error"]) == (502, "out-of-memory")
    request_id = reply.headers["Kaon-Request-Id"]
    wait_until(lambda: "memory" in host.cli("logs", name, "--request", request_id).stdout.lower())
    wait_until(lambda: "out of memory" in host.cli("status", name).stdout)

    assert host.get(f"/{name}?mib=1").text == "1"
    wait_until(lambda: not is_alive(hog["pid"]) and hog["id"] not in cgroup_names(host))
    assert len(instances(host, name)) == 1


def test_running_out_of_memory_while_loading_fails_the_deploy(host):
    source = host.write(
        {"main.py": "hoard = [b'x' * (1 << 20) for _ in range(400)]\nhandler = print"}
    )
    result = host.cli("deploy", source, "--memory", "64Mi", check=False)
    assert result.returncode == 1
    assert "out of memory" in result.stderr or "MemoryError" in result.stderr


def test_processes_are_limited(host):
    source = """
        import os, time

        def handler(event, context):
            for count in range(200):
                try:
                    if os.fork() == 0:
                        time.sleep(20)
                        os._exit(0)
                except BlockingIOError:
                    return str(count)
            return "200"
    """
    name = host.deploy(source, "--processes", "16", "--timeout", "5m")
    assert 12 <= int(host.get(f"/{name}").text) < 16
    host.cli("delete", "function", name)


def test_cpu_is_limited_or_said_not_to_be(host):
    source = """
        import time

        def handler(event, context):
            began, used = time.monotonic(), time.process_time()
            while time.monotonic() - began < 2:
                pass
            return {"share": (time.process_time() - used) / (time.monotonic() - began)}
    """
    if has_cgroups(host):
        name = host.deploy(source, "--cpu", "0.2", "--timeout", "5m", "--load-timeout", "5m")
        assert host.get(f"/{name}").json()["share"] < 0.3
    else:
        assert "CPU limits are not enforced" in host.cli("status").stdout


def test_a_function_does_not_preempt_the_router(host):
    code = "import os\ndef handler(): return [os.sched_getscheduler(pid) for pid in (0, 1)]"
    name = host.deploy({"main.py": code})
    assert host.get(f"/{name}").json() == [os.SCHED_BATCH, os.SCHED_OTHER]


def test_tmp_is_bounded(host):
    source = """
        def handler(event, context):
            with open("/tmp/heap", "wb", 0) as heap:
                for count in range(64):
                    try:
                        heap.write(bytes(1 << 20))
                    except OSError as error:
                        return f"{error.strerror} after {count}"
    """
    assert host.get(f"/{host.deploy(source)}").text == "No space left on device after 16"


def test_code_that_never_finishes_loading_is_stopped(host):
    source = host.write({"main.py": "import time\ntime.sleep(600)"})
    result = host.cli("deploy", source, "--load-timeout", "1s", check=False)
    assert result.returncode == 1
    assert "loadTimeout of 1s" in result.stderr
