"""The delivery policy, which every type of trigger gets from one library."""

import json
import threading
import time
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
from cloudevents.core.formats.json import JSONFormat

from harness import Server, scaled, unique, wait_until
from queue_contract import Gate
from trigger_support import Answer, Workbench, numbered


class Topic:
    def __init__(self, workbench):
        self.workbench, self.name = workbench, unique("topic")

    def subscribe(self, *functions, **delivery):
        return self.workbench.trigger("queue", [f"topic={self.name}"], *functions, **delivery)

    def publish(self, bodies, **headers):
        path = f"topics/{self.name}/events"
        replies = [self.workbench.server.api("POST", path, b, headers=headers) for b in bodies]
        assert {reply.status for reply in replies} == {202}, replies
        return [reply.json()["id"] for reply in replies]

    def fill_while_paused(self, trigger, bodies, **headers):
        trigger.patch(paused=True)
        trigger.wait_for_state("paused")
        ids = self.publish(bodies, **headers)
        trigger.wait_for_lag(len(bodies))
        trigger.patch(paused=False)
        return ids


@pytest.fixture
def topic(workbench):
    return Topic(workbench)


def most_at_once(calls):
    return max(sum(other.began <= call.began < other.ended for other in calls) for call in calls)


def retarget(trigger, **targets):
    trigger.patch(**{"functions": None, "selector": None, "split": None, **targets})
    trigger.wait_for_state("connected")


def test_retries_back_off_with_jitter(workbench, topic):
    function = workbench.function(lambda call: Answer(status=500), "--concurrency", 8)
    trigger = topic.subscribe(function, retries=3, backoff="100ms")
    topic.publish(numbered(range(8)))
    wait_until(lambda: len(trigger.dead_letters()) == 8, 30, "the dead letters")

    for number in range(8):
        calls = [call for call in function.calls if call.number == number]
        assert [call.attempt for call in calls] == [1, 2, 3, 4]
        for (earlier, later), backoff in zip(pairwise(calls), [0.1, 0.2, 0.4], strict=True):
            assert later.began - earlier.began >= backoff * 0.75
    wait_until(lambda: len(trigger.history()) == 32, what="the history")
    assert Counter(r["outcome"] for r in trigger.history()) == {"retrying": 24, "dead-lettered": 8}


def test_a_shorter_backoff_reaches_the_events_that_wait(workbench, topic):
    function = workbench.function(lambda call: Answer(status=500 if call.attempt == 1 else 200))
    trigger = topic.subscribe(function, backoff="1h")
    topic.publish([b"1"])
    wait_until(trigger.history, 30, "the failure")
    trigger.patch(delivery={"backoff": "10ms"})
    assert [call.attempt for call in function.wait_for(2)] == [1, 2]


def test_a_timeout_is_a_failure(workbench, topic):
    gate = Gate()
    function = workbench.function(gate, "--timeout", "200ms")
    trigger = topic.subscribe(function, retries=1, backoff="10ms")
    topic.publish([b"slow"])
    (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
    gate.open()
    assert (letter["attempts"], letter["status"], len(function.calls)) == (2, 504, 2)


def test_the_last_error_names_the_exception(workbench, topic):
    name = workbench.server.deploy("def handler(): return {}['total']", route=False)
    trigger = topic.subscribe(workbench.function(), retries=0)
    retarget(trigger, functions=[name])
    topic.publish([b"1"])
    error = wait_until(lambda: trigger.status().get("lastError"), what="the error")
    assert error["message"] == "the function's handler failed: KeyError: 'total'"


def test_a_full_queue_uses_up_no_attempt(workbench, topic):
    gate = Gate()
    function = workbench.function(gate, "--max", 1)
    workbench.server.api("PATCH", f"functions/{function.name}", {"spec": {"scale": {"queue": 0}}})
    workbench.server.api("POST", "/v1/sync")
    trigger = topic.subscribe(function, retries=0)
    topic.publish(numbered(range(10)))

    def waiting():
        return trigger.status().get("functions", {}).get(function.name, {}).get("waiting")

    assert "queue" in wait_until(waiting, what="back-pressure to show")
    gate.open()
    function.wait_for_numbers(range(10))
    trigger.wait_for_lag(0)
    assert ([call.attempt for call in function.calls], trigger.dead_letters()) == ([1] * 10, [])


def test_a_function_cannot_pass_its_failure_off_as_back_pressure(workbench, topic):
    function = workbench.function(lambda call: Answer("", 429, {"Kaon-Error": "queue-full"}))
    trigger = topic.subscribe(function, retries=0)
    topic.publish([b"1"])
    (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
    assert (letter["attempts"], letter["status"]) == (1, 429)


def test_a_router_that_dies_uses_up_no_attempt(workbench, topic):
    gate = Gate()
    function = workbench.function(gate)
    trigger = topic.subscribe(function, retries=0)
    topic.publish([b"1"])
    function.wait_for(1)
    workbench.server.kill_role("router")
    gate.open()
    first, second = function.wait_for(2)
    trigger.wait_for_lag(0)
    assert (second.id, second.attempt, trigger.dead_letters()) == (first.id, 1, [])


def test_at_most_once_keeps_what_was_interrupted_as_a_dead_letter(workbench, topic):
    gate = Gate()
    function = workbench.function(gate)
    trigger = topic.subscribe(function, guarantee="at-most-once")
    topic.publish([b"1"])
    function.wait_for(1)
    workbench.server.kill_role("trigger-queue")
    (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
    gate.open()
    assert "interrupted" in letter["error"]
    assert len(function.calls) == 1


def test_a_trigger_waits_for_its_function(workbench, topic):
    server, name = workbench.server, unique()
    trigger = topic.subscribe(workbench.function(), retries=0)
    retarget(trigger, functions=[name])
    topic.publish([b"early"])
    summary = wait_until(
        lambda: trigger.status().get("functions", {}).get(name, {}).get("waiting"), what="a reason"
    )
    assert f"no function default/{name}" in summary

    server.deploy("def handler(event): print(event.body)", name=name, route=False)
    wait_until(lambda: [line["text"] for line in server.logs(name)] == ["b'early'"])
    assert trigger.dead_letters() == []


def test_concurrency_is_capped(workbench, topic):
    together = threading.Barrier(3)
    function = workbench.function(lambda call: together.wait(scaled(20)) and None)
    trigger = topic.subscribe(function, concurrency=3)
    topic.publish(numbered(range(12)))
    function.wait_for(12)
    wait_until(lambda: all(call.ended for call in function.calls))
    assert most_at_once(function.calls) == 3
    assert trigger.dead_letters() == []


def test_a_key_keeps_its_order_through_retries_and_holds_up_no_other(workbench, topic):
    others_done = threading.Event()
    function = workbench.function(
        lambda call: Answer(status=500) if call.number == 1 and not others_done.is_set() else None
    )
    topic.subscribe(function, retries=1000, backoff="10ms", maxBackoff="10ms")
    topic.publish(numbered(range(4)), **{"Kaon-Key": "caf%C3%A9"})
    topic.publish(numbered([10, 11]), **{"Kaon-Key": "other"})
    function.wait_for_numbers([1, 10, 11])
    others_done.set()
    function.wait_for_numbers(range(4))
    keyed = [call.number for call in function.calls if call.key == "café"]
    assert keyed == sorted(keyed)


def test_a_selector_follows_labels(workbench, topic):
    team = unique("team")
    first = workbench.function(None, "--label", f"team={team}")
    second, stranger = workbench.function(), workbench.function(None, "--label", "team=other")
    trigger = topic.subscribe(stranger)
    retarget(trigger, selector={"team": team})
    topic.publish([b"1"])
    workbench.server.cli("deploy", "--name", second.name, "--label", f"team={team}")
    topic.publish([b"2"])
    first.wait_for(2)
    second.wait_for(1)
    trigger.wait_for_lag(0)
    assert (sorted(first.numbers()), second.numbers(), stranger.calls) == ([1, 2], [2], [])


def test_a_split_gives_each_event_to_one_function_through_all_its_attempts(workbench, topic):
    def fail_once(call):
        return Answer(status=500 if call.attempt == 1 else 200)

    most, few, none = (workbench.function(fail_once, "--concurrency", 8) for _ in range(3))
    trigger = topic.subscribe(most, backoff="1ms", concurrency=8)
    retarget(trigger, split={most.name: 75, f"{few.name}@1": 25, none.name: 0})
    topic.publish(numbered(range(300)))
    wait_until(lambda: len(most.calls) + len(few.calls) == 600, 30, "every attempt")
    assert set(Counter(most.numbers()).values()) == set(Counter(few.numbers()).values()) == {2}
    assert 30 < len(set(few.numbers())) < 120  # six standard deviations
    assert none.calls == []


def test_queued_events_follow_a_replaced_function(workbench, topic):
    old, new = workbench.function(), workbench.function()
    trigger = topic.subscribe(old)
    trigger.patch(paused=True)
    trigger.wait_for_state("paused")
    topic.publish(numbered(range(5)))
    trigger.patch(paused=False, functions=[new.name])
    new.wait_for_numbers(range(5))
    assert old.calls == []


def test_several_triggers_call_one_function(workbench, topic):
    function, other = workbench.function(), Topic(workbench)
    names = {topic.subscribe(function).name, other.subscribe(function).name}
    topic.publish([b"1"])
    other.publish([b"2"])
    calls = function.wait_for(2)
    assert {call.headers["kaon-trigger"] for call in calls} == names
    assert {(call.topic, call.number) for call in calls} == {(topic.name, 1), (other.name, 2)}


def test_a_batch_is_a_list_of_cloudevents_and_only_its_failures_come_again(workbench, topic):
    def answer(call):
        failed = [event["id"] for event in json.loads(call.body) if event["data"] % 3 == 0]
        return Answer({"failed": failed if call.attempt == 1 else failed[:1]})

    function = workbench.function(answer)
    trigger = topic.subscribe(function, retries=1, backoff="1ms", batch={"size": 10, "wait": "1m"})
    headers = {"Content-Type": "application/json", "Kaon-Key": "k"}
    ids = topic.publish(numbered(range(10)), **headers)

    first, second = (json.loads(call.body) for call in function.wait_for(2))
    assert function.calls[0].headers["content-type"] == "application/cloudevents-batch+json"
    assert [JSONFormat().read(None, json.dumps(event)).get_id() for event in first] == ids
    assert {(event["topic"], event["key"]) for event in first} == {(topic.name, "k")}
    assert [event["data"] for event in second] == [0, 3, 6, 9]
    (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
    assert (letter["eventId"], letter["attempts"]) == (ids[0], 2)


def test_a_batch_that_does_not_fill_goes_after_its_wait(workbench, topic):
    function = workbench.function()
    trigger = topic.subscribe(function, concurrency=1, batch={"size": 4, "wait": "200ms"})
    topic.fill_while_paused(trigger, [b"x"] * 6)
    assert [len(json.loads(call.body)) for call in function.wait_for(2)] == [4, 2]

    before = time.monotonic()
    topic.publish([b"x"])
    assert function.wait_for(3)[2].began - before >= 0.19


@pytest.mark.parametrize("failed", [["no-such-id"], "all", [7]])
def test_a_batch_reply_that_cannot_be_understood_fails_it_all(workbench, topic, failed):
    function = workbench.function(lambda call: Answer({"failed": failed}))
    trigger = topic.subscribe(function, retries=0, batch={"size": 2, "wait": "1m"})
    topic.publish([b"1", b"2"])
    wait_until(lambda: len(trigger.dead_letters()) == 2, 30, "both dead letters")
    assert "failed" in trigger.dead_letters()[0]["error"]


def test_a_reply_is_an_event_that_names_its_cause(workbench, topic):
    def answer(call):
        return Answer({"n": 1}, 200, {"ce-type": "billed"}) if call.number else Answer("", 204)

    replies, reader = Topic(workbench), workbench.function()
    replies.subscribe(reader)
    trigger = topic.subscribe(workbench.function(answer), replyTopic=replies.name)
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    _, cause = topic.publish(numbered([0, 1]), traceparent=trace, **{"Kaon-Key": "k"})

    (reply,) = reader.wait_for(1)
    assert (json.loads(reply.body), reply.type, reply.key) == ({"n": 1}, "billed", "k")
    assert reply.source == f"/kaon/default/{trigger.name}"
    assert (reply.headers["ce-causationid"], reply.headers["traceparent"]) == (cause, trace)
    assert reply.headers["content-type"] == "application/json"


def test_calls_and_dead_letters_follow_another_convention(workbench, topic):
    errors, reader = Topic(workbench), workbench.function()
    errors.subscribe(reader)
    function = workbench.function(lambda _: Answer('not "yet"', 202))
    headers = {"Content-Type": "text/csv", "X-From": "{topic} {CE-Id} {{a}", "X-Old": "{absent}"}
    body = '{"seen":{"status":{json:status},"body":{json:body}},"said":{json:response}}|{body}'
    topic.subscribe(
        function,
        retries=1,
        backoff="1ms",
        successStatuses=[200],
        request={"headers": headers},
        deadLetterTopic=errors.name,
        deadLetterFormat={"body": body, "headers": {"Tries": "{attempts}"}},
    )
    (cause,) = topic.publish([b"a,\n\xff"], **{"X-Old": "1", "Content-Type": "text/plain"})

    (letter,) = reader.wait_for(1)
    record, raw = letter.body.split(b"|")
    seen = {"status": 202, "body": "a,\n\ufffd"}
    assert (json.loads(record), raw) == ({"seen": seen, "said": 'not "yet"'}, b"a,\n\xff")
    assert letter.headers["tries"] == "2"
    for call in function.calls:
        assert call.headers["content-type"] == "text/csv"
        assert call.headers["x-from"] == f"{topic.name} {cause} {{a}}"
        assert "x-old" not in call.headers


def test_a_trigger_sets_the_method_and_path_of_its_calls(workbench, topic):
    server = workbench.server
    name = server.deploy("def handler(event, _):\n    print(event.method, event.path)")
    topic.subscribe(SimpleNamespace(name=name), request={"method": "PUT", "path": "/a/b?c"})
    topic.publish([b""])
    wait_until(lambda: "PUT /a/b" in server.cli("logs", name).stdout, 30)


@pytest.mark.parametrize(
    ("delivery", "reason"),
    [
        ({"request": {"path": "/a b"}}, "must start with /"),
        ({"request": {"method": "GET /"}}, "an HTTP method"),
        ({"request": {"headers": {"Kaon-Caller": "bank"}}}, "reserved"),
        ({"request": {"headers": {"A": "1\r\nB: 2"}}}, "control characters"),
        ({"successStatuses": [404]}, "299"),
        ({"deadLetterFormat": {"body": "{staus}"}}, "has {staus}"),
    ],
)
def test_a_convention_that_cannot_be_kept_is_refused(server, delivery, reason):
    spec = {"type": "queue", "config": {"topic": "a"}, "functions": ["f"], "delivery": delivery}
    trigger = {"metadata": {"name": unique()}, "spec": spec}
    reply = server.api("POST", "triggers", {"apiVersion": "kaon/v1", "kind": "Trigger", **trigger})
    assert reply.status in (400, 422) and reason in reply.json()["detail"], reply


def test_a_reply_too_large_to_publish_is_not_lost(workbench, topic):
    server, name = workbench.server, unique()
    server.deploy("def handler(): return b'x' * (9 << 20)", name=name, route=False)
    trigger = topic.subscribe(workbench.function(), replyTopic=unique("replies"))
    retarget(trigger, functions=[name])
    topic.publish([b"1"])
    (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
    assert "reply is over 8Mi" in letter["error"]


def test_a_stopping_controller_lets_its_calls_end(workbench, topic):
    gate = Gate()
    function = workbench.function(gate)
    trigger = topic.subscribe(function)
    topic.publish([b"1"])
    function.wait_for(1)

    server = workbench.server
    stopping = threading.Thread(target=server.stop)
    stopping.start()
    time.sleep(0.2)
    gate.open()
    stopping.join()
    server.start()
    topic.publish([b"2"])
    function.wait_for_numbers([2])
    trigger.wait_for_lag(0)
    assert function.numbers() == [1, 2]


def test_deleting_a_trigger_keeps_its_events_as_dead_letters(workbench, topic):
    function = workbench.function(lambda call: Answer(status=500))
    trigger = topic.subscribe(function, backoff="1h")
    topic.publish(numbered(range(3)))
    function.wait_for(3)
    trigger.delete()
    wait_until(lambda: len(trigger.dead_letters()) == 3, 30, "the dead letters")


def test_an_event_that_the_router_refuses_becomes_a_dead_letter():
    server = Server({"maxBody": "1Ki"}).start()
    try:
        with Workbench(server) as workbench:
            topic = Topic(workbench)
            trigger = topic.subscribe(workbench.function(), retries=0)
            topic.publish([b"x" * (4 << 20)])
            (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
            assert (letter["status"], letter["size"] >= 4 << 20) == (413, True)
    finally:
        server.close()


@pytest.mark.parametrize(("output", "status"), [("replyTopic", 200), ("deadLetterTopic", 500)])
def test_a_full_queue_drains_though_each_event_causes_a_larger_one(start_server, output, status):
    server = start_server({"maxQueue": "16Ki"})
    with Workbench(server) as workbench:
        source, sequels, reader = Topic(workbench), Topic(workbench), workbench.function()
        count = 0
        while server.api("POST", f"topics/{source.name}/events", b"x").status == 202:
            count += 1
        sequels.subscribe(reader)
        writer = workbench.function(lambda call: Answer("x" * 2000, status))
        source.subscribe(writer, retries=0, **{output: sequels.name})
        reader.wait_for(count, timeout=10)
        assert len(writer.calls) == count > 20
