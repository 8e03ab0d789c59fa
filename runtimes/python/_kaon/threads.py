"""Several calls at once: a thread for each connection."""

from __future__ import annotations

import _contextvars
import _io
import _thread
import builtins
import sys

from _kaon import logs, server

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from typing import Any

_print_in_pieces = builtins.print


def prepare() -> None:
    """Keeps the calls' output apart. Call it before the function's code loads."""
    logs.current_call = _contextvars.ContextVar("kaon_call", default=b"")
    vars(builtins)["print"] = print


def print(*values: object, file: Any = None, flush: bool = False, **layout: Any) -> None:
    """The built-in writes each value by itself, which lets another call cut into the line."""
    line = _io.StringIO()
    _print_in_pieces(*values, file=line, **layout)
    _print_in_pieces(line.getvalue(), end="", file=file, flush=flush)


def serve_in_thread(connection: _socket.socket, answer: server.Answer) -> None:
    try:
        _thread.start_new_thread(_serve, (connection, answer))
    except RuntimeError:
        print("cannot start a thread: raise `processes` or lower `concurrency`", file=sys.stderr)
        connection.close()


def _serve(connection: _socket.socket, answer: server.Answer) -> None:
    try:
        server.serve_connection(connection, answer)
    except SystemExit as request:
        server.exit_as_asked(request)
