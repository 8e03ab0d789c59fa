"""Reads the files and commands that a page of the manual gives."""

from __future__ import annotations

import re
import shlex

from harness import REPOSITORY


def _page(name: str) -> str:
    return (REPOSITORY / "docs" / name).read_text()


def files_in(page: str) -> dict[str, str]:
    """Each block of code that follows a line with only its file's name."""
    return dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```$", _page(page), re.M | re.S))


def commands_in(page: str) -> list[tuple[list[str], str]]:
    """The words of each command in a console block, and a pattern for what it prints."""
    console = "".join(re.findall(r"^```console\n(.*?)^```$", _page(page), re.M | re.S))
    steps = (step.partition("\n") for step in re.split(r"^\$ ", console, flags=re.M)[1:])
    return [
        (shlex.split(line), "(?s:.*)".join(map(re.escape, output.strip().split("...\n"))))
        for line, _, output in steps
    ]
