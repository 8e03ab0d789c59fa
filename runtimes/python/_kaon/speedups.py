"""Puts the C extension in the place of the functions that every call runs, if it loads."""

from __future__ import annotations

import _imp
import sys
from _frozen_importlib import ModuleSpec

from _kaon import event, replies, server, style_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install() -> None:
    if extension := _load():
        event.Event.query = extension.new_query_property()  # type: ignore[method-assign]
        vars(event).update(parse_headers=extension.parse_headers, parse_query=extension.parse_query)
        vars(replies).update(dumps=extension.dumps, send_whole=extension.send_whole)
        vars(server).update(answer_quickly=extension.answer_requests)
        vars(style_event).update(new_answer=extension.new_answer)


def _load() -> Any:
    # A free-threaded build lays its objects out differently, and would crash rather than refuse.
    if sys.implementation.name != "cpython" or "t" in sys.abiflags:
        return None
    path = sys.argv[0].rpartition("/")[0] + "/extension.abi3.so"
    try:
        extension = _imp.create_dynamic(ModuleSpec("_kaon.extension", None, origin=path))
    except ImportError:  # it was not built, or was built for another C library
        return None
    sys.modules["_kaon.extension"] = extension
    return extension
