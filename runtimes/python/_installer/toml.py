"""Reads TOML with the parser that this Python has: its own from 3.11, or else pip's."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from _installer import tools
from _installer.needs import BuildError, read_text


def read(path: str) -> dict[str, Any]:
    parser = _find_parser(path)
    try:
        document: dict[str, Any] = parser.loads(read_text(path))
    except ValueError as error:
        raise BuildError(f"{path}: {error}") from None
    return document


def _find_parser(path: str) -> Any:
    if sys.version_info >= (3, 11):
        return importlib.import_module("tomllib")
    if (home := tools.find_pip()) and home not in sys.path:
        sys.path.append(home)
    for name in "tomli", "pip._vendor.tomli":
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    raise BuildError(f"to read {path}, {sys.executable} needs pip: install python3-pip")
