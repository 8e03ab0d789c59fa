"""Actors that follow each async call, published event and tick to its end."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from typing import Any

from harness import wait_until
from soak.stage import PATIENCE, SOURCES, Actor, Stage

DELIVERY = {"retries": 6, "backoff": "100ms", "maxBackoff": "1s"}


def send(stage: Stage, path: str, text: str, headers: dict[str, str]) -> Any:
    """Sends an event as a careful client would: again and again, under one key."""
    reply = stage.insist("POST", path, text, headers={"Idempotency-Key": text, **headers})
    assert reply.status == 202, f"{path}: {reply}"
    return reply.json()


def set_trigger(stage: Stage, kind: str, **config: str) -> None:
    spec = {"type": kind, "config": config, "functions": list(SOURCES), "delivery": DELIVERY}
    stage.insist("PUT", f"triggers/{kind}", {"spec": spec})


def await_none(missing: Callable[[], Collection[Any]], what: str) -> None:
    with suppress(AssertionError):
        wait_until(lambda: not missing(), PATIENCE, pause=0.5)
    lost = sorted(missing())
    assert not lost, f"{len(lost)} {what}, such as {lost[:5]}"


class AsyncCaller(Actor):
    pause = 0.3

    def begin(self) -> None:
        self.pending: dict[str, str] = {}  # each call's body, by its result

    def step(self) -> None:
        path = f"functions/{self.dice.choice(list(SOURCES))}/invoke?ms=100"
        text = self.dice.randbytes(8).hex()
        self.pending[send(self.stage, path, text, {"Prefer": "respond-async"})["result"]] = text
        if len(self.pending) > 20:
            self.collect()

    def collect(self) -> Collection[str]:
        """Checks the results that are in, and gives those that are not."""
        for result in list(self.pending):
            reply = self.stage.insist("GET", f"results/{result}")
            if reply.status == 202:
                continue
            text, found = self.pending.pop(result), reply.json()
            assert found.get("state") == "succeeded", f"the async call {result}: {found}"
            assert json.loads(found["response"]["body"])["echo"] == text, f"a wrong result: {found}"
            self.stage.count("async calls")
        return self.pending

    def audit(self) -> None:
        await_none(self.collect, "async calls never finished")


class Publisher(Actor):
    """Publishes to every function: events with keys, and poison that must become dead letters."""

    pause = 0.2

    def begin(self) -> None:
        self.sent: dict[str, str] = {}  # each event's body, by its id, in order
        set_trigger(self.stage, "queue", topic="news")

    def step(self) -> None:
        key = "poison" if self.dice.random() < 0.01 else f"key{self.dice.randrange(5)}"
        text = f"{key} {len(self.sent)} {self.dice.randbytes(8).hex()}"
        answer = send(self.stage, "topics/news/events", text, {"Kaon-Key": key})
        self.sent[answer["id"]] = text
        self.stage.count("events")

    def audit(self) -> None:
        for function in SOURCES:
            self.audit_deliveries(function)
            self.audit_dead_letters(function)

    def audit_deliveries(self, function: str) -> None:
        def received() -> list[tuple[str, str]]:
            return [(r.id, r.text) for r in self.stage.sink.of(function, "kaon.queue")]

        await_none(lambda: self.sent.items() - received(), f"events never reached {function}")
        strays = set(received()) - self.sent.items()
        assert not strays, f"{function} got events that were not acknowledged: {strays}"

        texts = [text for _, text in received() if not text.startswith("poison")]
        firsts = list(dict.fromkeys(texts))
        self.stage.count("deliveries repeated", len(texts) - len(firsts))
        latest: dict[str, int] = {}
        for key, number, _ in map(str.split, firsts):
            assert int(number) > latest.get(key, -1), f"{function} got {key} {number} late"
            latest[key] = int(number)

    def audit_dead_letters(self, function: str) -> None:
        def dead() -> set[str]:
            path = f"dead-letters?trigger=queue&function={function}&limit=1000"
            return {item["eventId"] for item in self.stage.insist("GET", path).json()["items"]}

        poison = {event for event, text in self.sent.items() if text.startswith("poison")}
        await_none(lambda: poison - dead(), f"dead letters of {function} are missing")
        assert dead() == poison, f"{function} gave up on sound events: {dead() - poison}"
        self.stage.count("dead letters", len(poison))


class Clock(Actor):
    """A schedule of every second, which makes up for the ticks that it misses."""

    def begin(self) -> None:
        set_trigger(self.stage, "cron", schedule="* * * * * *", missed="all")
        self.first = int(time.time()) + 2

    def audit(self) -> None:
        due = set(range(self.first, int(time.time())))

        def missing() -> set[tuple[str, int]]:
            return {(name, tick) for name in SOURCES for tick in due - self.ticks_at(name)}

        await_none(missing, "ticks never ran")
        self.stage.count("ticks", len(due))

    def ticks_at(self, function: str) -> set[int]:
        times = (r.time.replace("Z", "+00:00") for r in self.stage.sink.of(function, "kaon.cron"))
        return {int(datetime.fromisoformat(text).timestamp()) for text in times}
