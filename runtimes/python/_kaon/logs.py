"""Standard output and error, unbuffered, with each line tagged by the call that wrote it."""

from __future__ import annotations

import _io
import posix
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextvars import ContextVar
    from typing import Any


class OnlyCall:
    """Stands in for a ContextVar while there is one call at a time, whose threads all share it."""

    _head = b""

    def get(self) -> bytes:
        return self._head

    def set(self, head: bytes) -> None:
        self._head = head


# The head of the running call's request. Its id is looked up only if something is logged.
current_call: OnlyCall | ContextVar[bytes] = OnlyCall()


class _Log(_io._BufferedIOBase):
    mode = "wb"

    def __init__(self, fd: int, name: str) -> None:
        self._fd = fd
        self.name = name

    def fileno(self) -> int:
        return self._fd

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Stays open: a wrapper that the function drops would otherwise end the log."""

    def write(self, data: Any) -> int:
        text = bytes(data)
        size = len(text)
        request_id = current_call.get().partition(b"\r\nkaon-request-id: ")[2][:32]
        if request_id and text:
            tag = b"\x1e%b\x1f" % request_id
            text = tag + text[:-1].replace(b"\n", b"\n" + tag) + text[-1:]
        unwritten = memoryview(text)
        while unwritten:
            try:
                unwritten = unwritten[posix.write(self._fd, unwritten) :]
            except BlockingIOError:  # a child process can make the shared pipe non-blocking
                select.select([], [self._fd], [])
        return size


def capture_output() -> None:
    for fd, name in (1, "stdout"), (2, "stderr"):
        log: Any = _Log(fd, f"<{name}>")
        setattr(sys, name, _io.TextIOWrapper(log, "utf-8", "backslashreplace", write_through=True))
