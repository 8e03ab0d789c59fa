import json
import time
from types import MappingProxyType

import pytest

from brokers.amqp import LARGEST_MESSAGE, USERS, RabbitMQ
from harness import scaled, unique, wait_until
from queue_contract import Gate, QueueContract
from remote_contract import RemoteContract, refusal
from trigger_support import Answer, numbered


@pytest.fixture(scope="module")
def broker():
    with RabbitMQ() as rabbitmq:
        yield rabbitmq


class TestContract(QueueContract):
    pass


class TestAmqp(RemoteContract):
    impatience = "heartbeat=1s"
    no_id = MappingProxyType({"message_id": None})

    def test_a_missing_queue_is_declared_durable_and_bound(
        self, broker, topic, function, subscribe
    ):
        subscribe("exchange=amq.topic", f"routingKey={topic}.*")
        broker.create(topic, durable=True)  # refused if the queue is of another kind
        broker.publish("other.paid", [b"not ours"], exchange="amq.topic")
        broker.publish(f"{topic}.paid", [b"ours"], exchange="amq.topic")
        (call,) = function.wait_for(1)
        assert (call.body, call.topic, call.subject) == (b"ours", topic, f"{topic}.paid")
        assert call.headers["amqp-exchange"] == "amq.topic"

    @pytest.mark.parametrize(
        "kind", [{"durable": False}, {"arguments": {"x-queue-type": "quorum"}}]
    )
    def test_an_existing_queue_is_left_alone(self, broker, topic, function, subscribe, kind):
        broker.create(topic, **kind)
        broker.publish(topic, [b"early", b""])
        subscribe()
        assert sorted(call.body for call in function.wait_for(2)) == [b"", b"early"]

    def test_a_missing_exchange_is_named(self, subscribe):
        trigger = subscribe("exchange=absent", state=None)
        trigger.wait_for_state("disconnected", saying="no exchange 'absent'")

    def test_bad_configs_are_refused(self, workbench):
        config = {"server": "localhost", "queue": "orders"}
        assert "exchange" in refusal(workbench.server, "amqp", {**config, "routingKey": "a.*"})
        assert "feed itself" in refusal(workbench.server, "amqp", config, replyTopic="orders")

    def test_prefetch_and_lag(self, broker, topic, function, subscribe):
        function.answer = gate = Gate()
        trigger = subscribe("prefetch=3")
        broker.publish(topic, numbered(range(20)))
        trigger.wait_for_lag(20)
        assert broker.waiting(topic) == 17
        gate.open()
        function.wait_for(20)
        trigger.wait_for_lag(0)

    def test_f18_heartbeats_go_on_during_a_long_call(self, broker, topic, function, subscribe):
        function.answer = lambda call: time.sleep(4)
        trigger = subscribe("heartbeat=1s")
        broker.publish(topic, [b"slow"])
        wait_until(lambda: function.calls and function.calls[0].ended, 30, "the call to end")
        wait_until(trigger.history, what="its record")
        trigger.wait_for_lag(0)
        assert [record["outcome"] for record in trigger.history()] == ["succeeded"]
        assert len(function.calls) == 1

    def test_a_deleted_queue_is_declared_again(self, broker, topic, function, subscribe):
        subscribe()
        with broker.channel() as channel:
            channel.queue_delete(topic)

        def is_back():
            broker.publish(topic, [b"again"])
            return function.calls

        wait_until(is_back, what="a new queue")

    def test_properties_reach_the_function_and_the_reply(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer("{}", headers={"content-type": "application/json"})
        reply_queue = unique("replies")
        subscribe(replyTopic=reply_queue)
        headers = {"Trace": "a\r\nb: c", "n": -7, "deep": {"a": [True]}, "amqp-user-id": "root"}
        properties = {"message_id": "m-1", "correlation_id": b"c %41\0\xff", "timestamp": 10**9}
        properties.update(content_type="text/csv", reply_to="me", type="paid", headers=headers)
        broker.publish(topic, [b"a,b"], **properties)

        (call,) = function.wait_for(1)
        assert (call.id, call.type, call.key) == ("m-1", "kaon.amqp", None)
        assert {
            "content-type": "text/csv",
            "ce-time": "2001-09-09T01:46:40.000Z",
            "correlation-id": "c%20%2541%00%FF",
            "reply-to": "me",
            "amqp-type": "paid",
            "trace": "a%0D%0Ab%3A%20c",
            "n": "-7",
            "deep": '{"a":[true]}',
        }.items() <= call.headers.items()
        assert "amqp-user-id" not in call.headers

        broker.create(reply_queue)
        ((reply, body),) = wait_until(lambda: broker.take(reply_queue), what="the reply")
        assert (body, reply.content_type, reply.delivery_mode) == (b"{}", "application/json", 2)
        assert reply.correlation_id == b"c %41\0\xff"
        assert reply.message_id
        assert reply.headers["ce-source"]

    def test_a_reply_outlives_the_deletion_of_its_queue(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer(call.body.decode())
        reply_queue = unique("replies")
        replies = broker.listen(reply_queue)
        trigger = subscribe(replyTopic=reply_queue)
        broker.publish(topic, [b"first"])
        wait_until(replies, what="a reply")

        with broker.channel() as channel:
            channel.queue_delete(reply_queue)
        broker.publish(topic, [b"second"])
        trigger.wait_for_error(saying="the queue was deleted")
        broker.create(reply_queue)
        wait_until(lambda: replies() == [b"first", b"second"], what="the second reply")

    def test_a_refused_reply_keeps_its_message(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer(call.body.decode())
        reply_queue = unique("replies")
        broker.create(reply_queue, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
        broker.publish(reply_queue, [b"in the way"])
        trigger = subscribe(replyTopic=reply_queue)
        broker.publish(topic, [b"waits"])
        trigger.wait_for_error(saying="may be full")
        trigger.wait_for_lag(1)

        broker.take(reply_queue)
        trigger.wait_for_lag(0)
        assert [body for _, body in broker.take(reply_queue)] == function.bodies() == [b"waits"]

    def test_a_reply_that_is_too_large_is_a_dead_letter(self, broker, topic, function, subscribe):
        function.answer = lambda call: Answer("x" * call.number)
        reply_queue = unique("replies")
        replies = broker.listen(reply_queue)
        trigger = subscribe(replyTopic=reply_queue)
        broker.publish(topic, numbered([LARGEST_MESSAGE + 1, 2]))
        (letter,) = wait_until(trigger.dead_letters, what="a dead letter")
        assert "message size" in letter["error"]
        wait_until(lambda: b"xx" in replies(), what="the other reply")

    def test_a_blocked_publisher_stops_no_acknowledgement(self, broker, topic, function, subscribe):
        function.answer = lambda call: gate(call) or Answer("reply" * (call.number == 0))
        gate, reply_queue = Gate(), unique("replies")
        replies = broker.listen(reply_queue)
        trigger = subscribe("prefetch=2", replyTopic=reply_queue)
        broker.publish(topic, numbered(range(20)))

        broker.control("set_vm_memory_high_watermark", "0")
        try:
            gate.open()
            trigger.wait_for_error(saying="blocking publishers: low on memory")
            function.wait_for_numbers(range(20))
            trigger.wait_for_lag(1)
        finally:
            broker.control("set_vm_memory_high_watermark", "0.4")
        trigger.wait_for_lag(0)
        assert replies() == [b"reply"]

    def test_headers_that_outgrow_a_frame_hold_up_nothing(self, broker, topic, function, subscribe):
        """They fit when they are published, but the broker adds x-death on expiry."""
        first = unique("first")
        expiry = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": topic}
        broker.create(topic)
        broker.create(first, arguments={"x-message-ttl": 0, **expiry})
        broker.publish(first, [b"wordy"], headers={"story": "x" * (2**17 - 100)})
        wait_until(lambda: broker.waiting(topic), what="the message to expire")
        broker.publish(topic, [b"next"])

        trigger = subscribe(retries=0)
        wait_until(trigger.dead_letters, what="a dead letter")
        assert [call.body for call in function.wait_for(1)] == [b"next"]

    def test_a_dead_letter_whose_headers_outgrow_a_frame_stays_in_kaon(
        self, broker, topic, subscribe
    ):
        """The header is carried over, and its escapes make it three times as long."""
        trigger = subscribe(retries=0, deadLetterTopic=unique("dead"))
        broker.publish(topic, [b"wordy"], headers={"tracestate": "\1" * 50_000})
        wait_until(trigger.dead_letters, what="a dead letter")
        trigger.wait_for_lag(0)

    @pytest.mark.parametrize("kind", ["classic", "quorum"])
    def test_at_most_once_drops_only_what_comes_again(
        self, broker, topic, function, subscribe, kind
    ):
        """A message that another consumer gave back looks as one does after a broker's crash."""
        broker.create(topic, arguments={"x-queue-type": kind})
        trigger = subscribe(guarantee="at-most-once")
        broker.publish(topic, [b"twin", b"twin"], message_id=None)
        function.wait_for(2)

        trigger.patch(paused=True)
        trigger.wait_for_state("paused")
        broker.publish(topic, [b"twin", b"unseen"], message_id=None)
        with broker.channel() as channel:
            assert [channel.basic_get(topic)[2] for _ in range(2)] == [b"twin", b"unseen"]
        trigger.patch(paused=False)
        function.wait_for(3)
        time.sleep(scaled(0.2))
        assert function.bodies() == [b"twin", b"twin", b"unseen"]

    def test_a_vhost_and_a_password(self, workbench, broker, topic, function, subscribe):
        secret = {"username": "shop", "password": "not the word"}
        trigger = subscribe("vhost=shop", secret=secret, state=None)
        trigger.wait_for_state("disconnected", saying="ACCESS_REFUSED")
        assert "not the word" not in json.dumps(trigger.status()) + workbench.server.log()

        secret["password"] = USERS["shop"]
        subscribe(secret=secret, state=None).wait_for_state("disconnected", saying="vhost '/'")
        trigger.patch(secret=workbench.secret(secret))
        trigger.wait_for_state("connected")
        broker.publish(topic, [b"in"], vhost="shop")
        assert function.wait_for(1)[0].body == b"in"

    def test_a_client_certificate_is_the_login(self, broker, subscribe):
        files = {"ca.crt": broker.certificate, "tls.crt": broker.client_certificate}
        files["tls.key"] = broker.client_key
        secret = {key: path.read_text() for key, path in files.items()}
        subscribe(f"server=localhost:{broker.tls_port}", "tls=true", secret=secret)
        wait_until(lambda: "user 'client' authenticated" in broker.log(), what="that login")
