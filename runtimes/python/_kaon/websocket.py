"""The server's side of RFC 6455, without extensions. It reads and writes no socket."""

from __future__ import annotations

import binascii
import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from _kaon.server import find_header

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
FINAL = MASKED = 0x80
RESERVED_BITS, OPCODE_BITS, LENGTH_BITS = 0x70, 0x0F, 0x7F
LENGTH_SIZES = {126: 2, 127: 8}
MASK_SIZE = 4
MAX_CONTROL_PAYLOAD = 125
MAX_MESSAGE = 16 << 20

NORMAL, PROTOCOL_ERROR, NO_STATUS, DROPPED = 1000, 1002, 1005, 1006
BAD_TEXT, TOO_LARGE, INTERNAL_ERROR = 1007, 1009, 1011

KEY_SUFFIX = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
KEY_LENGTH = 24  # 16 bytes in Base64
BAD_HANDSHAKE = "a WebSocket needs Sec-WebSocket-Key and Sec-WebSocket-Version: 13\n"


class Ping(NamedTuple):
    payload: bytes

    def answer(self) -> bytes:
        return _frame(PONG, self.payload)


class Closing(NamedTuple):
    """The client has closed or broken the rules. Either way it gets this status back."""

    status: int
    reason: str = ""


class _Violation(Exception):
    """Its arguments are those of a Closing."""


def is_sound(request: bytes) -> bool:
    key = find_header(request, b"sec-websocket-key") or b""
    return len(key) == KEY_LENGTH and find_header(request, b"sec-websocket-version") == b"13"


def refusal(status: int, text: str) -> bytes:
    head = b"HTTP/1.1 %d \r\nsec-websocket-version: 13\r\ncontent-type: text/plain\r\n" % status
    return b"%bcontent-length: %d\r\n\r\n%b" % (head, len(text), text.encode("ascii"))


def acceptance(request: bytes, header_lines: bytes = b"") -> bytes:
    key = find_header(request, b"sec-websocket-key") or b""
    digest = hashlib.sha1(key + KEY_SUFFIX, usedforsecurity=False).digest()
    return (
        b"HTTP/1.1 101 \r\nconnection: upgrade\r\nupgrade: websocket\r\n"
        b"sec-websocket-accept: %b\r\n%b\r\n"
    ) % (binascii.b2a_base64(digest, newline=False), header_lines)


def message_frame(data: object) -> bytes:
    if isinstance(data, str):
        return _frame(TEXT, data.encode())
    if isinstance(data, (bytes, bytearray, memoryview)):
        return _frame(BINARY, bytes(data))
    raise TypeError(f"a WebSocket's message is str or bytes, not {type(data).__name__}")


def close_frame(status: int, reason: str = "") -> bytes:
    if not _may_be_sent(status):
        return _frame(CLOSE, b"")
    shortened = reason.encode()[: MAX_CONTROL_PAYLOAD - 2].decode(errors="ignore")
    return _frame(CLOSE, status.to_bytes(2, "big") + shortened.encode())


def _may_be_sent(status: int) -> bool:
    return 1000 <= status <= 1003 or 1007 <= status <= 1014 or 3000 <= status <= 4999


def _frame(opcode: int, payload: bytes) -> bytes:
    length = len(payload)
    if length < 126:
        return bytes([FINAL | opcode, length]) + payload
    mark = 126 if length < 1 << 16 else 127
    return bytes([FINAL | opcode, mark]) + length.to_bytes(LENGTH_SIZES[mark], "big") + payload


def _unmask(payload: bytearray, mask: bytearray) -> bytes:
    """As two large numbers, since a loop over the bytes would be a hundred times slower."""
    length = len(payload)
    masks = (mask * (length // MASK_SIZE + 1))[:length]
    return (int.from_bytes(payload, "big") ^ int.from_bytes(masks, "big")).to_bytes(length, "big")


def _decode(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise _Violation(BAD_TEXT, "the text is not UTF-8") from None


def _read_closing(payload: bytes) -> Closing:
    if not payload:
        return Closing(NO_STATUS)
    status = int.from_bytes(payload[:2], "big")
    if not _may_be_sent(status):
        raise _Violation(PROTOCOL_ERROR, "there is no such status")
    return Closing(status, _decode(payload[2:]))


class Reader:
    """Makes messages of the client's bytes."""

    def __init__(self) -> None:
        self.max_message = MAX_MESSAGE
        self._unread = bytearray()
        self._message = bytearray()
        self._kind: int | None = None  # of a message that has begun

    def feed(self, data: bytes) -> Iterator[str | bytes | Ping | Closing]:
        """After a Closing, it must be fed no more."""
        self._unread += data
        try:
            while frame := self._take_frame():
                opcode, is_final, payload = frame
                if opcode == CLOSE:
                    yield _read_closing(payload)
                    return
                if opcode == PING:
                    yield Ping(payload)
                elif opcode != PONG:
                    self._kind = self._kind or opcode
                    self._message += payload
                    if is_final:
                        yield self._take_message()
        except _Violation as violation:
            yield Closing(*violation.args)

    def _take_message(self) -> str | bytes:
        message, kind = bytes(self._message), self._kind
        self._message, self._kind = bytearray(), None
        return _decode(message) if kind == TEXT else message

    def _take_frame(self) -> tuple[int, bool, bytes] | None:
        unread = self._unread
        if len(unread) < 2:
            return None
        length = unread[1] & LENGTH_BITS
        mask_at = 2 + LENGTH_SIZES.get(length, 0)
        if len(unread) < mask_at:
            return None
        if length in LENGTH_SIZES:
            length = int.from_bytes(unread[2:mask_at], "big")
        if unread[0] & RESERVED_BITS or not unread[1] & MASKED:
            raise _Violation(PROTOCOL_ERROR, "a frame is unmasked or has a reserved bit")
        opcode, is_final = unread[0] & OPCODE_BITS, bool(unread[0] & FINAL)
        self._check(opcode, is_final, length)

        start = mask_at + MASK_SIZE
        if len(unread) < start + length:
            return None
        payload = _unmask(unread[start : start + length], unread[mask_at:start])
        del unread[: start + length]
        return opcode, is_final, payload

    def _check(self, opcode: int, is_final: bool, length: int) -> None:
        if opcode in (CLOSE, PING, PONG):
            if not is_final or length > MAX_CONTROL_PAYLOAD:
                raise _Violation(PROTOCOL_ERROR, "a control frame is split or too long")
        elif opcode not in ((CONTINUATION,) if self._kind else (TEXT, BINARY)):
            raise _Violation(PROTOCOL_ERROR, "a frame is unknown or out of turn")
        elif len(self._message) + length > self.max_message:
            raise _Violation(TOO_LARGE, f"a message may have up to {self.max_message} bytes")
