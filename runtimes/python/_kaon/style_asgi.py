"""The `asgi` style: an ASGI 3 application, whose calls all run on one event loop."""

from __future__ import annotations

import _socket
import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator
from typing import Any

from _kaon import applications, failures, heads, logs, replies, server, threads
from _kaon.event import Context
from _kaon.fields import unquote
from _kaon.lifespan import Lifespan
from _kaon.loader import LoadError

Message = dict[str, Any]

MAX_HEAD = 1 << 20
BACKLOG = 1024
# From 2.4 on, Starlette stops listening for http.disconnect, so a quiet stream would never end.
VERSIONS = {"version": "3.0", "spec_version": "2.3"}


class Disconnected(OSError):
    """Raised by send(), to stop a stream whose caller has gone."""


def load(order: dict[str, Any]) -> server.Service:
    threads.prepare()
    return Service(applications.load(order), order["function"])


class Service(server.Service):
    def __init__(self, application: Any, function: dict[str, Any]) -> None:
        self._application = application
        self._lifespan = Lifespan(application)
        self._function = function
        self._root_path = heads.mount_point()
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself holds them only weakly

    def start(self) -> None:
        # In Python 3.9, a lock or queue that was made while loading has chosen its loop already.
        is_chosen = sys.version_info < (3, 10)
        self._loop = asyncio.get_event_loop() if is_chosen else asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._loop.run_until_complete(self._lifespan.start())

    def try_start(self) -> None:
        """In a child, because what a startup opens must not be shared by every fork."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            self._start_and_stop(report_to=writer)
        os.close(writer)
        with open(reader, "rb") as pipe:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os.set_blocking(reader, False)  # a process that the startup left may hold the other end
            message = (pipe.read() or b"").decode()
        if status != 0:
            raise LoadError(message or f"the application's startup ended with status {status}")

    def _start_and_stop(self, report_to: int) -> None:
        status = 1
        try:
            self.start()
            status = 0
            self._loop.run_until_complete(self._lifespan.stop())
        except BaseException as error:
            os.write(report_to, failures.describe_load(error).encode())
        finally:
            os._exit(status)

    def serve(self, listener: _socket.socket, control: int) -> None:
        self._loop.run_until_complete(self._serve(socket.socket(fileno=listener.detach()), control))

    async def _serve(self, listener: socket.socket, control: int) -> None:
        await asyncio.start_server(self._accept, sock=listener, limit=MAX_HEAD, backlog=BACKLOG)
        agent_gone = asyncio.Event()
        if control >= 0:
            self._loop.add_reader(control, agent_gone.set)
        await agent_gone.wait()
        self._loop.remove_reader(control)
        await self._lifespan.stop()

    def _spawn(self, coroutine: Any) -> None:
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._spawn(self._attend(reader, writer))

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Reads on while the application runs, which is how it sees the caller go."""
        call = None
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n"))[:-4]
                scope = self._scope(head)
                if server.asks_for_websocket(head):
                    from _kaon.asgi_websocket import Session

                    await Session(head, reader, writer).run(self._application, scope)
                    return
                call = _Call(head, scope["method"], writer)
                self._spawn(call.run(self._application, scope))
                async for data, more in _body(head, reader):
                    await call.offer(data, more)
        except (EOFError, OSError):
            if call:
                await call.abandon()
        finally:
            writer.close()

    def _scope(self, head: bytes) -> Message:
        first, *lines = head.split(b"\r\n")
        method, target, _ = first.split(b" ")
        raw_path, _, query = target.partition(b"?")
        headers = [line.partition(b": ")[::2] for line in lines]
        known = dict(headers)
        path = unquote(raw_path)
        if not f"{path}/".startswith(f"{self._root_path}/"):  # the route has stripped it
            path = self._root_path + path
        scheme = "https" if known.get(b"x-forwarded-proto") == b"https" else "http"
        host, port = heads.split_host(known.get(b"host", b"").decode("latin-1"), scheme)
        client = known.get(b"x-forwarded-for", b"").partition(b",")[0].decode("latin-1")
        return {
            "type": "http",
            "asgi": VERSIONS,
            "http_version": "1.1",
            "method": method.decode(),
            "scheme": scheme,
            "path": path,
            "raw_path": raw_path,
            "query_string": query,
            "root_path": self._root_path,
            "headers": headers,
            "client": (client, 0) if client else None,
            "server": (host, int(port)),
            "state": self._lifespan.state.copy(),
            "kaon.context": Context(head, self._function),
        }


async def _body(head: bytes, reader: asyncio.StreamReader) -> AsyncIterator[tuple[bytes, bool]]:
    """Each piece, and whether more follow."""
    chunked = server.find_header(head, b"transfer-encoding") is not None
    if chunked:
        while left := int(await reader.readuntil(b"\r\n"), 16):
            while left:
                data = await _read_some(reader, left)
                left -= len(data)
                yield data, True
            await reader.readexactly(2)
        await reader.readexactly(2)
    left = int(server.find_header(head, b"content-length") or 0)
    if not left:
        yield b"", False
    while left:
        data = await _read_some(reader, left)
        left -= len(data)
        yield data, left > 0


async def _read_some(reader: asyncio.StreamReader, most: int) -> bytes:
    if data := await reader.read(min(most, server.READ_SIZE)):
        return data
    raise EOFError


def frame_reply(start: Message, method: str) -> heads.Framing:
    head = heads.status_line(start["status"])
    length = None
    for name, value in start.get("headers", ()):
        if name.lower() == b"content-length":
            length = heads.parse_length(value)
        head += heads.header_line(name, value)
    return heads.Framing(replies.checked_head(head), start["status"], length, method)


class _Call:
    """One request and its reply, between the connection and the application."""

    def __init__(self, head: bytes, method: str, writer: asyncio.StreamWriter) -> None:
        self._head = head
        self._method = method
        self._writer = writer
        self._unread: Message | None = None
        self._framing: heads.Framing | None = None
        self._replied = False
        self._abandoned = False
        self._changed = asyncio.Event()

    async def run(self, application: Any, scope: Message) -> None:
        logs.current_call.set(self._head)
        try:
            await application(scope, self._receive, self._send)
            if not (self._replied or self._abandoned):
                raise RuntimeError("the application returned before it had finished its reply")
        except SystemExit:
            raise
        except BaseException as error:
            self._fail(error)
        finally:
            self._end()
            server.lasting_calls.discard(self._head)

    async def offer(self, data: bytes, more: bool) -> None:
        """Waits until the last piece is taken, so the application sets the pace of an upload."""
        while self._unread and not self._replied:
            await self._change()
        self._unread = {"type": "http.request", "body": data, "more_body": more}
        self._changed.set()

    async def abandon(self) -> None:
        """Tells the application that the caller has gone, and waits for it to be done."""
        self._abandoned = True
        self._changed.set()
        while not self._replied:
            await self._change()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _end(self) -> None:
        self._replied = True
        self._changed.set()

    async def _receive(self) -> Message:
        while not self._replied:
            if message := self._unread:
                self._unread = None
                self._changed.set()
                return message
            if self._abandoned:
                break
            await self._change()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        kind = message["type"]
        if kind == "http.response.start" and not self._framing:
            self._framing = frame_reply(message, self._method)
            if self._framing.is_event_stream():  # whose first event may be far off
                server.lasting_calls.add(self._head)
                self._writer.write(self._framing.frame(b"", False))
        elif kind == "http.response.body" and self._framing:
            more = message.get("more_body", False)
            await self._send_body(self._framing, message.get("body", b""), more)
        else:
            raise RuntimeError(f"the application sent {kind} out of turn")

    async def _send_body(self, framing: heads.Framing, data: bytes, more: bool) -> None:
        if more and (self._abandoned or (self._replied and data)):
            raise Disconnected("the caller has gone")
        if self._replied:
            return
        self._writer.write(framing.frame(data, not more))
        if not more:
            framing.check_end()
        if not more or framing.is_complete():
            self._end()
            return
        try:
            await self._writer.drain()
        except OSError:
            self._abandoned = True
        await asyncio.sleep(0)  # a stream that never waits must not hold up the other calls

    def _fail(self, error: BaseException) -> None:
        if (self._abandoned or self._replied) and is_about_leaving(error):
            return
        if self._framing and self._framing.begun:
            failures.log(error)
            if not self._replied:
                self._writer.close()
            return
        head, trace = failures.report(error)
        self._writer.write(heads.Framing(head, 500, None, self._method).frame(trace, True))


def is_about_leaving(error: BaseException) -> bool:
    """Ours, Starlette's ClientDisconnect or WebSocketDisconnect, or a group of such."""
    if group := getattr(error, "exceptions", None):
        return all(map(is_about_leaving, group))
    return "Disconnect" in type(error).__name__
