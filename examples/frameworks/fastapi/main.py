"""Open localhost:8080/python-fastapi/docs in a browser."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import FastAPI, Request


@dataclass
class Order:
    item: str
    count: int = 1


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
    """Runs in each instance: the place to open a database pool."""
    yield {"price": 3}


app = FastAPI(lifespan=lifespan)


@app.post("/quotes")
async def quote(order: Order, request: Request) -> dict[str, object]:
    return {"item": order.item, "total": order.count * request.state.price}
