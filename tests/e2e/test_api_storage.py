"""What the controller keeps on disk: secrets, keys, the store and logs."""

import base64
import http.client
import os
import sqlite3
import stat
import threading
from contextlib import closing, suppress
from itertools import count, islice

import pytest

from api_support import data, function, names, new_space, refused, stream, version, write
from harness import unique, wait_until

PRINTER = """
    def handler(event, context):
        for number in range(int(event.query["from"]), int(event.query["to"])):
            print(f"line {number} " + "." * 100)
"""


def bytes_under(folder):
    sizes = []
    for path in folder.rglob("*.ndjson"):
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sum(sizes)


def printed(records):
    return [int(record["text"].split()[1]) for record in records if record["stream"] == "stdout"]


def print_lines(server, name, first, end):
    """Returns the call's reply once its lines are stored."""
    reply = server.get(f"/{name}?from={first}&to={end}")
    assert reply.status == 204
    wait_until(lambda: end - 1 in printed(server.logs(name, "tail=5")), what="the last line")
    return reply


def refuses_to_start(server):
    result = server.cli("serve", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0", check=False)
    assert result.returncode == 1
    return result.stderr


# Secrets


def test_a_secrets_value_is_in_no_reply_and_no_file(start_server):
    server = start_server()
    value, path = unique("value"), "secrets/db"
    encoded = base64.b64encode(value.encode()).decode()
    start = version(server.read("secrets"))
    replies = [
        server.api("PUT", path + "?dryRun=true", data(a=value)),
        server.api("PUT", path, {"spec": {"data": {"a": value}, "binaryData": {"b": encoded}}}),
        server.api("PUT", path, {"spec": {"data": {"a": value}, "binaryData": {"b": encoded}}}),
        server.api("PATCH", path, data(c=value)),
        server.api("GET", path),
        server.api("GET", "secrets"),
        server.api("GET", "/v1/objects?labelSelector=!x"),
    ]
    assert [reply.status for reply in replies] == [201, 201, 200, 200, 200, 200, 200]
    assert (replies[4].json()["spec"], replies[4].json()["status"]) == ({}, {"keys": list("abc")})

    for spec in value, {"data": value}, {"data": {"a": [value]}}, {"binaryData": {"a": value}}:
        replies.append(server.api("PATCH", path, {"spec": spec}))
        refused(replies[-1], 422)
    for body in f'{{"spec": {{"data": {{"a": {value}}}}}}}', f'{{"spec": {{"data": {{"a": "{value}':
        replies.append(server.api("PUT", path, body))
        refused(replies[-1], 400)
    replies.append(server.api("DELETE", path))
    with stream(server, f"/v1/objects?kinds=secrets&watch=true&resourceVersion={start}") as events:
        watched = repr(list(islice(events, 3)))

    files = [file.read_bytes() for file in server.data.rglob("*") if file.is_file()]
    for text in [watched.encode(), server.log().encode(), *(r.body for r in replies), *files]:
        assert value.encode() not in text
        assert encoded.encode() not in text


def test_a_secret_keeps_its_values_unless_a_write_names_them(server):
    space = new_space()
    path = f"{space}/secrets/db"

    def state_after(method, body):
        secret = write(server, method, path, body)
        return secret["metadata"]["generation"], secret["status"]["keys"]

    assert state_after("PUT", data(a="1", b="2")) == (1, ["a", "b"])
    assert state_after("PUT", server.read(path)) == (1, ["a", "b"])
    assert state_after("PUT", {"metadata": {"labels": {"x": "y"}}}) == (1, ["a", "b"])
    assert state_after("PATCH", data(a="1")) == (1, ["a", "b"])
    assert state_after("PATCH", data(a="changed")) == (2, ["a", "b"])
    assert state_after("PATCH", {"spec": {"binaryData": {"a": "AA=="}}}) == (3, ["a", "b"])
    assert state_after("PATCH", data(b=None)) == (4, ["a"])

    copy = {**server.read(path), "metadata": {}}
    refused(server.api("PUT", f"{space}/secrets/copy", copy), 422, "no values")
    assert state_after("PUT", data()) == (5, [])


# Keys and the store


def test_keys_and_the_store_are_private(server):
    files = [*(server.data / "keys").iterdir(), *server.data.glob("store.db*")]
    assert len(files) >= 3
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


@pytest.mark.parametrize("name", ["signing.key", "secrets.key"])
def test_a_missing_key_is_reported_and_not_replaced(start_server, name):
    server = start_server()
    write(server, "PUT", "secrets/db", data(a="1"))
    write(server, "PUT", "functions/f", function())
    server.stop()

    key = server.data / "keys" / name
    saved = key.rename(server.home / name)
    assert f"keys/{name} is missing" in refuses_to_start(server)
    assert not key.exists()

    saved.rename(key)
    assert write(server.start(), "PATCH", "secrets/db", data(b="2"))["status"]["keys"] == ["a", "b"]


def test_a_secret_whose_key_is_lost_can_be_replaced(start_server):
    server = start_server()
    write(server, "PUT", "secrets/db", data(a="1"))
    server.stop()
    (server.data / "keys/secrets.key").write_bytes(os.urandom(32))

    refused(server.start().api("PATCH", "secrets/db", data(b="2")), 500, "key", "replaced")
    assert write(server, "PUT", "secrets/db", data(a="1"))["metadata"]["generation"] == 2


def test_a_store_from_a_newer_version_is_refused(start_server):
    server = start_server()
    server.stop()
    with closing(sqlite3.connect(server.data / "store.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer Kaon" in refuses_to_start(server)


def test_acknowledged_writes_survive_killing_the_controller(start_server):
    server = start_server()
    acknowledged, numbers, done = [], count(), threading.Event()

    def keep_writing():
        while not done.is_set():
            name = f"c{next(numbers)}"
            with suppress(OSError, http.client.HTTPException):
                if server.api("PUT", f"configs/{name}", data()).status == 201:
                    acknowledged.append(name)

    start = version(server.read("configs"))
    writers = [threading.Thread(target=keep_writing) for _ in range(4)]
    for writer in writers:
        writer.start()
    try:
        for _ in range(3):
            goal = len(acknowledged) + 50
            wait_until(lambda goal=goal: len(acknowledged) > goal, 30)
            server.kill_role("controller")
    finally:
        done.set()
        for writer in writers:
            writer.join()

    stored = names(server.read("configs"))
    assert set(acknowledged) <= set(stored)
    watch = f"/v1/namespaces/default/configs?watch=true&resourceVersion={start}"
    with stream(server, watch) as events:
        seen = [event["object"]["metadata"]["name"] for event in islice(events, len(stored))]
    assert sorted(seen) == stored


def test_a_restart_restores_built_in_runtimes_but_not_over_the_users_changes(start_server):
    server = start_server()
    node = server.read("runtimes/node")
    changed = write(server, "PATCH", "runtimes/python", {"spec": {"pool": {"min": 0}}})
    server.kill_role("controller")
    assert (server.read("runtimes/node"), server.read("runtimes/python")) == (node, changed)

    write(server, "DELETE", "runtimes/node")
    server.kill_role("controller")
    assert server.read("runtimes/node")["spec"] == node["spec"]


# Logs


def test_logs_are_filtered_by_request_time_and_tail(server):
    name = server.deploy(PRINTER)
    first = print_lines(server, name, 0, 3).headers["Kaon-Request-Id"]
    print_lines(server, name, 3, 6)

    records = server.logs(name)
    assert printed(records) == list(range(6))
    assert printed(server.logs(name, f"request={first}")) == [0, 1, 2]
    assert printed(server.logs(name, f"request={first}&tail=2")) == [1, 2]
    since = records[-1]["time"]
    assert server.logs(name, f"since={since}") == [r for r in records if r["time"] >= since]
    assert server.logs(name, "tail=0") == server.logs(name, "since=2999-01-01T00:00:00Z") == []
    refused(server.api("GET", f"functions/{name}/logs?since=1h"), 400, "since")
    refused(server.api("GET", f"functions/{unique()}/logs"), 404)


def test_a_log_resumes_after_a_position(server):
    name = server.deploy(PRINTER)
    print_lines(server, name, 0, 6)
    records = [r for r in server.logs(name, "positions=true") if r["stream"] == "stdout"]
    positions = [record.pop("position") for record in records]
    assert records == [r for r in server.logs(name) if r["stream"] == "stdout"]

    for number, position in enumerate(positions):
        assert printed(server.logs(name, f"after={position}")) == list(range(number + 1, 6))
    assert printed(server.logs(name, f"after={positions[0]}&tail=2")) == [4, 5]
    assert printed(server.logs(name, f"after={positions[4]}&tail=3")) == [5]
    assert printed(server.logs(name, f"after={positions[2] + 1}")) == [4, 5]
    assert server.logs(name, f"after={positions[5] + 999999}") == []
    later = server.logs(name, f"positions=true&after={positions[2]}")
    assert [r["position"] for r in later if r["stream"] == "stdout"] == positions[3:]
    refused(server.api("GET", f"functions/{name}/logs?after=last"), 400, "after")

    write(server, "DELETE", f"functions/{name}")
    write(server, "PUT", f"functions/{name}", function("print('line 7')\nhandler = lambda: 0"))
    wait_until(lambda: 7 in printed(server.logs(name, f"after={positions[5]}")), what="a namesake")


def test_following_a_log_has_no_gap_and_ends_with_the_function(server):
    name = server.deploy(PRINTER)
    folder = server.data / "logs" / server.read(f"functions/{name}")["metadata"]["uid"]
    for first in range(0, 1500, 100):
        server.get(f"/{name}?from={first}&to={first + 100}")

    with stream(server, f"/v1/namespaces/default/functions/{name}/logs?follow=true") as records:
        for first in range(1500, 3000, 100):
            server.get(f"/{name}?from={first}&to={first + 100}")
        output = (record for record in records if record["stream"] == "stdout")
        assert printed(islice(output, 3000)) == list(range(3000))
        assert folder.exists()
        write(server, "DELETE", f"functions/{name}")
        assert list(output) == []
    wait_until(lambda: not folder.exists(), what="the log to be deleted")


def test_logs_are_bounded_for_each_function_and_in_all(start_server):
    server = start_server({"maxFunctionLog": "32Ki", "maxTotalLog": "48Ki"})
    first, second = server.deploy(PRINTER), server.deploy(PRINTER)
    for start in range(0, 500, 100):
        print_lines(server, first, start, start + 100)
    kept = printed(server.logs(first))
    assert kept == list(range(kept[0], 500))
    assert 24 << 10 <= bytes_under(server.data / "logs") <= 32 << 10

    server.kill_role("controller")
    assert printed(server.logs(first)) == kept
    for start in range(0, 500, 100):
        print_lines(server, second, start, start + 100)
    assert 40 << 10 <= bytes_under(server.data / "logs") <= 48 << 10
    assert 0 < len(printed(server.logs(first))) < len(printed(server.logs(second)))
