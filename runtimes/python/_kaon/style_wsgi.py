"""The `wsgi` style: an application as PEP 3333 defines it."""

from __future__ import annotations

import sys
from _io import BytesIO

from _kaon import applications, heads, server
from _kaon.event import Context
from _kaon.fields import unquote_bytes
from _kaon.replies import LARGEST_COPY, checked_head, named_head, write
from _kaon.server import Hangup
from _kaon.streams import caller_has_gone

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from collections.abc import Callable, Iterable
    from typing import Any

MAX_REMEMBERED = 256  # of each kind below: most names and headers come again in every call
MAX_REMEMBERED_LINE = 200

_keys = {"content-type": "CONTENT_TYPE", "content-length": "", "transfer-encoding": ""}
_lines: dict[tuple[str, str], bytes] = {}


def load(order: dict[str, Any]) -> server.Service:
    return server.BlockingService(adapt(applications.load(order), order), order["concurrency"])


def adapt(
    application: Callable[..., Iterable[bytes]],
    order: dict[str, Any],
    on_websocket: Callable[[_socket.socket, bytes, dict[str, Any]], None] | None = None,
) -> server.Answer:
    function = order["function"]
    constants = {
        "SCRIPT_NAME": heads.mount_point().encode().decode("latin-1"),
        "SERVER_PROTOCOL": "HTTP/1.1",
        "SERVER_SOFTWARE": "kaon",
        "wsgi.version": (1, 0),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": order["concurrency"] > 1,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        "wsgi.input_terminated": True,
    }

    def answer(connection: _socket.socket, head: bytes, body: bytes) -> None:
        environ = _environ(constants, head, body)
        environ["kaon.context"] = Context(head, function)
        if on_websocket and server.asks_for_websocket(head):
            on_websocket(connection, head, environ)
            raise Hangup
        reply = _Reply(connection, head, environ["REQUEST_METHOD"])
        try:
            reply.send(application(environ, reply.start))
        except (Hangup, SystemExit):
            raise
        except BaseException as error:
            reply.fail(error)

    return answer


def _environ(constants: dict[str, Any], head: bytes, body: bytes) -> dict[str, Any]:
    environ = constants.copy()
    first, *lines = head.decode("latin-1").split("\r\n")
    for line in lines:
        name, _, value = line.partition(": ")
        key = _keys.get(name)
        if key is None:
            key = _new_key(name)
        if key in environ:
            environ[key] += ("; " if key == "HTTP_COOKIE" else ", ") + value
        elif key:
            environ[key] = value

    method, target, _ = first.split(" ")
    path, _, environ["QUERY_STRING"] = target.partition("?")
    if "%" in path:
        path = unquote_bytes(path.encode("latin-1")).decode("latin-1")
    if (mount := environ["SCRIPT_NAME"]) and f"{path}/".startswith(f"{mount}/"):
        path = path[len(mount) :]
    environ["REQUEST_METHOD"] = method
    environ["REQUEST_URI"] = target
    environ["PATH_INFO"] = path

    scheme = "https" if environ.get("HTTP_X_FORWARDED_PROTO") == "https" else "http"
    host = environ.get("HTTP_HOST", "")
    environ["SERVER_NAME"], environ["SERVER_PORT"] = heads.split_host(host, scheme)
    environ["REMOTE_ADDR"] = environ.get("HTTP_X_FORWARDED_FOR", "").partition(",")[0]
    environ["wsgi.url_scheme"] = scheme
    environ["wsgi.input"] = BytesIO(body)
    if body or method not in ("GET", "HEAD"):
        environ["CONTENT_LENGTH"] = str(len(body))
    return environ


def _new_key(name: str) -> str:
    """Empty for a name with an underscore: X_Forwarded_For could pass for X-Forwarded-For."""
    key = "" if "_" in name else "HTTP_" + name.upper().replace("-", "_")
    if len(_keys) < MAX_REMEMBERED and len(name) <= MAX_REMEMBERED_LINE:
        _keys[name] = key
    return key


def _new_line(name: str, value: str) -> bytes:
    if not isinstance(name, str) or not isinstance(value, str):
        raise TypeError(f"a header's name and value must be str, not {name!r} and {value!r}")
    line = heads.header_line(name.encode("latin-1"), value.encode("latin-1"))
    if len(_lines) >= MAX_REMEMBERED:
        _lines.clear()
    if len(line) <= MAX_REMEMBERED_LINE:
        _lines[name, value] = line
    return line


class _Reply:
    def __init__(self, connection: _socket.socket, request: bytes, method: str) -> None:
        self._request = request
        self._connection = connection
        self._method = method
        self._framing: heads.Framing | None = None
        self._ended = False

    def start(
        self, status: str, headers: Iterable[tuple[str, str]], exc_info: Any = None
    ) -> Callable[[bytes], None]:
        """The application's start_response."""
        if self._framing:
            if not exc_info:
                raise RuntimeError("start_response was called twice")
            if self._framing.begun:
                raise exc_info[1].with_traceback(exc_info[2])
        code = int(status[:3])
        head = heads.status_line(code)
        length = None
        for name, value in headers:
            if name.lower() == "content-length":
                length = heads.parse_length(value)
            else:
                head += _lines.get((name, value)) or _new_line(name, value)
        head = named_head(self._request, checked_head(head))
        self._framing = heads.Framing(head, code, length, self._method)
        return self._write

    def send(self, body: Iterable[bytes]) -> None:
        try:
            if type(body) is list:
                last = b"".join(body)
            else:
                self._stream(body)
                last = b""
            if not self._ended:
                self._write(last, True)
        finally:
            if hasattr(body, "close"):
                body.close()

    def fail(self, error: BaseException) -> None:
        from _kaon import failures

        if not (self._framing and self._framing.begun):
            failures.send(self._connection, self._request, error)
            return
        failures.log(error)
        if not self._ended:
            raise Hangup from None

    def _stream(self, body: Iterable[bytes]) -> None:
        for data in body:
            if self._ended:
                break  # HEAD, or more than Content-Length: it might never end
            self._write(data)

    def _write(self, data: bytes, last: bool = False) -> None:
        if not isinstance(data, (bytes, bytearray, memoryview)):
            raise TypeError(f"a WSGI application must give bytes, not {type(data).__name__}")
        if self._ended or not (data or last):
            return
        framing = self._framing
        if not framing:
            raise RuntimeError("the application gave a body before it called start_response")
        if framing.begun and caller_has_gone(self._connection):
            raise Hangup
        if not (last or framing.begun) and framing.is_event_stream():
            server.lasting_calls.add(self._request)
        if len(data := bytes(data)) <= LARGEST_COPY:
            write(self._connection, framing.frame(data, last))
        else:
            write(self._connection, *filter(None, framing.frame_apart(data, last)))
        if last:
            framing.check_end()
        self._ended = last or framing.is_complete()
