"""What the source asks for, in a form that both uv and pip take."""

from __future__ import annotations

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


class BuildError(Exception):
    """Its message is all that the user needs."""


@dataclass
class Needs:
    files: list[str] = field(default_factory=list)  # requirement files in the source
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    extra_indexes: list[str] = field(default_factory=list)
    names_index: bool = False  # the source's own choice, which beats the machine's
    locked: bool = False  # the requirements are complete: nothing is left to resolve
    inputs: set[str] = field(default_factory=set)  # the parts of the source that it depends on

    def add_input(self, path: str, place: str) -> str:
        """Returns the path from the top of the source. Place says where it was named."""
        relative = os.path.relpath(path)
        if relative.partition("/")[0] == "..":
            raise BuildError(f"{place}: {path} is outside the function's folder; move it inside")
        if not os.path.exists(relative):
            raise BuildError(f"{place}: there is no {relative} among the function's files")
        self.inputs.add(relative)
        return relative


def read_text(path: str) -> str:
    """Whatever the editor or shell that saved it, with plain line ends."""
    data = Path(path).read_bytes()
    encoding = next((name for mark, name in MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("latin-1")  # only comments are likely to be other than ASCII
    return re.sub(r"\r\n?", "\n", text)


def name_of(requirement: str) -> str:
    """The package's name, in the normal form."""
    name = re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0]
    return re.sub(r"[-_.]+", "-", name).lower()
