"""Forks, frozen containers, pools, and starts that fail."""

import socket
import time

import pytest

from harness import CLUSTER, is_alive, read_proc, scaled, wait_until
from machine import all_at_once, cpu_ticks, instances, processes_running, wait_for_zero

HELLO = "handler = lambda event, context: 'hello'"

SLEEPER = """
    import os, time
    {}

    def handler(event, context):
        time.sleep(float(event.query.get("sleep", 0)))
        return {{"pid": os.getpid(), "value": {}}}
"""


def sleeper(setup="", value="None"):
    return SLEEPER.format(setup, value)


def start_kind(server, name):
    reply = server.get(f"/{name}")
    assert reply.status == 200, reply
    return reply.headers["Kaon-Start"]


def frozen(server, name):
    return wait_until(lambda: server.activity(name)["frozen"], what=f"{name} to freeze")[0]


def call_each_instance(server, name, count):
    replies = all_at_once(count, lambda _: server.get(f"/{name}?sleep={scaled(1)}"))
    assert len(instances(server, name)) == count
    return replies


def pool_of(server):
    return server.node()["pools"][0]


@pytest.mark.sandbox
def test_python_forks_from_a_template_that_loaded_once(server):
    name = server.deploy(sleeper("print('loading')"), "--idle", "500ms")
    assert frozen(server, name)["kind"] == "template"
    for _ in range(2):
        replies = call_each_instance(server, name, 4)
        assert {reply.headers["Kaon-Start"] for reply in replies} == {"fork"}
        assert len({reply.json()["pid"] for reply in replies}) == 4
        wait_for_zero(server, name)
    assert [line["text"] for line in server.logs(name)] == ["loading"]


def test_forks_share_no_random_state(server):
    source = sleeper(
        "import random; random.seed(1); own = random.Random()", "[random.random(), own.random()]"
    )
    replies = call_each_instance(server, server.deploy(source), 4)
    assert {reply.headers["Kaon-Start"] for reply in replies} == {"fork"}
    assert len({number for reply in replies for number in reply.json()["value"]}) == 8


def test_forks_share_no_log_line(server):
    source = """
        import sys, time
        print("unfinished at load", end="")

        def handler(event, context):
            sys.stdout.write(f"{event.query.get('n')} begins ")
            time.sleep(0.2)
            print("and ends")
    """
    name = server.deploy(source)
    replies = all_at_once(4, lambda n: server.get(f"/{name}?n={n}"))
    lines = wait_until(lambda: len(server.logs(name)) >= 5 and server.logs(name))
    expected = {
        (r.headers["Kaon-Request-Id"], f"{n} begins and ends") for n, r in enumerate(replies)
    }
    assert len(lines) == 5
    assert {(line.get("request"), line["text"]) for line in lines} == expected | {
        (None, "unfinished at load")
    }


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("import threading; threading.Thread(target=time.sleep, args=[600]).start()", "thread"),
        ("import socket; db = socket.create_connection(ADDRESS)", "connection"),
        ("journal = open('/tmp/journal', 'w')", "/tmp/journal"),
    ],
)
def test_what_is_unsafe_to_fork_loads_afresh_and_status_says_why(server, setup, reason):
    with socket.create_server((server.host, 0)) as database:
        name = server.deploy(sleeper(setup.replace("ADDRESS", str(database.getsockname()))))
        kinds = [reply.headers["Kaon-Start"] for reply in call_each_instance(server, name, 3)]
    assert "fork" not in kinds
    [note] = server.activity(name)["notes"]
    assert reason in note
    assert note in server.cli("status", name).stdout


def test_numeric_libraries_get_a_thread_for_each_cpu_unless_the_user_says(server):
    value = "[os.environ[f'{name}_NUM_THREADS'] for name in ('OPENBLAS', 'OMP', 'MKL')]"
    name = server.deploy(sleeper(value=value), "--cpu", "2.5", "--env", "MKL_NUM_THREADS=7")
    assert server.get(f"/{name}").json()["value"] == ["2", "2", "7"]


def test_forking_can_be_switched_off(server):
    name = server.deploy(sleeper("import uuid; born = uuid.uuid4().hex", "born"), "--no-fork")
    replies = call_each_instance(server, name, 3)
    assert "fork" not in [reply.headers["Kaon-Start"] for reply in replies]
    assert len({reply.json()["value"] for reply in replies}) == 3


@pytest.mark.sandbox
@pytest.mark.parametrize(("harm", "error"), [("spin", "timeout"), ("eat", "out-of-memory")])
def test_a_fork_that_runs_away_is_killed_without_its_siblings(server, harm, error):
    source = """
        import os, subprocess, time

        def handler(event, context):
            if harm := event.query.get("harm"):
                subprocess.Popen(["sleep", "602"])
                hoard = [b"x" * (1 << 20) for _ in range(400 if harm == "eat" else 0)]
                time.sleep(600)
            time.sleep(float(event.query.get("sleep", 0)))
    """
    name = server.deploy(source, "--timeout", f"{scaled(3):g}s", "--memory", "64Mi", "--max", "3")
    call_each_instance(server, name, 3)
    pids = [instance["pid"] for instance in instances(server, name)]

    assert server.get(f"/{name}?harm={harm}").headers["Kaon-Error"] == error
    wait_until(lambda: len(instances(server, name)) == 2)
    wait_until(lambda: not processes_running(server, "sleep", "602"), what="its child to die")
    assert sum(map(is_alive, pids)) == 2


@pytest.mark.sandbox
def test_a_frozen_instance_uses_no_cpu_and_thaws_with_its_state(server):
    source = """
        let calls = 0;
        setInterval(() => { for (const end = Date.now() + 5; Date.now() < end; ); }, 10);
        exports.handler = () => String(++calls);
    """
    name = server.deploy(source, "--idle", "200ms", file="index.js")
    for count in (1, 2):
        spare = frozen(server, name)
        assert (spare["kind"], instances(server, name)) == ("instance", [])
        wait_until(lambda pid=spare["pid"]: "State:\tT" in read_proc(pid, "status"))
        before = cpu_ticks(spare["pid"])
        time.sleep(0.5)
        assert cpu_ticks(spare["pid"]) == before

        reply = server.get(f"/{name}")
        assert (reply.text, reply.headers["Kaon-Start"]) == (str(count), "thaw")


def test_a_frozen_template_gets_a_changed_secret(server):
    server.cli("secret", "set", "thawed", "value=old")
    source = "value = open('/secrets/default/thawed/value').read()\nhandler = lambda *_: value"
    name = server.deploy(source, "--secret", "thawed")
    frozen(server, name)
    server.cli("secret", "set", "thawed", "value=new")
    assert server.get(f"/{name}").text == "new"


def test_what_is_cheapest_to_load_again_is_evicted_first(start_server):
    server = start_server({"maxFrozen": 2})
    slow = server.deploy("import time\ntime.sleep(1)\n" + HELLO)
    older = server.deploy(HELLO)
    time.sleep(2)
    newer = server.deploy(HELLO)
    frozen(server, newer)
    wait_until(lambda: pool_of(server)["ready"] > 0)

    kept = [name for name in (slow, older, newer) if server.activity(name)["frozen"]]
    assert kept == [slow, newer]
    assert [start_kind(server, name) for name in (slow, newer, older)] == ["fork", "fork", "pool"]


def test_after_eviction_a_second_instance_brings_the_template_back(start_server):
    server = start_server({"maxFrozen": 0})
    name = server.deploy(sleeper())
    wait_until(lambda: pool_of(server)["ready"] > 0)
    assert start_kind(server, name) == "pool"
    call_each_instance(server, name, 4)
    assert [instance["start"] for instance in instances(server, name)] == [
        "pool",
        "fork",
        "fork",
        "fork",
    ]


def test_an_empty_pool_means_a_direct_start_and_then_a_larger_pool(start_server):
    server = start_server()
    name = server.deploy(sleeper(), "--no-fork")
    wait_until(lambda: pool_of(server)["ready"] == pool_of(server)["target"] == 2)

    replies = call_each_instance(server, name, 12)
    assert {reply.status for reply in replies} == {200}
    assert {instance["start"] for instance in instances(server, name)} == {"thaw", "pool", "fresh"}
    wait_until(lambda: pool_of(server)["ready"] == pool_of(server)["target"] > 4)


def test_only_runtimes_in_use_have_a_pool(start_server):
    server = start_server()
    assert server.node()["pools"] == []
    name = server.deploy(HELLO)
    assert [pool["runtime"] for pool in server.node()["pools"]] == ["python"]
    server.cli("delete", "function", name)
    wait_until(lambda: server.node()["pools"] == [])


def test_later_loads_get_the_compile_cache_that_the_deploy_made(start_server):
    server = start_server({"maxFrozen": 0})
    files = {
        "main.py": """
            import sys
            compiled = []
            sys.addaudithook(lambda event, args: event == "compile" and compiled.append(args[1]))
            import helper
            print("compiled", [name for name in compiled if "helper" in str(name)])
            handler = lambda event, context: helper.ANSWER
        """,
        "helper.py": "ANSWER = 'cached'",
    }
    name = server.deploy(files)
    wait_until(lambda: list((server.data / "cache").glob("*/*.compiled")))
    assert server.get(f"/{name}").text == "cached"
    lines = wait_until(lambda: len(server.logs(name)) == 2 and server.logs(name))
    assert [line["text"] for line in lines] == ["compiled ['/function/helper.py']", "compiled []"]


def test_a_function_that_stops_loading_backs_off_and_recovers(start_server):
    server = start_server({"maxFrozen": 0})
    source = """
        import socket
        print("loading")
        socket.create_connection(("127.0.0.1", PORT)).close()
        handler = lambda event, context: "up"
    """
    with socket.create_server(("127.0.0.1", 0)) as database:
        port = database.getsockname()[1]
        name = server.deploy(source.replace("PORT", str(port)))

    began = time.monotonic()
    while time.monotonic() - began < 2:
        reply = server.get(f"/{name}")
        assert (reply.status, reply.headers["Kaon-Error"]) == (503, "load-failed")
    status = server.cli("status", name, check=False).stdout
    assert "times in a row" in status
    assert "ConnectionRefusedError" in status
    assert sum(line["text"] == "loading" for line in server.logs(name)) <= 1 + 3

    with socket.create_server(("127.0.0.1", port)):
        wait_until(lambda: server.get(f"/{name}").text == "up")
    assert server.activity(name)["problems"] == []


def test_a_minimum_instance_that_keeps_crashing_backs_off(server):
    source = (
        "console.log('up'); setTimeout(() => process.exit(3), 200); exports.handler = () => 'ok';"
    )
    name = server.deploy(source, "--min", "1", file="index.js")

    def problem():
        return next((text for text in server.activity(name)["problems"] if "4 times" in text), None)

    assert "exited with status 3" in wait_until(problem, 20)
    assert "backing off" in server.cli("status", name, check=False).stdout
    starts = [line for line in server.logs(name) if line["text"] == "up"]
    assert len(starts) <= 5
    server.cli("delete", "function", name)


def test_a_load_that_crashes_tells_how(server):
    source = server.write(
        {"main.py": "import os, sys\nprint('no database', file=sys.stderr)\nos._exit(7)"}
    )
    result = server.cli("deploy", source, check=False)
    assert result.returncode == 1
    assert "exited with status 7 while loading" in result.stderr
    assert "no database" in result.stderr


def test_a_missing_secret_fails_the_deploy_until_the_next_one(server):
    source = server.write({"main.py": HELLO})
    result = server.cli("deploy", source, "--secret", "belated", check=False)
    assert result.returncode == 1
    assert "belated" in result.stderr
    server.cli("secret", "set", "belated", "key=value")
    server.cli("deploy", source, "--secret", "belated")
    assert server.cli("call", source.name).stdout.strip() == "hello"


def test_status_shows_each_start_with_its_kind_and_phases(server):
    name = server.deploy(HELLO)
    server.get(f"/{name}")
    load, fork = wait_until(lambda: len(starts := server.activity(name)["starts"]) == 2 and starts)
    assert (load["template"], fork["kind"]) == (True, "fork")
    assert {"wait", "send" if CLUSTER else "mount", "load"} <= {
        phase["name"] for phase in load["phases"]
    }
    for start in (load, fork):
        assert sum(phase["us"] for phase in start["phases"]) == start["totalUs"]
    shown = server.cli("status", name).stdout
    assert "fork" in shown
    assert "0 -> 1" in shown


def test_code_whose_forks_die_loads_afresh_and_status_says_why(server):
    name = server.deploy(sleeper("os.register_at_fork(after_in_child=lambda: os._exit(9))"))
    assert {reply.status for reply in call_each_instance(server, name, 3)} == {200}
    assert "exited with status 9" in server.activity(name)["notes"][0]


def test_a_pinned_old_revision_gets_a_changed_secret(server):
    server.cli("secret", "set", "pinned", "value=old")
    source = "handler = lambda *_: open('/secrets/default/pinned/value').read()"
    name = server.deploy(source, "--secret", "pinned")
    server.deploy(HELLO, name=name)
    wait_until(lambda: [each["revision"] for each in server.activity(name)["frozen"]] == [2])
    assert server.cli("call", f"{name}@1").stdout.strip() == "old"
    server.cli("secret", "set", "pinned", "value=new", timeout=10)
    assert server.cli("call", f"{name}@1").stdout.strip() == "new"
