"""What each role counts, and the commands that show it. These run against a cluster too."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from api_support import refused
from guard_support import Route, bearer
from harness import REPOSITORY, unique, wait_until
from metrics_support import scrape
from terminal import on_terminal
from trigger_support import Answer, Workbench

OBLIGING = """
    import os, time

    def handler(event, context):
        if "raise" in event.query:
            raise ValueError("as asked")
        if "exit" in event.query:
            os._exit(3)
        began = time.process_time()
        while time.process_time() < began + float(event.query.get("burn", 0)):
            pass
        return context.response("", int(event.query.get("status", 200)))
"""


def scrape_when(server, condition, what):
    """A reply can reach its caller a moment before the call ends, and so before it is counted."""
    return wait_until(lambda: condition(found := scrape(server)) and found, 30, what, pause=0.05)


def after_calls(server, name, count):
    def has_all(found):
        return (found.sum("calls_total", function=name) or 0) >= count

    return scrape_when(server, has_all, f"{count} calls of {name}")


def test_known_calls_give_exact_counts(server):
    name = server.deploy(OBLIGING, "--max", 1)
    assert scrape(server).sum("calls_total", function=name) is None
    queries = ["burn=0.3", "", "", "status=404", "status=404", "status=503", "raise=1", "exit=1"]
    replies = [server.get(f"/{name}?{query}") for query in queries[:-1]]
    cpu = scrape_when(
        server,
        lambda found: found.sum("function_cpu_seconds_total", function=name) >= 0.27,
        "the CPU time",
    )
    assert cpu.sum("function_cpu_seconds_total", function=name) < 2
    assert cpu.sum("instances", function=name) == 1
    assert 100_000 < cpu.sum("function_memory_bytes", function=name) < 2**28

    replies.append(server.get(f"/{name}?{queries[-1]}"))
    after_calls(server, name, 8)
    found = scrape_when(
        server, lambda found: found.sum("instance_failures_total", function=name), "the crash"
    )
    found.check()
    ours = {"namespace": "default", "function": name}
    codes = {"200": 3, "404": 2, "500": 1, "502": 1, "503": 1}
    assert found.by("code", "calls_total", **ours) == codes
    assert found.by("error", "call_errors_total", **ours) == {"handler": 1, "crashed": 1}
    failures = {"crashed": 1, "out-of-memory": 0, "load-failed": 0}
    assert found.by("reason", "instance_failures_total", **ours) == failures
    assert found.sum("cold_calls_total", **ours) == sum("Kaon-Start" in r.headers for r in replies)
    assert found.sum("calls_running", **ours) == found.sum("calls_waiting", **ours) == 0

    buckets = found.by("le", "call_duration_seconds_bucket", **ours)
    assert buckets["+Inf"] == found.sum("call_duration_seconds_count", **ours) == 8
    assert buckets["0.25"] <= 7 and found.sum("call_duration_seconds_sum", **ours) >= 0.3

    def starts_agree():
        kinds = [start["kind"] for start in server.activity(name)["starts"]]
        counted = scrape(server).by("kind", "starts_total", **ours)
        return len(kinds) >= 1 and counted == {kind: kinds.count(kind) for kind in kinds}

    wait_until(starts_agree, what="the starts of `kaon status`")

    server.cli("delete", "function", name)
    server.api("POST", "/v1/sync")
    assert f'function="{name}"' not in scrape(server).text


def test_a_function_cannot_make_series_without_end(server):
    name = server.deploy(OBLIGING)
    for status in range(400, 480):
        server.get(f"/{name}?status={status}")
    found = after_calls(server, name, 80)
    for process in found.by("process", "calls_total", function=name):
        assert len(found.by("code", "calls_total", function=name, process=process)) <= 25
    codes = found.by("code", "calls_total", function=name)
    assert sum(codes.values()) == 80 and codes["400"] == 1 and codes["4xx"] > 1


def test_requests_that_never_become_calls_are_counted(server):
    name = server.deploy(OBLIGING, route=False)
    guards = ("auth=apiKey", "maxBody=4", "rateLimit=2/1h", "rateBy=route")
    key = "a-key-that-is-long-enough"
    route = Route(server, name, *guards, values={"ci": key})
    assert route.get().status == 401
    assert route.post(b"too long", bearer(key)).status == 413
    wait_until(lambda: route.get(bearer(key)).status == 429, 30, "the rate limit")
    server.cli("trigger", "pause", route.name)
    assert route.get().status == 503

    before = scrape(server).sum("unmatched_requests_total", code="404") or 0
    assert server.get(f"/{unique()}").status == 404
    found = scrape(server)
    found.check()
    assert found.sum("unmatched_requests_total", code="404") > before
    codes = found.by("code", "refused_requests_total", namespace="default", trigger=route.name)
    assert codes == {"401": 1, "413": 1, "429": 1, "503": 1}

    server.cli("delete", "trigger", route.name)
    server.api("POST", "/v1/sync")
    assert route.name not in scrape(server).text


def test_calls_that_wait_and_run_are_seen_meanwhile(server):
    release = threading.Event()
    with Workbench(server) as workbench, ThreadPoolExecutor(3) as callers:
        try:
            name = workbench.function(lambda _: release.wait() and None, "--max", 1).name
            calls = [callers.submit(server.api, "GET", f"functions/{name}/invoke") for _ in "abc"]

            def are_held(found):
                running = found.sum("calls_running", function=name)
                return (running, found.sum("calls_waiting", function=name)) == (1, 2)

            assert (
                scrape_when(server, are_held, "three calls").sum("calls_total", function=name)
                is None
            )
        finally:
            release.set()
        assert [call.result().status for call in calls] == [200] * 3
        assert after_calls(server, name, 3).sum("call_wait_seconds_total", function=name) > 0


def test_events_are_counted_with_their_lag_and_dead_letters(server):
    with Workbench(server) as workbench:
        function = workbench.function(lambda call: Answer(status=int(call.body)))
        topic = unique("topic")
        trigger = workbench.trigger(
            "queue", [f"topic={topic}"], function, retries=1, backoff="10ms"
        )
        trigger.patch(paused=True)
        trigger.wait_for_state("paused")
        for status in ("200", "200", "200", "500"):
            assert server.api("POST", f"topics/{topic}/events", status).status == 202
        ours = {"trigger": trigger.name}
        held = scrape_when(server, lambda found: found.sum("lag_events", **ours) == 4, "the lag")
        assert held.by("function", "lag_events", **ours) == {function.name: 4}
        assert held.sum("queue_events", namespace="default", state="due") >= 4
        assert 0 < held.sum("queue_used_bytes") < held.sum("queue_limit_bytes")

        trigger.patch(paused=False)
        done = scrape_when(server, lambda found: found.sum("lag_events", **ours) == 0, "no lag")
        done.check()
        outcomes = {"succeeded": 3, "retrying": 1, "dead-lettered": 1}
        assert done.by("outcome", "events_total", **ours) == outcomes
        assert done.sum("dead_letters", namespace="default") >= 1
        assert done.sum("up", role="trigger-queue") == 1
        server.api("DELETE", f"dead-letters?trigger={trigger.name}")
    server.api("POST", "/v1/sync")
    assert trigger.name not in scrape(server).text


def test_a_namespace_has_its_own_figures_as_data(server):
    namespace = unique("ns")
    space = f"/v1/namespaces/{namespace}"
    name = server.deploy(OBLIGING, "-n", namespace, route=False)
    server.api("POST", f"{space}/topics/unwanted/events", "kept")
    delayed = server.api(
        "POST", f"{space}/functions/{name}/invoke", headers={"Prefer": "respond-async"}
    )
    assert server.api("GET", delayed.headers["Location"] + "?wait=60s").status == 200
    after_calls(server, name, 1)

    data = server.read(f"{space}/metrics")
    assert {item["labels"]["namespace"] for item in data["items"]} == {namespace}
    found = {(item["name"], item["labels"].get("state")): item for item in data["items"]}
    assert found["kaon_calls_total", None]["value"] == 1
    assert found["kaon_queue_events", "due"]["value"] == 1
    assert found["kaon_dead_letters", None]["value"] == 0
    buckets = found["kaon_call_duration_seconds", None]["buckets"]
    assert (sum(buckets), len(buckets)) == (1, len(data["bounds"]) + 1)
    server.api("DELETE", f"{space}/topics/unwanted")
    refused(server.api("GET", "/v1/namespaces/No/metrics"), 404)


def test_the_manual_lists_exactly_the_metrics(server):
    manual = (REPOSITORY / "docs/metrics.md").read_text()
    listed = re.findall(r"^\| `(kaon_\w+)`", manual, re.MULTILINE)
    assert sorted(listed) == sorted(scrape(server).families)


def test_top_shows_each_function(server):
    namespace = unique("ns")
    for name in "ab":
        server.deploy(OBLIGING, "-n", namespace, name=name, route=False)
    invoke = f"/v1/namespaces/{namespace}/functions/b/invoke"
    for query in ("", "", "raise=1"):
        server.api("GET", f"{invoke}?{query}")
    scrape_when(server, lambda found: found.sum("calls_total", namespace=namespace) == 3, "calls")

    def top(*words):
        return server.cli("top", "--interval", "100ms", *words).stdout

    heading, *rows = (line.split() for line in top("-n", namespace, "--sort", "name").splitlines())
    shown = [dict(zip(heading, row, strict=True)) for row in rows]
    assert [(row["NAME"], row["CALLS"], row["FAILED"], row["P99"]) for row in shown] == [
        ("a", "0", "0", "-"),
        ("b", "3", "1", "-"),
    ]
    assert f"\n{namespace}/b " in top("-A")
    assert [row["name"] for row in json.loads(top("a", "-n", namespace, "-o", "json"))] == ["a"]

    def has_rates():
        with ThreadPoolExecutor(1) as thread:
            printed = thread.submit(top, "-n", namespace, "-o", "json")
            while not printed.done():
                server.api("GET", invoke)
        first = json.loads(printed.result())[0]
        return first["callsPerSecond"] > 0 and first

    busy = wait_until(has_rates, 30)
    assert (busy["name"], busy["failedPerSecond"]) == ("b", 0)
    assert 0 < busy["p50Seconds"] <= busy["p99Seconds"] and busy["memoryBytes"] > 0

    with on_terminal(server, "top", "-n", namespace, "--interval", "100ms") as (_, printed):
        wait_until(lambda: printed().count("\x1b[2JNAME") >= 2, 30, "the table to be drawn again")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("absent", 1, "absent"),
        ("--sort size", 2, "--sort must be calls"),
        ("--interval 1ms", 2, "at least 100ms"),
        ("--interval soon", 2, "--interval"),
        ("a -A", 2, "not both"),
    ],
)
def test_top_says_what_is_wrong(server, words, status, message):
    result = server.cli("top", *words.split(), check=False)
    assert result.returncode == status and message in result.stderr
