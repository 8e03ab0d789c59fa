"""Finds and imports the function's handler."""

from __future__ import annotations

import posix
import sys
import time
from _frozen_importlib import ModuleSpec, module_from_spec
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

ADVICE = "Name the handler with --handler FILE.FUNCTION"
MAX_NAMES_SHOWN = 30
PROJECT_FILES = frozenset(["pyproject.toml", "setup.py", "requirements.txt"])
SHADOWS_PACKAGE = "_function"


class LoadError(Exception):
    """Its message is all that the user needs: a trace would add nothing."""


class NoHandler(LoadError):
    pass


def _list_standard_modules() -> frozenset[str]:
    if sys.version_info >= (3, 10):
        return sys.stdlib_module_names
    folders = [folder for folder in sys.path if posix.access(folder + "/", posix.R_OK)]
    names = [name.partition(".")[0] for folder in folders for name in posix.listdir(folder)]
    return frozenset([*names, *sys.builtin_module_names])


STANDARD_MODULES = _list_standard_modules()


class Code:
    """The function's files. Making one readies the process to import them."""

    def __init__(self, order: dict[str, Any]) -> None:
        self.file, _, self.name = order["handler"].replace(":", ".").rpartition(".")
        if not self.file:
            example = f"main.{self.name}"
            raise LoadError(f"the handler {self.name!r} should be FILE.FUNCTION, such as {example}")
        self._root = root = order["root"]
        self._cache = CompileCache(order.get("cacheFrom"), order.get("cacheTo"))
        self._layer: str | None = order.get("dependencies")
        posix.chdir(root)
        _set_environment(order["env"])

        names = posix.listdir(root)
        self.folders = [root, f"{root}/src"] if _has_src_layout(root, names) else [root]
        self._shadows = _install_shadows(root, names)
        self._open_to_imports(order["env"].get("PYTHONPATH", ""))
        self._homes = self.folders.copy()  # where the handler's file may be
        if self._layer:
            self._homes.append(_open_layer(self._layer, order["env"]))

    def handler(self) -> Callable[..., object]:
        """What the order names."""
        return self.handler_in(self.import_file(self.file))

    def handler_in(self, module: ModuleType) -> Callable[..., object]:
        handler: Callable[..., object] | None = getattr(module, self.name, None)
        if not callable(handler):
            found = _listing(list_functions(module))
            lack = f"{module.__file__} has no function {self.name!r}"
            raise NoHandler(f"{lack}; it has: {found}\n{ADVICE}")
        return handler

    def has(self, file: str) -> bool:
        return any(_holds(folder, file) for folder in self.folders)

    def import_file(self, file: str) -> ModuleType:
        """File is a path without its .py, or a module's dotted name."""
        top, *below = file.replace("/", ".").split(".")
        if top == "src" and len(below) > 1 and self.has(inner := ".".join(below)):
            file = inner  # the name that the project's own code imports it by
        home = next((home for home in self._homes if _holds(home, file)), None)
        if not home:
            raise NoHandler(f"there is no {file}.py; the files are: {self.list_files()}\n{ADVICE}")
        return self._import_from(home, file)

    def import_as(self, name: str, path: str) -> ModuleType:
        """Path is that of any source file in the function's folder."""
        return _run_file(CachingLoader(name, f"{self._root}/{path}", self._cache))

    def list_files(self) -> str:
        import os

        paths = []
        for folder, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths += [f"{folder}/{name}"[len(self._root) + 1 :] for name in names]
        return _listing(paths)

    def finish_loading(self) -> None:
        self._cache.finish()

    def _import_from(self, home: str, file: str) -> ModuleType:
        shadowed = file.replace("/", ".").partition(".")[0] in self._shadows
        prefix = f"{SHADOWS_PACKAGE}." if shadowed else ""
        if home in self.folders and posix.access(f"{home}/{file}.py", posix.F_OK):
            if folder := file.rpartition("/")[0]:
                sys.path.append(f"{home}/{folder}")
            name = prefix + file.replace(".", "_").replace("/", ".")
            return _run_file(CachingLoader(name, f"{home}/{file}.py", self._cache))
        name = prefix + file.replace("/", ".")
        __import__(name)
        return sys.modules[name]

    def _open_to_imports(self, more_paths: str) -> None:
        sys.path_hooks.insert(0, self._finder_for)
        sys.meta_path.append(_PublicModule())
        # The standard library comes first, so that no file of the user's can break it, or us.
        sys.path += self.folders
        for path in filter(None, more_paths.split(":")):
            sys.path.append(path if path.startswith("/") else f"{self._root}/{path}")

    def _finder_for(self, folder: str) -> FileFinder:
        """Passes over the layer, which has its bytecode with it."""
        folder_end = f"{folder}/"
        in_layer = self._layer and folder_end.startswith(f"{self._layer}/")
        is_ours = folder_end.startswith(f"{self._root}/") and not in_layer
        if not is_ours or not posix.access(folder_end, posix.R_OK):
            raise ImportError
        source_loader: Any = lambda name, path: CachingLoader(name, path, self._cache)  # noqa: E731
        return FileFinder(
            folder,
            (ExtensionFileLoader, EXTENSION_SUFFIXES),
            (source_loader, [".py"]),
            (SourcelessFileLoader, [".pyc"]),
        )


class _PublicModule:
    """Supplies `import kaon`. It is asked last, so other imports never meet it."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "kaon" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from _kaon import public

        vars(module).update({name: getattr(public, name) for name in public.__all__})


def _set_environment(variables: dict[str, str]) -> None:
    """os.environ is a view of posix.environ, whenever os comes to be imported."""
    for name, value in variables.items():
        posix.putenv(name.encode(), value.encode())
        posix.environ[name.encode()] = value.encode()
    if "TZ" in variables:
        time.tzset()


def _has_src_layout(root: str, names: list[str]) -> bool:
    is_project = "src" in names and not PROJECT_FILES.isdisjoint(names)
    return is_project and posix.access(f"{root}/src/", posix.F_OK) and not _holds(root, "src")


def _install_shadows(root: str, names: list[str]) -> set[str]:
    namesakes = STANDARD_MODULES.intersection([name.removesuffix(".py") for name in names])
    if not namesakes:
        return set()
    from _kaon import shadows

    return shadows.install(root, namesakes)


def _open_layer(folder: str, env: dict[str, str]) -> str:
    """Returns the folder of its packages."""
    from _kaon import layer

    packages = layer.packages_in(folder)
    if not posix.access(packages, posix.F_OK):
        raise LoadError("the packages are for another version of Python: deploy with --reinstall")
    _set_environment(layer.variables(folder, env))
    layer.open_to_imports(packages)
    return packages


def _holds(folder: str, file: str) -> bool:
    module = file.replace(".", "/")
    paths = (f"{file}.py", f"{module}.py", f"{module}/__init__.py")
    return any(posix.access(f"{folder}/{path}", posix.F_OK) for path in paths)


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


def list_functions(module: ModuleType) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", None) == module.__name__
    ]


def _listing(names: list[str]) -> str:
    shown = sorted(names, key=lambda name: (name.count("/"), name))[:MAX_NAMES_SHOWN]
    more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return (", ".join(shown) or "none") + more
