"""Reads the router's requests. They have one fixed form, so searching takes parsing's place."""

from __future__ import annotations

import _io
import _socket
import posix
import select
import sys

from _kaon import logs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    # Sends the one reply to a request, given its head (without the blank line) and its body.
    Answer = Callable[[_socket.socket, bytes, bytes], None]

READ_SIZE = 65536
EVENT_STREAM = b"text/event-stream"

# The heads of the requests that have become WebSockets or event streams, and so have no deadline.
lasting_calls: set[bytes] = set()

_connections: set[_socket.socket] = set()


class Hangup(BaseException):
    """Ends a connection that can carry no more, with nothing to report."""


def adopt_socket(fd: int) -> _socket.socket:
    socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, fd)
    if _socket.getdefaulttimeout() is not None:  # the function's setting is not meant for ours
        socket.setblocking(True)
    return socket


def find_header(head: bytes, name: bytes) -> bytes | None:
    _, found, rest = head.partition(b"\r\n%b: " % name)
    return rest.partition(b"\r\n")[0] if found else None


def asks_for_websocket(head: bytes) -> bool:
    return b"\r\nupgrade: websocket" in head


def exit_as_asked(request: SystemExit) -> NoReturn:
    """sys.exit() ends the instance, whichever thread calls it and whichever still run."""
    if request.code is None or isinstance(request.code, int):
        posix._exit((request.code or 0) & 0xFF)
    print(request.code, file=sys.stderr)
    posix._exit(1)


class Service:
    """What a style makes of the function's code."""

    def start(self) -> None:
        """Runs in each process that will serve, before it does. May raise LoadError."""

    def try_start(self) -> None:
        """Runs in a revision's first template, to find out whether start() would raise."""

    def serve(self, listener: _socket.socket, control: int) -> None:
        """Until the control descriptor closes. A forked instance has none, and passes -1."""
        raise NotImplementedError


class BlockingService(Service):
    def __init__(self, answer: Answer, concurrency: int) -> None:
        self._answer = answer
        self._concurrency = concurrency

    def serve(self, listener: _socket.socket, control: int) -> None:
        if self._concurrency > 1:
            from _kaon.threads import serve_in_thread as attend
        else:
            attend = serve_connection

        posix.register_at_fork(after_in_child=_leave_connections_to_parent)
        poller = select.poll()
        poller.register(listener, select.POLLIN)
        if control >= 0:
            poller.register(control, 0)
        while control not in dict(poller.poll()):
            attend(adopt_socket(listener._accept()[0]), self._answer)  # type: ignore[attr-defined]


def serve_connection(connection: _socket.socket, answer: Answer) -> None:
    _connections.add(connection)
    try:
        if _may_have_greenlets():
            answer_requests(connection, answer)
        else:
            answer_quickly(connection, answer)
    except (Hangup, OSError):
        pass
    except MemoryError as error:
        from _kaon import failures

        failures.send_last(connection, error)
    finally:
        lasting_calls.discard(logs.current_call.get())
        logs.current_call.set(b"")
        is_ours = connection in _connections
        _connections.discard(connection)
        connection.close()
    if not is_ours:
        posix._exit(0)


def _may_have_greenlets() -> bool:
    """They run while the patched select.poll waits, and the extension's wait would stop them."""
    return "gevent.monkey" in sys.modules or "eventlet.patcher" in sys.modules


def _leave_connections_to_parent() -> None:
    """A child that returned from the handler would answer too, and the next caller get that."""
    while _connections:
        _connections.pop().close()


def answer_requests(connection: _socket.socket, answer: Answer) -> None:
    receive = connection.recv
    set_current_call = logs.current_call.set
    # A process that sleeps in recv() is also woken, for nothing, whenever its last reply is read.
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    wait = poller.poll
    while wait() and (data := receive(READ_SIZE)):
        head, body = read_request(connection, data)
        answer(connection, head, body)
        set_current_call(b"")
        if lasting_calls:
            lasting_calls.discard(head)
        del body  # it may be large, and the next call far off


answer_quickly = answer_requests  # until the extension takes its place


def read_request(connection: _socket.socket, data: bytes) -> tuple[bytes, bytes]:
    """The head and body of the request that begins with data, which becomes the current call."""
    head, complete, body = data.partition(b"\r\n\r\n")
    if not complete:
        head, body = _read_head(connection, data)
    logs.current_call.set(head)
    if (at := head.find(b"\r\ncontent-length: ")) >= 0:
        length = int(head[at + 18 : at + 40].partition(b"\r")[0])
        if len(body) < length:
            body = _BodyReader(connection, body).read_sized(length)
    elif head.find(b"\r\ntransfer-encoding: chunked") >= 0:
        body = _BodyReader(connection, body).read_chunked()
    return head, body


def _read_more(connection: _socket.socket) -> bytes:
    data = connection.recv(READ_SIZE)
    if not data:
        raise Hangup
    return data


def _read_head(connection: _socket.socket, data: bytes) -> tuple[bytes, bytes]:
    while (end := data.find(b"\r\n\r\n")) < 0:
        data += _read_more(connection)
    return data[:end], data[end + 4 :]


class _BodyReader:
    """Gathers a body in a BytesIO, which grows in linear time and is not copied at the end."""

    def __init__(self, connection: _socket.socket, first: bytes) -> None:
        self._connection = connection
        self._input = _io.BytesIO(first)
        self._body = _io.BytesIO()

    def read_sized(self, length: int) -> bytes:
        self._copy(length)
        return self._body.getvalue()

    def read_chunked(self) -> bytes:
        while length := int(self._line(), 16):
            self._copy(length)
            self._line()
        self._line()
        return self._body.getvalue()

    def _refill(self) -> None:
        self._input = _io.BytesIO(_read_more(self._connection))

    def _copy(self, length: int) -> None:
        while length := length - self._body.write(self._input.read(length)):
            self._refill()

    def _line(self) -> bytes:
        line = self._input.readline()
        while not line.endswith(b"\n"):
            self._refill()
            line += self._input.readline()
        return line
