"""ASGI's lifespan protocol: what an application does before it serves, and after."""

from __future__ import annotations

import asyncio
from typing import Any

from _kaon import failures
from _kaon.loader import LoadError

SHUTDOWN_SECONDS = 5


class Lifespan:
    """Make it on the event loop that will serve."""

    def __init__(self, application: Any) -> None:
        self.state: dict[str, Any] = {}
        self._events: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        self._answer: asyncio.Future[dict[str, str]] = asyncio.Future()
        self._task = asyncio.ensure_future(self._run(application))

    async def start(self) -> None:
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
        self._answer = asyncio.Future()
        self._events.put_nowait({"type": event})
        outcomes: list[asyncio.Future[Any]] = [self._answer, self._task]
        await asyncio.wait(outcomes, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return self._answer.result() if self._answer.done() else {}

    async def _run(self, application: Any) -> None:
        versions = {"version": "3.0", "spec_version": "2.0"}
        scope = {"type": "lifespan", "asgi": versions, "state": self.state}
        try:
            await application(scope, self._events.get, self._send)
        except Exception as error:
            # To raise before taking the first event is how one says that it has no lifespan.
            if self._events.empty() and not self._answer.done():
                failed = "lifespan.startup.failed"
                self._answer.set_result({"type": failed, "message": failures.log(error)})

    async def _send(self, message: dict[str, str]) -> None:
        if not message["type"].startswith("lifespan."):
            self._answer.set_result({})
            raise RuntimeError(f"{message['type']} is no part of a lifespan")
        self._answer.set_result(message)
