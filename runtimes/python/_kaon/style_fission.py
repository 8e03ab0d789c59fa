"""The `fission` style: main() is called as a Flask view, and main(ws, clients) for a WebSocket."""

from __future__ import annotations

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any

from _kaon import fission, foreign, server, style_wsgi


def load(order: dict[str, Any]) -> server.Service:
    foreign.open_libraries(order)  # first: Fission's own versions win over a function's
    app = _new_app(order["root"])
    handler: Callable[..., Any]

    def view(path: str = "") -> Any:
        if is_only_for_websockets:
            return "this function takes only WebSockets\n", 426
        return foreign.awaited(handler())

    for rule in "/", "/<path:path>":
        app.add_url_rule(rule, "userfunc_call", view, methods=fission.METHODS)
    # Functions use current_app, and even request, while they are imported.
    with app.test_request_context("/v2/specialize", method="POST", json=_load_request(order)):
        handler = fission.load_handler(order)

    takes_websockets = _takes(handler, 2)
    is_only_for_websockets = takes_websockets and not _takes(handler, 0)
    add_headers = _header_adder(order["function"])

    def application(environ: dict[str, Any], start_response: Any) -> Any:
        add_headers(environ)
        return app.wsgi_app(environ, start_response)

    def on_websocket(connection: Any, head: bytes, environ: dict[str, Any]) -> None:
        from _kaon import fission_websocket

        if order["concurrency"] == 1:
            fission_websocket.warn_of_solitude()
        add_headers(environ)
        with app.request_context(environ):
            fission_websocket.serve(connection, head, environ, handler)

    answer = style_wsgi.adapt(application, order, on_websocket if takes_websockets else None)
    return server.BlockingService(answer, order["concurrency"])


def _takes(handler: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(handler, follow_wrapped=False).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _new_app(root: str) -> Any:
    import flask
    import markupsafe

    # Flask had these until 2.3, as did Fission's images of that time.
    vars(flask).update(escape=markupsafe.escape, Markup=markupsafe.Markup)

    app = flask.Flask("function", root_path=root, instance_path=f"{root}/instance")
    app.config["PROPAGATE_EXCEPTIONS"] = True  # to be reported as any function's are
    logging.getLogger().setLevel(logging.DEBUG)
    logger = logging.getLogger(app.name)
    logger.addHandler(foreign.stdout_handler(fission.LOG_LAYOUT))
    logger.propagate = False
    return app


def _load_request(order: dict[str, Any]) -> dict[str, Any]:
    function = order["function"]
    metadata = {name: function.get(name) for name in ("name", "namespace", "uid")}
    return {
        "filepath": order["root"],
        "functionName": order["handler"],
        "url": "",
        "FunctionMetadata": {**metadata, "resourceVersion": str(function["revision"])},
        "envVersion": 2,
    }


@functools.lru_cache(256)
def _key(header: str) -> str:
    return "HTTP_" + header.upper().replace("-", "_")


def _header_adder(function: dict[str, Any]) -> Callable[[dict[str, Any]], None]:
    constants = {_key(name): value for name, value in fission.function_headers(function).items()}
    variable = _key(fission.VARIABLE)

    def add_headers(environ: dict[str, Any]) -> None:
        if "HTTP_KAON_TRIGGER" in environ:
            for key in [key for key in environ if key.startswith(variable)]:
                del environ[key]
        added = fission.call_headers(environ["REQUEST_URI"], lambda name: environ.get(_key(name)))
        for name, value in added.items():
            environ[_key(name)] = value
        environ.update(constants)

    return add_headers
