"""What the styles of other platforms share: libraries, variables, and finding the entry point."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from _kaon import layer, loader

NOT_ENTRIES = ("__init__.py", "setup.py")


def open_libraries(order: dict[str, Any]) -> None:
    """The preinstalled ones. They go last on the search path, even if they were on it."""
    if (folder := order.get("libraries")) and os.path.isdir(folder):
        if folder in sys.path:
            sys.path.remove(folder)
        layer.open_to_imports(folder)


def with_variables(order: dict[str, Any], variables: dict[str, str]) -> dict[str, Any]:
    """The function's own variables win."""
    return {**order, "env": {**variables, **order["env"]}}


def lone_file(order: dict[str, Any]) -> str | None:
    """The name of the code's only file. What a build installed does not count."""
    paths = [
        entry for entry in os.scandir(order["root"]) if entry.path != order.get("dependencies")
    ]
    return paths[0].name if len(paths) == 1 and paths[0].is_file() else None


def obvious_file(root: str, usual: Sequence[str]) -> str:
    """The first of the usual modules that is there, or else the only one."""
    names = os.listdir(root)
    for file in usual:
        if f"{file}.py" in names or os.path.isfile(f"{root}/{file}/__init__.py"):
            return file
    sources = [name for name in names if name.endswith(".py") and name not in NOT_ENTRIES]
    return sources[0].removesuffix(".py") if len(sources) == 1 else usual[0]


def obvious_function(module: ModuleType, usual: Sequence[str]) -> str:
    """The first of the usual functions that is there, or else the only one of two arguments."""
    for name in usual:
        if callable(getattr(module, name, None)):
            return name
    fitting = [name for name in loader.list_functions(module) if _takes_two(getattr(module, name))]
    return fitting[0] if len(fitting) == 1 else usual[0]


def _takes_two(function: Any) -> bool:
    return hasattr(function, "__code__") and function.__code__.co_argcount == 2


def import_entry(code: loader.Code, order: dict[str, Any]) -> ModuleType:
    """A lone file is the handler's, whatever its name."""
    if not code.has(code.file) and (path := lone_file(order)):
        return code.import_as(code.file.replace(".", "_"), path)
    return code.import_file(code.file)


def awaited(result: Any) -> Any:
    """What a handler returned, or will if it is async."""
    if hasattr(type(result), "__await__"):
        from _kaon.aio import wait_for

        return wait_for(result)
    return result


def stdout_handler(layout: str, time_layout: str | None = None) -> Any:
    import logging

    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter(layout, time_layout))
    return handler
