"""Types for editors and type checkers. The runtime supplies the module itself."""

from collections.abc import Iterable, Mapping
from logging import Logger
from typing import Any, TypeVar

_Value = TypeVar("_Value")

class Fields(dict[str, _Value]):
    """A query or a form: each name's first value."""

    def getlist(self, name: str) -> list[_Value]:
        """Every value of a name that repeats."""

class Headers(Fields[str]):
    """Found by a name in any case. Repeated values are joined; getlist() keeps them apart."""

class Upload:
    """A file in a multipart form."""

    filename: str
    content_type: str
    body: bytes

class Event:
    """What the function was called with."""

    body: bytes
    """The exact bytes."""
    data: Any
    """The body, parsed by its content type: JSON, text, a form's Fields, or else the bytes."""
    method: str
    path: str
    """As the caller wrote it: not decoded, and without the query."""
    query: Fields[str]
    params: Fields[str]
    """The values of the route's {templates}."""
    headers: Headers
    id: str
    source: str
    type: str
    time: str
    """In RFC 3339."""
    subject: str | None
    topic: str | None
    key: str | None
    attempt: int
    """Which try this is, from 1."""

class Response:
    """A reply with a status and headers. A header's value may be a list."""

    body: object

    def __init__(
        self,
        body: object = None,
        status: int = 200,
        headers: Mapping[str, object] | Iterable[tuple[str, object]] | None = None,
    ) -> None: ...

class Context:
    """What is running, and for whom."""

    response: type[Response]

    @property
    def function_name(self) -> str: ...
    @property
    def namespace(self) -> str: ...
    @property
    def revision(self) -> int: ...
    @property
    def runtime(self) -> str: ...
    @property
    def memory_limit(self) -> int:
        """In bytes."""
    @property
    def request_id(self) -> str: ...
    @property
    def trigger(self) -> str | None: ...
    @property
    def caller(self) -> str | None:
        """The function that made this call with call(), if one did."""
    @property
    def deadline(self) -> float:
        """When the call times out, to compare with time.time()."""
    @property
    def logger(self) -> Logger: ...
    def call(self, name: str, data: object = None) -> Any:
        """Calls NAME or NAME@REVISION in this namespace. In async code, await the result.

        The reply is parsed like Event.data. A status from 400 raises CallError.
        """

class CallError(Exception):
    """The function that Context.call() called has failed, or has refused."""

    status: int
    kind: str | None
    """The reply's Kaon-Error, if the platform reports the failure."""
    body: bytes

class BadRequest(ValueError):
    """Event.data could not be parsed. Uncaught, this is a 400 reply."""
