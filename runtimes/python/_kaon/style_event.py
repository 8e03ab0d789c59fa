"""The `event` style: handler(event, context) returns the reply."""

from __future__ import annotations

from time import time

from _kaon import replies
from _kaon.event import BadRequest, Context, Event
from _kaon.loader import Code, LoadError, NoHandler
from _kaon.server import BlockingService, Hangup

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from collections.abc import Callable
    from typing import Any

    from _kaon.server import Answer

CO_VARARGS = 0x04
CO_COROUTINE_OR_ASYNC_GENERATOR = 0x80 | 0x200
APPLICATION_HINTS = (("start_response",), ("receive",))  # as the second parameter


def load(order: dict[str, Any]) -> BlockingService:
    code = Code(order)
    handler = _find_handler(code)
    if type(handler) is not type(load) or handler.__code__.co_varnames[1:2] in APPLICATION_HINTS:
        from _kaon import applications

        applications.check_style(handler, order["handler"], "event")
    code.finish_loading()
    return BlockingService(adapt(handler, order["function"]), order["concurrency"])


def _find_handler(code: Code) -> Callable[..., object]:
    try:
        return code.handler()
    except NoHandler as error:
        if code.name != "handler":  # the user has named it
            raise
        missing = error
    from _kaon import applications

    if handler := applications.find_handler(code):
        return handler
    applications.suggest_style(code)
    raise missing


def adapt(handler: Callable[..., object], function: dict[str, Any]) -> Answer:
    if type(handler) is type(adapt):
        if handler.__code__.co_flags & CO_COROUTINE_OR_ASYNC_GENERATOR:
            __import__("_kaon.aio")  # now, and not once in each forked instance
        handler = _with_two_parameters(handler)
    return new_answer(handler, function)


def new_answer(handler: Callable[..., object], function: dict[str, Any]) -> Answer:
    send = replies.send

    def answer(connection: _socket.socket, head: bytes, body: bytes) -> None:
        try:
            result = handler(Event(head, body, time(), function), Context(head, function))
            send(connection, head, result)
        except (Hangup, SystemExit):
            raise
        except BaseException as error:
            send_error(connection, head, error)

    return answer


def send_error(connection: _socket.socket, head: bytes, error: BaseException) -> None:
    if isinstance(error, BadRequest):
        replies.send(connection, head, replies.Response(f"{error}\n", 400))
    else:
        from _kaon import failures

        failures.send(connection, head, error)


def _with_two_parameters(handler: Callable[..., object]) -> Callable[..., object]:
    """As in JavaScript, a handler may leave out the parameters that it does not use."""
    code = handler.__code__
    count = code.co_argcount
    if count - len(handler.__defaults__ or ()) > 2:
        place = f"{code.co_filename}, line {code.co_firstlineno}"
        raise LoadError(f"{place}: {code.co_name} needs {count} arguments, not (event, context)")
    if count >= 2 or code.co_flags & CO_VARARGS:
        return handler
    return lambda *arguments: handler(*arguments[:count])
