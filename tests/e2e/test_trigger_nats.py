"""The nats trigger, against nats-server."""

import base64
import json
import os
import time

import nkeys
import pytest

from brokers.base import make_certificate
from brokers.nats import Nats
from harness import scaled, unique, wait_until
from queue_contract import Gate, QueueContract
from trigger_support import Answer, frozen, numbered, second_controller


@pytest.fixture(scope="module")
def broker():
    with Nats() as server:
        yield server


@pytest.fixture
def topic():
    return unique("subject")


@pytest.fixture
def subscribe(workbench, broker):
    def make(subject, function, *config, **rest):
        return workbench.trigger("nats", [*broker.config(subject), *config], function, **rest)

    return make


def is_settled(broker, stream):
    return not any(info.num_pending or info.num_ack_pending for info in broker.consumers(stream))


def pull(broker, stream, consumer, count):
    """Asks for messages as another client would, and gives a list that grows by each."""
    inbox = unique("inbox")
    taken = broker.overhear(inbox)
    subject = f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}"
    broker.run(broker.client.publish(subject, b"%d" % count, inbox))
    return taken


class TestContract(QueueContract):
    pass


# JetStream


def test_ids_headers_and_wildcards(workbench, broker, topic, subscribe):
    broker.create(topic, f"{topic}.>")
    function = workbench.function()
    subscribe(f"{topic}.*.new", function, concurrency=1)
    broker.publish(f"{topic}.tea.old", [b"not this one"])
    broker.publish(f"{topic}.tea.new", [b"\x00\xff"], {"Trace": "abc"})
    broker.publish(f"{topic}.jam.new", [b""], {"Nats-Msg-Id": "order 7"})
    broker.publish(
        f"{topic}.jam.new", [b""], {"Nats-Msg-Id": "8", "ce-id": "mine", "Status": "404"}
    )

    plain, named, cloudevent = function.wait_for(3)
    assert (plain.id, plain.body, plain.topic) == (f"{topic}-2", b"\x00\xff", f"{topic}.tea.new")
    assert (plain.type, plain.source) == ("kaon.nats", f"/nats/{topic}")
    assert plain.headers["trace"] == "abc"
    assert (named.id, cloudevent.id) == ("order 7", "mine")


def test_a_missing_stream_is_named_and_waited_for(workbench, broker, topic, subscribe):
    function = workbench.function()
    trigger = subscribe(topic, function, state=None)
    trigger.wait_for_state("disconnected", saying=f"no stream takes {topic}")
    named = subscribe(topic, function, "stream=absent", state=None)
    named.wait_for_state("disconnected", saying="stream not found")

    broker.create(topic)
    broker.publish(topic, [b"at last"])
    function.wait_for(1)


def test_the_consumer_follows_its_trigger(workbench, broker, topic, subscribe):
    broker.create(topic, f"{topic}.*")
    broker.publish(f"{topic}.a", [b"old"])
    function = workbench.function()
    trigger = subscribe(f"{topic}.a", function, "start=latest", "group=shop.billing")
    trigger.patch(config={"topic": f"{topic}.b", "ackWait": "3s"})
    trigger.wait_for_state("connected")
    (consumer,) = broker.consumers(topic)
    assert (consumer.name, consumer.config.ack_wait) == ("shop_billing", 3)
    broker.publish(f"{topic}.b", [b"new"])
    assert function.wait_for(1)[0].body == b"new"

    broker.run(broker.jetstream.delete_consumer(topic, "shop_billing"))
    wait_until(lambda: broker.consumers(topic), 30, "the consumer to be made again")


def test_another_consumer_is_used_as_it_is(workbench, broker, topic, subscribe):
    broker.create(topic)
    add = broker.jetstream.add_consumer
    broker.run(add(topic, durable_name="theirs", ack_wait=40))
    broker.run(add(topic, durable_name="pushed", deliver_subject=unique("inbox")))
    function = workbench.function()
    subscribe(topic, function, "group=theirs")
    unfit = subscribe(topic, function, "group=pushed", state=None)
    unfit.wait_for_state("disconnected", saying="not as a pull consumer")
    broker.publish(topic, [b"one"])
    function.wait_for(1)
    assert broker.run(broker.jetstream.consumer_info(topic, "theirs")).config.ack_wait == 40


def test_a_consumer_of_headers_alone_gives_events_with_no_body(workbench, broker, topic, subscribe):
    broker.create(topic)
    broker.run(broker.jetstream.add_consumer(topic, durable_name="bare", headers_only=True))
    function = workbench.function()
    subscribe(topic, function, "group=bare")
    broker.publish(topic, [b"one"])
    call = function.wait_for(1)[0]
    assert (call.body, call.headers["nats-msg-size"]) == (b"", "3")


def test_a_consumers_own_limits_are_named(workbench, broker, topic, subscribe):
    broker.create(topic)
    for name, limit in ("small", {"max_bytes": 1000}), ("busy", {"max_waiting": 1}):
        config = {"durable_name": name, "ack_policy": "explicit", "deliver_policy": "new", **limit}
        request = json.dumps({"stream_name": topic, "config": config}).encode()
        subject = f"$JS.API.CONSUMER.DURABLE.CREATE.{topic}.{name}"
        broker.run(broker.client.request(subject, request, scaled(20)))
    pull(broker, topic, "busy", 9)
    broker.publish(topic, [b"x" * 2000])

    function = workbench.function()
    for name, reason in ("small", "over its max_bytes"), ("busy", "Exceeded MaxWaiting"):
        trigger = subscribe(topic, function, f"group={name}")
        trigger.wait_for_error(saying=reason)
        assert trigger.status()["connection"]["state"] == "connected"


def test_lag_counts_what_is_unread(workbench, broker, topic, subscribe):
    broker.create(topic)
    gate = Gate()
    trigger = subscribe(topic, workbench.function(gate), concurrency=1)
    broker.publish(topic, numbered(range(600)))
    trigger.wait_for_lag(600)
    assert broker.consumers(topic)[0].num_ack_pending <= 256
    gate.open()
    trigger.wait_for_lag(0)


def test_large_messages_come_in_several_pulls(workbench, broker, topic, subscribe):
    broker.create(topic)
    broker.publish(topic, [b"x" * 900_000] * 12)
    function = workbench.function()
    subscribe(topic, function, concurrency=2)
    assert len({call.id for call in function.wait_for(12)}) == 12


def test_a_message_larger_than_a_pull_is_delivered_again(workbench, topic):
    large = b"x" * 9 * 2**20
    with Nats("max_payload: 10MB") as server:
        server.create(topic)
        server.publish(topic, [large, b"small"])
        server.run(server.jetstream.add_consumer(topic, durable_name="shared", ack_wait=0.3))
        taken = pull(server, topic, "shared", 2)
        wait_until(lambda: len(taken) == 2, what="the first deliveries")

        function = workbench.function()
        trigger = workbench.trigger("nats", [*server.config(topic), "group=shared"], function)
        wait_until(lambda: large in function.bodies(), 30, "the large message")
        trigger.delete()


def test_f18_a_long_call_is_not_delivered_again(workbench, broker, topic, subscribe):
    broker.create(topic)
    function = workbench.function(lambda call: time.sleep(scaled(2.5)))
    subscribe(topic, function, f"ackWait={scaled(1):g}s")
    broker.publish(topic, [b"slow"])
    wait_until(lambda: function.calls and is_settled(broker, topic), 30)
    assert broker.consumers(topic)[0].delivered.consumer_seq == 1


def test_a_killed_controllers_message_is_back_in_seconds(workbench, broker, topic):
    broker.create(topic)
    gate = Gate()
    function = workbench.function(gate, "--concurrency", 2)
    workbench.trigger("nats", [f"servers=nats://{broker.address}", f"topic={topic}"], function)
    broker.publish(topic, [b"held"])
    function.wait_for(1)
    workbench.server.kill_role("trigger-nats")
    gate.open()
    first, second = function.wait_for(2, timeout=10)
    assert first.id == second.id


def test_at_most_once_outlasts_forgotten_acknowledgements(workbench, broker, topic, subscribe):
    broker.create(topic)
    function = workbench.function()
    trigger = subscribe(topic, function, guarantee="at-most-once")
    (state,) = broker.folder.glob(f"jetstream/*/streams/{topic}/obs/*/o.dat")
    untouched = state.read_bytes()
    broker.publish(topic, numbered(range(20)))
    function.wait_for(20)

    broker.kill()
    state.write_bytes(untouched)
    broker.start()
    broker.publish(topic, numbered([20]))
    wait_until(lambda: is_settled(broker, topic), 30)
    trigger.wait_for_lag(0)
    function.wait_for_numbers([20])
    assert sorted(function.numbers()) == list(range(21))


# Replies and dead letters


def test_a_reply_is_stored_once_a_stream_takes_its_subject(workbench, broker, topic, subscribe):
    broker.create(topic)
    replies = unique("replies")
    heard = broker.overhear(replies)
    function = workbench.function(lambda call: Answer("done", headers={"ce-type": "receipt"}))
    trigger = subscribe(topic, function, replyTopic=replies)
    broker.publish(topic, [b"first"])
    trigger.wait_for_lag(0)
    (reply,) = wait_until(lambda: heard)
    assert (reply.data, reply.headers["ce-type"], reply.reply) == (b"done", "receipt", "")

    def is_confirmed():
        broker.publish(topic, [b"later"])
        return heard[-1].reply

    stored = broker.listen(replies)
    wait_until(is_confirmed, 30, "a reply that asks for confirmation")
    assert b"done" in stored()


def test_a_stream_that_confirms_nothing_gets_a_reply_once(workbench, broker, topic, subscribe):
    replies = unique("replies")
    broker.create(topic)
    broker.create(replies, no_ack=True)
    function = workbench.function(lambda call: Answer("done"))
    subscribe(topic, function, "ackWait=5m", replyTopic=replies)  # so that no stall repeats it
    broker.publish(topic, [b"once"])
    function.wait_for(1)
    wait_until(lambda: is_settled(broker, topic), 30, "the acknowledgement")
    assert [reply.data for reply in wait_until(lambda: broker.read(replies, []))] == [b"done"]
    assert function.bodies() == [b"once"]


@pytest.mark.parametrize("cause", ["no stream", "own subject", "too large"])
def test_what_cannot_be_published_is_kept(workbench, broker, topic, subscribe, cause):
    broker.create(topic, f"{topic}.*")
    answer, delivery = {
        "no stream": (Answer(status=500), {"deadLetterTopic": unique("nowhere"), "retries": 0}),
        "own subject": (Answer("again"), {"replyTopic": f"{topic}.out"}),
        "too large": (Answer("x" * 1_048_570), {"replyTopic": unique("replies")}),
    }[cause]
    function = workbench.function(lambda call: answer)
    trigger = subscribe(f"{topic}.*", function, **delivery)
    broker.publish(f"{topic}.in", [b"precious"])
    wait_until(trigger.dead_letters, 30, "a dead letter")
    assert function.bodies() == [b"precious"]


# Core subjects


def test_core_cannot_promise_at_least_once(workbench, topic, subscribe):
    with pytest.raises(AssertionError, match="core NATS keeps no messages"):
        subscribe(topic, workbench.function(), "mode=core", guarantee="at-least-once")


def test_core_is_shared_by_controllers_and_copied_to_functions(workbench, broker, topic):
    functions = workbench.function(), workbench.function()
    config = [*broker.config(f"{topic}.>"), "mode=core"]
    trigger = workbench.trigger("nats", config, *functions, concurrency=4)
    with second_controller(workbench.server, "nats"):
        wait_until(lambda: broker.subscribers(f"{topic}.a") == 4)
        broker.announce(f"{topic}.a", numbered(range(500)), {"Trace": "abc"})
        for function in functions:
            function.wait_for_numbers(range(500))
        trigger.wait_for_lag(0)
    for function in functions:
        assert sorted(function.numbers()) == list(range(500))
        assert (function.calls[0].topic, function.calls[0].headers["trace"]) == (
            f"{topic}.a",
            "abc",
        )


def test_core_reports_what_it_has_no_room_for(workbench, broker, topic, subscribe):
    gate = Gate()
    trigger = subscribe(topic, workbench.function(gate), "mode=core", concurrency=1)

    def dropped():
        complaint = trigger.status().get("lastError", {}).get("message", "0")
        return int(complaint.split()[0])

    for sent in range(24, 200, 24):
        broker.announce(topic, [b"x" * 1_000_000] * 24)
        wait_until(lambda sent=sent: trigger.status()["lag"] + dropped() == sent, 30)
        if dropped():
            break
    assert "messages have been dropped" in trigger.wait_for_error()
    assert trigger.status()["connection"]["state"] == "connected"
    trigger.delete()
    gate.open()


def test_a_server_without_jetstream(workbench, topic):
    function = workbench.function(lambda call: Answer("pong"))
    with Nats(jetstream=False) as broker:
        stored = workbench.trigger("nats", broker.config(topic), function, state=None)
        stored.wait_for_state("disconnected", saying="JetStream")
        heard = broker.overhear("pongs")
        workbench.trigger(
            "nats", [*broker.config(topic), "mode=core"], function, replyTopic="pongs"
        )
        broker.announce(topic, [b"ping"])
        assert wait_until(lambda: heard)[0].data == b"pong"


# Connecting


def test_a_silent_server_is_noticed(workbench, broker, topic, subscribe):
    broker.create(topic)
    function = workbench.function()
    triggers = subscribe(topic, function), subscribe(unique("core"), function, "mode=core")
    with frozen(broker.process.pid):
        for trigger in triggers:
            trigger.wait_for_state("disconnected", saying="stopped answering")
    broker.publish(topic, [b"back"])
    function.wait_for(1)


@pytest.fixture
def attempt(workbench, topic):
    """attempt(broker, secret, *config) makes a trigger on a core subject, and does not wait."""
    function = workbench.function()

    def make(broker, secret, *config):
        words = [*broker.config(topic), "mode=core", *config]
        return workbench.trigger("nats", words, function, secret=secret, state=None)

    return make


def test_users_and_their_permissions(workbench, attempt):
    users = """authorization {users: [
        {user: ann, password: 'open "sesame"'},
        {user: bob, password: his, permissions: {subscribe: ["_INBOX.>"]}},
    ]}"""
    with Nats(users) as broker:
        for secret in None, {"username": "ann", "password": "a guess"}:
            attempt(broker, secret).wait_for_state("disconnected", saying="Authorization Violation")
        bob = attempt(broker, {"username": "bob", "password": "his"})
        bob.wait_for_state("disconnected", saying="Permissions Violation")
        ann = attempt(broker, {"username": "ann", "password": 'open "sesame"'})
        ann.wait_for_state("connected")
    assert "a guess" not in workbench.server.log()


def test_a_token(attempt):
    with Nats("authorization {token: s3cret}") as broker:
        attempt(broker, {"token": "no"}).wait_for_state("disconnected", saying="Authorization")
        attempt(broker, {"token": "s3cret"}).wait_for_state("connected")


def new_key(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def issue(issuer, subject, **claims):
    """A JWT as NATS writes them."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    header = {"typ": "JWT", "alg": "ed25519-nkey"}
    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    body["nats"] = {"version": 2, **claims}
    signed = b".".join(encode(json.dumps(part).encode()) for part in (header, body))
    return (signed + b"." + encode(issuer.sign(signed))).decode()


def test_a_credentials_file(attempt):
    operator, account = new_key(nkeys.PREFIX_BYTE_OPERATOR), new_key(nkeys.PREFIX_BYTE_ACCOUNT)
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    account_jwt = issue(operator, account, type="account", limits={**unlimited, "conn": -1})
    settings = f'operator: "{issue(operator, operator, type="operator")}"\nresolver: MEMORY\n'
    settings += f'resolver_preload: {{{account.public_key.decode()}: "{account_jwt}"}}'

    def credentials(signer):
        user = new_key(nkeys.PREFIX_BYTE_USER)
        parts = {"NATS USER JWT": issue(signer, user, type="user", **unlimited)}
        parts["USER NKEY SEED"] = user.seed.decode()
        blocks = (
            f"-----BEGIN {k}-----\r\n{v}\r\n------END {k}------\r\n" for k, v in parts.items()
        )
        return {"creds": "\r\n".join(blocks)}

    with Nats(settings, jetstream=False) as broker:
        stranger = attempt(broker, credentials(new_key(nkeys.PREFIX_BYTE_ACCOUNT)))
        stranger.wait_for_state("disconnected", saying="Authorization")
        attempt(broker, credentials(account)).wait_for_state("connected")


def test_tls(broker, attempt, tmp_path):
    certificate, key = make_certificate(tmp_path)
    trust = {"ca.crt": certificate.read_text()}
    mutual = {**trust, "tls.crt": certificate.read_text(), "tls.key": key.read_text()}
    files = f'cert_file: "{certificate}", key_file: "{key}", ca_file: "{certificate}"'
    attempt(broker, None, "tls=true").wait_for_state("disconnected", saying="not available")

    with Nats(f"tls {{{files}, verify: true, timeout: 20}}") as secured:
        attempt(secured, None).wait_for_state("disconnected", saying="self-signed")
        attempt(secured, trust).wait_for_state("disconnected", saying="certificate")
        attempt(secured, {"ca.crt": "junk"}).wait_for_state("disconnected", saying="ca.crt")
        attempt(secured, mutual).wait_for_state("connected")
        by_name = attempt(secured, mutual, f"servers=tls://localhost:{secured.port}")
        by_name.wait_for_state("connected")

    with Nats(f"tls {{{files}, timeout: 20}}", host="127.0.0.2") as misnamed:
        attempt(misnamed, trust).wait_for_state("disconnected", saying="mismatch")


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("topic=a.>.b", "whole last"),
        ("topic=a b", "without spaces"),
        ("servers=nats://ann:hers@localhost", "credentials go in a secret"),
    ],
)
def test_a_bad_config_is_refused(workbench, topic, subscribe, word, complaint):
    with pytest.raises(AssertionError, match=complaint):
        subscribe(topic, workbench.function(), word)
