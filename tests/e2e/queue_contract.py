"""What every type of queue promises.

A type's test file has a module-scoped fixture `broker`, and a subclass of QueueContract.
"""

import json
import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from harness import descendants, is_alive, scaled, unique, wait_until
from machine import sandboxed_processes
from trigger_support import Answer, numbered

EVENTS = 5000
CONCURRENCY = 8
# What fails in a kill is soon tried again, and never runs out of attempts.
PERSISTENT = {"retries": 50, "backoff": "10ms", "maxBackoff": "200ms"}


def kill_all(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)), what="the killed to die")


def kill_platform(server):
    """Everything is stopped first, so that nothing can react to the others' end."""
    pids = [server.pid, *descendants(server.pid)]
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
    kill_all(pids[1:])
    server.kill()


class Gate:
    """An answer that holds every call until it is opened."""

    def __init__(self):
        self._opened = threading.Event()
        self.open = self._opened.set

    def __call__(self, _call):
        self._opened.wait(scaled(90))


class Round:
    """Some events, and a blow that falls among them.

    The blow is due at a random call. Later calls are slowed, and the last quarter wait for it, so
    that it finds events at every stage however fast the machine is.
    """

    def __init__(self, numbers, chance):
        self.numbers = numbers
        self.mark = chance.randint(1, len(numbers) // 2)
        self.seen = set()
        self.due, self.dealt = threading.Event(), threading.Event()

    def meet(self, call):
        self.seen.add(call.number)
        if len(self.seen) >= self.mark:
            self.due.set()
            self.dealt.wait(scaled(90) if len(self.seen) > len(self.numbers) * 0.75 else 0.01)

    def strike(self, name, blow):
        assert self.due.wait(scaled(60)), f"{len(self.seen)} of {self.numbers} came before {name}"
        assert len(self.seen) < len(self.numbers), f"nothing was left for {name} to disturb"
        # Calls need not wait for a slow victim to come back.
        threading.Timer(scaled(0.3), self.dealt.set).start()
        blow()
        self.dealt.set()


class Storm:
    """Publishes EVENTS numbers while each part of the platform is killed twice, the broker once."""

    def __init__(self, server, broker):
        self.server, self.broker = server, broker
        self.seed = int(os.environ.get("KAON_SEED", random.randrange(10**6)))
        print(f"KAON_SEED={self.seed} repeats these kills")
        chance = random.Random(self.seed)
        roles = [f"trigger-{broker.type}", "router", "executor", "controller"]
        self.victims = [*roles, "instances"] * 2 + ["broker"]
        chance.shuffle(self.victims)
        self.share = -(-EVENTS // len(self.victims))
        firsts = range(0, EVENTS, self.share)
        self.rounds = [Round(range(n, min(n + self.share, EVENTS)), chance) for n in firsts]

    def answer(self, call):
        if call.number < EVENTS:
            self.rounds[call.number // self.share].meet(call)
        return Answer(str(call.number))

    def kill(self, victim):
        if victim == "broker":
            self.broker.restart()
        elif victim == "instances":
            kill_all(sandboxed_processes(self.server))
        else:
            self.server.kill_role(victim)

    def blow_over(self, topic):
        for victim, round_ in zip(self.victims, self.rounds, strict=True):
            self.broker.publish(topic, numbered(round_.numbers))
            round_.strike(victim, lambda victim=victim: self.kill(victim))

    def report(self, request, guarantee, numbers):
        """Counts what was lost and what was repeated, for pytest's summary too."""
        counts = Counter(number for number in numbers if number < EVENTS)
        lost, repeated = EVENTS - len(counts), counts.total() - len(counts)
        figure = f"{self.broker.type} {guarantee}: of {EVENTS} events through {len(self.victims)}"
        figure += f" kills, {lost} lost and {repeated} duplicated (KAON_SEED={self.seed})"
        request.node.user_properties.append(("figure", figure))
        return lost, repeated


class QueueContract:
    absence = 0.5  # seconds for which the broker stays away, once that has been noticed

    @pytest.fixture
    def topic(self, broker):
        if not broker.is_running():
            broker.start()
        name = unique("topic")
        broker.create(name)
        return name

    @pytest.fixture
    def subscribe(self, workbench, broker, topic):
        """subscribe(*functions, **delivery) makes a trigger on the topic."""
        config = broker.config(topic)
        return lambda *functions, **rest: workbench.trigger(broker.type, config, *functions, **rest)

    def test_at_least_once_loses_nothing(self, request, workbench, broker, topic, subscribe):
        storm, reply_topic = Storm(workbench.server, broker), unique("replies")
        replies = broker.listen(reply_topic)
        function = workbench.function(storm.answer, "--concurrency", CONCURRENCY)
        trigger = subscribe(function, concurrency=CONCURRENCY, replyTopic=reply_topic, **PERSISTENT)
        storm.blow_over(topic)

        # A call that began may have died. Only its reply shows that an event was handled.
        try:
            function.wait_for_numbers(range(EVENTS), 90)
            everything = set(numbered(range(EVENTS)))
            wait_until(lambda: set(replies()) == everything, 60, "a reply to every event")
            trigger.wait_for_lag(0)
        finally:
            storm.report(request, "at-least-once", function.numbers())
        assert trigger.dead_letters() == []
        assert len({(call.number, call.id) for call in function.calls}) == EVENTS, "ids are stable"

    def test_at_most_once_repeats_nothing(self, request, workbench, broker, topic, subscribe):
        storm = Storm(workbench.server, broker)
        function = workbench.function(storm.answer, "--concurrency", CONCURRENCY)
        trigger = subscribe(function, guarantee="at-most-once", concurrency=CONCURRENCY)
        storm.blow_over(topic)

        later = iter(range(EVENTS, 2 * EVENTS))

        def has_run_dry():
            """A later event has come through, and none of the storm's with it."""
            before = len(function.calls)
            broker.publish(topic, numbered([next(later)]))
            time.sleep(scaled(0.5))
            return min(function.numbers()[before:], default=0) >= EVENTS

        wait_until(has_run_dry, 90, "the last events")
        trigger.wait_for_lag(0)
        lost, repeated = storm.report(request, "at-most-once", function.numbers())
        assert repeated == 0
        assert lost < EVENTS / 5, "a kill costs only what was under way"

    def test_f24_the_platform_is_killed_mid_message(self, workbench, broker, topic, subscribe):
        gate = Gate()
        function = workbench.function(gate)
        trigger = subscribe(function, concurrency=1)
        broker.publish(topic, numbered([0]))
        function.wait_for(1)
        time.sleep(0.5)  # for an acknowledgement that was sent too early to reach the broker

        self.publish_around_a_crash(workbench.server, broker, topic, numbered(range(1, 101)))
        gate.open()
        workbench.server.start()
        function.wait_for(102, 60)
        trigger.wait_for_lag(0)
        assert sorted(function.numbers()) == [0, *range(101)]

    def publish_around_a_crash(self, server, broker, topic, bodies):
        kill_platform(server)
        broker.publish(topic, bodies)

    def test_f26_one_message_always_fails(self, workbench, broker, topic, subscribe):
        def answer(call):
            return Answer("not three", 400) if call.number == 3 else Answer(f"did {call.number}")

        names = {"replyTopic": unique("replies"), "deadLetterTopic": unique("errors")}
        replies, errors = map(broker.listen, names.values())
        function = workbench.function(answer)
        trigger = subscribe(function, retries=2, backoff="20ms", **names)
        broker.publish(topic, numbered(range(1, 11)))

        wait_until(lambda: errors() and len(replies()) >= 9, 30, "the replies and the error")
        trigger.wait_for_lag(0)
        others = [1, 2, *range(4, 11)]
        assert sorted(function.numbers()) == sorted([*others, 3, 3, 3])
        assert sorted(replies()) == sorted(b"did %d" % number for number in others)
        (record,) = map(json.loads, errors())
        assert (record["function"], record["attempts"]) == (function.name, 3)
        assert record["event"]["body"] == "3"
        assert (record["response"]["status"], record["response"]["body"]) == (400, "not three")
        assert trigger.dead_letters() == []

    def test_f28_the_broker_is_away(self, workbench, broker, topic, subscribe):
        gate = Gate()
        function = workbench.function(gate)
        trigger = subscribe(function, concurrency=2)
        broker.publish(topic, numbered(range(50)))
        function.wait_for(1)

        broker.stop()
        gate.open()
        self.stay_away(trigger)
        broker.start()
        broker.publish(topic, numbered(range(50, 100)))
        function.wait_for_numbers(range(100), 60)
        trigger.wait_for_state("connected")
        trigger.wait_for_lag(0)

    def stay_away(self, trigger):
        assert trigger.wait_for_state("disconnected"), "it gives a reason"
        time.sleep(self.absence)
        assert trigger.wait_for_state("disconnected")

    def test_a_failing_function_does_not_disturb_another(self, workbench, broker, topic, subscribe):
        sound, failing = workbench.function(), workbench.function(lambda call: Answer(status=500))
        trigger = subscribe(failing, sound, concurrency=2, **{**PERSISTENT, "retries": 100})
        broker.publish(topic, numbered(range(200)))
        sound.wait_for_numbers(range(200))
        wait_until(lambda: trigger.status().get("lastError"), what="the failure to be shown")
        assert trigger.status()["lastError"]["function"] == failing.name

        mended = set()
        failing.answer = lambda call: mended.add(call.number)
        wait_until(lambda: len(mended) == 200, 30, "the mended function to catch up")
        trigger.wait_for_lag(0)
        assert sorted(sound.numbers()) == list(range(200))

    def test_an_event_keeps_its_id_across_attempts(self, workbench, broker, topic, subscribe):
        function = workbench.function(lambda call: Answer(status=500 if call.attempt < 3 else 200))
        subscribe(function, backoff="20ms")
        broker.publish(topic, [b"same", b"same"])

        attempts = {}
        for call in function.wait_for(6):
            attempts.setdefault(call.id, []).append(call.attempt)
        assert list(attempts.values()) == [[1, 2, 3], [1, 2, 3]]

    def test_pause_and_resume_lose_nothing(self, workbench, broker, topic, subscribe):
        function = workbench.function(lambda call: time.sleep(0.005))
        trigger = subscribe(function, concurrency=2)
        broker.publish(topic, numbered(range(100)))
        function.wait_for(10)

        workbench.server.cli("trigger", "pause", trigger.name)
        trigger.wait_for_state("paused")
        broker.publish(topic, numbered(range(100, 150)))
        time.sleep(scaled(0.3))
        assert max(function.numbers()) < 100

        workbench.server.cli("trigger", "resume", trigger.name)
        function.wait_for_numbers(range(150))
        trigger.wait_for_lag(0)
        assert sorted(function.numbers()) == list(range(150))

    def test_a_dead_letter_is_replayed(self, workbench, broker, topic, subscribe):
        function = workbench.function(lambda call: Answer("not yet", 500))
        trigger = subscribe(function, retries=1, backoff="20ms")
        broker.publish(topic, [b"\xff precious"])
        (letter,) = wait_until(trigger.dead_letters, 30, "a dead letter")
        assert (letter["function"], letter["attempts"], letter["status"]) == (function.name, 2, 500)

        function.answer = lambda call: None
        workbench.server.cli("dead-letters", "replay", letter["id"])
        first, _, replayed = function.wait_for(3)
        assert (replayed.id, replayed.body) == (first.id, b"\xff precious")
        assert trigger.dead_letters() == []
