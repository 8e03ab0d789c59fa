"""Canary releases. The rules of a verdict are tested in tests/unit/executor/verdict_test.c."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import scaled, unique, wait_until
from trigger_support import Answer, Recorder, numbered

CODE = """
    import itertools, os, time

    count = itertools.count(1)

    def handler(event, context):
        time.sleep(float(os.environ.get("DELAY", 0)))
        if next(count) % int(os.environ.get("FAIL_EVERY", 10**9)) == 0:
            raise RuntimeError("broken")
        return str(context.revision)
"""

# No stall of the machine can make a canary seem slow under this.
PATIENT = ("--canary-max-slowdown", "1000000")
HELD = ("--canary-interval", "1h")


def release(server, name, *flags):
    return server.cli("deploy", "--name", name, *flags)


def status_of(server, name):
    return server.read(f"functions/{name}")["status"]


def canary_of(server, name):
    return status_of(server, name).get("canary", {})


def answers(server, name, count):
    """How many of that many calls each revision took."""
    return Counter(server.get(f"/{name}").text for _ in range(count))


def audited(server, name):
    """What the audit log says that the platform did by itself."""
    records = server.api("GET", "audit?token=controller").json()["items"]
    return [r["change"] for r in records if r["path"].endswith(f"/functions/{name}/canary")]


def call_until_it_ends(server, name, calls_at_once=1):
    with ThreadPoolExecutor(calls_at_once) as pool:

        def ended():
            list(pool.map(lambda _: server.get(f"/{name}"), range(10)))
            canary = canary_of(server, name)
            return "finishedAt" in canary and canary

        return wait_until(ended, 60, "the canary to end")


def test_a_canary_that_fails_one_call_in_five_is_rolled_back(server):
    name = server.deploy(CODE, "--max", 1)
    rules = ("--canary-steps", "30,60", "--canary-interval", "100ms", *PATIENT)
    said = release(server, name, "--env", "FAIL_EVERY=5", *rules)
    assert "revision 2 is a canary" in said.stdout and "takes 30% of calls" in said.stderr

    canary = call_until_it_ends(server, name)
    assert (canary["phase"], canary["reason"], canary["weight"]) == ("RolledBack", "ErrorRate", 0)
    assert "calls failed" in canary["message"] and "maxErrors allows 5% more" in canary["message"]
    assert server.api("POST", "/v1/sync").status < 300
    waited = server.cli("canary", "wait", name, check=False)
    assert waited.returncode == 1 and canary["message"] in waited.stderr
    assert canary["message"] in server.cli("status").stdout
    assert json.loads(server.cli("status", name, "-o", "json").stdout)["state"] == "rolled back"
    wait_until(lambda: canary["message"] in server.cli("logs", name).stdout, what="a log line")
    assert audited(server, name) == [
        "revision 2 takes 30% of calls",
        f"revision 2 was rolled back: {canary['message']}",
    ]
    assert answers(server, name, 30) == {"1": 30}
    wait_until(
        lambda: {i["revision"] for i in server.activity(name)["instances"]} == {1},
        what="the canary's instance to go",
    )

    # Only what asks for the code again brings it back.
    assert "revision 2 is rolled back" in release(server, name, "--max", 2, *HELD).stdout
    assert "revision 3 is a canary" in release(server, name, "--canary").stdout


def test_a_slow_canary_is_rolled_back(server):
    name = server.deploy(CODE, "--max", 5)
    rules = ("--canary-steps", "50,51,52", "--canary-interval", "100ms", "--canary-min-calls", 10)
    release(server, name, "--env", f"DELAY={scaled(0.5)}", *rules)

    canary = call_until_it_ends(server, name, calls_at_once=10)
    assert (canary["phase"], canary["reason"]) == ("RolledBack", "Latency")
    assert "p90 latency" in canary["message"] and "maxSlowdown allows 2 " in canary["message"]
    assert status_of(server, name)["readyRevision"] == 1


def test_a_good_canary_from_a_manifest_reaches_everyone(server):
    name = unique()

    def apply(version):
        rules = "{steps: [25, 60, 100], interval: 100ms, minCalls: 5, maxSlowdown: 1000000}"
        manifest = f"""
            apiVersion: kaon/v1
            kind: Function
            metadata: {{name: {name}}}
            spec:
              runtime: python
              source: {{path: main.py}}
              env: {{V: {version}}}
              canary: {rules}
            ---
            apiVersion: kaon/v1
            kind: Trigger
            metadata: {{name: {name}}}
            spec: {{type: http, config: {{path: /{name}}}, functions: [{name}]}}
        """
        return server.cli("apply", "-f", server.write({"main.py": CODE, "app.yaml": manifest}))

    apply(1)
    assert "canary" not in status_of(server, name)
    assert "takes 25% of calls" in apply(2).stderr
    wait_until(lambda: canary_of(server, name)["reason"] == "TooFewCalls", what="it to ask")
    assert "waiting for calls" in server.cli("status", name).stdout

    with server.spawn("canary", "wait", name) as waiting:
        try:
            canary = call_until_it_ends(server, name)
            said = waiting.communicate(timeout=scaled(30))[0]
        finally:
            waiting.kill()
    assert (canary["phase"], canary["weight"]) == ("Promoted", 100)
    assert canary["message"].startswith("at 60%, 0 of its")
    assert waiting.returncode == 0 and "revision 2 was promoted" in said
    assert audited(server, name) == [
        "revision 2 takes 25% of calls",
        "revision 2 takes 60% of calls",
        f"revision 2 was promoted: {canary['message']}",
    ]
    assert answers(server, name, 20) == {"2": 20}
    wait_until(
        lambda: status_of(server, name)["conditions"][0]["message"] == "revision 2 is serving"
    )
    assert "unchanged" in apply(2).stdout

    server.cli("rollback", name)
    assert answers(server, name, 5) == {"3": 5}
    assert server.read(f"functions/{name}")["spec"]["env"] == {"V": "1"}


def test_the_operator_has_the_last_word(server):
    name = server.deploy(CODE, "--canary-steps", 50, *HELD)
    refused = server.cli("canary", "promote", name, check=False)
    assert refused.returncode == 1 and "has no canary" in refused.stderr

    def standing():
        status = status_of(server, name)
        canary = status.get("canary", {})
        return status["readyRevision"], canary.get("revision"), canary.get("phase")

    release(server, name, "--env", "V=2")
    assert {server.cli("call", f"{name}@{n}").stdout.strip() for n in (1, 2)} == {"1", "2"}
    release(server, name, "--env", "V=3")
    assert standing() == (1, 3, "Running")
    assert set(answers(server, name, 100)) == {"1", "3"}

    assert "revision 1 takes all calls" in server.cli("canary", "abort", name).stdout
    assert answers(server, name, 10) == {"1": 10}
    server.cli("canary", "retry", name)
    assert standing() == (1, 4, "Running")
    server.cli("canary", "promote", name)
    assert standing() == (4, 4, "Promoted") and answers(server, name, 10) == {"4": 10}
    assert server.api("POST", f"functions/{name}/canary/abort").status == 409

    broken = server.cli("deploy", "--name", name, "--handler", "main.absent", check=False)
    assert "Revision 4 is still serving" in broken.stderr and standing() == (4, 5, "Pending")
    assert "has not loaded" in server.cli("canary", "promote", name, check=False).stderr
    assert "failed to load" in server.cli("canary", "wait", name, check=False).stderr

    release(server, name, "--unset", "handler", "--canary-deadline", "1ms")
    release(server, name, "--canary-interval", "100ms")
    wait_until(lambda: canary_of(server, name)["reason"] == "Deadline", what="the deadline")

    release(server, name, "--env", "V=7", "--unset", "canary-deadline")
    server.cli("rollback", name)
    assert standing() == (8, None, None)
    release(server, name, "--env", "V=9")
    release(server, name, "--unset", "canary")
    assert standing() == (9, None, None) and answers(server, name, 10) == {"9": 10}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--canary-steps 50,10", "--canary-steps: must rise"),
        ("--canary-steps 100", "needs a step below 100"),
        ("--canary-steps 0,5", "must be at least 1"),
        ("--canary-max-errors 101%", "--canary-max-errors: must be a percentage"),
        ("--canary-max-slowdown 0.5", "--canary-max-slowdown: must be a factor"),
        ("--canary --unset canary", "cannot go with"),
    ],
)
def test_bad_rules_are_refused(server, flags, complaint):
    source = server.write({"main.py": CODE})
    result = server.cli("deploy", source, *flags.split(), check=False)
    assert result.returncode == 2 and complaint in result.stderr


def test_a_canary_outlasts_every_restart(module_server):
    server = module_server
    name = server.deploy(CODE)
    release(server, name, "--env", "V=2", "--canary-steps", 20, *HELD, *PATIENT)
    assert answers(server, name, 100) == {"1": 80, "2": 20}

    def counted():
        step = server.activity(name)["canary"]
        return step["old"]["calls"], step["new"]["calls"]

    wait_until(lambda: counted() == (80, 20), what="the routers' counts")
    assert "revision 2: 20 calls, 0 failed" in server.cli("status", name).stdout

    server.kill()
    server.start()
    assert answers(server, name, 100) == {"1": 80, "2": 20}
    for role in ("router", "controller", "executor"):
        server.kill_role(role)
    release(server, name, "--canary-interval", "100ms")
    assert call_until_it_ends(server, name)["phase"] == "Promoted"


class Feed:
    """A function on a topic, whose two revisions report to recorders of their own."""

    def __init__(self, workbench, answer, *flags):
        self.server, self.topic = workbench.server, unique("topic")
        self.old = workbench.function(None, "--max", 1)
        self.new = workbench.enter_context(Recorder(answer, self.server.host))
        self.name = self.old.name
        sink = f"SINK_PORT={self.new.server_address[1]}"
        release(self.server, self.name, "--env", sink, *HELD, *flags)
        config = [f"topic={self.topic}"]
        self.trigger = workbench.trigger("queue", config, self.old, retries=1, backoff="10ms")

    def publish(self, numbers):
        for body in numbered(numbers):
            assert self.server.api("POST", f"topics/{self.topic}/events", body).status == 202


def test_queued_events_follow_the_split_and_what_the_canary_fails_is_retried_elsewhere(workbench):
    def refuse_odd_ones(call):
        return Answer(status=400 if call.number % 2 else 200)

    feed = Feed(workbench, refuse_odd_ones, "--canary-steps", 30, "--canary-max-errors", 100)
    feed.publish(range(100))

    def done():
        return feed.old.numbers() + [n for n in feed.new.numbers() if n % 2 == 0]

    wait_until(lambda: len(done()) >= 100, 30, "every event to succeed")
    assert sorted(done()) == list(range(100))
    assert [call.attempt for call in feed.new.calls] == [1] * 30
    retried = sorted(call.number for call in feed.old.calls if call.attempt == 2)
    assert retried == sorted(n for n in feed.new.numbers() if n % 2)


def test_no_event_is_lost_to_a_canary_that_fails_them_all(workbench):
    feed = Feed(workbench, lambda call: Answer(status=400), "--canary-steps", 50)
    feed.publish(range(100))
    feed.old.wait_for_numbers(range(100))
    wait_until(lambda: canary_of(feed.server, feed.name)["reason"] == "ErrorRate")
    feed.trigger.wait_for_lag(0)
    assert feed.trigger.dead_letters() == []


def test_calls_that_wait_for_a_canary_move_when_it_is_rolled_back(workbench):
    let_go = threading.Event()

    def hang(call):
        let_go.wait(scaled(60))

    feed = Feed(workbench, hang, "--canary-steps", 99, "--timeout", "10m")
    server, path = feed.server, f"functions/{feed.name}/invoke"

    with ThreadPoolExecutor(5) as pool:
        try:
            replies = [pool.submit(server.api, "POST", path, b"%d" % n) for n in range(5)]
            feed.new.wait_for(1)
            wait_until(lambda: server.activity(feed.name)["waiting"] >= 3, what="calls to wait")
            server.cli("canary", "abort", feed.name)
            feed.old.wait_for(4)
        finally:
            let_go.set()
    assert [reply.result().status for reply in replies] == [200] * 5
    assert sorted(feed.old.numbers() + feed.new.numbers()) == list(range(5))


def test_schedules_and_async_calls_follow_the_split_too(workbench):
    feed = Feed(workbench, None, "--canary-steps", 99)
    timer = workbench.trigger("cron", ["schedule=0 0 29 2 *", "overlap=allow"], feed.old)
    later = {"Prefer": "respond-async"}
    for _ in range(2):
        feed.server.cli("trigger", "fire", timer.name)
        feed.server.api("POST", f"functions/{feed.name}/invoke", b"later", headers=later)

    # Only one call in a hundred misses it.
    calls = feed.new.wait_for(3)
    assert {call.body == b"later" for call in calls} == {True, False}
