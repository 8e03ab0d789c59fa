"""The `fission` style: a function of no arguments, called as a Flask view."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Iterable
from typing import Any

from _kaon import fission, foreign, server, style_wsgi


def load(order: dict[str, Any]) -> server.Service:
    foreign.open_libraries(order)  # first: Fission's own versions win over a function's
    app = _new_app(order["root"])
    handler: Callable[[], Any]

    def view(path: str = "") -> Any:
        return foreign.awaited(handler())

    for rule in "/", "/<path:path>":
        app.add_url_rule(rule, "userfunc_call", view, methods=fission.METHODS)
    # Functions use current_app, and even request, while they are imported.
    with app.test_request_context("/v2/specialize", method="POST", json=_load_request(order)):
        handler = fission.load_handler(order)

    answer = style_wsgi.adapt(_with_headers(app, order["function"]), order)
    return server.BlockingService(answer, order["concurrency"])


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


def _with_headers(app: Any, function: dict[str, Any]) -> Callable[..., Iterable[bytes]]:
    constants = {_key(name): value for name, value in fission.function_headers(function).items()}
    variable = _key(fission.VARIABLE)

    def application(environ: dict[str, Any], start_response: Any) -> Any:
        if "HTTP_KAON_TRIGGER" in environ:
            for key in [key for key in environ if key.startswith(variable)]:
                del environ[key]
        added = fission.call_headers(environ["REQUEST_URI"], lambda name: environ.get(_key(name)))
        for name, value in added.items():
            environ[_key(name)] = value
        environ.update(constants)
        return app.wsgi_app(environ, start_response)

    return application
