"""A function that answers garbage, too much, too little or twice harms no other caller's reply."""

import json
import re
from contextlib import ExitStack

import pytest

from harness import wait_until
from wire import Wire, assert_problem, head

# A server that does as a POST's body says: sends `now`, and `late` only once the connection's next
# request has come. It answers a GET honestly, with the number of its connection.
IMPOSTOR = r"""
    import itertools, json, socket, threading

    def attend(connection, number):
        late = b""
        with connection, connection.makefile("rb") as file:
            while line := file.readline():
                headers = dict(h.strip().split(b": ", 1) for h in iter(file.readline, b"\r\n"))
                body = file.read(int(headers.get(b"content-length", 0)))
                plan = json.loads(body.replace(b"$ID", headers[b"kaon-request-id"]) or b"{}")
                honest = f"HTTP/1.1 200 \r\nx-connection: {number}\r\ncontent-length: 6\r\n\r\n"
                connection.sendall(late or plan.get("now", honest + "honest").encode())
                late = plan.get("late", "").encode()
                if plan.get("close"):
                    return

    listener = socket.socket(fileno=3)
    for number in itertools.count():
        threading.Thread(target=attend, args=[listener.accept()[0], number]).start()
"""

ONE_SLOT = "--max", 1, "--concurrency", 1
NAMED = "kaon-reply-to: $ID\r\n"


def raw(body, headers=""):
    return f"HTTP/1.1 200 OK\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}"


def deploy_impostor(server, style):
    return "/" + server.deploy(IMPOSTOR, "--runtime", "server", "--style", style, *ONE_SLOT)


@pytest.fixture(scope="module")
def impostor(shared_server):
    return deploy_impostor(shared_server, "socket")


@pytest.mark.parametrize(
    "now",
    [
        "not HTTP\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "HTTP/1.1 200 OK\r\nA: b\nKaon-Error: timeout\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        "HTTP/1.1 101 Switching Protocols\r\n\r\n",
        "HTTP/1.1 200 OK\r\nA: " + "x" * 70_000,
        raw("theirs", f"kaon-reply-to: {'0' * 32}\r\n"),
    ],
    ids=["garbage", "two lengths", "bare LF", "bad chunk", "upgrade", "endless head", "another's"],
)
def test_a_malformed_reply_reaches_nobody(server, impostor, now):
    assert_problem(server.post(impostor, {"now": now}), 502, "crashed")
    assert server.get(impostor).text == "honest"


@pytest.mark.parametrize("rest", ["", "4\r\ncd"])
def test_a_reply_that_breaks_off_does_not_look_complete(server, impostor, rest):
    now = f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n{rest}"
    body = json.dumps({"now": now, "close": True})
    with Wire(server, head("POST", impostor, f"Content-Length: {len(body)}") + body) as wire:
        assert wire.head().status == 200
        assert wire.rest() == b"2\r\nab\r\n" + b"2\r\ncd\r\n" * bool(rest)
    assert server.get(impostor).text == "honest"


def test_a_function_cannot_speak_for_the_platform(server, impostor):
    now = (
        "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 503 Mine\r\nKAON-Error: unavailable\r\n"
        f"Kaon-Request-Id: x\r\n{NAMED}Connection: x-hop\r\nX-Hop: 1\r\nDate: then\r\n"
        "ETag: y\r\n\r\nbody"
    )
    reply = server.post(impostor, {"now": now, "close": True})
    assert (reply.status, reply.text) == (503, "body")
    names = [name for name in reply.headers if name != "Kaon-Start"]
    assert names == ["Date", "Kaon-Request-Id", "ETag", "Transfer-Encoding"]


@pytest.mark.parametrize("style", ["socket", "port"])
def test_a_server_that_has_said_too_much_shares_no_connection_between_callers(server, style):
    path = deploy_impostor(server, style)

    def connections_of_three_calls():
        assert server.post(path, {"now": raw("one") + raw("two")}).text == "one"
        replies = [server.get(path) for _ in range(3)]
        assert [reply.text for reply in replies] == ["honest"] * 3
        return len({reply.headers["x-connection"] for reply in replies})

    wait_until(lambda: connections_of_three_calls() == 3)


def await_refusal(server, path, body):
    """Of the next caller's reply. After a stall that caller has a new connection, and no need."""

    def refusal():
        assert server.post(path, body).text == "one"
        reply = server.get(path)
        assert "stale" not in reply.text
        return reply.headers["Kaon-Error"]

    error = wait_until(refusal, 30)
    assert server.get(path).text == "honest"
    return error


@pytest.mark.parametrize(("style", "error"), [("socket", "crashed"), ("port", "handler")])
@pytest.mark.parametrize("name", [NAMED, ""], ids=["named", "unnamed"])
def test_a_late_second_reply_does_not_pass_for_the_next(server, style, error, name):
    plan = {"now": raw("one", NAMED), "late": raw("stale", name)}
    assert await_refusal(server, deploy_impostor(server, style), plan) == error


# Each has a POST's second reply written while a GET is being handled.
NODE = r"""
    let earlier;
    exports.handler = (request, response) => {
      earlier?.write("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nstale");
      earlier = request.method === "POST" ? request.socket : undefined;
      response.end(earlier ? "one" : "honest");
    };
"""

RUBY = """
    def handler(event, context)
      if event.method == "POST"
        reader, $writer = IO.pipe
        return "one" if fork
        $writer.close
        reader.read
        Thread.new { sleep 1; exit! }
        return "stale"
      end
      ($writer.close; $writer = nil; Process.wait) if $writer
      "honest"
    end
"""

C = r"""
    #include <kaon.h>
    #include <string.h>
    #include <sys/wait.h>
    #include <unistd.h>

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        static int ends[2];
        char byte;
        if (!strcmp(event->method, "GET")) {
            if (ends[1]) close(ends[1]), ends[1] = 0, wait(NULL);
            kaon_printf(context, "honest");
        } else if (pipe(ends) || fork()) {
            kaon_printf(context, "one");
        } else {
            close(ends[1]);
            if (read(ends[0], &byte, 1) == 0) kaon_printf(context, "stale");
            alarm(1);
        }
    }
"""


@pytest.mark.parametrize(
    ("source", "file", "style"),
    [
        pytest.param(NODE, "index.js", "http", id="node"),
        pytest.param(RUBY, "main.rb", "event", id="ruby"),
        pytest.param(C, "main.c", "event", id="c", marks=pytest.mark.toolchain),
    ],
)
def test_a_late_reply_from_a_fork_or_past_the_runtime_is_refused(server, source, file, style):
    name = server.deploy(source, "--style", style, *ONE_SLOT, file=file)
    assert await_refusal(server, f"/{name}", b"") == "crashed"


# When asked, it claims a body long enough to hold its own reply and the next ones.
SHORT = r"""
    #include <kaon.h>
    #include <stdio.h>
    #include <sys/socket.h>
    #include <unistd.h>

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        struct sockaddr_storage address = {0};
        for (int fd = 3; kaon_get(event->query, "short", NULL) && fd < 64; fd++) {
            socklen_t size = sizeof address;
            if (getpeername(fd, (void *)&address, &(socklen_t){size}) < 0 ||
                getsockname(fd, (void *)&address, &size) < 0 || size <= sizeof(sa_family_t))
                continue;
            dprintf(fd, "HTTP/1.1 200 \r\nkaon-reply-to: %s\r\ncontent-length: 600\r\n\r\n",
                    context->request_id);
            alarm(1);
        }
        for (volatile int i = 0; i < 30000; i++);
        kaon_printf(context, "<%s>", event->body);
    }
"""


@pytest.mark.toolchain
def test_a_reply_that_is_short_is_not_made_up_from_those_on_the_tray(server):
    name = server.deploy(SHORT, *ONE_SLOT, file="main.c")
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(server)) for _ in range(20)]

        def ask_all(short=None):
            for number, wire in enumerate(wires):
                target = f"/{name}?short" if number == short else f"/{name}"
                wire.send(head("POST", target, "Content-Length: 2") + f"{number:02}")

        for _ in range(30):
            ask_all()
            assert [wire.reply().text for wire in wires] == [f"<{n:02}>" for n in range(20)]
        ask_all(short=12)
        for number, reply in enumerate(wire.reply() for wire in wires):
            assert set(re.findall(r"<\d\d>", reply.text)) <= {f"<{number:02}>"}, reply.text
            is_whole = reply.text == f"<{number:02}>"
            assert not is_whole if number == 12 else is_whole or reply.status == 502, reply.text
