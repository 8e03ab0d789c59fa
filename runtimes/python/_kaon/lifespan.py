"""ASGI's lifespan protocol: what an application does before it serves, and after."""

from __future__ import annotations

import asyncio
from typing import Any

from _kaon import failures
from _kaon.loader import LoadError

SHUTDOWN_SECONDS = 5


class Lifespan:
    def __init__(self, application: Any) -> None:
        self.state: dict[str, Any] = {}
        self._application = application
        self._is_listening = False

    async def start(self) -> None:
        self._events: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        self._task = asyncio.create_task(self._run())
        answer = await self._ask("lifespan.startup")
        if answer.get("type") == "lifespan.startup.failed":
            cause = answer.get("message") or "it gave no reason"
            raise LoadError(f"the application's startup failed:\n{cause}")

    async def stop(self) -> None:
        answer = await self._ask("lifespan.shutdown", SHUTDOWN_SECONDS)
        if answer.get("type") == "lifespan.shutdown.failed":
            print(f"the application's shutdown failed:\n{answer.get('message', '')}")

    async def _ask(self, event: str, timeout: float | None = None) -> dict[str, str]:
        """Empty if the application has no answer."""
        self._answer: asyncio.Future[dict[str, str]] = asyncio.Future()
        self._events.put_nowait({"type": event})
        outcomes: list[asyncio.Future[Any]] = [self._answer, self._task]
        await asyncio.wait(outcomes, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return self._answer.result() if self._answer.done() else {}

    async def _run(self) -> None:
        versions = {"version": "3.0", "spec_version": "2.0"}
        scope = {"type": "lifespan", "asgi": versions, "state": self.state}
        try:
            await self._application(scope, self._receive, self._send)
        except Exception as error:
            # To raise is how an application says that it has no lifespan, so the calls go ahead.
            if self._is_listening and not self._answer.done():
                failures.log(error)

    async def _receive(self) -> dict[str, str]:
        self._is_listening = True
        return await self._events.get()

    async def _send(self, message: dict[str, str]) -> None:
        if not message["type"].startswith("lifespan."):
            self._is_listening = False  # it takes every scope for a request
            raise RuntimeError(f"{message['type']} is no part of a lifespan")
        self._answer.set_result(message)
