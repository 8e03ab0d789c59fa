"""Leads connections to Fission's router, by its usual names, to ours.

The socket module is changed, so this holds for every HTTP client that is written in Python. A name
resolves to a marker, and connecting to the marker puts a Unix socket in the TCP socket's place.
"""

from __future__ import annotations

import os
import socket
from typing import Any

HOSTS = ("router.fission", "router.fission.svc", "router.fission.svc.cluster.local")
PORT = 80
MARKER = "192.0.2.80"  # reserved for documentation, so nobody's real address
OPENING_SECONDS = 10
OPENING = (
    "POST /v1/routes HTTP/1.1\r\nhost: kaon\r\nauthorization: Bearer {token}\r\n"
    "kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n"
)


class _Diverted(socket.socket):
    """Its owner takes it for a TCP socket still."""

    __slots__ = ()

    def setsockopt(self, level: int, *option: Any) -> None:
        if level != socket.IPPROTO_TCP:
            super().setsockopt(level, *option)

    def getpeername(self) -> tuple[str, int]:
        return MARKER, PORT

    def getsockname(self) -> tuple[str, int]:
        return "127.0.0.1", 0


def install(access: dict[str, str]) -> None:
    """Access is the `call` field of the order."""

    def resolving(usual: Any) -> Any:
        def resolve(host: Any, *more: Any, **options: Any) -> Any:
            return usual(MARKER if _is_router(host) else host, *more, **options)

        return resolve

    def connecting(usual: Any, success: int | None) -> Any:
        def connect(self: socket.socket, address: Any) -> Any:
            if not (_leads_to_router(address) and self.type == socket.SOCK_STREAM):
                return usual(self, address)
            _divert(self, access)
            return success

        return connect

    socket.getaddrinfo = resolving(_without_flags_for_marker(socket.getaddrinfo))
    socket.gethostbyname = resolving(socket.gethostbyname)
    socket.socket.connect = connecting(socket.socket.connect, None)  # type: ignore[method-assign]
    socket.socket.connect_ex = connecting(socket.socket.connect_ex, 0)  # type: ignore[method-assign]


def _without_flags_for_marker(usual: Any) -> Any:
    """AI_ADDRCONFIG would hide the marker in a sandbox that has no network."""

    def getaddrinfo(
        host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
    ) -> Any:
        return usual(host, port, family, type, proto, 0 if host == MARKER else flags)

    return getaddrinfo


def _is_router(host: object) -> bool:
    if isinstance(host, bytes):
        host = host.decode("latin-1")
    return isinstance(host, str) and host.lower().removesuffix(".") in HOSTS


def _leads_to_router(address: object) -> bool:
    if not isinstance(address, tuple) or len(address) < 2:
        return False
    host, port = address[:2]
    if host != MARKER and not _is_router(host):
        return False
    if port != PORT:
        raise ConnectionRefusedError(f"Fission's router is on port {PORT}, not {port}")
    return True


def _divert(theirs: socket.socket, access: dict[str, str]) -> None:
    with socket.socket(socket.AF_UNIX) as ours:
        ours.settimeout(OPENING_SECONDS)
        ours.connect(access["socket"])
        ours.sendall(OPENING.format(token=access["token"]).encode())
        _await_consent(ours)
        ours.setblocking(theirs.gettimeout() is None)
        os.dup2(ours.fileno(), theirs.fileno(), inheritable=False)
    if type(theirs) is _Diverted.__base__:
        theirs.__class__ = _Diverted


def _await_consent(connection: socket.socket) -> None:
    reply = b""
    while b"\r\n\r\n" not in reply and (data := connection.recv(4096)):
        reply += data
    if not reply.startswith(b"HTTP/1.1 204"):
        status = reply.partition(b"\r\n")[0].decode("latin-1") or "it closed the connection"
        raise ConnectionRefusedError(f"the router refused: {status}")
