"""Reads requirement files for the other files that they name, and evens out their form.

The files are rewritten in place, line for line, so the tools' messages still fit the originals.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from _installer import project
from _installer.needs import Needs, read_text

COMMENT = re.compile(r"(^|\s)#.*")
OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
URL = re.compile(r"[\w+]+://|\$\{")
LOCAL = re.compile(
    r"""(?P<name>[\w.-]+(\[[^]]*])?\s*@\s*)?
        (?P<path>file:[^\s;[\#]+|[^;[@]+?)
        (?P<extras>\[[^]]*])?
        (\#\S*)?
        (?P<rest>\s*;.*|\s+--.*)?""",
    re.VERBOSE,
)
ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def read(path: str, needs: Needs) -> None:
    reader = _Reader(needs)
    reader.read_file(path)
    if reader.asks_for_packages:
        needs.files.append(path)
    # A file with hashes lists every package already, and allows none without.
    if reader.own_extras is not None and not reader.has_hashes:
        project.add_dependencies(needs, reader.own_extras)


class _Reader:
    def __init__(self, needs: Needs) -> None:
        self._needs = needs
        self._seen: set[str] = set()
        self.asks_for_packages = False
        self.has_hashes = False
        self.own_extras: list[str] | None = None  # set by `-e .`

    def read_file(self, path: str) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        lines = _join_continued(read_text(path).split("\n"))
        for index, line in enumerate(lines):
            if text := COMMENT.sub("", line).strip():
                lines[index] = self._read_line(text, path, f"{path}, line {index + 1}")
        Path(path).write_text("\n".join(lines), "utf-8")

    def _read_line(self, line: str, file: str, place: str) -> str:
        self.has_hashes |= "--hash" in line
        match = OPTION.fullmatch(line)
        if not match:
            return self._read_requirement(line, place, editable=False)
        option, value = match[1], match[2].strip("\"'")
        if option in ("-e", "--editable"):  # the layer outlives the folder that it would point at
            return self._read_requirement(value, place, editable=True)
        if option in ("-i", "--index-url"):
            self._needs.names_index = True
        elif option in ("-r", "--requirement", "-c", "--constraint"):
            if URL.match(value):
                self.asks_for_packages = True
            else:
                value = value.replace("\\", "/")
                nested = os.path.join(os.path.dirname(file), value)
                self.read_file(self._needs.add_input(nested, place))
                return f"{option} {value}" if " " not in value else line
        elif option in ("-f", "--find-links") and not URL.match(value):
            beside = os.path.join(os.path.dirname(file), value)
            folder = beside if os.path.exists(beside) else value
            if not os.path.isabs(folder):
                return f"{option} {_url(self._needs.add_input(folder, place))}"
        return line

    def _read_requirement(self, line: str, place: str, editable: bool) -> str:
        match = LOCAL.fullmatch(line)
        path = _local_path(match["path"], editable) if match else None
        if match and path:
            path = self._needs.add_input(path, place)
            extras = match["extras"] or ""
            if path == "." and editable and project.lists_dependencies():
                # Its own code runs from where it is, so that editing it installs nothing.
                self._needs.inputs.remove(path)
                self.own_extras = re.findall(r"[\w.-]+", extras)
                return ""
            target = _url(path) if match["name"] or " " in path else f"./{path}"
            line = f"{match['name'] or ''}{target}{extras}{match['rest'] or ''}"
        self.asks_for_packages = True
        return line


def _join_continued(lines: list[str]) -> list[str]:
    """A line that ends with a backslash takes in the next, which is left empty."""
    for index in reversed(range(len(lines) - 1)):
        if lines[index].endswith("\\") and not COMMENT.search(lines[index]):
            lines[index], lines[index + 1] = lines[index][:-1] + lines[index + 1], ""
    return lines


def _local_path(text: str, editable: bool) -> str | None:
    """None for a name, a URL, or a file of the machine's."""
    text = text.strip()
    if text.startswith("file:"):
        text = unquote(re.sub(r"^file:(///\$\{PROJECT_ROOT}/|//(?=/))?", "", text)) or "."
    elif URL.search(text) or not (
        editable or re.search(r"^\.|[/\\].", text) or text.endswith(ARCHIVES)
    ):
        return None
    return None if os.path.isabs(text) and os.path.exists(text) else text.replace("\\", "/")


def _url(path: str) -> str:
    return Path(path).absolute().as_uri()
