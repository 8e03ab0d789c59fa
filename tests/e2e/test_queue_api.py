"""The built-in queue through its API: topics, mailboxes, the stream, history and dead letters."""

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from api_support import refused, settled, trigger, write
from harness import unique, wait_until
from queue_support import Office, bodies, numbers

WINDOW = 256
FAILURE = {"attempts": 4, "error": "it said 500", "response": {"status": 500, "body": "oh no"}}
ECHO = """
def handler(event, context):
    return [event.method, event.path, event.query["b"], event.data, event.headers["ce-id"]]
"""


@pytest.fixture
def office(server):
    with closing(Office(server)) as made:
        yield made


# Sending


def test_an_event_keeps_its_bytes_key_and_headers_but_not_ours(office):
    uid = office.trigger()["metadata"]["uid"]
    receipt = office.publish(
        b"\xff\x00",
        Content_Type="image/png",
        X_Trace="7",
        Kaon_Key="a%20b",
        Idempotency_Key="once",
        ce_subject="cat",
    )
    assert (receipt["duplicate"], receipt["queued"]) == (False, 1)

    (line,) = office.carrier().take()
    assert [line[key] for key in ("namespace", "trigger", "uid", "lane")] == [
        office.namespace,
        "t",
        uid,
        "",
    ]
    event = line["event"]
    assert (event["id"], event["topic"], event["key"]) == (receipt["id"], "news", "a b")
    assert base64.b64decode(event["bodyBase64"]) == b"\xff\x00"
    headers = dict(event["headers"])
    assert headers.pop("ce-time")
    assert headers == {
        "accept-encoding": "identity",
        "content-type": "image/png",
        "x-trace": "7",
        "ce-subject": "cat",
        "ce-source": f"{office.space}/topics/news",
        "ce-type": "kaon.queue",
    }


def test_a_structured_cloudevent_is_unwrapped(office):
    office.trigger()
    event = {"specversion": "1.0", "id": 'a"b', "source": "/me", "type": "mine", "data": {"n": 1}}
    assert office.publish(event, Content_Type="application/cloudevents+json")["id"] == 'a"b'
    (line,) = office.carrier().take()
    assert dict(line["event"]["headers"])["ce-type"] == "mine"
    assert line["event"]["body"].replace(" ", "") == '{"n":1}'


@pytest.mark.parametrize(
    ("path", "headers", "status", "words"),
    [
        ("topics/a%20b/events", {}, 422, "topic"),
        ("topics/a/events", {"Kaon_Delay": "soon"}, 400, "Kaon-Delay"),
        ("topics/a/events", {"Kaon_Delay": "31d"}, 400, "30d"),
        ("topics/a/events", {"Kaon_Key": "100%"}, 400, "Kaon-Key"),
        ("topics/a/events", {"Idempotency_Key": "k" * 257}, 422, "256"),
        ("topics/a/events", {"ce_id": "i" * 1025}, 422, "1024"),
        ("topics/a/events", {"Content_Type": "application/cloudevents+json"}, 400, ""),
        ("triggers/none/events", {}, 404, "none"),
        ("triggers/none/events?overlap=maybe", {}, 400, "overlap"),
        ("functions/none/invoke", {"Prefer": "respond-async"}, 404, "none"),
        ("functions/a%2Fb/invoke", {"Prefer": "respond-async"}, 404, "function"),
    ],
)
def test_a_bad_event_is_refused_with_the_reason(office, path, headers, status, words):
    refused(office.api("POST", path, b"x", **headers), status, words)
    assert office.topics() == {}


def test_a_route_cannot_be_fired(office):
    write(office.server, "PUT", f"{office.space}/triggers/web", trigger(path="/" + unique()))
    refused(office.api("POST", "triggers/web/events"), 422, "http")


def test_one_of_many_racing_sends_with_one_key_is_stored(office):
    office.trigger()
    with ThreadPoolExecutor(16) as pool:
        receipts = list(pool.map(lambda _: office.publish(Idempotency_Key="k"), range(32)))
    assert sum(not receipt["duplicate"] for receipt in receipts) == 1
    assert len({receipt["id"] for receipt in receipts}) == 1
    assert office.topics()["news"]["queued"] == 1
    assert not office.publish(topic="other", Idempotency_Key="k")["duplicate"]


def test_a_delayed_event_waits_and_holds_up_no_other(office):
    office.trigger()
    carrier, start = office.carrier(), time.monotonic()
    office.publish(b"never", Kaon_Delay="30d")
    office.publish(b"later", Kaon_Delay="700ms")
    office.publish(b"now")
    assert sorted(bodies(carrier.take(2))) == ["later", "now"]
    assert time.monotonic() - start >= 0.69
    carrier.await_lag("t", 2)
    assert office.topics()["news"]["queued"] == 3


def test_a_publish_sees_each_write_that_came_before(office):
    for count in range(1, 16):
        office.trigger(f"t{count}")
        assert office.publish()["queued"] == count
    office.trigger("chosen", "labelled", selector={"team": "shop"})
    for count in range(1, 4):
        office.function(f"f{count}", {"team": "shop"})
        assert office.publish(topic="labelled")["queued"] == count
    office.function("f1", {"team": "other"})
    office.api("DELETE", "functions/f2")
    assert office.publish(topic="labelled")["queued"] == 1


def test_each_lane_has_its_own_progress(office):
    office.trigger(functions=["a", "b"])
    assert office.publish(b"x")["queued"] == 2
    carrier = office.carrier()
    first, second = carrier.take(2)
    office.settle([first])
    carrier.close()
    (again,) = office.carrier().take()
    assert again == second


def test_unclaimed_events_go_to_the_first_trigger_in_order(office):
    office.publish_many(numbers(3000))
    assert office.publish(b"3000")["queued"] == 0
    assert office.topics() == {"news": {"unclaimed": 3001, "queued": 0, "triggers": []}}
    office.trigger(delivery={"concurrency": 1000})
    office.publish(b"3001")
    assert bodies(office.carrier().take(3002)) == numbers(3002)
    assert office.topics() == {"news": {"unclaimed": 0, "queued": 3002, "triggers": ["t"]}}


def test_an_edit_moves_one_trigger_and_leaves_the_others(office):
    office.trigger("stays")
    office.trigger("moves")
    office.trigger("selects", topic="rare", selector={"team": "shop"})
    office.publish(b"kept", topic="rare")
    office.trigger("moves", topic="sport")
    assert {name: topic["triggers"] for name, topic in office.topics().items()} == {
        "news": ["stays"],
        "rare": ["selects"],
        "sport": ["moves"],
    }

    office.function("g", {"team": "shop"})
    assert bodies(office.carrier().take()) == ["kept"]
    office.function("g", {"team": "bank"})
    assert office.publish(topic="rare")["queued"] == 0
    office.api("DELETE", "triggers/moves")
    assert "sport" not in office.topics()


def test_topics_are_listed_in_order_and_purged(office):
    item = {"op": "publish", "namespace": office.namespace, "event": {}}
    names = [f"n{number:03}" for number in range(600)]
    office.apply([{**item, "topic": name} for name in names])
    for name in "a", "n300x", "z":
        office.trigger(name, name)
    assert list(office.topics()) == sorted([*names, "a", "n300x", "z"])

    office.publish_many(numbers(700), "n001")
    assert office.api("DELETE", "topics/n001").json() == {"purged": 701}
    assert "n001" not in office.topics()


# The stream


def test_no_more_than_a_window_is_unsettled(office):
    office.trigger()
    office.publish_many(numbers(1000))
    carrier = office.carrier()
    lines = carrier.take(WINDOW)
    carrier.await_lag("t", 1000)
    assert not carrier.events

    office.settle(lines[100:110])
    assert bodies(carrier.take(10)) == numbers(WINDOW + 10)[WINDOW:]
    carrier.await_lag("t", 990)
    assert not carrier.events


def test_a_window_is_also_bounded_in_bytes(office):
    office.trigger()
    for _ in range(5):
        office.publish(b"x" * (3 << 20))
    carrier = office.carrier()
    lines = carrier.take(3)
    office.publish()
    carrier.await_lag("t", 6)
    assert not carrier.events
    office.settle(lines)
    office.settle(carrier.take(3))
    carrier.await_lag("t", 0)


def test_a_second_stream_takes_over_what_the_first_left(office):
    office.trigger()
    first, second = office.carrier(), office.carrier()
    office.publish_many("abc")
    a, b, c = first.take(3)
    begin = {"op": "begin", "receipt": b["receipt"]}
    assert office.apply([begin, begin]) == [200, 409]
    office.settle([a])
    first.close()
    assert second.take(2) == [{**b, "begun": True}, c]
    assert office.apply([{"op": op, "receipt": a["receipt"]} for op in ("begin", "settle")]) == [
        404,
        404,
    ]


def test_many_mailboxes_share_a_stream(office):
    office.trigger(functions=[f"f{number}" for number in range(50)])
    office.trigger("u", functions=[f"f{number}" for number in range(50)])
    office.publish_many(numbers(40))
    by_lane = {}
    for line in office.carrier().take(4000):
        by_lane.setdefault((line["trigger"], line["lane"]), []).append(line)
    assert [bodies(lines) for lines in by_lane.values()] == [numbers(40)] * 100


def test_a_bad_item_fails_alone(office):
    office.trigger()
    fire = {"op": "fire", "namespace": office.namespace, "trigger": "t", "event": {"body": "x"}}
    items = [
        5,
        {"op": "settle", "receipt": "x"},
        {**fire, "event": {"headers": 1}},
        {**fire, "trigger": "none"},
        {**fire, "op": "dead", "lane": 'a"/b'},
        {**fire, "op": "history", "records": [{}]},
        {**fire, "idempotencyKey": "k"},
        {**fire, "idempotencyKey": "k"},
    ]
    assert office.apply(items) == [422, 422, 422, 404, 422, 422, 200, 200]
    assert office.topics()["news"]["queued"] == 1
    refused(office.server.api("POST", "/v1/queue", {"items": [fire] * 1001}), 422, "1000")
    refused(office.server.api("GET", "/v1/queue"), 400, "carrier")


def test_marks_drop_a_repeat_until_newer_ones_displace_them(office):
    office.trigger()
    fire = {"op": "fire", "namespace": office.namespace, "trigger": "t", "event": {"body": "x"}}

    def count_after(*marks):
        assert set(office.apply([{**fire, "marks": pair} for pair in marks])) == {200}
        return office.topics()["news"]["queued"]

    assert count_after(["a", "same"], ["b", "same"]) == 2
    assert count_after(["a", "other"], ["same"]) == 2
    for batch in range(25):
        total = count_after(*([f"{batch}.{n}", "filler"] for n in range(1000)))
    assert count_after(["0.0"]) == total
    assert count_after(["same"]) == total + 1
    assert office.apply([{**fire, "marks": bad} for bad in ("a", [1], ["a"] * 3)]) == [422] * 3


# Positions and history


def test_a_position_is_claimed_once(office):
    office.trigger()
    fired = [office.send(f"triggers/t/events?position={n}")["duplicate"] for n in (5, 5, 4, 6)]
    assert fired == [False, True, True, False]
    missed = {"time": "2027-01-01T00:00:00Z", "outcome": "missed", "count": 3}
    for position, duplicate in (6, True), (9, False):
        body = {"items": [missed], "position": position}
        assert office.send("triggers/t/history", body) == {"duplicate": duplicate}
    assert office.read("triggers/t/history") == {"items": [missed], "position": 9}


def test_overlap_skips_only_the_busy_lane(office):
    office.trigger(functions=["a", "b"])
    assert office.send("triggers/t/events?overlap=forbid")["queued"] == 2
    office.settle([line for line in office.carrier().take(2) if line["lane"] == "b"])
    receipt = office.send("triggers/t/events?overlap=forbid")
    assert receipt["queued"] == 1
    (record,) = office.read("triggers/t/history")["items"]
    assert [record[key] for key in ("outcome", "function", "event")] == [
        "skipped",
        "a",
        receipt["id"],
    ]


def test_history_keeps_the_last_thousand_and_goes_with_its_trigger(office):
    office.trigger()
    record = {"time": "2027-01-01T00:00:00Z", "outcome": "succeeded"}
    for part in numbers(1300)[:700], numbers(1300)[700:]:
        office.send("triggers/t/history", {"items": [{**record, "event": n} for n in part]})
    for query, first in ("", 300), ("?limit=2", 1298):
        items = office.read("triggers/t/history" + query)["items"]
        assert [item["event"] for item in items] == numbers(1300)[first:]

    office.api("DELETE", "triggers/t")
    refused(office.api("GET", "triggers/t/history"), 404)
    office.trigger()
    assert office.read("triggers/t/history") == {"items": [], "position": 0}


# Dead letters


def test_a_dead_letter_is_shown_and_replayed_to_its_lane_alone(office):
    office.trigger(functions=["a", "b"])
    event_id = office.publish(b"hello")["id"]
    carrier = office.carrier()
    main, other = sorted(carrier.take(2), key=lambda line: line["lane"])
    office.settle([main])
    office.settle([other], dead=True, outcome={"function": "b@2", **FAILURE})

    (letter,) = office.dead_letters("trigger=t&function=b")
    assert office.dead_letters("function=a") == office.dead_letters("trigger=u") == []
    path = f"dead-letters/{letter['id']}"
    assert office.read(path) == {**letter, "event": other["event"], "response": FAILURE["response"]}
    refused(office.server.api("GET", path), 404)
    refused(office.server.api("DELETE", path), 404)
    assert letter.pop("time") and letter.pop("id")
    assert letter == {
        "trigger": "t",
        "function": "b@2",
        "attempts": 4,
        "error": "it said 500",
        "status": 500,
        "eventId": event_id,
        "topic": "news",
        "size": 5,
    }

    assert office.api("POST", path + "/replay").json() == {"replayed": 1}
    (again,) = carrier.take()
    assert (again["lane"], again["event"]) == ("b", other["event"])
    assert again["receipt"] != other["receipt"]
    assert office.topics()["news"]["queued"] == 1
    refused(office.api("POST", path + "/replay"), 404)


def test_dead_letters_are_purged_and_replayed_in_bulk(office):
    office.trigger(functions=["a", "b"], delivery={"concurrency": 1000})
    item = {"op": "dead", "namespace": office.namespace, "trigger": "t", "outcome": FAILURE}
    office.apply(
        [{**item, "lane": lane, "event": {"body": n}} for n in numbers(600) for lane in ("", "b")]
    )
    assert len({letter["id"] for letter in office.dead_letters()}) == 1200
    assert len(office.read("dead-letters")["items"]) == 100
    assert office.api("DELETE", "dead-letters?function=a").json() == {"purged": 600}
    assert office.api("POST", "dead-letters/replay?trigger=t").json() == {"replayed": 600}
    assert bodies(office.carrier().take(600)) == numbers(600)
    assert office.dead_letters() == []


def test_dead_letters_are_counted_and_listed_newest_first_across_namespaces(server, office):
    other = Office(server)
    for place, lanes in ((office, ["", "b", ""] * 100), (other, [""])):
        place.trigger(functions=["a@1", "b"])
        item = {"op": "dead", "namespace": place.namespace, "trigger": "t", "outcome": FAILURE}
        place.apply([{**item, "lane": lane, "event": {"body": ""}} for lane in lanes])
    newest = office.dead_letters()[::-1]
    first = office.read("dead-letters?newestFirst=true&limit=290")
    rest = office.read(f"dead-letters?newestFirst=true&continue={first['metadata']['continue']}")
    assert (first["items"] + rest["items"], rest["metadata"]) == (newest, {})
    of_b = office.read("dead-letters?newestFirst=true&trigger=t&function=b&limit=1")
    assert of_b["items"] == [newest[1]]
    refused(office.api("GET", "dead-letters?newestFirst=perhaps"), 400, "newestFirst")

    ours = [other.namespace, office.namespace]
    latest = server.read("/v1/dead-letters?newestFirst=true&limit=1000")["items"]
    assert [letter["namespace"] for letter in latest if letter["namespace"] in ours][:2] == ours
    counted = {item["namespace"] for item in server.read("/v1/dead-letters/counts")["items"]}
    assert set(ours) <= counted

    token = office.api("POST", "tokens", {"name": "viewer", "role": "view"}).json()["token"]
    as_viewer = {"headers": {"Authorization": f"Bearer {token}"}}
    own = {"namespace": office.namespace, "trigger": "t"}
    assert server.api("GET", "/v1/dead-letters/counts", **as_viewer).json()["items"] == [
        {**own, "function": "a", "count": 200, "latest": newest[0]["time"]},
        {**own, "function": "b", "count": 100, "latest": newest[1]["time"]},
    ]
    listed = server.api("GET", "/v1/dead-letters?newestFirst=true&limit=1", **as_viewer).json()
    assert listed["items"] == [{**newest[0], **own}]


def test_a_deleted_triggers_events_become_dead_letters(office):
    office.trigger()
    office.publish_many(numbers(600))
    office.publish(b"600", Kaon_Delay="1h")
    office.api("DELETE", "triggers/t")
    letters = office.await_dead_letters(601)
    assert {(letter["function"], letter["error"]) for letter in letters} == {
        ("f", "its trigger was deleted")
    }

    office.trigger(functions=["g", "f"], delivery={"concurrency": 1000})
    office.api("POST", "dead-letters/replay")
    lines = office.carrier().take(601)
    assert (bodies(lines), {line["lane"] for line in lines}) == (numbers(601), {"f"})


# Async calls, which the real carrier delivers


def test_an_async_call_has_a_result(office):
    office.function("f", code=ECHO)
    settled(office.server, f"{office.space}/functions/f")
    headers = {"Prefer": "wait=5, Respond-Async", "Idempotency_Key": "k", "ce_id": "mine"}
    reply = office.api("PUT", "functions/f@1/invoke/a?b=c", {"n": 1}, Kaon_Delay="1s", **headers)
    assert (reply.status, reply.headers["Preference-Applied"]) == (202, "respond-async")
    result_id, location = reply.json()["result"], reply.headers["Location"]
    assert location == f"{office.space}/results/{result_id}"

    pending = office.server.api("GET", location + "?wait=10ms")
    assert (pending.status, pending.json()) == (202, {"id": result_id, "state": "pending"})
    result = office.server.read(location + "?wait=20s")
    assert (result["state"], result["attempts"]) == ("succeeded", 1)
    assert result["response"]["body"].replace(" ", "") == '["PUT","/a","c",{"n":1},"mine"]'
    assert result["finishedAt"] < result["expiresAt"]

    again = office.api("PUT", "functions/f@1/invoke/a?b=c", {"n": 1}, **headers)
    assert (again.json()["duplicate"], again.headers["Location"]) == (True, location)
    refused(office.server.api("GET", f"results/{result_id}"), 404, "kept for")
    refused(office.api("POST", "functions/f@2/invoke", Prefer="respond-async"), 404, "f@2")


def test_a_dead_letter_without_its_trigger_is_replayed_as_a_call(office):
    office.function("f", code="def handler(event, context):\n    print('got', event.data)\n")
    office.trigger()
    office.publish(b"orphan", Content_Type="text/plain")
    office.api("DELETE", "triggers/t")
    office.await_dead_letters(1)
    assert office.api("POST", "dead-letters/replay").json() == {"replayed": 1}
    wait_until(lambda: b"orphan" in office.api("GET", "functions/f/logs").body, 20)


def test_a_call_of_a_function_that_was_deleted_meanwhile_fails(office):
    office.function("f")
    call = office.send("functions/f/invoke", Prefer="respond-async", Kaon_Delay="1s")
    office.api("DELETE", "functions/f")
    assert office.read(f"results/{call['result']}?wait=20s")["state"] == "failed"
    (letter,) = office.dead_letters()
    assert letter["function"] == "f" and "trigger" not in letter
