"""Kafka triggers, against Apache Kafka."""

import json
import random
import threading
import time

import pytest
from cloudevents.core.bindings import http as ce_http
from cloudevents.core.bindings import kafka as ce_kafka
from cloudevents.core.v1.event import CloudEvent
from confluent_kafka import Producer

from brokers.base import make_certificate
from brokers.kafka import Kafka
from harness import read_proc, scaled, unique, wait_until
from queue_contract import Gate, QueueContract
from trigger_support import Answer, numbered, second_controller


@pytest.fixture(scope="module")
def broker():
    with Kafka() as kafka:
        yield kafka


@pytest.fixture
def topic(broker):
    name = unique("topic")
    broker.create(name)
    return name


@pytest.fixture
def subscribe(workbench, broker, topic):
    """subscribe(function, *KEY=VALUE, **delivery) makes a trigger on the topic."""

    def make(function, *words, **rest):
        return workbench.trigger("kafka", [*broker.config(topic), *words], function, **rest)

    return make


def into(partition, bodies, **record):
    return [{"partition": partition, "value": body, **record} for body in bodies]


def partition_of(call):
    return int(call.headers["kafka-partition"])


class TestContract(QueueContract):
    absence = 30


def members(broker, group):
    """The state of a group, and how many partitions each member has."""
    admin = broker.admin()
    found = admin.describe_consumer_groups([group])[group].result(scaled(10))
    return found.state.name, [len(member.assignment.topic_partitions) for member in found.members]


def test_f25_a_second_consumer_joins_during_a_long_call(workbench, broker, topic, subscribe):
    seconds = 10  # longer than a session
    gate, group = Gate(), unique("group")
    function = workbench.function(gate)
    subscribe(function, f"group={group}")
    broker.publish(topic, numbered(range(40)))
    began = function.wait_for(broker.partitions)[-1].began

    with second_controller(workbench.server, "kafka"):
        wait_until(lambda: members(broker, group)[0] == "PREPARING_REBALANCING", what="the join")
        time.sleep(max(began + seconds - time.monotonic(), 0))
        assert members(broker, group)[0] == "PREPARING_REBALANCING"
        assert len(function.calls) == broker.partitions
        gate.open()
        wait_until(lambda: members(broker, group) == ("STABLE", [4, 4]), what="the handover")
        function.wait_for_numbers(range(40))

    wait_until(lambda: members(broker, group) == ("STABLE", [8]), what="the partitions to return")
    broker.publish(topic, numbered(range(40, 80)))
    wait_until(lambda: broker.committed(group, topic) == 80, what="every offset to be committed")
    assert sorted(function.numbers()) == list(range(80))


def test_f27_records_of_one_key_keep_their_order(workbench, broker, topic, subscribe):
    both_running = threading.Barrier(2, timeout=scaled(20))

    def answer(call):
        if call.number in (1, 100):
            both_running.wait()
        time.sleep(random.uniform(0, 0.01))

    function = workbench.function(answer)
    subscribe(function)
    headers = [("Trace-Id", b"abc"), ("raw", b"\xff\r\n"), ("kaon-attempt", b"7"), ("none", None)]
    keyed = into(0, numbered(range(1, 51)), key="tenant é", headers=headers)
    broker.produce(topic, keyed + into(5, [b"100"]))

    calls = [call for call in function.wait_for(51) if partition_of(call) == 0]
    assert not both_running.broken
    assert [call.number for call in calls] == list(range(1, 51))
    assert all(calls[i].ended <= calls[i + 1].began for i in range(49))
    for offset, call in enumerate(calls):
        assert (call.id, call.topic, call.key) == (f"{topic}:0:{offset}", topic, "tenant é")
        assert (call.type, call.attempt) == ("kaon.kafka", 1)
        assert call.headers["kafka-offset"] == str(offset)
        assert call.headers.items() >= {"trace-id": "abc", "raw": "%FF%0D%0A", "none": ""}.items()


def test_a_tombstone_differs_from_an_empty_value(workbench, broker, topic, subscribe):
    function = workbench.function()
    subscribe(function)
    made = int(time.time()) - 3600
    broker.produce(topic, into(0, [None, b""], key="k", timestamp=made * 1000 + 123))
    tombstone, empty = function.wait_for(2)
    assert (tombstone.body, tombstone.headers["kafka-tombstone"]) == (b"", "true")
    assert "kafka-tombstone" not in empty.headers
    assert empty.headers["ce-time"] == time.strftime("%FT%T.123Z", time.gmtime(made))


def test_large_and_compressed_records_are_read(workbench, broker, topic, subscribe):
    function = workbench.function()
    subscribe(function)
    bodies = {codec: codec.encode() * 1000 for codec in ("gzip", "snappy", "lz4", "zstd")}
    bodies["none"] = random.randbytes(900_000)
    for codec, body in bodies.items():
        broker.produce(topic, into(0, [body]), **{"compression.type": codec})
    function.wait_for(len(bodies))
    assert function.bodies() == list(bodies.values())


def resident_mib(pid):
    return int(read_proc(pid, "statm").split()[1]) / 256


def test_a_stuck_partition_holds_up_no_other_and_stays_on_the_broker(
    workbench, broker, topic, subscribe
):
    stuck = 100_000
    function = workbench.function(lambda call: Answer(status=200 if partition_of(call) else 500))
    trigger = subscribe(function, retries=100, backoff="1m")
    before = resident_mib(workbench.server.role_pid("trigger-kafka"))
    broker.produce(topic, into(0, [b"0".rjust(1000)] * stuck))
    broker.produce(topic, into(1, numbered(range(1, 501))))

    function.wait_for_numbers(range(501))
    trigger.wait_for_lag(stuck)
    assert function.numbers().count(0) == 1
    assert resident_mib(workbench.server.role_pid("trigger-kafka")) < before + 50


def test_a_trickle_into_a_stuck_partition_keeps_its_order(workbench, broker, topic, subscribe):
    """It goes on for long enough to have the waiting records dropped and fetched again."""
    gate = Gate()
    function = workbench.function(gate)
    trigger = subscribe(function, concurrency=1)
    for first in range(0, 700, 50):
        broker.produce(topic, into(0, numbered(range(first, first + 50))))
        time.sleep(0.25)
    gate.open()
    function.wait_for(700)
    trigger.wait_for_lag(0)
    assert function.numbers() == list(range(700))


def test_a_failed_part_of_a_batch_is_not_committed(workbench, broker, topic, subscribe):
    group = unique("group")
    function = workbench.function(lambda call: Answer(json.dumps({"failed": [f"{topic}:0:2"]})))
    broker.produce(topic, into(0, numbered(range(5))))
    trigger = subscribe(function, f"group={group}", batch={"size": 5, "wait": "5s"}, backoff="1m")
    assert len(json.loads(function.wait_for(1)[0].body)) == 5
    trigger.wait_for_lag(1)
    wait_until(lambda: broker.committed(group, topic) == 2, what="a commit up to the failure")


def test_only_committed_transactions_are_read(workbench, broker, topic, subscribe):
    function = workbench.function()
    trigger = subscribe(function)
    producer = Producer(broker.client_config(**{"transactional.id": unique()}))
    producer.init_transactions(scaled(30))
    for body, end in (b"no", producer.abort_transaction), (b"yes", producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(topic, body, partition=0)
        producer.flush(scaled(30))
        end(scaled(30))
    function.wait_for(1)
    trigger.wait_for_lag(0)
    assert function.bodies() == [b"yes"]


def test_latest_skips_old_records_but_none_that_follow(workbench, broker, topic, subscribe):
    function = workbench.function()
    broker.publish(topic, numbered(range(8)))
    trigger = subscribe(function, "start=latest")
    trigger.patch(paused=True)
    trigger.wait_for_state("paused")
    broker.publish(topic, numbered(range(8, 16)))
    trigger.patch(paused=False)
    function.wait_for_numbers(range(8, 16))
    assert sorted(function.numbers()) == list(range(8, 16))


def test_each_function_has_a_group_on_every_topic(workbench, broker, topic):
    other, group = unique("topic"), unique("group")
    broker.create(other)
    functions = workbench.function(), workbench.function()
    config = [*broker.config(f"{topic},{other}"), f"group={group}"]
    workbench.trigger("kafka", config, *functions)
    broker.publish(topic, [b"1"])
    broker.publish(other, [b"2"])

    for function, name in zip(functions, [group, f"{group}.{functions[1].name}"], strict=True):
        calls = function.wait_for(2)
        assert {(call.topic, call.number) for call in calls} == {(topic, 1), (other, 2)}
        wait_until(lambda name=name: broker.committed(name, other) == 1, what=f"{name} to commit")


def test_a_topic_may_be_made_later(workbench, broker):
    function, topic = workbench.function(), unique("topic")
    trigger = workbench.trigger("kafka", broker.config(topic), function, state=None)
    trigger.wait_for_state("disconnected", saying=topic)
    broker.create(topic)
    broker.publish(topic, [b"1"])
    function.wait_for(1)
    trigger.wait_for_state("connected")


def test_a_missing_topic_does_not_hold_up_the_others(workbench, broker, topic, subscribe):
    function, missing = workbench.function(), unique("missing")
    trigger = subscribe(function, f"topic={missing},{topic}")
    broker.publish(topic, [b"1"])
    function.wait_for(1)
    trigger.wait_for_error(saying=missing)


def test_a_reply_waits_for_its_topic(workbench, broker, topic, subscribe):
    function, reply_topic = workbench.function(lambda call: Answer("pong")), unique("replies")
    trigger = subscribe(function, replyTopic=reply_topic)
    broker.publish(topic, [b"ping"])
    trigger.wait_for_error(saying=f"topic {reply_topic} does not exist")
    assert wait_until(broker.listen(reply_topic), 30) == [b"pong"]
    assert function.bodies() == [b"ping"]


def test_a_reply_that_the_broker_refuses_is_a_dead_letter(workbench, broker, topic, subscribe):
    reply_topic = unique("replies")
    replies = broker.follow(reply_topic, **{"max.message.bytes": "2000"})
    function = workbench.function(lambda call: Answer("x" * call.number))
    trigger = subscribe(function, replyTopic=reply_topic)
    broker.produce(topic, into(0, [b"5000", b"5"]))
    assert [record.value() for record in wait_until(replies, 30)] == [b"xxxxx"]
    (letter,) = trigger.dead_letters()
    assert "too large" in letter["error"]


def test_a_refused_record_takes_no_other_with_it(workbench, broker, topic, subscribe):
    """The dead letters of a batch are published at one time, so the producer batches them too."""
    dead_topic = unique("dead")
    letters = broker.follow(dead_topic, **{"max.message.bytes": "2000"})
    bodies = [b"a" * 900, b"x" * 5000, b"b" * 900, b"c" * 900]
    broker.produce(topic, into(0, bodies))
    function = workbench.function(lambda _: Answer(status=500))
    delivery = {"deadLetterTopic": dead_topic, "deadLetterFormat": {"body": "{body}"}}
    trigger = subscribe(function, retries=0, batch={"size": 4, "wait": "30s"}, **delivery)

    wait_until(lambda: len(letters()) + len(trigger.dead_letters()) >= 4, 30, "every dead letter")
    assert sorted(record.value()[:1] for record in letters()) == [b"a", b"b", b"c"]
    assert len(trigger.dead_letters()) == len(function.calls) == 1


def test_a_dead_letters_headers_are_spelt_as_written(workbench, broker, topic, subscribe):
    dead_topic = unique("dead")
    letters = broker.follow(dead_topic)
    shape = {"body": "{status}", "headers": {"MessageSource": "{topic}"}}
    function = workbench.function(lambda _: Answer("no", 500))
    subscribe(function, retries=0, deadLetterTopic=dead_topic, deadLetterFormat=shape)
    broker.produce(topic, into(0, [b"a"]))
    letter = wait_until(letters, 30)[0]
    assert (letter.value(), dict(letter.headers())["MessageSource"]) == (b"500", topic.encode())


@pytest.mark.parametrize("mode", ["binary", "structured"])
def test_cloudevents_in_and_out(workbench, broker, topic, subscribe, mode):
    def event(name, **more):
        attributes = {"id": f"{name} 100%", "source": "/shop", "type": name, "subject": "é ü"}
        attributes.update(datacontenttype="application/json", specversion="1.0", **more)
        return CloudEvent(attributes, {"name": name})

    question, answer = event("question", partitionkey="k", colour="red"), event("answer")
    response = ce_http.to_binary_event(answer)
    reply_topic = unique("replies")
    replies = broker.follow(reply_topic)
    function = workbench.function(lambda _: Answer(response.body.decode(), 200, response.headers))
    subscribe(function, f"cloudEvents={mode}", replyTopic=reply_topic)

    sent = getattr(ce_kafka, f"to_{mode}_event")(question)
    broker.produce(topic, into(0, [sent.value], key=sent.key, headers=sent.headers))
    (call,) = function.wait_for(1)
    seen = ce_http.from_binary_event(ce_http.HTTPMessage(call.headers, call.body))
    assert seen.get_attributes() == question.get_attributes()
    assert seen.get_data() == question.get_data()

    (record,) = wait_until(replies, 30)
    message = ce_kafka.KafkaMessage(dict(record.headers()), record.key(), record.value())
    reply = getattr(ce_kafka, f"from_{mode}_event")(message)
    added = {"partitionkey": "k", "causationid": question.get_id()}
    assert reply.get_attributes() == {**answer.get_attributes(), **added}
    assert reply.get_data() == answer.get_data()


def login(broker, mechanism):
    words = [f"brokers={broker.addresses['LOGIN']}", "tls=true", f"saslMechanism={mechanism}"]
    secret = {"username": broker.username, "password": broker.password}
    return words, {**secret, "ca.crt": broker.certificate.read_text()}


def client_certificate(broker):
    """Its authority is the second of a bundle, which has Windows' line ends."""
    bundle = broker.client_certificate.read_text() + broker.certificate.read_text()
    secret = {
        "tls.crt": broker.client_certificate.read_text(),
        "tls.key": broker.client_key.read_text(),
    }
    words = [f"brokers={broker.addresses['MUTUAL']}", "tls=true"]
    return words, {**secret, "ca.crt": "\ufeff" + bundle.replace("\n", "\r\n")}


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512", "certificate"])
def test_tls_and_logins(workbench, broker, topic, subscribe, way):
    words, secret = client_certificate(broker) if way == "certificate" else login(broker, way)
    reply_topic = unique("replies")
    replies = broker.listen(reply_topic)
    function = workbench.function(lambda call: Answer("pong"))
    subscribe(function, *words, secret=secret, replyTopic=reply_topic)
    broker.publish(topic, [b"ping"])
    assert wait_until(replies, 30) == [b"pong"]


def test_bad_credentials_show_in_status(workbench, broker, subscribe):
    words, secret = login(broker, "PLAIN")
    stranger = make_certificate(broker.folder, "stranger")[0].read_text()
    under_another_name = words[0].replace("127.0.0.1", "127.1")
    cases = [
        (words, {**secret, "password": "hunter2"}, "Invalid username or password"),
        (words, {**secret, "ca.crt": stranger}, "certificate verify failed"),
        ([*words, under_another_name], secret, "certificate verify failed"),
        (words, {**secret, "ca.crt": "nonsense"}, "the secret's ca.crt"),
        (words, None, "needs a secret with username and password"),
        ([*words, "tls=false"], secret, "needs tls=true"),
    ]
    function = workbench.function()
    triggers = [subscribe(function, *config, secret=keys, state=None) for config, keys, _ in cases]
    for trigger, (*_, reason) in zip(triggers, cases, strict=True):
        trigger.wait_for_state("disconnected", saying=reason)

    mistaken = triggers[0]
    assert "hunter2" not in json.dumps(mistaken.status()) + workbench.server.log()
    name = workbench.server.read(mistaken.path)["spec"]["secret"]
    workbench.server.cli("secret", "set", name, f"password={broker.password}")
    mistaken.wait_for_state("connected")
