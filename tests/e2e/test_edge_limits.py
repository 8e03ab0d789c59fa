"""Clients that are slow, idle, many or wasteful."""

import select
import signal
from contextlib import ExitStack, closing

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from hyperframe.frame import ContinuationFrame, GoAwayFrame, HeadersFrame, PingFrame

from h2_support import Client
from harness import Server, wait_until
from tls_support import dial
from wire import Wire, assert_problem, head

FUNCTION = """
    def handler(event, context):
        return "x" * int(event.query.get("size", 1))
"""
KIB = 1024


def serve(settings):
    with closing(Server(settings)) as server:
        server.start().deploy(FUNCTION, name="fn")
        yield server


@pytest.fixture(scope="module")
def impatient():
    times = {"headerTimeout": "6s", "clientTimeout": "1s", "keepAlive": "6s"}
    yield from serve(times | {"minClientRate": "1Ki"})


@pytest.fixture(scope="module")
def cramped():
    """Its deadlines are too far off to be what closes a connection."""
    times = {"headerTimeout": "10m", "clientTimeout": "10m", "keepAlive": "10m"}
    yield from serve(times | {"maxConnections": 40, "maxClientMemory": "1Mi"})


def has_ended(connection):
    """For a connection on which no answer is due."""
    return bool(select.select([connection], [], [], 0)[0])


def test_a_body_that_trickles_is_refused(impatient):
    with Wire(impatient, head("POST", "/fn", "Transfer-Encoding: chunked")) as wire:

        def trickle():
            wire.send("1\r\nx\r\n")
            return has_ended(wire.socket)

        wait_until(trickle, pause=0.05)
        reply = wire.reply()
    assert_problem(reply, 408)
    assert "less than 1024 bytes a second" in reply.json()["detail"]


def test_every_wait_for_a_client_of_http2_ends(impatient):
    with ExitStack() as stack:
        silent, in_head, in_body, unread = (
            stack.enter_context(Client(impatient.listen)) for _ in range(4)
        )
        assert in_head.call("GET", "/none").status == 404  # and the settings are acknowledged
        in_head.socket.sendall(HeadersFrame(3, b"\x82").serialize())
        stalled = in_body.ask("POST", "/fn", end=False)
        unread.opens_windows = False
        unread.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 10})
        held = unread.ask("GET", "/fn?size=100")

        assert in_body.answer(stalled).status == 408
        answer = unread.answer(held)
        assert (answer.body, answer.reset) == (b"x" * 10, ErrorCodes.CANCEL)
        assert in_head.await_goodbye() == ErrorCodes.ENHANCE_YOUR_CALM
        for idle in (silent, in_body, unread):
            assert idle.await_goodbye() == ErrorCodes.NO_ERROR
    impatient.check()


def test_the_idlest_connections_make_room_for_new_ones(cramped):
    with ExitStack() as stack:
        idle = [stack.enter_context(dial(cramped.listen)) for _ in range(60)]
        assert cramped.get("/fn").status == 200
        wait_until(lambda: all(map(has_ended, idle[:21])))
        assert not any(map(has_ended, idle[21:]))
    assert "to stay within maxConnections" in cramped.log()


@pytest.mark.parametrize(
    "unfinished",
    ["GET /fn HTTP/1.1\r\nX: ", head("POST", "/fn", f"Content-Length: {61 * KIB}")],
    ids=["heads", "bodies"],
)
def test_memory_for_unfinished_requests_is_bounded(cramped, unfinished):
    with ExitStack() as stack:
        light = stack.enter_context(Wire(cramped, "GET /fn HTTP/1.1\r\n"))
        heavy = [stack.enter_context(Wire(cramped, unfinished + "x" * 60 * KIB)) for _ in range(30)]
        wait_until(lambda: sum(not has_ended(wire.socket) for wire in heavy) <= 1024 // 60)
        light.send("Host: test\r\n\r\n")
        assert light.reply().status == 200


def reset_streams(client):
    for _ in range(900):
        client.h2.reset_stream(client.ask("GET", "/fn", flush=False))
    return client.h2.data_to_send()


def continue_for_ever(_client):
    return HeadersFrame(1, b"\x82").serialize() + ContinuationFrame(1).serialize() * 100


def ping(_client):
    return PingFrame(0).serialize() * 3000


@pytest.mark.parametrize("waste", [reset_streams, continue_for_ever, ping])
def test_frames_that_ask_for_nothing_end_the_connection(cramped, waste):
    with Client(cramped.listen) as client:
        client.socket.sendall(waste(client))
        last = [frame for frame in client.frames() if isinstance(frame, GoAwayFrame)]
    assert [frame.error_code for frame in last] == [ErrorCodes.ENHANCE_YOUR_CALM]
    assert cramped.get("/fn").status == 200


def test_streams_past_the_limit_are_refused(cramped):
    with Client(cramped.listen) as client:
        streams = [client.ask("POST", "/fn", end=False, flush=False) for _ in range(101)]
        client.flush()
        assert client.answer(streams[-1]).reset == ErrorCodes.REFUSED_STREAM
        client.send(streams[0], b"")
        assert client.answer(streams[0]).status == 200


def test_a_drain_says_goaway_and_answers_what_was_asked(cramped):
    """Stops the server, so it comes last."""
    with Client(cramped.listen) as client:
        assert client.call("GET", "/fn").status == 200
        stream = client.ask("POST", "/fn", ("expect", "100-continue"), end=False)
        client.until(lambda: client.answers[stream].continued)
        cramped.process.send_signal(signal.SIGTERM)

        last_streams, body = [], b""
        for frame in client.frames():
            if isinstance(frame, GoAwayFrame):
                last_streams.append(frame.last_stream_id)
                if len(last_streams) == 2:
                    client.send(stream, b"")
            elif frame.type == 0:
                body += frame.data
    assert (last_streams[:2], body) == ([2**31 - 1, stream], b"x")
    assert cramped.process.wait() == 0
    cramped.kill()  # Only so that the harness knows it.
