"""The `fission-fastapi` style: main(request), sync or async, called as a FastAPI endpoint."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable
from typing import Any

from _kaon import fission, foreign, server, style_asgi, threads


def load(order: dict[str, Any]) -> server.Service:
    foreign.open_libraries(order)  # first: Fission's own versions win over a function's
    threads.prepare()
    _set_up_logging(order["env"].get("LOG_LEVEL", ""))
    app = _new_app(fission.load_handler(order))
    constants = fission.function_headers(order["function"])

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            _add_headers(scope, constants)
        await app(scope, receive, send)

    return style_asgi.Service(application, order["function"])


def _set_up_logging(level_name: str) -> None:
    level = logging.getLevelName(level_name.upper())
    logging.getLogger().setLevel(level if isinstance(level, int) else logging.INFO)
    logging.getLogger().addHandler(foreign.stdout_handler(fission.LOG_LAYOUT))


def _new_app(handler: Callable[..., Any]) -> Any:
    import fastapi

    async def endpoint(request: Any) -> Any:
        result = handler(request)
        return await result if inspect.isawaitable(result) else result

    async def pass_on(request: Any, error: Exception) -> None:
        raise error  # to be reported as any function's are

    endpoint.__annotations__ = {"request": fastapi.Request}  # FastAPI goes by these
    app = fastapi.FastAPI(openapi_url=None, exception_handlers={Exception: pass_on})
    app.add_api_route("/{path_name:path}", endpoint, methods=fission.METHODS)
    return app


def _add_headers(scope: dict[str, Any], constants: dict[str, str]) -> None:
    known = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    query = scope["query_string"]
    target = scope["raw_path"] + (b"?" + query if query else b"")
    added = {**fission.call_headers(target.decode("latin-1"), known.get), **constants}
    headers = {name.encode("latin-1"): value.encode("latin-1") for name, value in added.items()}
    kept = [(name, value) for name, value in scope["headers"] if name not in headers]
    if "kaon-trigger" in known:
        variable = fission.VARIABLE.encode()
        kept = [(name, value) for name, value in kept if not name.startswith(variable)]
    scope["headers"] = [*kept, *headers.items()]
