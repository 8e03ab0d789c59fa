"""What Fission's Flask and FastAPI environments share: the entry point, and the headers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from _kaon import diversion, foreign
from _kaon.fields import unquote_bytes
from _kaon.loader import Code

METHODS = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"]
LOG_LAYOUT = "%(asctime)s - %(levelname)s - %(message)s"
LONE_MODULE = "mod"
# Only a direct call, as from `fission fn test`, may bring variables of its own.
VARIABLE = "x-fission-params-"


def load_handler(order: dict[str, Any]) -> Callable[..., Any]:
    file, _, name = order["handler"].rpartition(".")
    file = file or foreign.obvious_file(order["root"], ["main"])
    code = Code({**order, "handler": f"{file}.{name or 'main'}"})
    if order.get("call"):
        diversion.install(order["call"])
    path = foreign.lone_file(order)
    handler = code.handler_in(code.import_as(LONE_MODULE, path)) if path else code.handler()
    code.finish_loading()
    return handler


def function_headers(function: dict[str, Any]) -> dict[str, str]:
    """Those that are the same in every call."""
    return {
        "x-fission-function-uid": function.get("uid", ""),
        "x-fission-function-name": function["name"],
        "x-fission-function-namespace": function["namespace"],
        "x-fission-function-resourceversion": str(function["revision"]),
    }


def call_headers(target: str, header: Callable[[str], str | None]) -> dict[str, str]:
    """Header gives a request's header by its name. All text here is bytes, read as Latin-1."""
    added = {
        "x-fission-full-url": header("kaon-target") or target,
        "x-fission-request-id": header("kaon-request-id") or "",
    }
    if not header("forwarded"):
        host = header("x-forwarded-host") or header("host") or ""
        added["x-forwarded-host"] = host
        added["forwarded"] = f"host={host};"
    if variables := header("kaon-params"):
        for pair in variables.replace("+", " ").split("&"):
            name, _, value = pair.partition("=")
            added[VARIABLE + _unquote(name).lower()] = _unquote(value)
    return added


def _unquote(text: str) -> str:
    return unquote_bytes(text.encode("latin-1")).decode("latin-1")
