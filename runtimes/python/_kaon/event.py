"""A handler's two arguments. Each attribute is worked out when it is first read.

runtimes/native/python/event.c makes both without their __init__, and must set what those do.
"""

from __future__ import annotations

import sys
from time import gmtime, strftime

from _kaon import json
from _kaon.fields import Fields, Headers, parse_headers, parse_query, unquote
from _kaon.replies import Response
from _kaon.server import find_header

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import cached_property
    from logging import Logger
    from typing import Any
else:

    class cached_property:
        """As in functools, which is slow to import."""

        def __init__(self, compute):
            self._compute = compute

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = self._compute(instance)
            setattr(instance, self._compute.__name__, value)
            return value


MAX_BODY_SHOWN = 500


class BadRequest(ValueError):
    """The body is not what its content type says. Uncaught, this is a 400 reply."""


class CallError(Exception):
    """The function that was called has failed, or has refused."""

    def __init__(self, name: str, status: int, kind: str | None, body: bytes) -> None:
        super().__init__(name, status, kind, body)
        self.status = status
        self.kind = kind
        self.body = body

    def __str__(self) -> str:
        kind = f" ({self.kind})" if self.kind else ""
        text = self.body[:MAX_BODY_SHOWN].decode("utf-8", "replace").strip()
        return f"{self.args[0]} answered {self.status}{kind}: {text}"


def _attribute(head: bytes, name: bytes) -> str | None:
    value = find_header(head, name)
    return None if value is None else unquote(value)


def parse_data(content_type: str, body: bytes) -> Any:
    media_type = content_type.partition(";")[0].strip().lower()
    try:
        if media_type == "application/json" or media_type.endswith("+json"):
            return json.loads(body.decode().removeprefix("\ufeff")) if body else None
        if media_type == "application/x-www-form-urlencoded":
            return parse_query(body)
        if media_type.startswith("text/"):
            from _kaon.media import parse_text

            return parse_text(body, content_type)
        if media_type == "multipart/form-data":
            from _kaon.media import parse_multipart

            return parse_multipart(body, content_type)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the body is not valid {media_type}: {error}") from None
    return body


class Event:
    def __init__(self, head: bytes, body: bytes, arrival: float, function: dict[str, Any]) -> None:
        self._head = head
        self._function = function
        self._arrival = arrival
        self.body = body

    def __repr__(self) -> str:
        return f"<Event {self.id}: {self.method} {self.path}, {len(self.body)} bytes>"

    @cached_property
    def method(self) -> str:
        return self._head.partition(b" ")[0].decode()

    @cached_property
    def path(self) -> str:
        return self._head.split(b" ", 2)[1].partition(b"?")[0].decode("utf-8", "replace")

    @cached_property
    def query(self) -> Fields:
        return parse_query(self._head.split(b" ", 2)[1].partition(b"?")[2])

    @cached_property
    def params(self) -> Fields:
        return parse_query(find_header(self._head, b"kaon-params") or b"")

    @cached_property
    def headers(self) -> Headers:
        return parse_headers(self._head.partition(b"\r\n")[2])

    @cached_property
    def data(self) -> Any:
        content_type = (find_header(self._head, b"content-type") or b"").decode("latin-1")
        try:
            return parse_data(content_type, self.body)
        except ValueError as error:
            raise BadRequest(str(error)) from None

    @cached_property
    def id(self) -> str | None:
        return _attribute(self._head, b"ce-id") or _attribute(self._head, b"kaon-request-id")

    @cached_property
    def source(self) -> str:
        origin = _attribute(self._head, b"kaon-trigger") or self._function["name"]
        default = f"/kaon/{self._function['namespace']}/{origin}"
        return _attribute(self._head, b"ce-source") or default

    @cached_property
    def type(self) -> str:
        return _attribute(self._head, b"ce-type") or "kaon.http"

    @cached_property
    def time(self) -> str:
        seconds, milliseconds = divmod(int(self._arrival * 1000), 1000)
        default = strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", gmtime(seconds))
        return _attribute(self._head, b"ce-time") or default

    @cached_property
    def subject(self) -> str | None:
        return _attribute(self._head, b"ce-subject")

    @cached_property
    def topic(self) -> str | None:
        return _attribute(self._head, b"kaon-topic")

    @cached_property
    def key(self) -> str | None:
        return _attribute(self._head, b"kaon-key")

    @cached_property
    def attempt(self) -> int:
        return int(find_header(self._head, b"kaon-attempt") or 1)


def _function_field(name: str) -> property:
    return property(lambda context: context._function[name])


class Context:
    response = Response
    function_name = _function_field("name")
    namespace = _function_field("namespace")
    revision = _function_field("revision")
    runtime = _function_field("runtime")
    memory_limit = _function_field("memory")

    def __init__(self, head: bytes, function: dict[str, Any]) -> None:
        self._head = head
        self._function = function

    def __repr__(self) -> str:
        return f"<Context {self.request_id}: {self.function_name}@{self.revision}>"

    @property
    def request_id(self) -> str | None:
        return _attribute(self._head, b"kaon-request-id")

    @property
    def trigger(self) -> str | None:
        return _attribute(self._head, b"kaon-trigger")

    @property
    def caller(self) -> str | None:
        return _attribute(self._head, b"kaon-caller")

    @property
    def deadline(self) -> float:
        """In seconds, like time.time()."""
        return int(find_header(self._head, b"kaon-deadline") or 0) / 1000

    @property
    def logger(self) -> Logger:
        """Prints from INFO up, unless the function has set logging up for itself."""
        import logging

        logger = logging.getLogger(f"kaon.{self.function_name}")
        if logger.level == logging.NOTSET:
            if not logger.hasHandlers():
                handler = logging.StreamHandler(sys.stderr)
                handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
                logger.handlers = [handler]
                logger.propagate = False
            logger.setLevel(min(logging.INFO, logger.getEffectiveLevel()))
        return logger

    def call(self, name: str, data: object = None) -> Any:
        from _kaon.calls import Call

        return Call(name, data, self._head, self._function).make()
