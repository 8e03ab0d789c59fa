"""What the WSGI and ASGI styles both read from a request's head, and write in a reply's."""

from __future__ import annotations

import posix

from _kaon import replies, server

BODILESS = (204, 304)


def mount_point() -> str:
    """Where the application's own paths start, as gunicorn is told: "" or "/shop"."""
    name = posix.environ.get(b"SCRIPT_NAME", b"").decode().strip("/")
    return f"/{name}" if name else ""


def split_host(host: str, scheme: str) -> tuple[str, str]:
    name, colon, port = host.rpartition(":")
    if colon and port.isdecimal():
        return name, port
    return host or "localhost", "443" if scheme == "https" else "80"


def status_line(status: int) -> bytes:
    if not 200 <= status <= 599:
        raise ValueError(f"a status is a number from 200 to 599, not {status!r}")
    return b"HTTP/1.1 %d \r\n" % status


def header_line(name: bytes, value: bytes) -> bytes:
    """Empty for a header that is the platform's to write."""
    text = name.decode("latin-1")
    if not text or text.strip(replies.TOKEN):
        raise ValueError(f"{text!r} is not a header name")
    if value.translate(None, replies.CONTROLS) != value:
        raise ValueError(f"the value of the header {text} has a control character")
    if text.lower() in replies.FRAMING_HEADERS or text.lower().startswith("kaon-"):
        return b""
    return b"%b: %b\r\n" % (name, value)


class Framing:
    """Turns a reply's pieces into what is sent. The head goes with the first of them."""

    def __init__(self, head: bytes, status: int, length: int | None, method: str) -> None:
        """Head lacks the framing header and the blank line. Length is what was declared."""
        self._head = head
        self._status = status
        self._left = length
        self.has_body = method != "HEAD" and status not in BODILESS
        self.begun = False

    def frame(self, data: bytes, last: bool) -> bytes:
        return b"".join(self.frame_apart(data, last))

    def frame_apart(self, data: bytes, last: bool) -> tuple[bytes, ...]:
        """The same bytes in parts, of which some may be empty, so that data is not copied."""
        head = b"" if self.begun else self._begin(len(data) if last else None)
        if not self.has_body:
            return (head,)
        if self._left is None:
            end = b"0\r\n\r\n" if last else b""
            return (b"%b%x\r\n" % (head, len(data)), data, b"\r\n" + end) if data else (head, end)
        data = data[: self._left]
        self._left -= len(data)
        return head, data

    def is_event_stream(self) -> bool:
        return self.has_body and self._left is None and server.EVENT_STREAM in self._head

    def is_complete(self) -> bool:
        """Whether the router has all that it waits for, with no last piece to tell it so."""
        return self.begun and (self._left == 0 or not self.has_body)

    def check_end(self) -> None:
        if self._left and self.has_body:
            raise ValueError(f"the body is {self._left} bytes short of its Content-Length")

    def _begin(self, whole_length: int | None) -> bytes:
        self.begun = True
        if self._status in BODILESS:
            return self._head + b"\r\n"
        if self._left is None and (self.has_body or whole_length):
            self._left = whole_length
        if self._left is None:
            return self._head + b"transfer-encoding: chunked\r\n\r\n"
        return b"%bcontent-length: %d\r\n\r\n" % (self._head, self._left)


def parse_length(value: str | bytes) -> int:
    if not value.strip().isdigit():
        raise ValueError(f"{value!r} is not a Content-Length")
    return int(value)
