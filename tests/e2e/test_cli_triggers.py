"""The commands for triggers, topics, async calls and dead letters."""

import json
import re
import socket
import subprocess
import threading
import time

import pytest

from harness import BINARY, scaled, unique, wait_until
from terminal import on_terminal, running
from trigger_support import Answer, Trigger

ESCAPE = "\x1b]0;title\x07"
EVERY_BYTE = bytes(range(256))
BERLIN = ("schedule=30 2 * * *", "timezone=Europe/Berlin")
ECHO = """
    def handler(event, context):
        if event.query.get("raise"):
            raise ValueError("no good")
        body = event.body * int(event.query.get("times", 1))
        return context.response(body, int(event.query.get("status", 200)), {"x-seen": event.method})
"""
PIGEON = """
    apiVersion: kaon/v1
    kind: TriggerType
    metadata: {name: pigeon}
    spec:
      summary: Messages by air
      example: loft=home
      config:
        - {name: loft, required: true, help: Where they land}
        - {name: breed, choices: [homer, roller], default: homer, help: Which birds}
        - {name: birds, type: integer, min: 1, max: 9, help: How many}
        - {name: flights, type: schedule, help: When they fly}
        - {name: clocks, type: timezone, default: Asia/Tokyo, help: By whose clocks}
      secretKeys: [{name: whistle, help: What calls them in}]
      guarantees: [at-least-once, at-most-once]
      rules: [{when: {breed: roller}, guarantees: [at-most-once], reason: rollers get lost}]
"""


@pytest.fixture
def kaon(workbench):
    return workbench.server.cli


@pytest.fixture
def set_trigger(workbench, kaon):
    """Runs `kaon trigger set` on a new name, with a topic of that name unless a type is given."""

    def run(*words):
        trigger = Trigger(workbench.server, unique("trigger"))
        workbench.callback(trigger.delete)
        source = [] if "--type" in words else ["--type", "queue", f"topic={trigger.name}"]
        trigger.said = kaon("trigger", "set", trigger.name, *source, *words)
        return trigger

    return run


def data(result):
    return json.loads(result.stdout)


def raw(server, *args, stdin=b""):
    """Runs a command with bytes on both ends."""
    command = [server.binary, *args]
    options = {"env": server.env, "timeout": scaled(30)}
    return subprocess.run(command, input=stdin, capture_output=True, check=False, **options)


def offline(tmp_path, *args):
    env = {"KAON_DATA": str(tmp_path)}
    return subprocess.check_output([BINARY, *args], env=env, text=True, timeout=scaled(30))


def row_of(result, name):
    return next(re.split(r"\s{2,}", x) for x in result.stdout.splitlines() if x.startswith(name))


# trigger set


def test_flags_set_the_policy_and_the_rest_stays(workbench, kaon, set_trigger):
    trigger = set_trigger(
        *("--function", "a", "--function", "b@2", "--retries", 5, "--backoff", "2s"),
        *("--max-backoff", "1m", "--concurrency", 3, "--batch-size", 10, "--batch-wait", "1s"),
        *("--reply-topic", "out", "--dead-letter-topic", "bad"),
    )
    assert trigger.said.stdout == f"trigger {trigger.name} created (connected)\n"
    assert "no function a yet" in trigger.said.stderr
    policy = {"retries": 5, "backoff": "2s", "maxBackoff": "1m", "concurrency": 3}
    topics = {"replyTopic": "out", "deadLetterTopic": "bad"}
    spec = workbench.server.read(trigger.path)["spec"]
    assert spec["delivery"] == {**policy, **topics, "batch": {"size": 10, "wait": "1s"}}
    assert spec["functions"] == ["a", "b@2"]

    def change(*words):
        said = kaon("trigger", "set", trigger.name, *words)
        return workbench.server.read(trigger.path)["spec"], said

    spec, said = change("--selector", "team=none", "--unset", "batch-size")
    assert (spec["selector"], spec["delivery"]) == ({"team": "none"}, {**policy, **topics})
    assert "No function has the labels team=none" in said.stderr
    assert "skipped" in kaon("trigger", "fire", trigger.name).stderr
    spec, _ = change("--split", "a@1=3", "--split", "a@2=1", "--unset", "delivery")
    assert spec.keys() - {"delivery"} == {"type", "config", "split"}
    assert row_of(kaon("get", "triggers"), trigger.name)[1:5] == [
        *("queue", f"topic={trigger.name}", "a@1:75%,a@2:25%", "connected")
    ]
    assert "no effect" in change("--guarantee", "at-most-once", "--retries", 1)[1].stderr
    assert "unchanged" in change()[1].stdout


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--type", "cron", "schedule=61 * * * *"], "minute"),
        (["--type", "cron", "schedule=@daily", "timezone=Berlin"], "Berlin"),
        (["--type", "cron", "schedule=@daily", "timzone=UTC"], "timezone"),
        (["--type", "cron"], "schedule"),
        (["--type", "corn"], "cron"),
        (["--type", "queue", "topic=a", "--reply-topic", "a"], "--reply-topic"),
        (["path=/a", "--retries", "1"], "http"),
    ],
)
def test_a_bad_trigger_is_refused_with_the_reason(workbench, kaon, words, reason):
    result = kaon("trigger", "set", "refused", "--function", "f", *words, check=False)
    assert result.returncode != 0
    assert reason in result.stderr
    assert workbench.server.api("GET", "triggers/refused").status == 404


def test_an_unreachable_broker_is_a_note_and_no_failure(workbench, kaon, set_trigger):
    deaf = workbench.enter_context(socket.socket())
    deaf.bind(("127.0.0.1", 0))
    address = f"127.0.0.1:{deaf.getsockname()[1]}"
    config = ("--type", "kafka", f"brokers={address}", "topic=orders")
    trigger = set_trigger(*config, "--function", workbench.function().name)
    assert trigger.said.stdout.endswith("created (disconnected)\n")
    for text in (trigger.said.stderr, kaon("status").stdout):
        assert re.search(rf"trigger {trigger.name} is not connected.*{address}", text)

    assert "absent" in kaon("trigger", "set", trigger.name, "--secret", "absent").stderr
    assert "needs the secret absent" in kaon("status", trigger.name).stdout


def test_apply_returns_once_its_triggers_are_served(workbench, kaon):
    names = [unique("trigger") for _ in range(3)]
    manifests = [
        {"apiVersion": "kaon/v1", "kind": "Trigger", "metadata": {"name": name}}
        | {"spec": {"type": "cron", "config": {"schedule": "@yearly"}, "functions": ["f"]}}
        for name in names
    ]
    assert kaon("apply", "-f", "-", stdin=json.dumps(manifests)).stderr == ""
    states = [Trigger(workbench.server, name).status()["connection"]["state"] for name in names]
    assert states == ["connected"] * 3

    manifests[0]["spec"].update(type="queue", config={"topic": "t"})
    refused = kaon("apply", "-f", "-", stdin=json.dumps(manifests), check=False)
    assert (refused.returncode, "type" in refused.stderr) == (1, True)
    assert workbench.server.read(f"triggers/{names[0]}")["spec"]["type"] == "cron"
    kaon("delete", "triggers", *names)


# Types and schedules


def test_help_comes_from_the_servers_types(workbench, kaon, set_trigger):
    kaon("apply", "-f", workbench.server.write({"type.yaml": PIGEON}))
    assert row_of(kaon("trigger", "types"), "pigeon") == ["pigeon", "Messages by air"]
    assert "Messages by air" in kaon("get", "triggertypes", "-n", "elsewhere").stdout
    for words in (["types", "pigeon"], ["set", "--type", "pigeon", "--help"]):
        text = re.sub(" +", " ", kaon("trigger", *words).stdout)
        assert "loft=TEXT Where they land (required)" in text
        assert "breed=homer|roller Which birds (homer)" in text
        assert "birds=1..9 How many" in text
        assert "whistle What calls them in" in text
        assert "With breed=roller, only at-most-once: rollers get lost" in text
        assert text.endswith("--type pigeon --function hello loft=home\n")
    assert 'did you mean "pigeon"' in kaon("trigger", "types", "pigon", check=False).stderr

    words = ("--type", "pigeon", "loft=home", "flights=@daily", "--function", "f", "--no-wait")
    trigger = set_trigger(*words)
    assert trigger.said.stdout.count("00:00:00 +09:00") == 3
    assert "is the pigeon controller running?" in kaon("status", trigger.name).stdout
    slow = {"status": {"connection": {"state": "connecting"}}}
    assert workbench.server.api("PATCH", f"{trigger.path}/status", slow).status == 200
    assert "is not connected, and keeps trying" in kaon("status", trigger.name).stdout


def test_a_type_without_a_controller_is_a_note_and_no_failure(workbench, kaon, set_trigger):
    kaon("apply", "-f", workbench.server.write({"type.yaml": PIGEON}))
    said = set_trigger("--type", "pigeon", "loft=home", "--function", "f").said
    assert said.stdout.endswith("created (pending)\n")
    assert "is the pigeon controller running?" in said.stderr


def test_help_and_previews_need_no_server(tmp_path):
    types = json.loads(offline(tmp_path, "trigger", "types", "-o", "json"))["items"]
    assert {"http", "cron", "queue"} <= {each["metadata"]["name"] for each in types}
    assert "schedule=SCHEDULE" in offline(tmp_path, "trigger", "set", "--type=cron", "-h")
    words = ("trigger", "preview", "@every 90m", "--from", "2027-01-01T00:00:00+01:00", "--count=2")
    assert json.loads(offline(tmp_path, *words, "-o", "json"))[1].startswith("2027-01-01T02:00:00")


def test_f21_the_preview_has_one_run_on_each_day_that_the_clocks_change(tmp_path):
    def preview(start):
        flags = ("--timezone", "Europe/Berlin", "--from", start, "--count", "3")
        return offline(tmp_path, "trigger", "preview", "30 2 * * *", *flags).splitlines()

    assert preview("2027-03-27") == [
        "Sat 2027-03-27 02:30:00 +01:00",
        "Sun 2027-03-28 03:00:00 +02:00",
        "Mon 2027-03-29 02:30:00 +02:00",
    ]
    assert preview("2027-10-30 02:00") == [
        "Sat 2027-10-30 02:30:00 +02:00",
        "Sun 2027-10-31 02:30:00 +02:00",
        "Mon 2027-11-01 02:30:00 +01:00",
    ]


@pytest.mark.parametrize("config", [BERLIN, ["schedule=@every 7h"]])
def test_set_preview_and_status_agree_with_the_scheduler(kaon, set_trigger, config):
    trigger = set_trigger("--type", "cron", *config, "--function", "f")
    runs = kaon("trigger", "preview", trigger.name, "--count", 3).stdout.splitlines()
    assert [line.strip() for line in trigger.said.stdout.splitlines()[1:]] == ["Next runs:", *runs]
    exact = data(kaon("trigger", "preview", trigger.name, "-o", "json"))
    assert exact[:3] == trigger.status()["nextRuns"][:3]
    assert f"Next run: {runs[0]}" in kaon("status", trigger.name).stdout


# pause, resume, fire, history


def test_a_paused_trigger_keeps_its_events_until_it_is_resumed(workbench, kaon, set_trigger):
    function = workbench.function()
    trigger = set_trigger("--function", function.name)
    name = trigger.name
    assert kaon("trigger", "pause", name).stdout == f"trigger {name} paused\n"
    assert kaon("trigger", "pause", name).stdout == f"trigger {name} unchanged (paused)\n"
    kaon("publish", name, "-d", "published")
    assert "paused" in kaon("trigger", "fire", name, "-d", "fired").stderr

    trigger.wait_for_lag(2)
    assert row_of(kaon("get", "triggers"), name)[4:6] == ["paused", "2"]
    assert "paused, 2 events waiting" in kaon("status", function.name).stdout
    assert function.calls == []
    assert kaon("trigger", "resume", name).stdout == f"trigger {name} resumed (connected)\n"
    assert sorted(call.body for call in function.wait_for(2)) == [b"fired", b"published"]


def test_fire_sends_the_payload_and_history_tells_what_came_of_it(workbench, kaon, set_trigger):
    function = workbench.function(lambda call: Answer(ESCAPE, 500) if call.attempt == 1 else None)
    config = ("--type", "cron", "schedule=@yearly", 'payload={"a": 1}')
    trigger = set_trigger(*config, "--function", function.name, "--backoff", "10ms")
    assert "no history" in kaon("trigger", "history", trigger.name).stderr

    event = kaon("trigger", "fire", trigger.name).stdout.strip()
    call = function.wait_for(2)[1]
    assert (call.id, call.body) == (event, b'{"a": 1}')
    assert call.headers["content-type"] == "application/json"
    wait_until(lambda: len(trigger.history()) == 2)
    _, first, second = kaon("trigger", "history", trigger.name).stdout.splitlines()
    assert re.search(rf"retrying +{function.name} +1 +500 .*{event}.*\\x1b", first)
    assert re.search(rf"succeeded +{function.name} +2 +200 ", second)
    last = data(kaon("trigger", "history", trigger.name, "--tail", 1, "-o", "json"))["items"]
    assert [record["outcome"] for record in last] == ["succeeded"]


# publish and topics


def test_a_published_event_arrives_exactly(workbench, set_trigger):
    function = workbench.function()
    topic = set_trigger("--function", function.name).name
    flags = ("-d", "@-", "-H", "X-Trace: 7", "--key", "a b/ü%41")
    result = raw(workbench.server, "publish", topic, *flags, stdin=EVERY_BYTE)
    assert (result.returncode, result.stderr) == (0, b"")

    (call,) = function.wait_for(1)
    assert (call.id, call.body) == (result.stdout.decode().strip(), EVERY_BYTE)
    assert (call.topic, call.key, call.headers["x-trace"]) == (topic, "a b/ü%41", "7")
    assert call.headers["content-type"] == "application/octet-stream"


def test_publish_delays_and_does_not_repeat(workbench, kaon, set_trigger):
    function = workbench.function()
    topic = set_trigger("--function", function.name).name
    began = time.monotonic()
    flags = ("-d", "late", "--delay", "500ms", "--idempotency-key", unique())
    first, again = kaon("publish", topic, *flags), kaon("publish", topic, *flags)
    assert (first.stdout, first.stderr) == (again.stdout, "")
    assert "nothing new was queued" in again.stderr

    kaon("publish", topic, "-d", "later", "--delay", "600ms")
    calls = {call.body: call for call in function.wait_for(2)}
    assert calls.keys() == {b"late", b"later"}
    assert calls[b"late"].began - began >= 0.5


def test_events_wait_for_a_first_trigger_unless_they_are_purged(workbench, kaon, set_trigger):
    topic, function = unique("topic"), workbench.function()
    assert f"No trigger listens to {topic} yet" in kaon("publish", topic, "-d", "purged").stderr
    assert row_of(kaon("topics", "list"), topic) == [topic, "0", "1", "-"]
    assert kaon("topics", "purge", topic).stdout == "1 unclaimed event purged\n"

    kaon("publish", topic, "-d", "kept")
    trigger = set_trigger("--type", "queue", f"topic={topic}", "--function", function.name)
    assert [call.body for call in function.wait_for(1)] == [b"kept"]
    listed = {each["name"]: each for each in data(kaon("topics", "list", "-o", "json"))["items"]}
    assert (listed[topic]["unclaimed"], listed[topic]["triggers"]) == (0, [trigger.name])


# call --async and result


def test_result_prints_what_call_would_have(workbench, kaon):
    server = workbench.server
    name = server.deploy(ECHO, route=False)

    def later(target, *flags, stdin=b""):
        return raw(server, "call", target, "--async", *flags, stdin=stdin).stdout.decode().strip()

    # The failures take all their attempts, so they start first and wait side by side.
    refused, raised = later(f"{name}?status=404", "-d", "gone"), later(f"{name}?raise=1")
    exact = later(name, "-X", "PUT", "-d", "@-", stdin=EVERY_BYTE)
    result = raw(server, "result", exact, "--wait")
    assert (result.returncode, result.stdout, result.stderr) == (0, EVERY_BYTE, b"")
    assert re.match(r"HTTP 200\n.*x-seen: PUT\n", kaon("result", exact, "-i").stdout, re.DOTALL)
    assert data(kaon("result", exact, "-o", "json"))["state"] == "succeeded"

    escaped = later(name, "-d", ESCAPE)
    with on_terminal(server, "result", escaped, "--wait") as (_, shown):
        wait_until(lambda: "\\x1b]0;title\\x07" in shown())
    result = raw(server, "result", later(f"{name}?times=600000", "-d", "ab"), "--wait")
    assert (result.returncode, len(result.stdout)) == (1, 2**20)
    assert b"only the first 1048576 bytes" in result.stderr

    result = kaon("result", refused, "--wait", check=False)
    assert (result.returncode, result.stdout) == (1, "gone")
    assert "answered 404" in result.stderr
    result = kaon("result", raised, "--wait", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.search(r"failed with 500 \(handler\).*Traceback.*no good", result.stderr, re.DOTALL)
    assert kaon("dead-letters", "purge", "--function", name).stdout == "2 dead letters purged\n"


def test_result_waits_only_if_asked_and_then_through_a_restart(workbench, kaon):
    release = threading.Event()
    workbench.callback(release.set)
    function = workbench.function(lambda call: release.wait() and Answer("done"))
    call = ("call", function.name, "--async", "--idempotency-key", unique())
    result_id = kaon(*call).stdout.strip()
    assert kaon(*call).stdout.strip() == result_id

    early = kaon("result", result_id, check=False)
    assert (early.returncode, early.stdout, "--wait" in early.stderr) == (1, "", True)
    with running(workbench.server, "result", result_id, "--wait") as (process, printed):
        function.wait_for(1)
        workbench.server.kill_role("controller")
        release.set()
        assert (process.wait(scaled(30)), printed()) == (0, "done")

    for words in (["result", "absent/../x", "--wait"], ["call", "absent", "--async"]):
        result = kaon(*words, check=False)
        assert (result.returncode, result.stdout) == (1, "")


# dead-letters


def test_dead_letters_are_listed_shown_replayed_and_purged(workbench, kaon, set_trigger):
    server = workbench.server
    function = workbench.function(lambda call: Answer(f"refused {ESCAPE}", 422))
    trigger = set_trigger("--function", function.name, "--retries", 1, "--backoff", "10ms")
    flags = ("-d", "@-", "-H", "X-Trace: 7", "--key", "in order")
    events = [raw(server, "publish", trigger.name, *flags, stdin=EVERY_BYTE) for _ in range(4)]
    wait_until(lambda: len(trigger.dead_letters()) == 4)

    mine = ("--trigger", trigger.name)
    letters = data(kaon("dead-letters", "list", *mine, "-o", "json"))["items"]
    by_event = {letter["eventId"]: str(letter["id"]) for letter in letters}
    first, second, *_ = (by_event[event.stdout.decode().strip()] for event in events)
    listed, shown = kaon("dead-letters", "list", *mine), kaon("dead-letters", "show", first).stdout
    assert row_of(listed, first)[2:5] == [trigger.name, function.name, "2"]
    for part in ("Key:      in order", "x-trace: 7", "Last answer (422)", "refused \\x1b", "\\x00"):
        assert part in shown
    assert "\x1b" not in listed.stdout + shown
    assert raw(server, "dead-letters", "show", first, "--body").stdout == EVERY_BYTE

    assert kaon("dead-letters", "purge", "", check=False).returncode == 2
    result = kaon("dead-letters", "purge", "absent", second, check=False)
    assert (result.returncode, result.stdout) == (1, f"dead letter {second} purged\n")

    function.answer = lambda call: None
    assert kaon("dead-letters", "replay", first).stdout == f"dead letter {first} replayed\n"
    assert by_event[function.wait_for(9)[8].id] == first
    assert kaon("dead-letters", "purge", "--all", "-n", "other").stdout == "0 dead letters purged\n"
    assert kaon("dead-letters", "replay", *mine).stdout == "2 dead letters replayed\n"
    function.wait_for(11)
    assert "No dead letters" in kaon("dead-letters", "list", *mine).stderr


# status


def test_status_shows_each_trigger_that_reaches_a_function(workbench, kaon, set_trigger):
    team = f"team={unique()}"
    bad = workbench.function(lambda call: Answer("out of stock", 409), "--label", team)
    good = workbench.function(None, "--label", team)
    picked = set_trigger("--selector", team, "--retries", 0)
    split = set_trigger("--type", "cron", *BERLIN, "--split", f"{bad.name}@1=1,{bad.name}=1")
    kaon("publish", picked.name, "-d", "order")
    wait_until(lambda: picked.dead_letters() and picked.status().get("lastError") and good.calls)
    picked.wait_for_lag(0)

    text = kaon("status", bad.name).stdout
    assert f"{picked.name} (queue: topic={picked.name})" in text
    assert "connected, no events waiting, 1 dead letter\n" in text
    assert re.search(rf"last error \d+s ago, from {bad.name}: .*409: out of stock", text)
    assert re.search(r"next run \w+ \S+ 0(2:30|3:00):00 \+0[12]:00", text)
    assert f'see "kaon dead-letters list --function {bad.name}"' in text
    assert text.count(split.name) == 1

    report = data(kaon("status", good.name, "-o", "json"))
    (summary,) = report["triggers"]
    assert (summary["name"], summary["deadLetters"], report["problems"]) == (picked.name, 0, [])
    assert "lastError" not in summary
    assert row_of(kaon("status"), picked.name)[1:6] == ["queue", team, "connected", "0", "1"]

    text = kaon("status", picked.name).stdout
    assert text.startswith(f"Trigger:  {picked.name} (queue)\n")
    assert "at least once, up to 64 calls at a time; no retries" in text
    assert f"no events for {good.name}" in text


def test_a_function_goes_before_a_trigger_of_its_name(workbench, kaon):
    name = workbench.server.deploy(ECHO)
    assert kaon("status", name).stdout.startswith("Function:")
    route = data(kaon("status", f"trigger/{name}", "-o", "json"))
    assert (route["state"], route["url"]) == ("serving", f"http://{workbench.server.listen}/{name}")
    assert kaon("trigger", "pause", name).stdout.startswith(f"trigger {name} paused\n")
    assert workbench.server.get(f"/{name}").status == 503
    assert "paused" in kaon("status", name).stdout
    assert kaon("status", "neither", check=False).returncode == 1


def test_status_blames_no_healthy_share_of_a_split(workbench):
    server, function, name = workbench.server, workbench.function().name, unique("split")
    shares = ("--split", f"{function}@1=0", "--split", f"{function}@9=1")
    server.cli("trigger", "set", name, "--type", "queue", f"topic={name}", *shares)
    workbench.callback(Trigger(server, name).delete)
    server.cli("publish", name, "-d", "x")
    wait_until(lambda: "holds back events" in server.cli("status", name, check=False).stdout)
    assert f"for {function}@1" not in server.cli("status", name, check=False).stdout
