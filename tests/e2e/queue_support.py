"""Plays the carrier of a trigger type that no program serves, to test the queue by itself."""

import json
import socket
from collections import deque

from api_support import function, write
from harness import connect, unique, wait_until


class Carrier:
    """One open stream."""

    def __init__(self, server, name):
        self.connection = connect(server.api_address, 10)
        headers = {"Authorization": f"Bearer {server.token}"}
        self.connection.request("GET", f"/v1/queue?carrier={name}", headers=headers)
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.events, self.lags = deque(), {}

    def _read(self):
        line = self.response.readline()
        assert line, "the stream ended"
        if line.strip():
            found = json.loads(line)
            if "lag" in found:
                self.lags[found["trigger"], found["lane"]] = found["lag"]
            else:
                self.events.append(found)

    def take(self, count=1):
        while len(self.events) < count:
            self._read()
        return [self.events.popleft() for _ in range(count)]

    def await_lag(self, trigger, lag, lane=""):
        while self.lags.get((trigger, lane)) != lag:
            self._read()

    def close(self):
        if self.connection.sock:
            self.connection.sock.shutdown(socket.SHUT_RDWR)
        self.response.close()
        self.connection.close()


class Office:
    """A namespace and a trigger type of one test's own."""

    def __init__(self, server, namespace=None):
        self.server, self.namespace, self.type = server, namespace or unique("ns"), unique("type")
        self.space = f"/v1/namespaces/{self.namespace}"
        self.carriers = []
        spec = {
            "summary": "For tests",
            "config": [{"name": "topic", "type": "topic", "help": "A built-in topic"}],
            "guarantees": ["at-least-once", "at-most-once"],
            "ownTopics": True,
        }
        write(server, "PUT", f"triggertypes/{self.type}", {"spec": spec})

    def api(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.server.api(method, f"{self.space}/{path}", body, headers=headers)

    def read(self, path):
        return self.server.read(f"{self.space}/{path}")

    def function(self, name, labels=None, **options):
        body = {"metadata": {"labels": labels or {}}, **function(**options)}
        return write(self.server, "PUT", f"{self.space}/functions/{name}", body)

    def trigger(self, name="t", topic="news", **spec):
        if not spec.keys() & {"functions", "selector", "split"}:
            spec["functions"] = ["f"]
        body = {"spec": {"type": self.type, "config": {"topic": topic}, **spec}}
        return write(self.server, "PUT", f"{self.space}/triggers/{name}", body)

    def carrier(self):
        self.carriers.append(Carrier(self.server, self.type))
        return self.carriers[-1]

    def send(self, path, body=b"", **headers):
        reply = self.api("POST", path, body, **headers)
        assert reply.status == 202, reply
        return reply.json()

    def publish(self, body=b"", topic="news", **headers):
        return self.send(f"topics/{topic}/events", body, **headers)

    def apply(self, items):
        """The status of each item."""
        statuses = []
        for start in range(0, len(items), 1000):
            reply = self.server.api("POST", "/v1/queue", {"items": items[start : start + 1000]})
            assert reply.status == 200, reply
            statuses += [item["status"] for item in reply.json()["items"]]
        return statuses

    def publish_many(self, texts, topic="news"):
        item = {"op": "publish", "namespace": self.namespace, "topic": topic}
        assert set(self.apply([{**item, "event": {"body": str(text)}} for text in texts])) == {200}

    def settle(self, lines, **more):
        items = [{"op": "settle", "receipt": line["receipt"], **more} for line in lines]
        assert set(self.apply(items)) == {200}

    def topics(self):
        return {item.pop("name"): item for item in self.read("topics")["items"]}

    def dead_letters(self, query=""):
        found, position = [], ""
        while True:
            page = self.read(f"dead-letters?limit=1000&{query}{position}")
            found += page["items"]
            if "continue" not in page["metadata"]:
                return found
            position = "&continue=" + page["metadata"]["continue"]

    def await_dead_letters(self, count):
        wait_until(lambda: len(self.dead_letters()) == count, what=f"{count} dead letters")
        return self.dead_letters()

    def close(self):
        for carrier in self.carriers:
            carrier.close()


def bodies(lines):
    return [line["event"]["body"] for line in lines]


def numbers(count):
    return [str(number) for number in range(count)]
