"""The redis trigger on streams, against redis-server. Lists are in test_trigger_redis_lists.py."""

import json
import time

import pytest

from brokers.base import free_port, make_certificate
from brokers.redis import Redis
from harness import scaled, unique, wait_until
from queue_contract import Gate, QueueContract
from trigger_support import Answer, frozen, numbered, second_controller


@pytest.fixture(scope="module")
def broker():
    with Redis() as server:
        yield server


@pytest.fixture
def topic():
    return unique("stream")


@pytest.fixture
def subscribe(workbench, broker, topic):
    def make(function, *config, **rest):
        return workbench.trigger("redis", [*broker.config(topic), *config], function, **rest)

    return make


def pending(broker, topic):
    return sum(group["pending"] for group in broker.client.xinfo_groups(topic))


class TestContract(QueueContract):
    pass


def test_fields_become_body_and_headers(workbench, broker, topic, subscribe):
    function = workbench.function()
    subscribe(function, concurrency=1)
    plain = broker.client.xadd(topic, {"Trace": "a\r\nb: c", "body": b"\x00\xff"})
    broker.client.xadd(topic, {"body": "", "ce-id": "mine", "ce-type": "order.placed"})
    broker.client.xadd(topic, {"item": "tea", "count": 2, "photo": b"\xff"})

    message, cloudevent, record = function.wait_for(3)
    assert (message.id, message.body, message.topic) == (plain.decode(), b"\x00\xff", topic)
    assert (message.type, message.source) == ("kaon.redis", f"/redis/0/{topic}")
    assert message.headers["trace"] == "a%0D%0Ab%3A%20c"
    assert (cloudevent.id, cloudevent.type, cloudevent.body) == ("mine", "order.placed", b"")
    assert json.loads(record.body) == {"item": "tea", "count": "2", "photoBase64": "/w=="}
    assert record.headers["content-type"] == "application/json"


def test_database_group_start_and_body_field(workbench, broker, topic, subscribe):
    client = broker.connect(database=3)
    client.xadd(topic, {"data": "old"})
    function = workbench.function(lambda call: Answer("done", headers={"ce-type": "receipt"}))
    config = ["database=3", "group=billing", "start=latest", "bodyField=data"]
    subscribe(function, *config, replyTopic=f"{topic}.out")
    client.xadd(topic, {"data": "new"})

    ((_, reply),) = wait_until(lambda: client.xrange(f"{topic}.out"))
    assert (reply[b"data"], reply[b"ce-type"]) == (b"done", b"receipt")
    assert function.bodies() == [b"new"]
    assert [group["name"] for group in client.xinfo_groups(topic)] == [b"billing"]


def test_lag_counts_what_is_unread(workbench, broker, topic, subscribe):
    gate = Gate()
    trigger = subscribe(workbench.function(gate), concurrency=1)
    broker.publish(topic, numbered(range(300)))
    trigger.wait_for_lag(300)
    assert pending(broker, topic) <= 256
    gate.open()
    trigger.wait_for_lag(0, timeout=60)
    assert pending(broker, topic) == 0


def test_lag_falls_when_a_late_acknowledgement_is_confirmed(workbench, broker, topic, subscribe):
    gate = Gate()
    function = workbench.function(gate)
    trigger = subscribe(function)
    broker.publish(topic, [b"0"])
    function.wait_for(1)
    trigger.wait_for_lag(1)
    with frozen(broker.process.pid):
        gate.open()
        time.sleep(1)  # The status is summed up meanwhile, with the event still counted.
    trigger.wait_for_lag(0)


def test_f18_a_long_call_is_not_claimed(workbench, broker, topic, subscribe):
    function = workbench.function(lambda call: time.sleep(scaled(2.5)))
    trigger = subscribe(function, f"reclaimAfter={scaled(1):g}s")
    with second_controller(workbench.server, "redis"):
        (group,) = (group["name"] for group in broker.client.xinfo_groups(topic))
        wait_until(lambda: len(broker.client.xinfo_consumers(topic, group)) == 2)
        broker.publish(topic, [b"slow"])
        wait_until(lambda: function.calls and not pending(broker, topic), 30)
    assert function.bodies() == [b"slow"]
    assert not trigger.status().get("lastError")


def test_a_dead_consumers_entries_are_claimed(workbench, broker, topic, subscribe):
    broker.publish(topic, numbered(range(300)))
    broker.client.xgroup_create(topic, "shared", "0")
    ((_, taken),) = broker.client.xreadgroup("shared", "dead", {topic: ">"})
    broker.client.xdel(topic, taken[0][0])

    function = workbench.function()
    trigger = subscribe(function, "group=shared", "reclaimAfter=1s")
    wait_until(lambda: not pending(broker, topic), 30)
    assert sorted(function.numbers()) == list(range(1, 300))
    assert "1 pending entry was deleted" in trigger.wait_for_error()


def test_its_own_entries_need_no_claiming_after_a_kill(workbench, broker, topic, subscribe):
    gate = Gate()
    function = workbench.function(gate)
    trigger = subscribe(function, "reclaimAfter=1h", concurrency=1)
    broker.publish(topic, numbered(range(3)))
    wait_until(lambda: pending(broker, topic) == 3 and function.calls)
    broker.client.xdel(topic, broker.client.xrange(topic)[1][0])

    workbench.server.kill_role("trigger-redis")
    gate.open()
    wait_until(lambda: not pending(broker, topic), 30)
    assert function.numbers() == [0, 0, 2]
    assert "deleted" in trigger.wait_for_error()


@pytest.mark.parametrize("victim", ["group", "stream"])
def test_what_is_deleted_is_made_again(workbench, broker, topic, subscribe, victim):
    function = workbench.function()
    trigger = subscribe(function, "group=readers")
    if victim == "group":
        broker.client.xgroup_destroy(topic, "readers")
    else:
        broker.client.delete(topic)
    broker.publish(topic, [b"after"])
    assert function.wait_for(1)[0].body == b"after"
    trigger.wait_for_state("connected")


def test_a_key_of_another_type_is_named(workbench, broker, topic, subscribe):
    broker.client.rpush(topic, "element")
    trigger = subscribe(workbench.function(), state=None)
    trigger.wait_for_state("disconnected", saying=f"{topic} is not a stream")


def test_an_error_topic_of_another_type_loses_nothing(workbench, broker, topic, subscribe):
    broker.client.set(f"{topic}.errors", "a string")
    function = workbench.function(lambda call: Answer(status=500))
    trigger = subscribe(function, retries=0, deadLetterTopic=f"{topic}.errors")
    broker.publish(topic, [b"precious"])
    wait_until(trigger.dead_letters, 30, "a dead letter")


def test_a_silent_server_is_noticed(workbench, broker, topic, subscribe):
    function = workbench.function()
    trigger = subscribe(function)
    with frozen(broker.process.pid):
        trigger.wait_for_state("disconnected", saying="stopped answering")
    broker.publish(topic, [b"back"])
    function.wait_for(1)


def test_passwords_and_users(workbench, topic):
    function = workbench.function()
    with Redis(password="open sesame") as broker:
        broker.client.execute_command("ACL", "SETUSER", "ann", "on", ">hers", "~stream*", "+@all")

        def attempt(stream, **secret):
            config = [f"server=localhost:{broker.port}", f"topic={stream}"]
            return workbench.trigger("redis", config, function, secret=secret, state=None)

        attempt(topic).wait_for_state("disconnected", saying="NOAUTH")
        attempt(topic, password="a guess").wait_for_state("disconnected", saying="WRONGPASS")
        unencrypted = attempt(topic, password="open sesame", **{"ca.crt": "any"})
        unencrypted.wait_for_state("disconnected", saying="ca.crt, which needs tls=true")
        ann = {"username": "ann", "password": "hers"}
        attempt("other", **ann).wait_for_state("disconnected", saying="NOPERM")
        attempt(topic, password="open sesame").wait_for_state("connected")
        attempt(topic, **ann).wait_for_state("connected")
        broker.publish(topic, [b"let in"])
        function.wait_for(2)
    assert "a guess" not in workbench.server.log()


def test_tls_works_or_is_refused_by_name(workbench, topic, tmp_path):
    function = workbench.function()
    port = free_port()
    config = [f"server=localhost:{port}", f"topic={topic}", "tls=true"]
    rules = workbench.server.read("triggertypes/redis")["spec"]["rules"]
    if any("tls" in rule["when"] for rule in rules):
        with pytest.raises(AssertionError, match="hiredis has no TLS"):
            workbench.trigger("redis", config, function)
        return

    certificate, key = make_certificate(tmp_path)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    files += ["--tls-ca-cert-file", certificate, "--bind", "127.0.0.1", "127.0.0.2"]
    trust = {"ca.crt": certificate.read_text()}
    mutual = {**trust, "tls.crt": certificate.read_text(), "tls.key": key.read_text()}
    with Redis("--tls-port", port, *files) as broker:

        def attempt(words, secret):
            return workbench.trigger("redis", words, function, secret=secret, state=None)

        attempt(config, None).wait_for_state("disconnected", saying="self-signed")
        attempt(config, trust).wait_for_state("disconnected")
        misnamed = [f"server=127.0.0.2:{port}", *config[1:]]
        attempt(misnamed, mutual).wait_for_state("disconnected", saying="mismatch")
        attempt(config, mutual).wait_for_state("connected")
        broker.publish(topic, [b"x" * 500_000])
        assert len(function.wait_for(1)[0].body) == 500_000
