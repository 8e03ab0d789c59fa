"""Text and multipart bodies. Both raise ValueError for one that is malformed."""

from __future__ import annotations

from _kaon.fields import Fields, parse_headers

MAX_PART_HEAD = 16384


class Upload:
    """A file from a multipart form."""

    def __init__(self, filename: str, content_type: str, body: bytes) -> None:
        self.filename = filename
        self.content_type = content_type
        self.body = body

    def __repr__(self) -> str:
        return f"<Upload {self.filename!r}: {self.content_type}, {len(self.body)} bytes>"


def parse_text(body: bytes, content_type: str) -> str:
    charset = _parameters(content_type).get("charset", "utf-8")
    try:
        return body.decode(charset, "replace").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"unknown charset {charset!r}") from None


def parse_multipart(body: bytes, content_type: str) -> Fields:
    boundary = _parameters(content_type).get("boundary")
    if not boundary:
        raise ValueError("the content type names no boundary")
    delimiter = b"\r\n--" + boundary.encode("latin-1")

    def find(mark: bytes, start: int, end: int) -> int:
        at = body.find(mark, start, end)
        if at < 0:
            raise ValueError("a part is incomplete")
        return at

    fields = []
    at = -2 if body.startswith(delimiter[2:]) else find(delimiter, 0, len(body))
    while not body.startswith(b"--", start := at + len(delimiter)):
        at = find(delimiter, start, len(body))
        head_end = find(b"\r\n\r\n", start, min(at + 2, start + MAX_PART_HEAD))
        fields.append(_parse_part(body[start:head_end], body[head_end + 4 : at]))
    return Fields(fields)


def _parse_part(head: bytes, body: bytes) -> tuple[str, str | Upload]:
    headers = parse_headers(head)
    disposition = _parameters(headers.get("content-disposition", ""))
    if "name" not in disposition:
        raise ValueError("a part has no name")
    if "filename" not in disposition:
        return disposition["name"], parse_text(body, headers.get("content-type", ""))
    content_type = headers.get("content-type", "application/octet-stream")
    return disposition["name"], Upload(disposition["filename"], content_type, body)


def _parameters(header: str) -> dict[str, str]:
    """The NAME=VALUE pairs after a header's first semicolon. Values may be in quotes."""
    parameters = {}
    # Line ends cannot be in a header, so they can stand for what must not be split at.
    pieces = header.replace('\\"', "\r").split('"')
    pieces[1::2] = [quoted.replace(";", "\n") for quoted in pieces[1::2]]
    for parameter in "".join(pieces).split(";")[1:]:
        name, _, value = parameter.partition("=")
        parameters[name.strip().lower()] = value.strip(" \t").replace("\n", ";").replace("\r", '"')
    return parameters
