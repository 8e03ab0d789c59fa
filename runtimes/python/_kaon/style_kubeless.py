"""The `kubeless` style: handler(event, context) under Bottle, in a fresh process for each call."""

from __future__ import annotations

import _socket
import contextlib
import io
import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from _kaon import failures, foreign, replies, server, style_wsgi
from _kaon.fields import unquote
from _kaon.loader import Code

METHODS = ["GET", "POST", "PATCH", "DELETE"]
USUAL_TIMEOUT_MS = 180_000
DEFAULT_LARGEST_BODY = 100 << 20
MARGIN = 0.25  # seconds before the deadline, at which the router would answer 504
FINISHED = b"\0finished"  # follows a whole reply, from a call's process
TIMED_OUT = b"HTTP/1.1 408 \r\n" + replies.TEXT
EVENT_HEADERS = ("event-id", "event-type", "event-time", "event-namespace")


def load(order: dict[str, Any]) -> server.Service:
    foreign.open_libraries(order)
    __import__("bottle")  # ours, since a function may pin one that is too old for this Python
    name, handler = _load_handler(order)
    own_limit = float(order["env"].get("FUNC_TIMEOUT") or 0) or math.inf
    context = {
        "function-name": name,
        "timeout": float(os.environ["FUNC_TIMEOUT"] or 0),
        "runtime": os.environ["FUNC_RUNTIME"],
        "memory-limit": os.environ["FUNC_MEMORY_LIMIT"],
    }
    answer_here = style_wsgi.adapt(_new_app(lambda event: handler(event, context)), order)

    def answer(connection: _socket.socket, head: bytes, body: bytes) -> None:
        left = int(server.find_header(head, b"kaon-deadline") or 0) / 1000 - time.time()
        seconds = min(own_limit, left - min(MARGIN, left / 4))
        try:
            reply = _in_own_process(lambda to: answer_here(to, head, body), seconds)
        except socket.timeout:
            replies.send_whole(
                connection, head, TIMED_OUT, b"Timeout while processing the function"
            )
        except OSError as error:
            failures.send(connection, head, error)
        else:
            replies.write(connection, reply)

    return server.BlockingService(answer, order["concurrency"])


def _load_handler(order: dict[str, Any]) -> tuple[str, Callable[..., Any]]:
    file, _, name = order["handler"].rpartition(".")
    if order["handler"] == "main.handler":  # the default, so the user has named none
        file = foreign.obvious_file(order["root"], ["main", "handler"])
    variables = {
        "MOD_NAME": file,
        "FUNC_HANDLER": name,
        "FUNC_TIMEOUT": str(math.ceil(order["function"].get("timeout", USUAL_TIMEOUT_MS) / 1000)),
        "FUNC_RUNTIME": f"python{sys.version_info[0]}.{sys.version_info[1]}",
        "FUNC_MEMORY_LIMIT": str(order["function"]["memory"]),
        "FUNC_PORT": "8080",
    }
    code = Code({**foreign.with_variables(order, variables), "handler": f"{file}.{name}"})
    foreign.open_libraries(order)  # for all else, the function's own packages win
    module = foreign.import_entry(code, order)
    if name == "handler":
        code.name = os.environ["FUNC_HANDLER"] = foreign.obvious_function(module, [name])
    handler = code.handler_in(module)
    code.finish_loading()
    return code.name, handler


def _new_app(call: Callable[[dict[str, Any]], Any]) -> Any:
    import bottle

    bottle.BaseRequest.MEMFILE_MAX = int(os.environ.get("FUNC_MEMFILE_MAX", DEFAULT_LARGEST_BODY))

    def view() -> Any:
        request = bottle.BaseRequest(bottle.request.environ)  # which other threads can use too
        is_json = request.get_header("content-type") == "application/json"
        try:
            data = request.json if is_json else request.body.read()
        except ValueError as error:
            raise bottle.HTTPError(400, f"the body is not valid JSON: {error}") from None
        return call({"data": data, **_attributes(request), "extensions": {"request": request}})

    app = bottle.Bottle(catchall=False)  # exceptions are reported as any function's are
    app.route("/<:re:.*>", METHODS, view)
    _rehearse(app)
    return app


def _rehearse(app: Any) -> None:
    """What Bottle leaves to the first request would otherwise be done again in every call."""
    for route in app.routes:
        route.prepare()
    app({"REQUEST_METHOD": "REHEARSE", "PATH_INFO": "/", "wsgi.errors": io.StringIO()}, _ignore)


def _ignore(*_: object) -> None:
    pass


def _attributes(request: Any) -> dict[str, str | None]:
    attributes = {name: request.get_header(name) for name in EVENT_HEADERS}
    if not attributes["event-id"] and request.get_header("ce-id"):  # from a native trigger
        attributes["event-id"] = unquote(request.get_header("ce-id").encode())
        attributes["event-time"] = unquote(request.get_header("ce-time", "").encode()) or None
        attributes["event-type"] = request.get_header("content-type")
    return attributes


def _in_own_process(answer: Callable[[socket.socket], None], seconds: float) -> bytes:
    """The reply is gathered before it is sent, so that a timeout or a crash can take its place."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if (child := os.fork()) == 0:
                _answer_and_exit(answer, theirs)
        try:
            reply = _read_all(ours, time.monotonic() + seconds)
        finally:
            status = _end(child)
    if not reply.endswith(FINISHED):
        raise ChildProcessError(f"the call's process ended with status {status}, and no reply")
    return reply[: -len(FINISHED)]


def _answer_and_exit(answer: Callable[[socket.socket], None], output: socket.socket) -> NoReturn:
    try:
        output.setblocking(True)
        answer(output)
        threading._shutdown()  # type: ignore[attr-defined]  # as multiprocessing waits for threads
        for stream in sys.stdout, sys.stderr:  # the function may have put buffered ones here
            getattr(stream, "flush", bool)()
        output.sendall(FINISHED)
        output.shutdown(socket.SHUT_WR)  # other processes may hold it open
    except SystemExit as request:
        server.exit_as_asked(request)
    finally:
        os._exit(1)


def _read_all(source: socket.socket, deadline: float) -> bytes:
    reply = io.BytesIO()
    while (left := deadline - time.monotonic()) > 0:
        source.settimeout(left)
        if not reply.write(source.recv(server.READ_SIZE)):
            return reply.getvalue()
    raise socket.timeout


def _end(child: int) -> int | None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):  # if SIGCHLD is ignored
        os.kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return None
