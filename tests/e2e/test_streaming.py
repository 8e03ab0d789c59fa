"""WebSockets and server-sent events, through a whole server."""

import http.client
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
from websockets.exceptions import InvalidStatus

from event_style import logged
from harness import REPOSITORY, request, scaled, unique, wait_until
from socket_support import ask, check_echo, closing_of, hear, next_event, open_socket, open_stream
from tls_support import Authority, TlsServer

REPLACED = (1001, "another revision has taken over")

ASGI = """
    import json, os

    async def app(scope, receive, send):
        if scope["type"] == "websocket":
            await talk(scope, receive, send)
        elif scope["type"] == "http":
            await stream(scope, receive, send)

    async def talk(scope, receive, send):
        await receive()
        if scope["path"].endswith("/refuse"):
            return
        await send({"type": "websocket.accept"})
        while (message := await receive())["type"] == "websocket.receive":
            text = message.get("text")
            if text == "headers":
                message = {"text": json.dumps(scope["headers"], default=bytes.decode)}
            elif text == "word":
                message = {"text": os.environ.get("WORD", "old")}
            elif text == "die":
                os._exit(3)
            elif text and text.startswith("call "):
                message = {"text": await scope["kaon.context"].call(text[5:])}
            await send({**message, "type": "websocket.send"})
        print("closed with", message["code"])

    async def stream(scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"data: only\\n\\n", "more_body": True})
        while (await receive())["type"] != "http.disconnect":
            pass
"""

# Each sends ticks until its timeout is well past, and then what another function answers.
PYTHON_EVENTS = """
    import time

    def events(context, callee):
        while time.time() < context.deadline + 0.3:
            yield b"data: tick\\n\\n"
            time.sleep(0.1)
        yield f"data: {context.call(callee)}\\n\\n".encode()

    def handler(event, context):
        if "callee" not in event.query:
            return "called"
        headers = {"Content-Type": "text/event-stream; charset=utf-8"}
        return context.response(events(context, event.query["callee"]), 200, headers)

    def app(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/event-stream")])
        return events(environ["kaon.context"], environ["QUERY_STRING"].partition("=")[2])
"""
NODE_EVENTS = """
    const { setTimeout: sleep } = require("node:timers/promises");
    const headers = { "Content-Type": "text/event-stream" };

    async function* events(context, callee) {
      for (; Date.now() < context.deadline + 300; await sleep(100)) yield "data: tick\\n\\n";
      yield `data: ${await context.call(callee)}\\n\\n`;
    }

    exports.handler = (event, context) =>
      context.response(events(context, event.query.callee), 200, headers);

    exports.server = require("node:http").createServer(async (req, res) => {
      res.writeHead(200, headers);
      for await (const event of events(req.kaon, req.url.split("=")[1])) res.write(event);
      res.end();
    });
    new (require("./ws").Server)({ server: exports.server }).on("connection", (ws, req) => {
      ws.on("message", (data, binary) => ws.send(data, { binary }));
      if (!req.url.endsWith("/ragged")) return;
      // Each write stops in the middle of a frame.
      req.socket.write(Buffer.from([0x82, 2, 0]));
      const timer = setInterval(() => req.socket.write(Buffer.from([0, 0x82, 2, 0])), 50);
      ws.on("close", () => clearInterval(timer));
    });
"""
SERVER = """
    import os
    from websockets.sync.server import serve

    def echo(ws):
        for message in ws:
            ws.send(message)

    def admit(ws, request):
        return ws.respond(401, "members only") if request.path.endswith("/refuse") else None

    options = {"process_request": admit, "max_size": None}
    serve(echo, "127.0.0.1", int(os.environ["PORT"]), **options).serve_forever()
"""


def files_of(folder, pattern, name):
    return {f"{name}/{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob(pattern)}


def deploy_asgi(server, *flags, **options):
    return server.deploy(ASGI, "--style", "asgi", "--handler", "main.app", *flags, **options)


def await_no_calls(server, name):
    wait_until(lambda: server.activity(name)["active"] == 0, what="the slots to be free")


def is_cut(stream):
    try:
        stream.read()
    except http.client.IncompleteRead:
        return True
    return False


def deploy_node_server(server, *flags):
    library = REPOSITORY / "build/node-libraries/fission/node_modules/ws"
    files = {"index.js": NODE_EVENTS, **files_of(library, "*.js", "ws")}
    style = ["--runtime", "node", "--style", "http", "--handler", "index.server"]
    return server.deploy(files, *style, *flags)


class StallError(Exception):
    pass


class Limit:
    """A time limit that a test gives the server, and then waits out."""

    def __init__(self, seconds):
        self.seconds = seconds
        self.text = f"{seconds * 1000:.0f}ms"
        self.timeout = ["--timeout", self.text]

    @contextmanager
    def at_stake(self):
        """A failure in here proves nothing if there was time for the limit to run out."""
        began = time.monotonic()
        try:
            yield
        except Exception as error:
            if time.monotonic() - began < self.seconds:
                raise
            raise StallError(f"a limit of {self.text} may have been too short") from error


def under_a_limit(scenario):
    """Calls scenario(limit, stack). A limit that no stall could reach would take long to wait out,
    so it starts short, and grows only after a stall."""
    *short, longest = 1, scaled(4), scaled(12)
    for seconds in short:
        with suppress(StallError), ExitStack() as stack:
            return scenario(Limit(seconds), stack)
    with ExitStack() as stack:
        return scenario(Limit(longest), stack)


@pytest.fixture(scope="module")
def talker(shared_server):
    return deploy_asgi(shared_server)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def test_a_websocket_passes_every_way_in(server, talker):
    token = {"Authorization": f"Bearer {server.token}"}
    invoke = f"/v1/namespaces/default/functions/{talker}/invoke"
    for way in [
        (server.listen, f"/{talker}"),
        (server.invoke_address, invoke, token),
        (server.api_address, invoke, token),
    ]:
        with open_socket(*way) as ws:
            seen = dict(json.loads(ask(ws, "headers")))
            assert seen["kaon-request-id"] == ws.response.headers["kaon-request-id"]
            assert "authorization" not in seen
            check_echo(ws)
        with open_socket(*way) as ws:
            ws.socket.shutdown(socket.SHUT_RDWR)

    for way, status in [
        ((server.listen, f"/{talker}/refuse"), 403),
        ((server.api_address, f"{invoke}/refuse", token), 403),
        ((server.api_address, invoke), 401),
        ((server.invoke_address, invoke), 401),
    ]:
        with pytest.raises(InvalidStatus, match=str(status)):
            open_socket(*way)
    logged(server, talker, "closed with 1006")
    await_no_calls(server, talker)


def test_no_other_protocol_is_passed_on(server):
    name = server.deploy("def handler(event): return event.headers.get('upgrade', 'none')")
    for method, protocol, seen in [
        ("GET", "WebSocket", "websocket"),
        ("GET", "h2c", "none"),
        ("POST", "websocket", "none"),
    ]:
        headers = {"Connection": "keep-alive, Upgrade", "Upgrade": protocol}
        assert request(server.listen, method, f"/{name}", headers=headers).text == seen


def test_a_node_server_takes_websockets_and_they_are_closed_between_frames(server):
    def scenario(limit, stack):
        name = deploy_node_server(server, *limit.timeout)
        with limit.at_stake():
            ws = stack.enter_context(open_socket(server.listen, f"/{name}"))
            ragged = stack.enter_context(open_socket(server.listen, f"/{name}/ragged"))
        check_echo(ws)

        server.cli("deploy", "--name", name, "--env", "WORD=new")
        with limit.at_stake():
            assert closing_of(ragged) == REPLACED

    under_a_limit(scenario)


def test_any_server_takes_websockets(server):
    import websockets

    library = files_of(REPOSITORY / websockets.__path__[0], "*.py", "websockets")
    flags = ["--runtime", "server", "--handler", "python3 main.py"]
    name = server.deploy({"main.py": SERVER, **library}, *flags)
    with pytest.raises(InvalidStatus, match="401"):
        open_socket(server.listen, f"/{name}/refuse")

    with open_socket(server.listen, f"/{name}") as ws:
        # More than all the buffers on the way hold, in both directions at once.
        messages = [bytes([n]) * (1 << 19) for n in range(16)]
        sender = threading.Thread(target=lambda: [ws.send(message) for message in messages])
        sender.start()
        assert [hear(ws) for _ in messages] == messages
        sender.join()
        check_echo(ws)
    with open_socket(server.listen, f"/{name}") as ws:
        ws.socket.shutdown(socket.SHUT_RDWR)
    await_no_calls(server, name)


def test_lasting_calls_outlive_the_timeout_and_can_still_call(server):
    callee = server.deploy(PYTHON_EVENTS)
    assert server.get(f"/{callee}").text == "called"
    token = {"Authorization": f"Bearer {server.token}"}

    def scenario(limit, stack):
        talker = deploy_asgi(server, *limit.timeout)
        plain = server.deploy(PYTHON_EVENTS, *limit.timeout)
        wsgi = ["--style", "wsgi", "--handler", "main.app"]
        node_handler = NODE_EVENTS.partition("exports.server")[0]
        names = [
            plain,
            server.deploy(PYTHON_EVENTS, *wsgi, *limit.timeout),
            server.deploy(node_handler, *limit.timeout, file="index.js"),
            deploy_node_server(server, *limit.timeout),
        ]
        invoke = f"/v1/namespaces/default/functions/{plain}/invoke?callee={callee}"
        ways = [(server.listen, f"/{name}?callee={callee}") for name in names]
        ways.append((server.api_address, invoke, token))

        with limit.at_stake():
            ws = stack.enter_context(open_socket(server.listen, f"/{talker}"))
            for stream in [stack.enter_context(open_stream(*way)) for way in ways]:
                assert stream.read().replace(b"data: tick\n\n", b"") == b"data: called\n\n"
            assert ask(ws, f"call {callee}") == "called"
            delivery = open_stream(server.api_address, invoke, {**token, "Kaon-Attempt": "1"})
            assert is_cut(delivery)

    under_a_limit(scenario)


def test_a_quiet_stream_flows_at_once_and_ends_with_its_caller(server, talker):
    token = {"Authorization": f"Bearer {server.token}"}
    invoke = f"/v1/namespaces/default/functions/{talker}/invoke"
    for way in (server.listen, f"/{talker}"), (server.api_address, invoke, token):
        with open_stream(*way) as stream:
            assert next_event(stream) == "only"
            wait_until(lambda: server.activity(talker)["active"] == 1)
        await_no_calls(server, talker)


def test_a_new_revision_ends_the_old_ones_calls_unless_they_named_it(server):
    token = {"Authorization": f"Bearer {server.token}"}

    def scenario(limit, stack):
        name = deploy_asgi(server, *limit.timeout)
        first = f"/v1/namespaces/default/functions/{name}@1/invoke"
        with limit.at_stake():
            ws = stack.enter_context(open_socket(server.listen, f"/{name}"))
            pinned = stack.enter_context(open_socket(server.api_address, first, token))
            stream = stack.enter_context(open_stream(server.listen, f"/{name}"))
        server.cli("deploy", "--name", name, "--env", "WORD=new", "--timeout", "30s")

        assert closing_of(ws) == REPLACED
        assert is_cut(stream)
        logged(server, name, "closed with 1001")

        with open_socket(server.listen, f"/{name}") as ws:
            assert ask(ws, "word") == "new"
            ws.send("die")
            assert closing_of(ws) is None
        logged(server, name, "the function crashed during the call")

        assert ask(pinned, "word") == "old"
        server.cli("delete", "function", name)
        assert closing_of(pinned)[0] == 1001

    under_a_limit(scenario)


def test_a_changed_secret_closes_the_sockets_of_the_instances_that_it_replaces(server):
    def scenario(limit, stack):
        secret = unique("secret")
        server.cli("secret", "set", secret, "key=old")
        name = deploy_asgi(server, "--secret", secret, *limit.timeout)
        with limit.at_stake():
            ws = stack.enter_context(open_socket(server.listen, f"/{name}"))
        server.cli("secret", "set", secret, "key=new")
        assert closing_of(ws) == (1001, "the function's instance is ending")

    under_a_limit(scenario)


def test_only_silence_ends_a_socket_whichever_router_wants_its_slot(start_server):
    def scenario(limit, stack):
        server = start_server({"streamIdleTimeout": limit.text, "routers": 2})
        flags = ["--concurrency", 1, "--metric", "latency", "--idle", "100ms", *limit.timeout]
        name = deploy_asgi(server, *flags)
        sockets = []

        def break_silence():
            for pong in [ws.ping() for ws in sockets]:
                assert pong.wait(limit.seconds)

        with limit.at_stake():
            stream = stack.enter_context(open_stream(server.listen, f"/{name}"))
            for _ in range(6):
                sockets.append(stack.enter_context(open_socket(server.listen, f"/{name}")))
                break_silence()
            until = time.monotonic() + limit.seconds * 1.5
            while time.monotonic() < until:
                time.sleep(0.1)
                break_silence()

        assert is_cut(stream)
        assert {closing_of(ws) for ws in sockets} == {(1001, "idle for too long")}
        wait_until(lambda: not server.activity(name)["instances"], what="the instances to end")

    under_a_limit(scenario)


def test_both_work_over_tls_and_streams_in_http2(tmp_path, stack):
    authority = Authority(tmp_path)
    server = TlsServer({"tls": {"certificates": [authority.issue("server").setting]}})
    stack.callback(server.close)
    name = deploy_asgi(server.start())
    token = {"Authorization": f"Bearer {server.token}"}
    invoke = f"/v1/namespaces/default/functions/{name}/invoke"

    for address, path in (server.listen, f"/{name}"), (server.api_port, invoke):
        with open_socket(address, path, token, ssl=authority.context("http/1.1")) as ws:
            check_echo(ws)

        curl = ["curl", "-sSNi", "--http2", "--noproxy", "*", "--cacert", authority.file]
        curl += ["-H", f"Authorization: Bearer {server.token}", f"https://{address}{path}"]
        with subprocess.Popen(curl, stdout=subprocess.PIPE) as client:
            try:
                assert client.stdout.readline().startswith(b"HTTP/2 200")
                assert b"data: only\n" in client.stdout
            finally:
                client.kill()
        await_no_calls(server, name)


def test_an_upgrade_and_a_stop_say_goodbye(start_server):
    goodbye = (1001, "the server is restarting or stopping")

    def scenario(limit, stack):
        server = start_server({"drainTimeout": limit.text})
        name = deploy_asgi(server)
        token = {"Authorization": f"Bearer {server.token}"}
        invoke = f"/v1/namespaces/default/functions/{name}/invoke"
        old_roles = server.roles()

        public = stack.enter_context(open_socket(server.listen, f"/{name}"))
        relayed = stack.enter_context(open_socket(server.api_address, invoke, token))
        with limit.at_stake():
            server.send(signal.SIGHUP)
            assert closing_of(public) == closing_of(relayed) == goodbye
        wait_until(lambda: not old_roles.keys() & server.roles().keys(), 30, "the old roles to end")

        ws = stack.enter_context(open_socket(server.listen, f"/{name}"))
        assert ask(ws, "word") == "old"
        with limit.at_stake():
            server.stop()
            assert closing_of(ws) == goodbye

    under_a_limit(scenario)
