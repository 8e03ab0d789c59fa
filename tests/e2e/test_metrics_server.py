"""Metrics as an operator meets them: with Prometheus itself, and when processes are in trouble."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
import yaml

from api_support import refused
from brokers.redis import Redis
from harness import REPOSITORY, request, scaled, unique, wait_until
from metrics_support import Scrape, promtool, scrape
from scripted_builds import Gate, write_runtime
from test_metrics import OBLIGING, after_calls, scrape_when
from trigger_support import frozen

MONITORING = REPOSITORY / "deploy/monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
GROUPS = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]


def all_up(server):
    def are_up(found):
        return set(found.by("process", "up").values()) == {1}

    return scrape_when(server, are_up, "every process")


def test_each_alert_fires_on_its_example_and_no_other():
    promtool("test", "rules", MONITORING / "alerts_test.yaml")
    tested = re.findall(r'alertname="(\w+)"', (MONITORING / "alerts_test.yaml").read_text())
    assert set(tested) == {rule["alert"] for rule in RULES}


def test_the_dashboard_and_the_alerts_name_only_metrics_that_exist(module_server):
    variables = [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    text = " ".join([*QUERIES, *variables, *(rule["expr"] for rule in RULES)])
    named = {name.removesuffix("_bucket") for name in re.findall(r"kaon_\w+", text)}
    assert named and named <= set(scrape(module_server).families)


@contextmanager
def prometheus(server, folder):
    """Runs it with the configuration that we ship, but quicker. Yields a way to ask it."""
    config = (MONITORING / "prometheus.yaml").read_text()
    config = config.replace("127.0.0.1:8090", server.api_address)
    config = config.replace("15s", "1s")
    (folder / "prometheus.yaml").write_text(config)
    token = server.cli("token", "create", "prometheus", "--role", "view", "--all-namespaces")
    (folder / "kaon.token").write_text(token.stdout)
    shutil.copy(MONITORING / "alerts.yaml", folder)
    command = ["prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=log
        )

    def address_once_ready():
        said = (folder / "log").read_text()
        assert process.poll() is None, said
        found = re.search(r'"Listening on" address=(\S+)', said)
        return "ready to receive web requests" in said and found and found[1]

    def ask(path, **parameters):
        reply = request(address, "GET", f"/api/v1/{path}?{urlencode(parameters)}")
        assert reply.status == 200, reply
        return reply.json()["data"]

    try:
        address = wait_until(address_once_ready, 60, "Prometheus")
        yield ask
    finally:
        process.kill()
        process.wait(scaled(30))


def test_prometheus_scrapes_a_server_and_fills_the_dashboard(workbench, tmp_path):
    server = workbench.server
    name = server.deploy(OBLIGING)
    for query in ("", "", "", "raise=1", "exit=1"):
        server.get(f"/{name}?{query}")
    assert server.get("/no-route").status == 404
    server.cli("trigger", "pause", name)
    assert server.get(f"/{name}").status == 503
    workbench.trigger("queue", ["topic=wanted"], workbench.function())
    for topic in ("wanted", "unwanted"):
        server.api("POST", f"topics/{topic}/events", "an event")

    with prometheus(server, tmp_path) as ask:

        def results(query):
            query = re.sub(r"\$(job|namespace|function)", ".*", query)
            return ask("query", query=query.replace("$__rate_interval", "5m"))["result"]

        def value(query):
            return [result["value"][1] for result in results(query)]

        calls = f'sum(kaon_calls_total{{function="{name}"}})'
        wait_until(lambda: value(calls) == ["5"], 60, "a scrape", pause=0.1)
        for query in QUERIES:
            wait_until(lambda query=query: results(query), 30, query, pause=0.1)

        def rules_are_sound():
            rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
            return [rule["health"] for rule in rules] == ["ok"] * len(RULES)

        wait_until(rules_are_sound, 30, pause=0.1)


def test_every_process_reports_and_one_that_cannot_is_down(start_server):
    server = start_server({"routers": 2})
    found = all_up(server)
    processes = {"supervisor", "controller", "executor", "builder", "router-0", "router-1"}
    for name in ("up", "process_cpu_seconds_total", "process_open_fds", "process_max_fds"):
        assert set(found.by("process", name)) == processes
    assert min(found.by("process", "process_resident_memory_bytes").values()) > 100_000
    assert found.by("role", "up")["router"] == 2
    assert list(found.by("version", "version_info")) == server.cli("version").stdout.split()[1:]

    name = server.deploy(OBLIGING)
    for _ in range(20):
        server.get(f"/{name}")
    assert after_calls(server, name, 20).sum("calls_total") == 20

    # Each scrape now waits its 5 s, which also shows how many may wait at once.
    def one_is_refused():
        with ThreadPoolExecutor(10) as threads:
            top = threads.submit(server.api, "GET", "metrics")
            replies = list(threads.map(lambda _: server.api("GET", "/metrics"), range(9)))
        assert top.result().json()["complete"] is False
        return 429 in [reply.status for reply in replies] and replies

    with frozen(server.role_pid("builder")):
        replies = wait_until(one_is_refused, 60)
    assert sorted(reply.status for reply in replies) == [200] * 8 + [429]
    late = Scrape(next(reply for reply in replies if reply.status == 200))
    late.check()
    assert late.sum("up", process="builder") == 0 and late.sum("builds_running") is None

    started = all_up(server).by("process", "process_start_time_seconds")
    server.kill_role("controller")
    found = all_up(server)
    assert found.sum("calls_total") == 20
    again = found.by("process", "process_start_time_seconds")
    assert [process for process in started if again[process] != started[process]] == ["controller"]


def test_builds_and_failed_loads_are_counted(module_server):
    server, space = module_server, ("-n", unique("ns"))
    server.cli("apply", "-f", write_runtime(server), *space)
    gate = Gate()
    try:
        source = server.write({"main.py": "raise ValueError", "build.sh": gate.wait})
        server.cli("deploy", source, "--name", "f", "--no-wait", *space)
        with gate.holding():
            assert all_up(server).sum("builds_running") == 1
    finally:
        gate.close()
    failed_loads = {"namespace": space[1], "reason": "load-failed"}
    scrape_when(
        server,
        lambda found: found.sum("instance_failures_total", **failed_loads) == 1,
        "the load to fail",
    )
    source = server.write({"main.py": "", "build.sh": "exit 1"})
    assert server.cli("deploy", source, "--name", "f", *space, check=False).returncode == 1

    found = scrape(server)
    assert found.by("result", "builds_total") == {"succeeded": 1, "failed": 1, "cancelled": 0}
    assert found.sum("build_duration_seconds_count") == 2


@pytest.mark.broker
def test_a_brokers_trigger_says_whether_it_is_connected(workbench):
    server, stream = workbench.server, unique("stream")
    with Redis() as broker:
        trigger = workbench.trigger("redis", broker.config(stream), workbench.function())
        assert scrape(server).by("process", "trigger_connected") == {"trigger-redis": 1}
    scrape_when(server, lambda found: found.sum("trigger_connected") == 0, "the loss to show")

    trigger.delete()
    scrape_when(server, lambda found: "trigger-redis" not in found.text, "its controller to go")


def test_metrics_can_be_turned_off(start_server):
    server = start_server({"metrics": False})
    for path in "/metrics", "/v1/usage", "functions/any/usage":
        refused(server.api("GET", path), 404, "metrics: false")
    assert "metrics: false" in server.cli("top", check=False).stderr
