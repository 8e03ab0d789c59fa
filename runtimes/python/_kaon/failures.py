"""Tells the user what went wrong, in terms of their own code."""

from __future__ import annotations

import _socket
import contextlib
import sys
import traceback

from _kaon import logs, replies
from _kaon.loader import LoadError
from _kaon.server import Hangup

MAX_LOAD_MESSAGE = 8000  # bytes
MAX_TRACE = 60000


def log(error: BaseException) -> str:
    """Returns the trace that it logged."""
    trace = _shorten(_format(error), MAX_TRACE)
    with contextlib.suppress(Exception):  # the function may have put anything in sys.stderr
        sys.stderr.write(trace)
    return trace


def report(error: BaseException) -> tuple[bytes, bytes]:
    """Logs it, and gives the head and body of the reply."""
    failure = b"handler"
    if isinstance(error, MemoryError):
        failure = b"out-of-memory"
        traceback.clear_frames(error.__traceback__)  # makes room to report it
    head = b"HTTP/1.1 500 \r\nkaon-failure: %b\r\n%b" % (failure, replies.TEXT)
    return head, log(error).encode()


def send(connection: _socket.socket, request: bytes, error: BaseException) -> None:
    replies.send_whole(connection, request, *report(error))


def send_last(connection: _socket.socket, error: BaseException) -> None:
    """For a connection that is about to close, and may have already."""
    with contextlib.suppress(Hangup):
        send(connection, logs.current_call.get(), error)


def describe_load(error: BaseException) -> str:
    text = str(error) if isinstance(error, LoadError) else _format(error)
    if isinstance(error, SystemExit):
        text += "the code exited while it was loading"
    elif isinstance(error, MemoryError):
        text += "the code ran out of memory while it was loading"
    return _shorten(text.rstrip(), MAX_LOAD_MESSAGE)


def _format(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    pending = [report]
    for link in pending:
        frames = [frame for frame in link.stack if not _is_machinery(frame.filename)]
        # The event loop's frames come first, between ours and those of an async handler.
        while frames and any(s in frames[0].filename for s in ("/asyncio/", "/concurrent/")):
            del frames[0]
        link.stack[:] = frames
        pending += filter(None, [link.__cause__, link.__context__])
    return "".join(report.format())


def _is_machinery(filename: str) -> bool:
    return filename.startswith("<frozen importlib") or "/_kaon/" in f"/{filename}"


def _shorten(text: str, limit: int) -> str:
    """Keeps both ends: the place of an error is at one, and its cause at the other."""
    data = text.encode("utf-8", "backslashreplace")
    if len(data) > limit:
        data = data[: limit // 2] + b"\n...\n" + data[-limit // 2 :]
    return data.decode("utf-8", "ignore")
