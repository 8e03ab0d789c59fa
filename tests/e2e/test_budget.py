"""Sharing the machine's memory, and its turns to load, among functions."""

import re
from contextlib import closing

from harness import connect, wait_until
from load import WORKER, clients, count, highest, reasons
from machine import all_at_once, has_cgroups, instances, wait_for_zero

MIB = 1 << 20
HEAVY = "hoard = b'x' * ({} << 20)\nhandler = lambda event, context: 'heavy'"


def test_past_the_memory_budget_calls_queue(start_server):
    server = start_server({"memoryBudget": "200Mi"})
    name = server.deploy(WORKER)
    with clients(server, f"/{name}?mib=40&sleep=0.2", 12) as statuses:
        wait_until(lambda: count(server, name) >= 3)
        wait_until(lambda: "memoryBudget" in server.cli("status", name, check=False).stdout)

        def really_used():
            return sum(instance.get("memoryBytes", 0) for instance in instances(server, name))

        assert highest(really_used, 2) <= 200 * MIB
    assert set(statuses) == {200}


def test_frozen_and_then_idle_instances_make_room(start_server):
    server = start_server({"memoryBudget": "200Mi"})
    asleep = server.deploy("hoard = b'x' * (50 << 20)\nhandler = print")
    idle, busy = server.deploy(WORKER), server.deploy(WORKER)
    server.get(f"/{idle}?mib=70")
    assert server.activity(asleep)["frozen"]

    with clients(server, f"/{busy}?mib=30&sleep=0.2", 3):
        wait_until(lambda: count(server, busy) == 3 and not server.activity(asleep)["frozen"])
        assert count(server, idle) == 1
        with clients(server, f"/{busy}?mib=30&sleep=0.2", 2):
            wait_until(lambda: count(server, busy) == 5 and count(server, idle) == 0)
    assert "the memory budget is full" in reasons(server, idle)


def test_a_flooded_function_does_not_starve_another(start_server):
    server = start_server({"memoryBudget": "200Mi"})
    flooded, other = server.deploy(WORKER), server.deploy(WORKER)
    with clients(server, f"/{flooded}?mib=30&sleep=0.2", 20) as statuses:
        wait_until(lambda: server.activity(flooded)["problems"])
        with clients(server, f"/{other}?mib=30&sleep=0.2", 20) as others:
            wait_until(lambda: count(server, other) >= 2 and len(others) > 20, 20)
            assert count(server, flooded) >= 2
    assert set(statuses + others) == {200}


def test_more_cold_functions_than_fit_all_get_their_turn(start_server):
    server = start_server({"memoryBudget": "100Mi"})
    names = [server.deploy(HEAVY.format(30) + f"  # {n}") for n in range(8)]
    server.stop()  # so that their sizes are unknown
    server.start()
    replies = all_at_once(24, lambda n: server.get(f"/{names[n % 8]}"))
    assert {reply.text for reply in replies} == {"heavy"}
    wait_until(lambda: server.node()["memory"]["usedBytes"] <= 100 * MIB)


def test_min_is_reached_whatever_the_limit(start_server):
    server = start_server({"memoryBudget": "200Mi"})
    name = server.deploy(WORKER, "--min", "3", "--memory", "1Gi")
    wait_until(lambda: count(server, name) == 3)


def test_a_function_that_fills_the_budget_can_still_be_changed(start_server):
    server = start_server({"memoryBudget": "100Mi"})
    server.cli("secret", "set", "key", "value=old")
    source = HEAVY.format(70).replace("'heavy'", "open('/secrets/default/key/value').read()")
    name = server.deploy(source, "--min", "1", "--secret", "key")
    server.cli("secret", "set", "key", "value=new")
    assert server.get(f"/{name}").text == "new"
    server.deploy(HEAVY.format(88), name=name)
    assert server.get(f"/{name}").text == "heavy"


def test_a_deploy_that_finds_no_memory_fails_and_says_so(start_server):
    server = start_server({"memoryBudget": "100Mi"})
    server.get("/" + server.deploy(HEAVY.format(95), "--min", "1"))
    source = server.write({"main.py": WORKER})
    result = server.cli("deploy", source, "--load-timeout", "1s", check=False)
    assert result.returncode == 1
    assert "memoryBudget is full" in result.stderr


def test_idle_instances_make_room_while_a_sibling_is_in_a_long_call(start_server):
    server = start_server({"memoryBudget": "140Mi"})
    first, second = server.deploy(WORKER), server.deploy(HEAVY.format(40))
    with clients(server, f"/{first}?mib=38&sleep=0.2", 3):
        wait_until(lambda: count(server, first) == 3 and not server.activity(second)["frozen"])
    with closing(connect(server.listen)) as long_call:
        long_call.request("GET", f"/{first}?sleep=25")
        assert server.get(f"/{second}", timeout=10).text == "heavy"


def test_what_forks_leave_in_tmp_is_counted_and_bounded(start_server):
    server = start_server()
    source = """
        import os

        def handler(event, context):
            with open(f"/tmp/{context.request_id}", "wb") as file:
                file.write(bytes(25 << 20))
            return str(len(os.listdir("/tmp")))
    """
    name = server.deploy(source, "--memory", "64Mi", "--idle", "100ms")
    files = []
    for _ in range(4):
        files.append(int(server.get(f"/{name}").text))
        wait_for_zero(server, name)
        if files == [1, 2] and has_cgroups(server):
            wait_until(lambda: server.node()["memory"]["usedBytes"] > 50 * MIB)
    # Without a cgroup nothing counts it, and only tmpSize bounds it.
    assert files == ([1, 2, 3, 1] if has_cgroups(server) else [1, 2, 3, 4])


def test_a_function_that_keeps_crashing_holds_up_no_deploy(start_server):
    server = start_server()
    source = "setTimeout(() => process.exit(3), 100); exports.handler = () => 'ok';"
    name = server.deploy(source, "--min", "6", file="index.js")

    def backs_off():
        problems = str(server.activity(name)["problems"])
        return re.search(r"\b[5-9] times in a row; backing off", problems)

    wait_until(backs_off, 30)
    server.deploy(WORKER)
    assert backs_off()
