"""Runs async handlers and iterators, all on one event loop, so that calls can share clients."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import Awaitable
from typing import TypeVar

from _kaon import logs, server

T = TypeVar("T")

# The loop is made by the first call: its descriptors would keep a template from forking.
_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def wait_for(awaitable: Awaitable[T]) -> T:
    """With one call at a time the loop runs right here. Otherwise it has a thread of its own."""
    global _loop  # noqa: PLW0603
    threaded = isinstance(logs.current_call, contextvars.ContextVar)
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            if threaded:
                threading.Thread(target=_run_forever, args=[_loop], daemon=True).start()
    if threaded:
        return asyncio.run_coroutine_threadsafe(_as_coroutine(awaitable), _loop).result()
    return _loop.run_until_complete(awaitable)


async def _as_coroutine(awaitable: Awaitable[T]) -> T:
    return await awaitable


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    try:
        loop.run_forever()
    except SystemExit as request:
        server.exit_as_asked(request)
