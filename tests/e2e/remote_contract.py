"""What the amqp and mqtt types promise of their connections.

The broker has tls_port, certificate, client_certificate and client_key.
"""

import os
import socket
import time

import pytest

from brokers.base import free_port
from harness import scaled, unique, wait_until
from queue_contract import Gate
from trigger_support import Answer, frozen


def refusal(server, kind, config, **delivery):
    """Why the API will not have such a trigger."""
    spec = {"type": kind, "config": config, "functions": ["any"], "delivery": delivery}
    document = {"apiVersion": "kaon/v1", "kind": "Trigger", "metadata": {"name": unique()}}
    reply = server.api("POST", "triggers", {**document, "spec": spec})
    assert reply.status in (400, 422), reply
    return reply.text


class RemoteContract:
    impatience = ""  # the KEY=VALUE that has a silent broker noticed soonest
    no_id = None  # the keywords with which the broker publishes as a plain client does

    @pytest.fixture
    def topic(self):
        return unique("topic")

    @pytest.fixture
    def function(self, workbench):
        return workbench.function()

    @pytest.fixture
    def subscribe(self, workbench, broker, topic, function):
        """subscribe(*KEY=VALUE, **rest) makes a trigger; the words replace the usual ones."""

        def make(*words, **rest):
            return workbench.trigger(broker.type, [*broker.config(topic), *words], function, **rest)

        return make

    def test_plain_messages_get_ids_that_last(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer(status=500 if call.attempt == 1 else 200)
        subscribe(backoff="10ms")
        bodies = [b"", b"\0\xff", b"twin", b"twin"]
        broker.publish(topic, bodies, **self.no_id)
        calls = function.wait_for(8)
        first, second = ({c.id: c.body for c in calls if c.attempt == n} for n in (1, 2))
        assert first == second
        assert sorted(first.values()) == bodies

    def test_certificates_without_tls_are_refused(self, broker, subscribe):
        trigger = subscribe(secret={"ca.crt": broker.certificate.read_text()}, state=None)
        trigger.wait_for_state("disconnected", saying="ca.crt, which needs tls=true")

    @pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
    def test_tls(self, workbench, broker, topic, function, subscribe, host):
        reply_topic = unique("replies")
        replies = broker.listen(reply_topic)
        secret = {"ca.crt": broker.certificate.read_text()}
        server = f"server={host}:{broker.tls_port}"
        subscribe(server, "tls=true", secret=secret, replyTopic=reply_topic)

        function.answer = lambda call: Answer("x" * len(call.body))
        bodies = [os.urandom(size) for size in [500_000, *range(1, 300)]]
        broker.publish(topic, bodies)
        wait_until(lambda: len(replies()) >= len(bodies), 30, "the replies")
        assert sorted(function.bodies()) == sorted(bodies)
        assert sorted(map(len, replies())) == sorted(map(len, bodies))

    def test_faults_of_tls_are_named(self, broker, subscribe):
        authority, other = broker.certificate.read_text(), broker.client_certificate.read_text()
        server = f"server=127.0.0.1:{broker.tls_port}"
        wrong_key = {"tls.crt": authority, "tls.key": broker.client_key.read_text()}
        for words, secret, reason in [
            ([server], None, "self-signed certificate"),
            ([server], {"ca.crt": other}, "self-signed certificate"),
            ([f"server=127.1:{broker.tls_port}"], {"ca.crt": authority}, "mismatch"),
            ([server], {"ca.crt": "nonsense"}, "ca.crt holds no PEM certificate"),
            ([server], {"tls.crt": other}, "both tls.crt and tls.key"),
            ([server], wrong_key, "tls.key is not the key of its tls.crt"),
        ]:
            trigger = subscribe(*words, "tls=true", secret=secret, state=None)
            trigger.wait_for_state("disconnected", saying=reason)
            trigger.delete()

    def test_tls_on_the_wrong_port_is_named(self, broker, subscribe):
        for words in [f"server=127.0.0.1:{broker.tls_port}"], ["tls=true"]:
            message = subscribe(*words, state=None).wait_for_state("disconnected")
            assert "tls" in message.lower()

    def test_an_absent_broker_is_named(self, subscribe):
        address = f"127.0.0.1:{free_port()}"
        message = subscribe(f"server={address}", state=None).wait_for_state("disconnected")
        assert address in message
        assert "refused" in message

    def test_brokers_that_hang_delay_no_other(self, broker, topic, function, subscribe):
        with socket.create_server(("127.0.0.1", 0), backlog=0) as mute:
            hanging = [
                subscribe(f"server=127.0.0.1:{mute.getsockname()[1]}", state=None) for _ in range(6)
            ]
            subscribe()
            broker.publish(topic, [b"through"])
            assert function.wait_for(1)[0].body == b"through"
            for trigger in hanging:
                trigger.patch(paused=True)
            for trigger in hanging:
                trigger.wait_for_state("paused")

    @pytest.mark.parametrize("guarantee", ["at-least-once", "at-most-once"])
    def test_a_pause_lets_a_running_call_reply(self, broker, topic, function, subscribe, guarantee):
        gate, reply_topic = Gate(), unique("replies")
        function.answer = lambda call: gate(call) or Answer("done")
        replies = broker.listen(reply_topic)
        trigger = subscribe(guarantee=guarantee, replyTopic=reply_topic)
        broker.publish(topic, [b"running"])
        function.wait_for(1)

        trigger.patch(paused=True)
        time.sleep(scaled(0.3))
        gate.open()
        assert wait_until(replies, what="the reply") == [b"done"]
        trigger.wait_for_state("paused")

    def test_a_silent_broker_is_noticed(self, broker, topic, function, subscribe):
        trigger = subscribe(self.impatience)
        with frozen(broker.process.pid):
            trigger.wait_for_state("disconnected", saying="gone silent")
        trigger.wait_for_state("connected")
        broker.publish(topic, [b"back"])
        assert function.wait_for(1)[0].body == b"back"

    @pytest.mark.parametrize("server", ["tcp://host:1", "me:secret@host", "host:0", "host:65536"])
    def test_a_malformed_server_is_refused(self, workbench, broker, topic, server):
        config = dict(word.split("=") for word in broker.config(topic))
        assert "HOST:PORT" in refusal(workbench.server, broker.type, {**config, "server": server})
