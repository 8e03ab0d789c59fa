"""Finds and imports the function's handler."""

from __future__ import annotations

import posix
import sys
import time
from _frozen_importlib import module_from_spec
from _frozen_importlib_external import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    SourcelessFileLoader,
    spec_from_file_location,
)

from _kaon.cache import CachingLoader, CompileCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

MAX_NAMES_SHOWN = 30


class LoadError(Exception):
    """Its message is all that the user needs: a trace would add nothing."""


def _list_standard_modules() -> frozenset[str]:
    if sys.version_info >= (3, 10):
        return sys.stdlib_module_names
    folders = [folder for folder in sys.path if posix.access(folder + "/", posix.R_OK)]
    names = [name.partition(".")[0] for folder in folders for name in posix.listdir(folder)]
    return frozenset([*names, *sys.builtin_module_names])


STANDARD_MODULES = _list_standard_modules()


def load_handler(order: dict[str, Any]) -> Callable[..., object]:
    root = order["root"]
    file, _, name = order["handler"].rpartition(".")
    if not file:
        raise LoadError(f"the handler {name!r} should be FILE.FUNCTION, such as main.{name}")
    posix.chdir(root)
    _set_environment(order["env"])

    cache = CompileCache(order.get("cacheFrom"), order.get("cacheTo"))
    _open_to_imports(root, order["env"].get("PYTHONPATH"), cache)
    module = _import_entry(root, file, cache)
    cache.finish()

    handler: Callable[..., object] | None = getattr(module, name, None)
    if not callable(handler):
        found = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise LoadError(f"{module.__file__} has no function {name!r}; it has: {_listing(found)}")
    return handler


def _set_environment(variables: dict[str, str]) -> None:
    """os.environ is a view of posix.environ, whenever os comes to be imported."""
    for name, value in variables.items():
        posix.putenv(name.encode(), value.encode())
        posix.environ[name.encode()] = value.encode()
    if "TZ" in variables:
        time.tzset()


def _open_to_imports(root: str, more_paths: str | None, cache: CompileCache) -> None:
    def finder_for(folder: str) -> FileFinder:
        if not f"{folder}/".startswith(f"{root}/") or not posix.access(f"{folder}/", posix.R_OK):
            raise ImportError
        source_loader: Any = lambda name, path: CachingLoader(name, path, cache)  # noqa: E731
        return FileFinder(
            folder,
            (ExtensionFileLoader, EXTENSION_SUFFIXES),
            (source_loader, [".py"]),
            (SourcelessFileLoader, [".pyc"]),
        )

    sys.path_hooks.insert(0, finder_for)
    # The standard library comes first, so that no file of the user's can break it, or us.
    sys.path.append(root)
    if more_paths:
        sys.path += [p if p.startswith("/") else f"{root}/{p}" for p in more_paths.split(":") if p]


def _import_entry(root: str, file: str, cache: CompileCache) -> ModuleType:
    """File is a path without its .py, or a module's dotted name."""
    prefix = ""
    namesakes = STANDARD_MODULES.intersection([n.removesuffix(".py") for n in posix.listdir(root)])
    if namesakes:
        from _kaon import shadows

        if file.replace("/", ".").partition(".")[0] in shadows.install(root, namesakes):
            prefix = f"{shadows.PACKAGE}."

    if posix.access(f"{root}/{file}.py", posix.F_OK):
        if folder := file.rpartition("/")[0]:
            sys.path.append(f"{root}/{folder}")
        name = prefix + file.replace(".", "_").replace("/", ".")
        return _run_file(CachingLoader(name, f"{root}/{file}.py", cache))

    path = f"{root}/{file.replace('.', '/')}"
    if not any(posix.access(path + end, posix.F_OK) for end in (".py", "/__init__.py")):
        raise LoadError(f"there is no {file}.py; the files are: {_listing(_list_files(root))}")
    name = prefix + file.replace("/", ".")
    __import__(name)
    return sys.modules[name]


def _run_file(loader: CachingLoader) -> ModuleType:
    """Skips the search of sys.path, which takes longer than a small function takes to load."""
    if package := loader.name.rpartition(".")[0]:
        __import__(package)
    if loader.name not in sys.modules:
        spec = spec_from_file_location(
            loader.name, loader.path, loader=loader, submodule_search_locations=None
        )
        assert spec
        sys.modules[loader.name] = module_from_spec(spec)
        loader.exec_module(sys.modules[loader.name])
    return sys.modules[loader.name]


def _list_files(root: str) -> list[str]:
    import os

    paths = [f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names]
    return [path[len(root) + 1 :] for path in paths]


def _listing(names: list[str]) -> str:
    shown = sorted(names, key=lambda name: (name.count("/"), name))[:MAX_NAMES_SHOWN]
    more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return (", ".join(shown) or "none") + more
