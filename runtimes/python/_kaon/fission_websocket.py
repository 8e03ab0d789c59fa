"""Fission's main(ws, clients): a WebSocket whose methods block, and all of the instance's."""

from __future__ import annotations

import _socket
import contextlib
import functools
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from _kaon import failures, replies, server, websocket

MAX_UNREAD = 4  # messages that wait for the function


class WebSocket:
    """Has the public names of gevent-ws's, which is what Fission passes."""

    def __init__(self, connection: _socket.socket, environ: dict[str, Any]) -> None:
        self.version = environ.get("HTTP_SEC_WEBSOCKET_VERSION")
        self.path = environ.get("PATH_INFO")
        self.origin = environ.get("HTTP_ORIGIN")
        self.protocol = environ.get("HTTP_SEC_WEBSOCKET_PROTOCOL")
        self.closed = False
        self.status: int | None = None  # with which the client closed
        self._connection = connection
        self._messages = websocket.Reader()
        self._inbox: deque[str | bytes] = deque()
        self._changed = threading.Condition()
        self._writing = threading.RLock()

    def set_max_message_length(self, length: int) -> None:
        self._messages.max_message = length

    def receive(self) -> str | bytes | None:
        """None once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._inbox or self.closed)
            return self.receive_nowait()

    def receive_nowait(self) -> str | bytes | None:
        with self._changed:
            if self._inbox:
                self._changed.notify_all()
                return self._inbox.popleft()
            if self.closed:
                return None
            raise queue.Empty

    def send(self, data: str | bytes) -> None:
        with self._writing:
            if self.closed:
                raise EOFError("the WebSocket is closed")
            self._write(websocket.message_frame(data))

    def close(self, status: int = websocket.NORMAL) -> None:
        with self._writing:
            self._write(websocket.close_frame(status))
            self._end()

    def _write(self, frame: bytes) -> None:
        with self._writing:
            try:
                if not self.closed:
                    replies.write(self._connection, frame)
            except server.Hangup:
                self._end()

    def _end(self) -> None:
        with self._changed:
            if not self.closed:
                with contextlib.suppress(OSError):
                    self._connection.shutdown(_socket.SHUT_RD)  # wakes the listener
            self.closed = True
            self._changed.notify_all()

    def _listen(self) -> None:
        """Reads on while the function does other things, to answer pings and see the end."""
        with contextlib.suppress(OSError):
            while not self.closed and (data := self._connection.recv(server.READ_SIZE)):
                for item in self._messages.feed(data):
                    self._take(item)
        self._end()

    def _take(self, item: str | bytes | websocket.Ping | websocket.Closing) -> None:
        if isinstance(item, websocket.Closing):
            self.status = item.status
            self.close(item.status)
        elif isinstance(item, websocket.Ping):
            self._write(item.answer())
        else:
            with self._changed:
                self._changed.wait_for(lambda: len(self._inbox) < MAX_UNREAD or self.closed)
                self._inbox.append(item)
                self._changed.notify_all()


class _Clients(list[WebSocket]):
    def __iter__(self) -> Iterator[WebSocket]:
        """Other threads add and remove while one goes through it, as greenlets would not."""
        return (client for client in self[:] if not client.closed)


_clients = _Clients()


@functools.cache
def warn_of_solitude() -> None:
    cause = "the function's --concurrency is 1"
    print(f"each WebSocket is alone in `clients`, since {cause}", file=sys.stderr)


def serve(
    connection: _socket.socket,
    head: bytes,
    environ: dict[str, Any],
    handler: Callable[[WebSocket, list[WebSocket]], object],
) -> None:
    """The WebSocket lasts until the handler returns."""
    if not websocket.is_sound(head):
        replies.write(connection, websocket.refusal(400, websocket.BAD_HANDSHAKE))
        return
    ws = environ["wsgi.websocket"] = WebSocket(connection, environ)
    listener = threading.Thread(target=ws._listen, daemon=True)
    listener.start()
    server.lasting_calls.add(head)
    try:
        with ws._writing:  # or another client's broadcast could come before the handshake
            _clients.append(ws)
            ws._write(websocket.acceptance(head))
        handler(ws, _clients)
    except Exception as error:
        if not (ws.closed and isinstance(error, EOFError)):
            failures.log(error)
        ws.close(websocket.INTERNAL_ERROR)
    finally:
        _clients.remove(ws)
        ws.close()
        listener.join()
