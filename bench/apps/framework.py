"""Hello for Google's Functions Framework, which gives a Flask or a Starlette request."""

from typing import Any


def hello(request: Any) -> dict[str, str]:
    return {"hello": request.args.get("name", "world")}


async def hello_async(request: Any) -> dict[str, str]:
    return {"hello": request.query_params.get("name", "world")}
