"""The asgi style."""

import http.client
import os
import socket
import textwrap

import pytest

TEMPLATE = """
import asyncio, json, os

async def app(scope, receive, send):
    async def begin(status=200, headers=()):
        await send({{"type": "http.response.start", "status": status, "headers": headers}})

    async def write(text, more=False):
        await send({{"type": "http.response.body", "body": text.encode(), "more_body": more}})

    async def reply(value):
        await begin()
        await write(json.dumps(value, default=bytes.decode))

    if scope["type"] == "lifespan":
{lifespan}
        return
{http}
"""

OPENS_A_RESOURCE = """
    await receive()
    print("startup")
    scope["state"].update(pid=os.getpid(), loop=id(asyncio.get_running_loop()))
    await send({"type": "lifespan.startup.complete"})
    await receive()
    print("shutdown")
    await send({"type": "lifespan.shutdown.complete"})
"""


def source(http="pass", lifespan="raise NotImplementedError"):
    def indent(text, columns):
        return textwrap.indent(textwrap.dedent(text), " " * columns)

    return TEMPLATE.format(http=indent(http, 4), lifespan=indent(lifespan, 8))


@pytest.fixture
def language():
    return "python"


@pytest.fixture
def application(serve):
    return lambda *parts, **fields: serve(source(*parts), style="asgi", concurrency=64, **fields)


def test_the_scope_describes_the_request(application):
    runtime = application(
        "await reply({**scope, 'kaon.context': scope['kaon.context'].request_id})",
        env={"SCRIPT_NAME": "/shop"},
    )
    headers = ["accept: x", "accept: y", "x-forwarded-for: ::1"]
    scope = runtime.call("PUT", "/shop/caf%C3%A9?q=%20", headers).json()
    expected = {
        "type": "http",
        "method": "PUT",
        "scheme": "http",
        "path": "/shop/café",
        "raw_path": "/shop/caf%C3%A9",
        "root_path": "/shop",
        "query_string": "q=%20",
        "client": ["::1", 0],
        "server": ["test", 80],
        "kaon.context": runtime.slot.request_id,
    }
    assert {name: scope[name] for name in expected} == expected
    assert scope["headers"][:3] == [["host", "test"], ["accept", "x"], ["accept", "y"]]
    assert runtime.call("GET", "/cart").json()["path"] == "/shop/cart"


def test_bodies_stream_both_ways(application):
    runtime = application(
        """
        await begin()
        while (message := await receive())["more_body"]:
            await write(message["body"].decode().upper(), more=True)
        await write(message["body"].decode().upper())
        """
    )
    slot = runtime.slot
    slot.socket.sendall(slot.head("POST", "/", ["transfer-encoding: chunked"]) + b"2\r\na\n\r\n")
    response = slot.begin_reply()
    assert response.readline() == b"A\n"
    slot.socket.sendall(b"1\r\nb\r\n0\r\n\r\n")
    assert response.read() == b"B"
    assert runtime.call("POST", "/", body=b"x" * 100_000).body == b"X" * 100_000


def test_an_unread_body_and_head_leave_the_connection_usable(application):
    runtime = application("await reply('hi')")
    assert runtime.call("POST", "/", body=b"x" * 3_000_000).json() == "hi"
    assert runtime.call("HEAD").headers["content-length"] == "4"
    assert runtime.call().json() == "hi"


def test_calls_run_at_once_on_one_thread_and_keep_their_logs_apart(application):
    runtime = application(
        """
        arrived = vars(app).setdefault("arrived", [])
        arrived.append(1)
        while len(arrived) < 64:
            await asyncio.sleep(0.01)
        print(scope["path"])
        await reply(len(os.listdir("/proc/self/task")))
        """
    )
    slots = [runtime.connect().send("GET", f"/{number}") for number in range(64)]
    assert [slot.reply().json() for slot in slots] == [1] * 64
    assert set(runtime.log()) == {(slot.request_id, f"/{n}") for n, slot in enumerate(slots)}


def test_work_after_the_reply_does_not_hold_up_the_next_call(application):
    runtime = application("await reply('hi')\nawait asyncio.sleep(600)")
    assert [runtime.call().json() for _ in range(2)] == ["hi", "hi"]


def test_the_application_hears_of_a_caller_who_goes(application):
    runtime = application("await receive()\nprint((await receive())['type'])")
    runtime.slot.send().socket.shutdown(socket.SHUT_WR)
    assert runtime.slot.socket.recv(1) == b""
    assert runtime.log() == [(runtime.slot.request_id, "http.disconnect")]


def test_a_stream_that_never_listens_is_stopped_when_the_caller_goes(application):
    runtime = application("await begin()\nwhile True: await write('tick', more=True)")
    response = runtime.slot.send().begin_reply()
    runtime.slot.socket.shutdown(socket.SHUT_WR)
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    assert runtime.log() == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("await begin()\n1 / 0", "ZeroDivisionError"),
        ("await begin()", "returned before"),
        ("await write('early')", "out of turn"),
        ("await begin(200, [(b'x', b'a\\r\\nb: c')])", "control character"),
    ],
)
def test_a_fault_before_the_reply_begins_is_a_handler_failure(application, body, cause):
    runtime = application(body)
    for _ in range(2):
        reply = runtime.call()
        assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
        assert cause in reply.text


def test_a_fault_in_a_stream_cuts_the_connection(application):
    runtime = application("await begin()\nawait write('a', more=True)\n1 / 0")
    with pytest.raises(http.client.IncompleteRead):
        runtime.call()
    assert runtime.wait_for_log("ZeroDivisionError") == runtime.slot.request_id


def test_exit_ends_the_instance(application):
    runtime = application("exit(3)")
    runtime.slot.send()
    assert runtime.process.wait(10) == 3


def test_the_lifespan_surrounds_the_calls_on_their_loop(application):
    runtime = application(
        "await reply(scope['state'].pop('loop') == id(asyncio.get_running_loop()))",
        OPENS_A_RESOURCE,
    )
    assert [runtime.call().json() for _ in range(2)] == [True, True]
    runtime.control.close()
    assert runtime.process.wait(10) == 0
    assert runtime.log() == [(None, "startup"), (None, "shutdown")]


def test_each_fork_has_a_lifespan_of_its_own(application):
    template = application(
        "await reply(scope['state']['pid'])", OPENS_A_RESOURCE, template=True, cacheFrom=os.devnull
    )
    for name in "one", "two":
        instance = template.fork(name)
        assert instance.call().json() == instance.pid
    assert template.log() == []


@pytest.mark.parametrize("template", [False, True])
def test_a_failed_startup_fails_the_load(refuse, template):
    code = source(lifespan="await send({'type': 'lifespan.startup.failed', 'message': 'no disk'})")
    assert "no disk" in refuse(code, style="asgi", concurrency=64, template=template)


def test_a_lifespan_that_only_raises_is_logged_and_passed_over(application):
    runtime = application("await reply('hi')", "(await receive())['body']")
    assert runtime.call().json() == "hi"
    runtime.wait_for_log("KeyError")
