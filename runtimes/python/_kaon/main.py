"""A process's life: warm up, load one handler, then serve it or fork those that will."""

from __future__ import annotations

import _socket
import builtins
import gc
import posix
import sys

from _kaon import fork, json, loader, logs, server, speedups, style_event
from _kaon.control import Control

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONTROL_FD = 3
LISTENER_FD = 4


def main() -> None:
    try:
        run()
    except SystemExit as request:
        server.exit_as_asked(request)
    posix._exit(0)  # threads that the function left must not keep the process alive


def run() -> None:
    posix.set_inheritable(CONTROL_FD, False)
    posix.set_inheritable(LISTENER_FD, False)
    control = Control(CONTROL_FD)
    listener = server.adopt_socket(LISTENER_FD)
    logs.capture_output()
    vars(builtins).update(exit=sys.exit, quit=sys.exit)  # -S leaves them out
    speedups.install()
    rehearse()
    gc.freeze()
    gc.enable()

    control.send({"type": "ready"})
    order = control.receive("load")
    try:
        service = load(order)
        template = fork.Template(control) if order.get("template") else None
        obstacle = template.prepare() if template else None
        if obstacle or not template:
            service.start()
        elif not order.get("cacheFrom"):  # which only a revision that has loaded before can have
            service.try_start()
    except BaseException as error:
        from _kaon import failures

        control.send({"type": "failed", "message": failures.describe_load(error)})
        posix._exit(1)

    if not template:
        control.send({"type": "loaded"})
    elif obstacle:
        control.send({"type": "loaded", "unforkable": obstacle})
    else:
        listener.close()
        control.send({"type": "loaded"})
        listener = template.become_instance()
        start_fork(service)
    service.serve(listener, control.socket.fileno())


def load(order: dict[str, Any]) -> server.Service:
    """A style is a module style_NAME, whose load() makes the code answer requests."""
    name = "_kaon.style_" + order["style"].replace("-", "_")
    try:
        __import__(name)
    except ModuleNotFoundError:
        raise loader.LoadError(f"the Python runtime has no style {order['style']!r}") from None
    if order["concurrency"] > 1:
        from _kaon import threads

        threads.prepare()
    order["function"]["call"] = order.get("call")  # every context holds this one dict
    service: server.Service = sys.modules[name].load(order)
    return service


def start_fork(service: server.Service) -> None:
    try:
        service.start()
    except loader.LoadError as error:
        sys.exit(str(error))


def rehearse() -> None:
    """Makes one call, so that the first real one finds its code paged in."""
    function = json.loads('{"name":"","namespace":"","revision":1,"runtime":"","memory":1}')
    answer = style_event.adapt(lambda event, _: {"hello": event.query.get("name")}, function)
    ours, theirs = _socket.socketpair()
    theirs.sendall(b"GET /?name=world HTTP/1.1\r\nhost: kaon\r\n\r\n")
    theirs.shutdown(_socket.SHUT_WR)
    server.serve_connection(ours, answer)
    theirs.close()
