"""The autoscaler on a real server. The simulator tests the decisions alone."""

import os
import time

from harness import scaled, wait_until
from load import WORKER, clients, count, highest, reasons
from machine import all_at_once, instances, wait_for_zero


def test_a_burst_of_waiting_calls_gets_an_instance_each(server):
    name = server.deploy(WORKER, "--max", "40", "--idle", "1s")
    replies = all_at_once(40, lambda _: server.get(f"/{name}?sleep={scaled(2)}"))
    assert {reply.headers["Kaon-Start"] for reply in replies} == {"fork"}
    assert count(server, name) == 40
    assert "concurrency" in reasons(server, name)
    wait_for_zero(server, name)
    assert "idle for 1s" in reasons(server, name)


def test_min_is_kept_warm_and_replaced(server):
    name = server.deploy(WORKER, "--min", "2", "--idle", "100ms")
    wait_until(lambda: [i.get("pid", 0) > 0 for i in instances(server, name)] == [True, True])
    assert server.get(f"/{name}").headers["Kaon-Start"] is None

    victim = instances(server, name)[0]
    os.kill(victim["pid"], 9)
    wait_until(lambda: len({i["id"] for i in instances(server, name)} - {victim["id"]}) == 2)
    assert "SIGKILL" in server.cli("status", name).stdout

    server.cli("deploy", "--name", name, "--min", "0")
    wait_for_zero(server, name)


def test_it_scales_down_in_steps_without_failing_a_call(server):
    name = server.deploy(WORKER, "--idle", "2s")
    with clients(server, f"/{name}?sleep=0.05", 1) as statuses:
        all_at_once(11, lambda _: server.get(f"/{name}?sleep=0.5"))
        assert count(server, name) >= 8
        wait_until(lambda: count(server, name) <= 2, 20)
    assert set(statuses) == {200}
    steps = [d for d in server.activity(name)["decisions"] if d["to"] < d["from"]]
    assert len(steps) >= 2


def test_lowering_max_drains_first(server):
    name = server.deploy(WORKER, "--max", "4")
    with clients(server, f"/{name}?sleep=0.3", 4) as statuses:
        wait_until(lambda: count(server, name) == 4)
        server.cli("deploy", "--name", name, "--max", "1")
        wait_until(lambda: count(server, name) == 1)
    assert set(statuses) == {200}


def test_a_change_of_concurrency_replaces_instances_without_a_revision(server):
    name = server.deploy(WORKER, "--max", "1")
    server.get(f"/{name}")
    server.cli("deploy", "--name", name, "--concurrency", "4")
    all_at_once(4, lambda _: server.get(f"/{name}?sleep=0.2"))

    def shapes():
        return [(instance["revision"], instance["slots"]) for instance in instances(server, name)]

    wait_until(lambda: shapes() == [(1, 4)], 60)


def test_the_rps_signal_follows_the_rate(server):
    name = server.deploy(
        WORKER, "--metric", "rps", "--target", "5", "--max", "3", "--concurrency", "8"
    )
    with clients(server, f"/{name}?sleep=0.02", 1):
        wait_until(lambda: count(server, name) == 3, 20)
    assert "rps:" in reasons(server, name)


def test_the_backlog_signal_lets_that_many_wait(server):
    name = server.deploy(WORKER, "--metric", "backlog", "--target", "3")
    with clients(server, f"/{name}?sleep=0.2", 12):
        wait_until(lambda: count(server, name) == 3)
        assert highest(lambda: count(server, name), 1) <= 4
    assert "backlog:" in reasons(server, name)


def test_the_latency_signal_adds_instances_only_to_meet_its_target(server):
    lax = server.deploy(WORKER, "--metric", "latency", "--target", "30s")
    strict = server.deploy(WORKER, "--metric", "latency", "--target", "60ms")
    for name in (lax, strict):
        server.get(f"/{name}?sleep=0.05")
        wait_until(lambda name=name: server.activity(name)["active"] == 0)
    time.sleep(0.3)
    with clients(server, f"/{lax}?sleep=0.05", 6), clients(server, f"/{strict}?sleep=0.05", 6):
        wait_until(lambda: count(server, strict) >= 5)
        assert highest(lambda: count(server, lax), 1) == 1
    assert "latency:" in reasons(server, strict)


def test_the_load_of_several_routers_is_summed(start_server):
    server = start_server({"routers": 3})
    name = server.deploy(WORKER)
    with clients(server, f"/{name}?sleep=0.3", 9) as statuses:
        wait_until(lambda: count(server, name) >= 9)
    assert set(statuses) == {200}


def test_no_instance_is_added_while_the_cpus_are_full(server):
    """While the router waits for a CPU, instances idle and so measure as waiting ones. Long calls
    make that rare, and a trial that it spoils is repeated. Unlimited, each would reach --max."""
    cpus = len(os.sched_getaffinity(0))

    def is_held_back():
        name = server.deploy(WORKER, "--max", 10 * cpus)
        with clients(server, f"/{name}?compute=0.1", 10 * cpus) as statuses:
            wait_until(
                lambda: (
                    "the CPUs are full" in reasons(server, name) or count(server, name) > 3 * cpus
                )
            )
            most = highest(lambda: count(server, name), 2)
        assert set(statuses) == {200}
        server.cli("delete", "function", name)
        return cpus <= most <= 3 * cpus

    assert any(is_held_back() for _ in range(4))


def test_the_lag_of_triggers_adds_up_and_lapses(server):
    name = server.deploy(WORKER, "--metric", "backlog", "--target", "99", "--idle", "500ms")

    def report(trigger, lag):
        headers = {"Kaon-Trigger": trigger, "Kaon-Lag": str(lag)}
        assert server.api("POST", f"functions/{name}/invoke", headers=headers).status == 200

    def has_grown():
        report("orders", 150)
        report("refunds", 200)
        return count(server, name) >= 4

    assert server.get(f"/{name}", headers={"Kaon-Lag": "5000"}).status == 200
    wait_until(has_grown)
    assert max(decision["to"] for decision in server.activity(name)["decisions"]) == 4
    assert "backlog" in reasons(server, name)
    wait_for_zero(server, name)
