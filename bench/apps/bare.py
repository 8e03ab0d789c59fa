"""Hello at its leanest, in each interface that a Python server speaks."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

import orjson

Message = dict[str, Any]


def hello(query: str) -> bytes:
    name = dict(parse_qsl(query)).get("name", "world") if query else "world"
    body: bytes = orjson.dumps({"hello": name})
    return body


def wsgi(environ: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
    body = hello(environ["QUERY_STRING"])
    headers = [("content-type", "application/json"), ("content-length", str(len(body)))]
    start_response("200 OK", headers)
    return [body]


async def asgi(scope: Message, receive: object, send: Callable[[Message], Awaitable[None]]) -> None:
    body = hello(scope["query_string"].decode())
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def rsgi(scope: Any, protocol: Any) -> None:
    protocol.response_bytes(200, [("content-type", "application/json")], hello(scope.query_string))
