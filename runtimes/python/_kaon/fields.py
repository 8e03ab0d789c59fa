"""Names with values that may repeat: queries, forms and headers."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

HEX_DIGITS = b"0123456789abcdefABCDEF"


class Fields(dict):  # type: ignore[type-arg]
    """A dict of each name's first value. getlist() gives them all."""

    _repeated: Mapping[str, list[Any]] = {}  # most have none, and share this one

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        first: dict[str, Any] = {}
        repeated: dict[str, list[Any]] = {}
        for name, value in pairs:
            if name in first:
                repeated.setdefault(name, [first[name]]).append(value)
            else:
                first[name] = value
        self.update(first)
        if repeated:
            self._repeated = repeated

    def getlist(self, name: str) -> list[Any]:
        if name in self._repeated:
            return list(self._repeated[name])
        return [self[name]] if name in self else []


class Headers(Fields):
    """Found by a name in any case. Repeated values are joined, as HTTP defines."""

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(pairs)
        for name, values in self._repeated.items():
            self[name] = ("; " if name == "cookie" else ", ").join(values)

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)

    def getlist(self, name: str) -> list[Any]:
        return super().getlist(name.lower())


def parse_headers(lines: bytes) -> Headers:
    text = lines.decode("utf-8", "surrogateescape")
    parts = [line.partition(":") for line in text.split("\r\n") if line]
    return Headers([(name.lower(), value.strip(" \t")) for name, _, value in parts])


def parse_query(query: bytes) -> Fields:
    if not query:
        return Fields()
    parts = [pair.partition(b"=") for pair in query.replace(b"+", b" ").split(b"&") if pair]
    return Fields([(unquote(name), unquote(value)) for name, _, value in parts])


def unquote(text: bytes) -> str:
    return (text if text.find(b"%") < 0 else unquote_bytes(text)).decode("utf-8", "replace")


def unquote_bytes(text: bytes) -> bytearray:
    """Undoes percent-encoding. A percent sign that starts no escape stays."""
    first, *pieces = text.split(b"%")
    decoded = bytearray(first)
    for piece in pieces:
        if len(piece) >= 2 and piece[0] in HEX_DIGITS and piece[1] in HEX_DIGITS:
            decoded.append(int(piece[:2], 16))
            decoded += piece[2:]
        else:
            decoded += b"%" + piece
    return decoded
