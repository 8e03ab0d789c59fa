"""One WebSocket, between its connection and an ASGI application."""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

from _kaon import failures, heads, logs, server, websocket
from _kaon.style_asgi import Disconnected, Message, frame_reply, is_about_leaving

MAX_UNREAD = 1 << 20  # of messages that wait for the application, each counted as a little more
MESSAGE_OVERHEAD = 256


def _scope_for(request: Message) -> Message:
    offers = b",".join(v for name, v in request["headers"] if name == b"sec-websocket-protocol")
    scope = {
        **request,
        "type": "websocket",
        "scheme": "wss" if request["scheme"] == "https" else "ws",
        "subprotocols": offers.decode("latin-1").replace(",", " ").split(),
        "extensions": {"websocket.http.response": {}},
    }
    del scope["method"]
    return scope


class Session:
    def __init__(
        self, head: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._head = head
        self._reader = reader
        self._writer = writer
        self._is_accepted = False
        self._denial: heads.Framing | None = None
        self._farewell: Message | None = None  # once nothing more can be sent
        self._inbox: asyncio.Queue[tuple[Message, int]] = asyncio.Queue()
        self._unread = 0
        self._was_read = asyncio.Event()

    async def run(self, application: Any, request: Message) -> None:
        """Request is the scope that the handshake would have as a plain request."""
        if not websocket.is_sound(self._head):
            self._writer.write(websocket.refusal(400, websocket.BAD_HANDSHAKE))
            return
        logs.current_call.set(self._head)
        self._inbox.put_nowait(({"type": "websocket.connect"}, 0))
        listening = asyncio.create_task(self._listen())
        try:
            await application(_scope_for(request), self._receive, self._send)
            self._close(websocket.NORMAL)
        except SystemExit:
            raise
        except BaseException as error:
            self._fail(error)
        finally:
            listening.cancel()
            server.lasting_calls.discard(self._head)

    async def _listen(self) -> None:
        """Reads on while the application does other things, to answer pings and see the end."""
        messages = websocket.Reader()
        with contextlib.suppress(OSError):
            while not self._farewell and (data := await self._reader.read(server.READ_SIZE)):
                for item in messages.feed(data):
                    await self._take(item)
        self._end(websocket.DROPPED)

    async def _take(self, item: str | bytes | websocket.Ping | websocket.Closing) -> None:
        if self._farewell:
            return
        if isinstance(item, websocket.Closing):
            self._close(item.status, item.reason)
        elif isinstance(item, websocket.Ping):
            self._writer.write(item.answer())
            await self._writer.drain()
        else:
            message = {"type": "websocket.receive"}
            size = len(item) + MESSAGE_OVERHEAD
            self._unread += size
            self._inbox.put_nowait(
                ({**message, "text" if isinstance(item, str) else "bytes": item}, size)
            )
            while self._unread > MAX_UNREAD:
                self._was_read.clear()
                await self._was_read.wait()

    def _end(self, status: int, reason: str = "") -> None:
        if not self._farewell:
            self._farewell = {"type": "websocket.disconnect", "code": status, "reason": reason}
            self._inbox.put_nowait((self._farewell, 0))

    def _close(self, status: int, reason: str = "") -> None:
        if self._farewell:
            return
        if self._is_accepted:
            self._writer.write(websocket.close_frame(status, reason))
            # A client waits for this, and the application may be far from returning.
            self._writer.close()
        elif not (self._denial and self._denial.begun):
            self._writer.write(websocket.refusal(403, "the function refused the WebSocket\n"))
        self._end(status, reason)

    async def _receive(self) -> Message:
        if self._farewell and self._inbox.empty():
            return self._farewell
        message, size = await self._inbox.get()
        self._unread -= size
        self._was_read.set()
        return message

    async def _send(self, message: Message) -> None:
        kind = message["type"]
        is_undecided = not (self._is_accepted or self._denial)
        if kind == "websocket.close":
            self._close(message.get("code") or websocket.NORMAL, message.get("reason") or "")
        elif self._farewell:
            raise Disconnected("the WebSocket is closed")
        elif kind == "websocket.send" and self._is_accepted:
            data = message.get("bytes")
            await self._write(websocket.message_frame(message["text"] if data is None else data))
        elif kind == "websocket.accept" and is_undecided:
            self._accept(message.get("subprotocol"), message.get("headers") or ())
        elif kind == "websocket.http.response.start" and is_undecided:
            self._denial = frame_reply(message, "GET")
        elif kind == "websocket.http.response.body" and self._denial:
            is_last = not message.get("more_body")
            await self._write(self._denial.frame(message.get("body", b""), is_last))
            if is_last:
                self._end(websocket.DROPPED)
        else:
            raise RuntimeError(f"the application sent {kind} out of turn")

    def _accept(self, subprotocol: str | None, headers: Any) -> None:
        lines = [heads.header_line(name, value) for name, value in headers]
        if subprotocol:
            lines.append(heads.header_line(b"sec-websocket-protocol", subprotocol.encode()))
        self._writer.write(websocket.acceptance(self._head, b"".join(lines)))
        self._is_accepted = True
        server.lasting_calls.add(self._head)

    async def _write(self, data: bytes) -> None:
        self._writer.write(data)
        try:
            await self._writer.drain()
        except OSError:
            self._end(websocket.DROPPED)
        await asyncio.sleep(0)  # a sender that never waits must not hold up the other calls

    def _fail(self, error: BaseException) -> None:
        if self._farewell and is_about_leaving(error):
            return
        if self._is_accepted or self._farewell or (self._denial and self._denial.begun):
            failures.log(error)
            self._close(websocket.INTERNAL_ERROR)
            return
        head, trace = failures.report(error)
        self._writer.write(heads.Framing(head, 500, None, "GET").frame(trace, True))
