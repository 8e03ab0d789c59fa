import json
import os
import signal
import time
from types import MappingProxyType

import pytest

from brokers.mqtt import LARGEST_MESSAGE, PASSWORD, USERNAME, Mosquitto
from harness import scaled, unique, wait_until
from queue_contract import Gate, QueueContract, kill_platform
from remote_contract import RemoteContract, refusal
from trigger_support import Answer, Workbench, numbered

VERSIONS = ["version=5", "version=3.1.1"]


@pytest.fixture(scope="module")
def broker():
    with Mosquitto() as mosquitto:
        yield mosquitto


def reconnect(trigger, meanwhile=lambda: None):
    trigger.patch(paused=True)
    trigger.wait_for_state("paused")
    meanwhile()
    trigger.patch(paused=False)
    trigger.wait_for_state("connected")


class TestContract(QueueContract):
    def test_at_most_once_repeats_nothing(
        self, request, workbench, broker, topic, subscribe, monkeypatch
    ):
        """QoS 0 keeps nothing for a trigger that is away, so each round waits for its return."""
        publish = broker.publish

        def publish_once_subscribed(topic, bodies):
            wait_until(lambda: publish(topic, bodies[:1]), 30, "a subscriber")
            publish(topic, bodies[1:])

        monkeypatch.setattr(broker, "publish", publish_once_subscribed)
        super().test_at_most_once_repeats_nothing(request, workbench, broker, topic, subscribe)


class TestMqtt(RemoteContract):
    impatience = "keepAlive=5s"
    no_id = MappingProxyType({"UserProperty": []})

    @pytest.mark.parametrize("version", VERSIONS)
    def test_no_puback_leaves_before_the_message_is_safe(
        self, workbench, broker, topic, function, subscribe, version
    ):
        server, client = workbench.server, unique("client")
        subscribe(version, f"clientId={client}")
        os.kill(server.role_pid("controller"), signal.SIGSTOP)
        try:
            broker.publish(topic, numbered(range(10)))
            wait_until(lambda: broker.log().count(f"Sending PUBLISH to {client}") == 10)
            time.sleep(scaled(0.7))
            assert f"Received PUBACK from {client}" not in broker.log()
        finally:
            kill_platform(server)
            server.start()
        function.wait_for_numbers(range(10))
        wait_until(lambda: broker.log().count(f"Received PUBACK from {client}") == 10)

    def test_replies_empty_a_full_queue(self, start_server, broker, topic):
        """The session's backlog arrives ahead of SUBACK, and cannot be stored."""
        gate, replies = Gate(), broker.listen(f"replies/{topic}")
        with Workbench(start_server({"maxQueue": "32Ki"})) as workbench:
            function = workbench.function(lambda call: gate(call) or Answer(str(call.number)))
            config = broker.config(topic)
            trigger = workbench.trigger("mqtt", config, function, replyTopic=f"replies/{topic}")
            broker.publish(topic, numbered(range(300)))
            wait_until(lambda: trigger.status().get("lastError"), what="the queue to be full")

            workbench.server.kill_role("trigger-mqtt")
            gate.open()
            everything = set(numbered(range(300)))
            wait_until(lambda: set(replies()) == everything, 60, "every reply")

    def test_wildcards(self, workbench, broker, topic, function, subscribe):
        subscribe(f"topic={topic}/+/heat/#")
        wanted = [f"{topic}/küche/heat", f"{topic}/hall/heat/a/b"]
        for name in [f"{topic}/hall/light", f"{topic}/a/b/heat", *wanted]:
            broker.publish(name, [name.encode()])
        calls = function.wait_for(2)
        assert {call.body.decode() for call in calls} == set(wanted)
        assert all(call.topic == call.subject == call.body.decode() for call in calls)

    def test_a_shared_subscription(self, broker, topic, function, subscribe):
        for _ in range(2):
            subscribe(f"topic=$share/workers/{topic}/#")
        broker.publish(f"{topic}/a", numbered(range(10)))
        calls = function.wait_for(10)
        assert sorted(function.numbers()) == list(range(10))
        assert len({call.source for call in calls}) == 2

    @pytest.mark.parametrize("text", ["$queue/{}/+", "$queue/named", "$share/g/{}/+", "{}.a"])
    def test_a_filter_means_what_the_broker_makes_of_it(
        self, broker, topic, function, subscribe, text
    ):
        """The session has Mosquitto send what EMQX or RabbitMQ would for that filter."""
        client = broker.leave_session(f"{topic}/a")
        broker.publish(f"{topic}/a", [b"meant"])
        subscribe(f"topic={text.format(topic)}", f"clientId={client}")
        assert [(call.topic, call.body) for call in function.wait_for(1)] == [
            (f"{topic}/a", b"meant")
        ]

    def test_an_older_subscription_is_named(self, broker, topic, function, subscribe):
        trigger = subscribe(f"clientId={broker.leave_session(f'old/{topic}')}", concurrency=1)
        broker.publish(f"old/{topic}", [b"old"])
        broker.publish(topic, [b"new"])
        trigger.wait_for_error(saying=f"dropped a message of old/{topic}")
        assert [call.body for call in function.wait_for(1)] == [b"new"]

    @pytest.mark.parametrize(
        "text", ["", "a/#/b", "a#", "a/b+", "+a/b", "##", "a\nb", "$share/g", "$share/+/a"]
    )
    def test_a_malformed_filter_is_refused(self, workbench, text):
        reason = refusal(workbench.server, "mqtt", {"server": "localhost", "topic": text})
        assert "config.topic" in reason

    def test_qos_0_is_at_most_once(self, workbench, broker, topic, function, subscribe):
        config = {"server": "localhost", "topic": "a", "qos": 0}
        assert "QoS 0" in refusal(workbench.server, "mqtt", config, guarantee="at-least-once")

        trigger = subscribe("qos=0")
        assert f"kaon.default.{trigger.name} 0 {topic}" in broker.log()
        reconnect(trigger, lambda: broker.publish(topic, [b"missed"]))
        broker.publish(topic, [b"heard"])
        assert [call.body for call in function.wait_for(1)] == [b"heard"]

    @pytest.mark.parametrize("version", VERSIONS)
    def test_a_retained_message_comes_only_when_it_is_published(
        self, broker, topic, function, subscribe, version
    ):
        broker.publish(topic, [b"before"], retain=True)
        trigger = subscribe(version, concurrency=1)
        broker.publish(topic, [b"during"], retain=True)
        function.wait_for(1)
        reconnect(trigger, lambda: broker.publish(topic, [b"while away"], retain=True))
        broker.publish(topic, [b"last"])
        wait_until(lambda: b"last" in function.bodies(), what="the last message")
        assert function.bodies() == [b"during", b"while away", b"last"]

    def test_a_new_filter_replaces_the_old(self, broker, topic, function, subscribe):
        trigger = subscribe(f"topic={topic}/#", concurrency=1)
        trigger.patch(config={"topic": f"{topic}/new"})
        trigger.wait_for_state("connected")
        wait_until(lambda: broker.publish(f"{topic}/old", [b"old"]) == 0, what="it to unsubscribe")
        broker.publish(f"{topic}/new", [b"new", b"last"])
        assert [call.body for call in function.wait_for(2)] == [b"new", b"last"]

    def test_properties_reach_the_function_and_the_reply(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer("{}", headers={"content-type": "application/json"})
        replies = broker.watch(f"replies/{topic}")
        subscribe(replyTopic=f"replies/{topic}")
        pairs = [("ce-id", "m-1"), ("Trace", "é 1"), ("empty", ""), ("", "nameless")]
        properties = {"ContentType": "text/csv", "CorrelationData": b"c\0\xff"}
        broker.publish(topic, [b"a,b"], UserProperty=pairs, ResponseTopic="me", **properties)

        (call,) = function.wait_for(1)
        assert (call.id, call.type) == ("m-1", "kaon.mqtt")
        expected = {"content-type": "text/csv", "correlation-id": "c%00%FF", "reply-to": "me"}
        assert {**expected, "trace": "é 1", "empty": ""}.items() <= call.headers.items()

        (reply,) = wait_until(lambda: replies, what="the reply")
        assert (reply.payload, reply.qos, reply.retain) == (b"{}", 1, False)
        assert reply.properties.ContentType == "application/json"
        assert reply.properties.CorrelationData == b"c\0\xff"
        assert {"ce-id", "ce-source"} <= dict(reply.properties.UserProperty).keys()

    def test_version_3_has_replies_too(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer(f"{len(call.body)} bytes")
        replies = broker.listen(f"replies/{topic}")
        subscribe("version=3.1.1", replyTopic=f"replies/{topic}")
        broker.publish(topic, [b""])
        assert wait_until(replies, what="the reply") == [b"0 bytes"]

    @pytest.mark.parametrize(
        ("reply_topic", "size", "reason"),
        [("{}/out", 1, "feed itself"), ("+", 1, "wildcard"), ("out", LARGEST_MESSAGE, "large")],
    )
    def test_a_hopeless_reply_is_a_dead_letter(
        self, broker, topic, function, subscribe, reply_topic, size, reason
    ):
        function.answer = lambda call: Answer("x" * size)
        trigger = subscribe(f"topic={topic}/#", replyTopic=reply_topic.format(topic))
        broker.publish(f"{topic}/in", [b"in"])
        (letter,) = wait_until(trigger.dead_letters, what="a dead letter")
        assert reason in letter["error"]
        assert function.bodies() == [b"in"]

    @pytest.mark.parametrize("prefix", ["$queue/", "$share/g/"])
    def test_a_shared_filter_does_not_feed_itself(self, broker, topic, function, subscribe, prefix):
        function.answer = lambda call: Answer("again")
        words = f"topic={prefix}{topic}/#", f"clientId={broker.leave_session(f'{topic}/in')}"
        broker.publish(f"{topic}/in", [b"in"])
        trigger = subscribe(*words, replyTopic=f"{topic}/out")
        assert "feed itself" in wait_until(trigger.dead_letters, what="a dead letter")[0]["error"]

    def test_a_reply_that_version_3_hangs_up_on_is_a_dead_letter(
        self, broker, topic, function, subscribe
    ):
        function.answer = lambda call: Answer("x" * call.number)
        replies = broker.listen(f"replies/{topic}")
        trigger = subscribe("version=3.1.1", replyTopic=f"replies/{topic}")
        broker.publish(topic, numbered([LARGEST_MESSAGE, 2]))
        (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
        assert "too large" in letter["error"]
        wait_until(lambda: b"xx" in replies(), what="the other reply")
        assert len(function.calls) == 2

    def test_a_dead_letter_that_nobody_hears_is_kept(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer(status=500)
        trigger = subscribe(retries=0, deadLetterTopic=unique("unheard"))
        broker.publish(topic, [b"precious"])
        (letter,) = wait_until(trigger.dead_letters, what="a dead letter")
        assert letter["status"] == 500

    @pytest.mark.parametrize("version", VERSIONS)
    def test_a_password(self, workbench, broker, subscribe, version):
        secret = {"username": USERNAME, "password": "not the word"}
        trigger = subscribe(version, secret=secret, state=None)
        assert "not authori" in trigger.wait_for_state("disconnected").lower()
        assert "not the word" not in json.dumps(trigger.status()) + workbench.server.log()

        trigger.patch(secret=workbench.secret({**secret, "password": PASSWORD}))
        trigger.wait_for_state("connected")

    def test_a_client_certificate(self, workbench, broker, subscribe):
        secret = {"ca.crt": broker.certificate.read_text()}
        words = f"server=localhost:{broker.mutual_tls_port}", "tls=true"
        trigger = subscribe(*words, secret=secret, state=None)
        trigger.wait_for_state("disconnected", saying="requires a client certificate")

        secret["tls.crt"] = broker.client_certificate.read_text()
        secret["tls.key"] = broker.client_key.read_text()
        trigger.patch(secret=workbench.secret(secret))
        trigger.wait_for_state("connected")
        assert "u'client'" in broker.log()
