"""The runtime's C extension, and the Python that stands in for it. No function can tell which."""

import fcntl
import mmap
import os
import shutil
import signal
import socket
import struct
import termios
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import wait_until
from stand_in import RUNTIMES, command_for

EXTENSION = "extension.abi3.so"
ECHO = "def handler(event): return event.body"
WSGI_ECHO = "def app(environ, start): start('200 OK', []); return [environ['wsgi.input'].read()]"
IS_LOADED = "import sys\ndef handler(): return '_kaon.extension' in sys.modules"


@pytest.fixture
def language():
    return "python"


@pytest.fixture(scope="module")
def command_without(tmp_path_factory):
    """Starts a copy of the runtime that lacks the extension."""
    folder = tmp_path_factory.mktemp("runtime")
    for file in [RUNTIMES / "python/start.py", *RUNTIMES.glob("python/precompiled*")]:
        shutil.copy(file, folder)
    (folder / "_kaon").symlink_to(RUNTIMES / "python/_kaon")
    return [*command_for("python")[:-1], str(folder / "start.py")]


@pytest.fixture(params=["with", "without"])
def either(request, start, command_without):
    """Like serve. The test runs once with the extension and once without."""

    def serve(source, **fields):
        runtime = start(command=command_without if request.param == "without" else None)
        assert runtime.load(source, **fields) == {"type": "loaded"}
        return runtime

    return serve


class Tray:
    """The router's end, for a test that knows when the runtime looks at it."""

    CELLS, CELL_SIZE = 32, 4096

    def __init__(self, slot, stack):
        self.slot = slot
        fd = os.memfd_create("tray")
        stack.callback(os.close, fd)
        os.ftruncate(fd, self.CELLS * self.CELL_SIZE)
        self.fd, self.cells = fd, stack.enter_context(mmap.mmap(fd, 0))
        self.replies = stack.enter_context(slot.socket.makefile("rb"))

    def request(self, body):
        return self.slot.head("POST", "/", [f"content-length: {len(body)}"]) + body

    def begin(self, first, *offered):
        for number, request in enumerate(map(self.request, offered), 2):
            cell = struct.pack("qQ", number, len(request)) + request
            self.cells[number * self.CELL_SIZE : number * self.CELL_SIZE + len(cell)] = cell
        socket.send_fds(self.slot.socket, [self.request(first)], [self.fd])

    def ticket(self, number):
        return struct.unpack_from("q", self.cells, number * self.CELL_SIZE)[0]

    def reply(self):
        """Replies follow each other closely, which http.client does not allow for."""
        status, *lines = iter(lambda: self.replies.readline().strip(), b"")
        length = dict(line.lower().split(b": ") for line in lines)[b"content-length"]
        return int(status[9:12]), self.replies.read(int(length))


@pytest.fixture
def tray_of():
    with ExitStack() as stack:
        yield lambda runtime: Tray(runtime.slot, stack)


def test_the_extension_is_built_and_loads(serve):
    assert serve(IS_LOADED).call().json() is True


def test_an_extension_that_is_missing_or_does_not_load_is_done_without(
    start, command_without, tmp_path
):
    *python, script = command_without
    damaged = shutil.copytree(os.path.dirname(script), tmp_path / "runtime", symlinks=True)
    foreign = (RUNTIMES / "python" / EXTENSION).read_bytes().replace(b"libc.so.6", b"libx.so.6")
    (damaged / EXTENSION).write_bytes(foreign)
    for command in command_without, [*python, str(damaged / "start.py")]:
        runtime = start(command=command)
        assert runtime.load(IS_LOADED) == {"type": "loaded"}
        assert (runtime.call().json(), runtime.log()) == (False, [])


def test_json_and_queries_come_out_as_from_python(serve):
    runtime = serve(
        r"""
        import enum, random
        from _kaon import event, fields, json, replies

        draw = random.Random(1)
        CHARACTERS = [*map(chr, range(130)), *"é\uffff\ud800\udfff\U00010000\U0010ffff"]
        ODD = [None, True, False, 0, -1, 2**63 - 1, -(2**63), 2**63, 1.0, -0.0, 1e22, 5e-324, 0.1]
        ODD += [float("nan"), float("inf"), (1, 2), {1: 2}, b"", enum.IntEnum("E", "a").a]
        ODD += ["x" * 512, "x" * 513, ["é" * 500] * 2, eval("[" * 20 + "]" * 20)]
        PIECES = b"a b c = = & & + % %2 %2B %3d %26 %zz %c3 %A9 %00 %G0 %`1 \xff".split()
        PIECES += [b"x" * 4095]

        def text():
            return "".join(draw.choices(CHARACTERS, k=draw.randrange(6)))

        def value(depth):
            kind, count = draw.randrange(4 if depth else 2), draw.randrange(4)
            if kind < 2:
                return text() if kind else draw.choice(ODD)
            items = [value(depth - 1) for _ in range(count)]
            return items if kind == 2 else {text(): item for item in items}

        def written(dumps, value):
            try:
                return dumps(value)
            except (TypeError, ValueError) as error:
                return repr(error)

        def read(parse, data):
            found = parse(data)
            return type(found), [(name, found[name], found.getlist(name)) for name in found]

        def handler():
            assert replies.dumps is not json.dumps and event.parse_query is not fields.parse_query
            for size in range(60, 80):  # around the end of the extension's space
                sample = ["x" * 500] * 8 + ["x" * size, 1]
                assert replies.dumps(sample) == json.dumps(sample), size
            for _ in range(3000):
                sample = value(3)
                assert written(replies.dumps, sample) == written(json.dumps, sample), sample
                query = b"".join(draw.choices(PIECES, k=draw.randrange(9)))
                assert read(event.parse_query, query) == read(fields.parse_query, query), query
                names = draw.choices([b"a", b"b", b"cookie", b"x-y"], k=draw.randrange(4))
                values = [b"", b"a: b", b"\xff\xc3\xa9", b"\t x "]
                lines = b"\r\n".join(name + b": " + draw.choice(values) for name in names)
                assert read(event.parse_headers, lines) == read(fields.parse_headers, lines), lines
        """
    )
    reply = runtime.call()
    assert reply.status == 204, reply.text


def test_every_kind_of_result_is_answered(either):
    runtime = either("def handler(event, context): print('called'); return eval(event.query['is'])")
    for result, content_type, body in [
        ("{'a':[1]}", "application/json", b'{"a":[1]}'),
        ("[event.headers['Host'],event.path]", "application/json", b'["test","/"]'),
        ("'%C3%A9%5Cud800'", "text/plain; charset=utf-8", "é?".encode()),
        ("b'1'*99999", "application/octet-stream", b"1" * 99999),
        ("context.response('')", "text/plain; charset=utf-8", b""),
        ("None", None, b""),
        ("iter('ab')", "text/plain; charset=utf-8", b"ab"),
    ]:
        for method, expected in ("HEAD", b""), ("GET", body):
            reply = runtime.call(method, f"/?is={result}")
            assert (reply.headers["content-type"], reply.body) == (content_type, expected)
            assert is_named(reply, runtime.slot)
            assert runtime.log()[-1] == (runtime.slot.request_id, "called")
    failure = runtime.call("GET", "/?is=1/0")
    assert "ZeroDivisionError" in failure.text and is_named(failure, runtime.slot)
    malformed = runtime.call("POST", "/?is=event.data", ["content-type: application/json"], b"{")
    assert malformed.status == 400


def is_named(reply, slot):
    return reply.headers.items()[0] == ("kaon-reply-to", slot.request_id)


def test_a_body_that_does_not_fit_in_memory_is_answered_by_name(serve):
    slot = serve(ECHO).slot
    reply = slot.send("POST", "/", [f"content-length: {1 << 62}"]).reply()
    assert reply.headers["kaon-failure"] == "out-of-memory" and is_named(reply, slot)


def test_an_event_has_what_its_constructor_gives_and_can_be_pickled(either):
    runtime = either(
        """
        import pickle, time
        def handler(event, context):
            assert list(vars(event)) == list(vars(type(event)(b"", b"", 0, {})))
            assert list(vars(context)) == list(vars(type(context)(b"", {})))
            assert event.query is event.query and event.time[:2] == time.strftime("%C")
            return pickle.loads(pickle.dumps(event)).query.getlist("a")
        """
    )
    assert runtime.call("GET", "/?a=1&a=2").json() == ["1", "2"]


def test_a_request_may_be_cut_anywhere(either):
    slot = either(ECHO).slot
    for framing, body in [
        ("content-length: 10", b"\r\n\r\n012345"),
        ("transfer-encoding: chunked", b"a\r\n\r\n\r\n012345\r\n0\r\n\r\n"),
    ]:
        request = slot.head("POST", "/", [framing]) + body
        for cut in range(1, len(request)):
            slot.socket.sendall(request[:cut])
            wait_until(lambda: is_all_read(slot.socket), pause=0)
            slot.socket.sendall(request[cut:])
            assert slot.reply().body == b"\r\n\r\n012345"
    large = os.urandom(1 << 20)
    assert slot.call("POST", "/", ["padding: " + "x" * 70_000], large).body == large
    assert slot.call("POST", "/", body=large).body == large


def is_all_read(connection):
    return fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)) == bytes(4)


def test_signals_and_threads_run_while_the_runtime_waits(either):
    runtime = either(
        """
        import os, signal, threading, time
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"signal\\n"))
        def watch():
            while not os.path.exists("asked"): time.sleep(0.005)
            print("thread")
        def handler(event):
            if not event.body: threading.Thread(target=watch).start()
            return event.body
        """
    )

    def interrupt():
        def is_handled():
            os.kill(runtime.process.pid, signal.SIGUSR1)
            return runtime.log().count((None, "signal")) > before

        before = runtime.log().count((None, "signal"))
        wait_until(is_handled)

    runtime.call()
    (runtime.root / "asked").touch()
    runtime.wait_for_log("thread")
    interrupt()  # for a request
    slot, body = runtime.slot, os.urandom(1 << 20)
    slot.socket.sendall(slot.head("POST", "/", [f"content-length: {len(body)}"]) + body[:-1])
    interrupt()  # for its body
    slot.socket.sendall(body[-1:])
    reply = slot.begin_reply()
    interrupt()  # for room to send the reply
    assert reply.read() == body


def test_no_second_reply_follows_one_that_a_signal_has_cut_short(either):
    runtime = either(
        """
        import signal
        signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)
        def handler(): return bytes(1 << 23)
        """
    )
    reply = runtime.slot.send().begin_reply()
    os.kill(runtime.process.pid, signal.SIGUSR1)
    assert not reply.fp.read().strip(b"\0")


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_forked_child_that_returns_from_the_handler_answers_nobody(either, concurrency):
    source = "import os\ndef handler(): return [os.wait()[1]] if os.fork() else 'child'"
    runtime = either(source, concurrency=concurrency)
    assert [runtime.call().text for _ in range(2)] == ["[0]", "[0]"]


@pytest.mark.parametrize(
    ("source", "fields"),
    [(ECHO, {}), (ECHO, {"concurrency": 2}), (WSGI_ECHO, {"style": "wsgi"})],
    ids=["event", "threads", "wsgi"],
)
def test_calls_are_taken_from_the_tray_until_it_is_empty(serve, tray_of, source, fields):
    runtime = serve(source, **fields)
    tray = tray_of(runtime)
    tray.begin(b"one", b"two", b"three")
    assert [tray.reply()[1] for _ in range(3)] == [b"one", b"two", b"three"]
    wait_until(lambda: [tray.ticket(number) for number in range(1, 6)] == [-1, -2, -3, -4, 0])
    large = os.urandom(100_000)
    reply = runtime.call("POST", "/", body=large)
    assert reply.body == large and is_named(reply, runtime.slot)

    process = f"/proc/{runtime.process.pid}"
    assert not any("tray" in os.readlink(fd) for fd in Path(process, "fd").iterdir())
    runtime.slot.socket.shutdown(socket.SHUT_WR)
    wait_until(lambda: "memfd:tray" not in Path(process, "maps").read_text())


def test_without_the_extension_a_tray_is_not_accepted(start, command_without, tray_of):
    runtime = start(command=command_without)
    runtime.load(ECHO)
    tray = tray_of(runtime)
    tray.begin(b"one")
    assert (tray.reply(), tray.ticket(1)) == ((200, b"one"), 0)


@pytest.mark.parametrize(
    ("source", "style"),
    [
        (
            "def handler(event, context): return context.response('', 200, eval(event.body))",
            "event",
        ),
        ("def app(e, start): start('200 OK', eval(e['wsgi.input'].read())); return []", "wsgi"),
    ],
    ids=["event", "wsgi"],
)
def test_a_head_that_the_router_would_refuse_fails_only_its_own_call(serve, tray_of, source, style):
    tray = tray_of(serve(source, style=style))
    fullest = b"[('a', 'b' * 320)] * 197 + [('content-type', 'a/b')]"
    tray.begin(b"[('a', 'b')] * 199", b"[('a', 'b' * 65536)]", fullest)
    many, long, allowed = (tray.reply() for _ in range(3))
    assert (many[0], long[0], allowed[0]) == (500, 500, 200)
    assert b"more than 198 headers" in many[1]
    assert b"64 KiB" in long[1]


@pytest.mark.parametrize("patcher", ["gevent.monkey", "eventlet.patcher"])
def test_a_function_with_greenlets_is_waited_for_in_its_patched_poll(serve, patcher):
    runtime = serve(
        f"""
        import select, sys, types
        sys.modules[{patcher!r}] = types.ModuleType({patcher!r})
        waits, real_poll = [], select.poll
        class Poll:
            def __init__(self):
                self.real = real_poll()
                self.register = self.real.register
            def poll(self):
                waits.append(None)
                return self.real.poll()
        select.poll = Poll
        def handler(): return [len(waits)]
        """
    )
    assert runtime.call().json() < runtime.call().json()


def test_calls_leave_no_objects_behind(serve):
    runtime = serve(
        """
        import gc, sys
        def handler(event, context):
            if event.path == "/count":
                gc.collect(), sys._clear_type_cache()
                return [sys.getallocatedblocks(), sys.getrefcount(None)]
            value = [event.query, event.headers, event.params, context.request_id]
            return eval(event.body)
        """
    )

    def count_after_calls():
        for body in [b"{'a': [0.5]}", b"value", b"'text'", b"context.response('')", b"1 / 0"] * 40:
            runtime.call("POST", "/?name=value", ["kaon-params: ab=1&ab=2"], body)
        return runtime.call("GET", "/count").json()

    count_after_calls()  # imports what it needs, and has its bytecode specialized
    before, after = count_after_calls(), count_after_calls()
    assert after == pytest.approx(before, abs=30)
