"""The control socket to the agent: one JSON object on each line."""

from __future__ import annotations

import _socket
import posix

from _kaon import json, server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DESCRIPTOR_SPACE = _socket.CMSG_SPACE(16 * 4)


class Control:
    def __init__(self, fd: int) -> None:
        self.socket = server.adopt_socket(fd)
        self._unread = b""
        self._descriptors: list[list[int]] = []

    def send(self, message: dict[str, object]) -> None:
        self.socket.sendall(json.dumps(message) + b"\n")

    def has_message(self) -> bool:
        return self._unread.find(b"\n") >= 0

    def receive(self, kind: str) -> dict[str, Any]:
        """Waits for a message of that type. Ends the process if the agent has gone."""
        while True:
            while not self.has_message():
                self._read()
            line, _, self._unread = self._unread.partition(b"\n")
            message: dict[str, Any] = json.loads(line.decode())
            if message["type"] == kind:
                return message

    def take_descriptors(self) -> list[int]:
        """Those of the oldest message that brought any. The caller owns them."""
        return self._descriptors.pop(0)

    def close(self) -> None:
        """Also closes the descriptors that nobody has taken."""
        self.socket.close()
        while self._descriptors:
            for fd in self.take_descriptors():
                posix.close(fd)

    def _read(self) -> None:
        # The kernel ends a read at a message with descriptors, so two sets never mix.
        data, extras, _, _ = self.socket.recvmsg(16384, DESCRIPTOR_SPACE, _socket.MSG_CMSG_CLOEXEC)
        if not data:
            posix._exit(0)
        self._unread += data
        for _, kind, payload in extras:
            if kind == _socket.SCM_RIGHTS:
                self._descriptors.append(list(memoryview(payload).cast("i")))
