"""Finds a handler or a web application where projects keep it, and tells which style it needs."""

from __future__ import annotations

import posix
import sys

from _kaon.loader import Code, LoadError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

USUAL_NAMES = ("handler", "app", "application", "create_app")
TOOLS = ("setup", "manage")  # the default handler names one if it is the only file at the top
CO_VARARGS = 0x04
DESCRIPTIONS = {
    "event": "a handler of events",
    "wsgi": "a WSGI application",
    "asgi": "an ASGI application",
}


def load(order: dict[str, Any]) -> Any:
    """The application of the order's style, which is wsgi or asgi."""
    code, style = Code(order), order["style"]
    if code.name == "handler":  # the default, so the user has named none
        application = _search(code, style)
    else:
        application = _made(code.handler())
        check_style(application, order["handler"], style)
    _load_django_views()
    code.finish_loading()
    return application


def check_style(handler: object, name: str, style: str) -> None:
    if (needed := _style_of(handler)) not in (None, style):
        raise _wrong_style(name, needed)


def find_handler(code: Code) -> Callable[..., object] | None:
    """For code without a main.py: the handler of events in another of the usual files."""
    if code.file != "main" or code.has("main"):
        return None
    names = ("main", "handler", "app")
    in_packages = [f"{package}.{name}" for name in names for package in _packages(code)]
    for file in filter(code.has, [*names, *in_packages]):
        handler: Callable[..., object] | None = getattr(code.import_file(file), "handler", None)
        if callable(handler):
            return handler
    return None


def suggest_style(code: Code) -> None:
    """For code that has no handler of events. Raises LoadError if it has an application."""
    try:
        name, application = next(_candidates(code, "wsgi"))
    except Exception:
        return
    check_style(application, name, "event")


def _wrong_style(name: str, needed: str) -> LoadError:
    return LoadError(f"{name} is {DESCRIPTIONS[needed]}: deploy it with --style {needed}")


def _search(code: Code, style: str) -> object:
    misfit = None
    for name, application in _candidates(code, style):
        needed = _style_of(application)
        if needed in (None, style):
            return application
        misfit = misfit or _wrong_style(name, needed)
    raise misfit or LoadError(
        f"found no `app` or `application` in main.py, app.py or {style}.py: name yours with"
        f" --handler FILE.NAME; the files are: {code.list_files()}"
    )


def _candidates(code: Code, style: str) -> Iterator[tuple[str, object]]:
    for file in dict.fromkeys(_usual_files(code, style)):
        if code.has(file):
            module = code.import_file(file)
            for name in USUAL_NAMES:
                value = getattr(module, name, None)
                if callable(value) and (name != "handler" or _style_of(value)):
                    yield f"{file}.{name}", _made(value)


def _usual_files(code: Code, style: str) -> Iterator[str]:
    """Those of the other style are among them, to be named in the error."""
    other = "asgi" if style == "wsgi" else "wsgi"
    if code.file not in TOOLS:
        yield code.file
    yield from ("main", style, "app")
    packages = _packages(code)
    for file in style, "main", "app", other:
        yield from (f"{package}.{file}" for package in packages)
    yield other
    yield from packages


def _packages(code: Code) -> list[str]:
    names = sorted({name for folder in code.folders for name in posix.listdir(folder)})
    return [name for name in names if name.isidentifier() and name not in ("test", "tests")]


def _made(value: Any) -> object:
    """A function that needs no argument is a factory, like Flask's create_app()."""
    if type(value).__name__ == "function":
        takes_any = value.__code__.co_flags & CO_VARARGS
        if not takes_any and value.__code__.co_argcount == len(value.__defaults__ or ()):
            return value()
    return value


def _style_of(handler: Any) -> str | None:
    """Told by its parameters. None if they leave it open."""
    function = handler if hasattr(handler, "__code__") else type(handler).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return None
    names = [name for name in code.co_varnames[: code.co_argcount] if name != "self"]
    if names[1:] == ["receive", "send"]:
        return "asgi"
    if names[1:] == ["start_response"]:
        return "wsgi"
    if names[:1] == ["event"] or names[1:] == ["context"]:
        return "event"
    return None


def _load_django_views() -> None:
    """Django leaves that to the first request: too late to fail a deploy, or to be forked."""
    if "django.core.handlers.base" in sys.modules:
        sys.modules["django.urls"].get_resolver().url_patterns  # noqa: B018
