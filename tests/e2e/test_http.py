"""The router as an HTTP server: connections, limits and deadlines."""

import os
import re
import resource
import socket
import time
from contextlib import ExitStack

import pytest

from harness import read_proc, scaled, wait_until
from wire import MIRROR, Wire, assert_problem, head

MIB = 1024 * 1024

FLOOD = """
    import os

    def handler(event, context):
        if "mib" in event.query:
            return (b"x" * 1024 * 1024 for _ in range(int(event.query["mib"])))
        return str(os.getpid())
"""


@pytest.fixture(scope="module")
def mirror(shared_server):
    return "/" + shared_server.deploy(MIRROR)


def resident_bytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", read_proc(pid, "status"))[1]) * 1024


def test_pipelined_requests_are_answered_in_order(server, mirror):
    requests = [
        head("POST", mirror, "Content-Length: 3") + "one\r\n",
        head("POST", "/nowhere", "Content-Length: 7") + "ignored",
        head("POST", mirror, "Transfer-Encoding: chunked")
        + "1;a=b\r\nt\r\n2\r\nwo\r\n0\r\nT: x\r\n\r\n",
    ]
    with Wire(server, "".join(requests) * 20) as wire:
        replies = [wire.reply() for _ in range(60)]
    assert [reply.json().get("body") for reply in replies] == ["one", None, "two"] * 20
    assert len({reply.headers["Kaon-Request-Id"] for reply in replies}) == 60


def test_a_request_may_come_a_byte_at_a_time(server, mirror):
    with Wire(server) as wire:
        wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in head("PUT", mirror, "Transfer-Encoding: chunked") + "2\r\nhi\r\n0\r\n\r\n":
            wire.send(byte)
            time.sleep(0.001)
        assert wire.reply().json()["body"] == "hi"


def test_head_has_a_length_but_no_body(server, mirror):
    with Wire(
        server, head("HEAD", mirror) + head("HEAD", "/nowhere") + head("GET", mirror)
    ) as wire:
        assert int(wire.head().headers["Content-Length"]) > 0
        assert wire.head().status == 404
        assert wire.reply().json()["method"] == "GET"


def test_http_1_0(server, mirror):
    streaming = server.deploy("def handler(event, context): return iter(['a', 'b'])")
    with Wire(server, f"GET {mirror} HTTP/1.0\r\nConnection: keep-alive\r\n\r\n") as wire:
        assert wire.reply().headers["Connection"] == "keep-alive"
        wire.send(f"GET /{streaming} HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        assert wire.head().headers["Connection"] == "close"
        assert wire.rest() == b"ab"


def test_a_client_may_stop_sending_after_its_request(server):
    name = server.deploy("import time\ndef handler(event, context): time.sleep(0.1); return 'ok'")
    with Wire(server, head("GET", f"/{name}") * 2) as wire:
        wire.socket.shutdown(socket.SHUT_WR)
        assert [wire.reply().text, wire.reply().text, wire.rest()] == ["ok", "ok", b""]


@pytest.mark.parametrize("size", [5, 200_000])
def test_continue_is_sent_when_the_body_is_wanted(server, mirror, size):
    expecting = "Expect: 100-continue", f"Content-Length: {size}"
    with Wire(server, head("POST", mirror, *expecting)) as wire:
        assert wire.head().status == 100
        wire.send("x" * size)
        assert wire.reply().json()["body"] == "x" * size

        wire.send(head("POST", "/nowhere", *expecting))
        assert wire.reply().status == 404
        assert wire.rest() == b""


def test_another_protocol_is_refused_at_once(server):
    with Wire(server, b"\x16\x03\x01\x02\x00\x01") as wire:
        assert_problem(wire.reply(), 400)


@pytest.mark.parametrize("headers", [["A: " + "x" * 70_000], ["A: b"] * 200], ids=["long", "many"])
def test_a_head_has_limits(server, mirror, headers):
    with Wire(server, head("GET", mirror, *headers)) as wire:
        assert_problem(wire.reply(), 431, "too-large")
    assert server.get(mirror, headers={"A": "x" * 60_000}).status == 200


def test_a_slow_reader_holds_back_the_function(start_server):
    server = start_server(env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    name = server.deploy(FLOOD)
    router = server.role_pid("router")
    before = resident_bytes(router)
    with Wire(server, head("GET", f"/{name}?mib=200")) as wire:
        wire.head()
        time.sleep(1)
        assert resident_bytes(router) - before < 16 * MIB
        assert sum(map(len, iter(wire.chunk, b""))) == 200 * MIB


def test_a_busy_function_holds_back_an_upload(server):
    source = "import time\ndef handler(event, context): time.sleep(1); return len(event.body)"
    name = server.deploy(source, "--max", 1)
    with Wire(server, head("GET", f"/{name}")) as first:
        wait_until(lambda: server.activity(name)["active"])
        with Wire(server, head("POST", f"/{name}", f"Content-Length: {30 * MIB}")) as second:
            second.send(b"x" * 30 * MIB)
            first.socket.settimeout(0)  # The upload could not end before the first call had.
            assert first.reply().json() == 0
            assert second.reply().json() == 30 * MIB


def test_a_slow_client_does_not_cost_an_instance(server):
    name = server.deploy(FLOOD, "--max", 1, "--timeout", "1s")

    def instances():
        assert server.get(f"/{name}").status == 200
        return [instance["id"] for instance in server.activity(name)["instances"]]

    before = instances()
    with Wire(server, head("POST", f"/{name}", "Content-Length: 100000") + "some") as wire:
        assert_problem(wire.reply(), 408)
    with Wire(server, head("GET", f"/{name}?mib=1000")) as wire:
        assert wire.head().status == 200
        assert instances() == before
        assert not wire.rest().endswith(b"0\r\n\r\n")


def test_every_wait_for_a_client_ends(start_server):
    server = start_server({"headerTimeout": "1s", "clientTimeout": "1s", "keepAlive": "1s"})
    path = "/" + server.deploy(FLOOD)
    with ExitStack() as stack:
        silent, idle, deaf, *stalled = [
            stack.enter_context(Wire(server, data))
            for data in [
                "",
                head("GET", path),
                head("GET", f"{path}?mib=1000"),
                "GET / HTTP/1.1\r\nHo",
                head("POST", path, "Content-Length: 9") + "abc",
                head("POST", path, "Transfer-Encoding: chunked") + "1\r\na\r\n",
            ]
        ]
        assert silent.rest() == b""
        assert (idle.reply().status, idle.rest()) == (200, b"")
        for wire in stalled:
            assert_problem(wire.reply(), 408)
        assert deaf.head().status == 200
        wait_until(lambda: server.activity(path[1:])["active"] == 0)


def test_running_out_of_descriptors_neither_spins_nor_lasts(start_server):
    server = start_server()
    router = server.role_pid("router")
    limit = len(os.listdir(f"/proc/{router}/fd")) + 10
    resource.prlimit(router, resource.RLIMIT_NOFILE, (limit, limit))

    def cpu_seconds():
        ticks = read_proc(router, "stat").rpartition(") ")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    wires = [Wire(server, head("GET", "/")) for _ in range(40)]
    wait_until(lambda: "Too many open files" in server.log())
    before = cpu_seconds()
    time.sleep(1)
    assert cpu_seconds() - before < scaled(0.2)
    for wire in wires:
        with wire:
            assert wire.reply().status == 404
