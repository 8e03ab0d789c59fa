"""JSON straight from the C accelerator. The json package would import re, and much more."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Dialect:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def _simplify(value: Any) -> object:
    """What to write for the common values that JSON has no form for."""
    if hasattr(value, "isoformat"):  # dates and times
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if type(value).__module__ in ("decimal", "uuid"):
        return str(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")


_scan = _json.make_scanner(_Dialect)  # type: ignore[arg-type]
_encode = _json.make_encoder(
    None, _simplify, _json.encode_basestring_ascii, None, ":", ",", False, False, False
)


def dumps(value: object) -> bytes:
    return "".join(_encode(value, 0)).encode()


def loads(text: str) -> Any:
    try:
        value, end = _scan(text, 0)
        if not text[end:].strip(" \t\r\n"):
            return value
    except (StopIteration, ValueError, SystemError):  # the last if json.decoder is not loaded
        pass
    import json  # knows about leading space, and how to word an error

    return json.loads(text)
