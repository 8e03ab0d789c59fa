"""WebSockets and event streams, in each style that has them."""

import contextlib
import json
import socket
import time

import pytest
from websockets.exceptions import InvalidStatus
from websockets.frames import Frame, Opcode

from harness import REPOSITORY, wait_until
from python_libraries import python_libraries
from socket_support import ask, check_echo, closing_of, hear, open_socket
from stand_in import Runtime

NODE_LIBRARIES = (REPOSITORY / "build/node-libraries/fission").resolve()
REQUEST_ID = "5" * 32
HANDSHAKE = [
    "connection: upgrade",
    "upgrade: websocket",
    "sec-websocket-version: 13",
    "sec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==",
]

node = pytest.mark.parametrize("language", ["node"])


class AsRouter(socket.socket):
    """Writes as the router does: the handshake with names in lower case, and nothing to a
    runtime that has closed, whose last frames may be still unread."""

    def sendall(self, data):
        if data.startswith(b"GET /"):
            first, *lines = data.removesuffix(b"\r\n\r\n").split(b"\r\n")
            fields = (line.partition(b": ") for line in lines)
            lines = [name.lower() + b": " + value for name, _, value in fields]
            data = b"\r\n".join(
                [first, *lines, b"kaon-request-id: " + REQUEST_ID.encode(), b"\r\n"]
            )
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            super().sendall(data)


def dial(runtime, path="/", **options):
    connection = AsRouter(socket.AF_UNIX)
    connection.connect(runtime.address)
    return runtime.stack.enter_context(open_socket("test", path, sock=connection, **options))


def refusal(runtime, path):
    with pytest.raises(InvalidStatus) as caught:
        dial(runtime, path)
    return caught.value.response


# ASGI

FASTAPI = """
    import asyncio
    from fastapi import Depends, FastAPI, WebSocket, WebSocketDisconnect
    from fastapi.responses import PlainTextResponse, StreamingResponse

    app = FastAPI()

    @app.websocket("/echo")
    async def echo(ws: WebSocket):
        await ws.accept()
        while (message := await ws.receive())["type"] == "websocket.receive":
            await ws.send({**message, "type": "websocket.send"})
        print("closed with", message["code"])

    @app.websocket("/rooms/{room}")
    async def room(ws: WebSocket, room: int, who: str):
        await ws.accept(ws.scope["subprotocols"][-1], [(b"x-room", b"%d" % room)])
        await ws.send_json([who, str(ws.url)])
        await ws.close(4001, "é" * 100)
        await asyncio.sleep(3600)

    @app.websocket("/flood")
    async def flood(ws: WebSocket):
        await ws.accept()
        try:
            while True:
                await ws.send_text("more")
                await asyncio.sleep(0.01)
        except WebSocketDisconnect:
            print("the flood is over")

    @app.websocket("/denied")
    async def denied(ws: WebSocket):
        await ws.send_denial_response(PlainTextResponse("members only", 401))

    @app.websocket("/fails")
    async def fails(ws: WebSocket, late: bool = False):
        if late:
            await ws.accept()
        raise KeyError(f"late={late}")

    @app.get("/quiet")
    async def quiet():
        async def events():
            await asyncio.sleep(3600)
            yield ""
        return StreamingResponse(events(), media_type="text/event-stream")
"""


@pytest.mark.toolchain
@pytest.mark.xdist_group("websockets")
class TestFastAPI:
    @pytest.fixture(scope="class")
    @staticmethod
    def app(tmp_path_factory):
        runtime = Runtime("python", tmp_path_factory.mktemp("fastapi"))
        with runtime.stack:
            opening = f"    import sys; sys.path.append({python_libraries('fission-fastapi')!r})"
            answer = runtime.load(opening + FASTAPI, style="asgi", handler="main.app")
            assert answer == {"type": "loaded"}
            yield runtime

    def test_messages_go_both_ways(self, app):
        check_echo(dial(app, "/echo"))
        assert app.wait_for_log("closed with 4000") == REQUEST_ID

    def test_the_application_chooses_the_handshake_and_the_close(self, app):
        ws = dial(app, "/rooms/7?who=me", subprotocols=["old", "new"])
        assert (ws.subprotocol, ws.response.headers["x-room"]) == ("new", "7")
        assert json.loads(hear(ws)) == ["me", "ws://test/rooms/7?who=me"]
        assert closing_of(ws) == (4001, "é" * 61)

    def test_one_that_only_sends_learns_of_the_end(self, app):
        ws = dial(app, "/flood", max_queue=None)
        assert hear(ws) == "more"
        ws.close()
        assert ws.close_code == 1000
        app.wait_for_log("the flood is over")

    def test_refusals_and_failures(self, app):
        assert refusal(app, "/nowhere").status_code == 403
        denied = refusal(app, "/denied")
        assert (denied.status_code, denied.body) == (401, b"members only")
        failed = refusal(app, "/fails")
        assert (failed.status_code, failed.headers["kaon-failure"]) == (500, "handler")
        assert closing_of(dial(app, "/fails?late=1")) == (1011, "")
        app.wait_for_log("late=True")
        assert app.connect().call("GET", "/echo", HANDSHAKE[:3]).status == 400

    @pytest.mark.parametrize(
        ("frames", "status"),
        [
            (b"\x81\x01a", 1002),  # unmasked
            (b"\xc1\x80\0\0\0\0", 1002),  # a reserved bit
            (b"\x83\x80\0\0\0\0", 1002),  # an unknown opcode
            (b"\x80\x80\0\0\0\0", 1002),  # continues nothing
            (b"\x01\x80\0\0\0\0" * 2, 1002),  # begins twice
            (b"\x09\x80\0\0\0\0", 1002),  # a ping in pieces
            (b"\x88\x81\0\0\0\0\x03", 1002),  # half a status
            (b"\x81\x81\0\0\0\0\xff", 1007),
            (b"\x82\xff" + (16 << 20 | 1).to_bytes(8, "big"), 1009),
        ],
    )
    def test_a_client_that_breaks_the_rules_is_told_which(self, app, frames, status):
        ws = dial(app, "/echo")
        ws.socket.sendall(frames)
        assert closing_of(ws)[0] == status

    def test_frames_may_arrive_in_any_pieces(self, app):
        ws = dial(app, "/echo")
        frames = [
            Frame(Opcode.TEXT, "é".encode()[:1], fin=False),
            Frame(Opcode.PING, b"between"),
            Frame(Opcode.CONT, "é".encode()[1:] + b"x" * 130),
        ]
        for byte in b"".join(frame.serialize(mask=True) for frame in frames):
            ws.socket.sendall(bytes([byte]))
            time.sleep(0.0005)
        assert hear(ws) == "é" + "x" * 130

    def test_an_event_streams_head_does_not_wait_for_its_first_event(self, app):
        assert app.connect().send("GET", "/quiet").begin_reply().status == 200


# Node's http


@node
def test_a_node_server_gets_upgrades(serve):
    source = """
        const server = require("node:http").createServer((req, res) => res.end("plain"));
        const sockets = new (require(process.env.WS).Server)({ noServer: true });
        server.on("upgrade", (req, socket, head) => {
          if (req.url === "/fails") throw new Error("the cause");
          sockets.handleUpgrade(req, socket, head, (ws) => ws.on("message", (data, binary) => {
            console.log("heard by", req.kaon.functionName);
            ws.send(data, { binary });
          }));
        });
        server.listen(3000);
    """
    runtime = serve(node=source, style="http", env={"WS": f"{NODE_LIBRARIES}/node_modules/ws"})
    ws = dial(runtime)
    assert runtime.call().text == "plain"
    failed = refusal(runtime, "/fails")
    assert (failed.headers["kaon-failure"], b"the cause" in failed.body) == ("handler", True)
    check_echo(ws)
    assert runtime.wait_for_log("heard by greet") == REQUEST_ID


@node
def test_a_node_handler_with_no_listener_sees_a_plain_request(serve):
    runtime = serve(node="module.exports = (req, res) => res.end('plain');", style="http")
    assert refusal(runtime, "/").body == b"plain"


# Fission

FISSION_PYTHON = """
    from flask import request

    def main(ws, clients):
        while not ws.closed:
            message = ws.receive()
            if message == "fail":
                raise KeyError("the cause")
            elif message == "leave":
                return
            elif message == "count":
                ws.send(str(len(clients)))
            elif message == "who":
                ws.send(request.args["who"] + request.headers["X-Fission-Function-Name"])
            elif message == "all":
                for client in clients:
                    client.send("to all")
            else:
                ws.send(message)
"""
FISSION_NODE = """
    module.exports = async function (ws, clients) {
      ws.on("message", (data, binary) => {
        const message = data.toString();
        if (message === "fail") throw new Error("the cause");
        else if (message === "leave") ws.close(1000);
        else if (message === "count") ws.send(String(clients.size));
        else if (message === "all") clients.forEach((client) => client.send("to all"));
        else ws.send(data, { binary });
      });
    };
"""


@pytest.mark.parametrize("language", [pytest.param("python", marks=pytest.mark.toolchain), "node"])
def test_fissions_functions_get_the_socket_and_all_clients(serve, language):
    libraries = python_libraries("fission") if language == "python" else str(NODE_LIBRARIES)
    runtime = serve(
        FISSION_PYTHON,
        FISSION_NODE,
        style="fission",
        handler="",
        libraries=libraries,
        concurrency=8,
    )
    one, two, three = dial(runtime, "/?who=me-"), dial(runtime, "/below"), dial(runtime)
    assert ask(one, "count") == "3"
    assert [ask(two, "all"), hear(one), hear(three)] == ["to all"] * 3
    if language == "python":
        assert ask(one, "who") == "me-greet"
        assert runtime.call().status == 426

    check_echo(two)
    three.send("leave")
    assert closing_of(three) == (1000, "")
    wait_until(lambda: ask(one, "count") == "1")
    assert runtime.log() == []

    one.send("fail")
    assert closing_of(one) == (1011, "")
    assert runtime.wait_for_log("the cause") == REQUEST_ID
