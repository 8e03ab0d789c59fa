"""Lets a function have files named like standard modules, such as email.py.

The files beside one import it under that name. For everything else, the file itself included,
the name still means the standard module.
"""

from __future__ import annotations

import builtins
import posix
import sys

from _kaon.loader import SHADOWS_PACKAGE as PACKAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any


def install(root: str, candidates: frozenset[str]) -> set[str]:
    """Returns the candidates that are modules in root, and not just folders of data."""
    shadows = {
        name
        for name in candidates
        if any(posix.access(f"{root}/{name}{end}", posix.F_OK) for end in (".py", "/__init__.py"))
    }
    if not shadows:
        return shadows
    package = sys.modules[PACKAGE] = type(sys)(PACKAGE)
    package.__path__ = [root]
    standard_import = builtins.__import__

    def means_shadow(name: str, importer: str) -> bool:
        top, dotted, _ = name.partition(".")
        if top not in shadows or (dotted and posix.access(f"{root}/{top}.py", posix.F_OK)):
            return False
        if importer.startswith(f"{root}/{top}/"):
            return True
        return importer.rpartition("/")[0] == root and importer != f"{root}/{top}.py"

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level or not globals or not means_shadow(name, globals.get("__file__") or ""):
            return standard_import(name, globals, locals, fromlist, level)
        module = standard_import(f"{PACKAGE}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{PACKAGE}.{name.partition('.')[0]}"]

    vars(builtins)["__import__"] = import_
    return shadows
