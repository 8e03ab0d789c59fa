"""Fission's Python functions, for its Flask and FastAPI environments."""

import json
import re

import pytest

from python_libraries import python_libraries
from routes_gateway import routes_gateway
from stand_in import FUNCTION, Runtime

pytestmark = [pytest.mark.toolchain, pytest.mark.xdist_group("python-fission")]

# Importing Flask is most of a test's cost, so one function has many views: ?view=NAME.
SITE = {
    "main.py": """
        import os, views
        from flask import current_app, request

        HERE = os.path.dirname(__file__)
        current_app.template_folder = os.path.join(HERE, "pages")
        current_app.static_folder = os.path.join(HERE, "assets")
        views.AT_IMPORT = [request.method, request.path, request.json["FunctionMetadata"]["name"]]

        def main():
            return getattr(views, request.args["view"])()
        """,
    "views.py": """
        import logging, os, sys
        from flask import Response, abort, current_app, g, make_response, redirect
        from flask import render_template, request

        IMPORTER = os.getpid()
        MODULES = set(sys.modules)

        def text(): return "café"
        def raw(): return b"\\xff"
        def mapping(): return {"a": 1}
        def listing(): return [1]
        def pair(): return "gone", 410
        def triple(): return "made", 201, {"X-Kind": "tea"}
        def moved(): return redirect("/elsewhere", 303)
        def refusal(): abort(403)
        def nothing(): pass
        def broken(): raise KeyError("the cause")
        def stream(): return Response(iter("ab"))
        def at_import(): return AT_IMPORT
        def page(): return render_template("page.html", name="<b>")
        def headers(): return dict(request.headers)
        def where(): return [request.method, request.path, request.query_string.decode()]

        def bodies():
            return [request.get_data().decode(), request.form, request.get_json(silent=True)]

        def made():
            response = make_response("hi")
            response.set_cookie("a", "1")
            return response

        def counted():
            g.count = g.get("count", 0) + 1
            return [g.count]

        def logged():
            current_app.logger.debug("from the app")
            logging.info("from the root")
            return ""

        def preinstalled():
            import dateutil.parser, httplib2, redis, requests
            from flask import Markup, escape
            return requests.__file__

        def process():
            new = [name for name in set(sys.modules) - MODULES if "flask" in name or "werk" in name]
            return {"importer": IMPORTER, "own": os.getpid(), "new": new}

        def clients():
            import asyncio, httplib2, requests, socket, urllib.request

            async def with_asyncio():
                reader, writer = await asyncio.open_connection("router.fission.svc", 80)
                writer.write(b"GET /d HTTP/1.1\\r\\nhost: x\\r\\nconnection: close\\r\\n\\r\\n")
                return (await reader.read()).partition(b"\\r\\n\\r\\n")[2]

            with requests.Session() as session:
                kept = [session.post("http://router.fission.svc/a", data=n).text for n in "12"]
            long_name = "http://router.fission.svc.cluster.local:80/fission-function/b"
            others = [
                urllib.request.urlopen(long_name).read(),
                httplib2.Http().request("http://router.fission/c?q")[1],
                asyncio.run(with_asyncio()),
            ]
            with socket.create_server(("127.0.0.1", 0)) as own:
                peer = socket.create_connection(own.getsockname()).getpeername()[0]
            return [*kept, *map(bytes.decode, others), peer]
        """,
    "pages/page.html": "Hello {{ name }} {{ url_for('static', filename='a.css') }}",
    "assets/a.css": "p {}",
    "requests/__init__.py": "raise SystemExit('the preinstalled one wins')",
}

API = """
    from fastapi import Request, Response, logger

    def plain(request):
        return {"method": request.method, "path": request.url.path, **request.headers}

    async def main(request: Request):
        logger.logger.info("was called")
        if request.url.path == "/form":
            return Response((await request.form())["item"], 202)
        if request.url.path == "/broken":
            raise KeyError("the cause")
        return plain(request)
    """

ROUTED = [
    "kaon-trigger: users",
    "kaon-target: /users/7/caf%C3%A9?view=headers",
    "kaon-params: userId=7&the_name=a+b%2B",
    "x-forwarded-for: 192.0.2.1",
    "x-forwarded-host: shop.example.com",
    "x-fission-function-name: forged",
    "x-fission-params-userid: forged",
    "x-fission-params-role: forged",
    "x-fission-timer-name: nightly",
]


def fields(style="fission", handler="", **more):
    function = {**FUNCTION, "uid": "u-1"}
    libraries = python_libraries(style)
    return {"style": style, "handler": handler, "function": function, "libraries": libraries} | more


@pytest.fixture
def language():
    return "python"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    runtime = Runtime("python", folder)
    with runtime.stack, routes_gateway(folder) as call:
        assert runtime.load(SITE, **fields(template=True, call=call)) == {"type": "loaded"}
        yield runtime


@pytest.fixture(scope="module")
def site(template):
    return template.fork("shared")


def view(instance, name, method="GET", *more):
    return instance.call(method, f"/?view={name}", *more)


@pytest.mark.parametrize(
    ("name", "status", "content_type", "body"),
    [
        ("text", 200, "text/html; charset=utf-8", "café".encode()),
        ("raw", 200, "text/html; charset=utf-8", b"\xff"),
        ("mapping", 200, "application/json", b'{"a":1}\n'),
        ("listing", 200, "application/json", b"[1]\n"),
        ("pair", 410, "text/html; charset=utf-8", b"gone"),
        ("stream", 200, "text/html; charset=utf-8", b"ab"),
    ],
)
def test_returns_follow_flask(site, name, status, content_type, body):
    reply = view(site, name)
    assert (reply.status, reply.headers["content-type"], reply.body) == (status, content_type, body)


def test_responses_have_their_status_and_headers(site):
    triple, moved = view(site, "triple"), view(site, "moved")
    assert (triple.status, triple.headers["x-kind"]) == (201, "tea")
    assert (moved.status, moved.headers["location"]) == (303, "/elsewhere")
    assert view(site, "made").headers["set-cookie"] == "a=1; Path=/"
    assert view(site, "refusal").status == 403


@pytest.mark.parametrize(("name", "cause"), [("broken", "the cause"), ("nothing", "None")])
def test_exceptions_give_500(site, name, cause):
    reply = view(site, name)
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert cause in reply.text


def test_every_path_and_method_is_routed_but_patch(site):
    for method in "GET", "POST", "PUT", "DELETE", "OPTIONS":
        assert site.call(method, "/a/b%20c?view=where").json() == [method, "/a/b c", "view=where"]
    assert view(site, "text", "HEAD").status == 200
    assert view(site, "text", "PATCH").status == 405


def test_the_request_and_g_are_flasks_own(site):
    form = view(site, "bodies", "POST", ["content-type: application/x-www-form-urlencoded"], b"a=1")
    assert form.json() == ["a=1", {"a": "1"}, None]
    data = view(site, "bodies", "POST", ["content-type: application/json"], b"[2]")
    assert data.json() == ["[2]", {}, [2]]
    assert view(site, "counted").json() == view(site, "counted").json() == [1]


def test_import_happens_inside_a_request_context(site):
    assert view(site, "at_import").json() == ["POST", "/v2/specialize", "greet"]


def test_template_and_static_folders_can_be_set(site):
    assert view(site, "page").text == "Hello &lt;b&gt; /static/a.css"
    assert site.call("GET", "/static/a.css").text == "p {}"


def test_loggers_print_every_level_once(site):
    view(site, "logged")
    lines = [text for request, text in site.log() if request == site.slot.request_id]
    assert re.fullmatch(r"[\d :,-]+ - DEBUG - from the app", lines[0])
    assert lines[1:] == ["INFO:root:from the root"]


def test_preinstalled_libraries_need_no_declaring_and_come_first(site):
    assert view(site, "preinstalled").text.startswith(python_libraries("fission"))


def expected_headers(instance):
    return {
        "x-fission-function-uid": "u-1",
        "x-fission-function-name": "greet",
        "x-fission-function-namespace": "shop",
        "x-fission-function-resourceversion": "7",
        "x-fission-params-userid": "7",
        "x-fission-full-url": "/users/7/caf%C3%A9?view=headers",
        "x-fission-request-id": instance.slot.request_id,
        "x-fission-timer-name": "nightly",
        "x-forwarded-for": "192.0.2.1",
        "x-forwarded-host": "shop.example.com",
        "forwarded": "host=shop.example.com;",
    }


def test_the_routers_headers_are_added(site):
    seen = json.loads(view(site, "headers", "GET", ROUTED).text.lower().replace("%c3%a9", "%C3%A9"))
    assert seen.items() >= expected_headers(site).items()
    assert seen["x-fission-params-the-name"] == "a b+"
    assert "forged" not in seen.values()

    own = ["forwarded: host=first", "x-fission-params-id: 7"]
    direct = view(site, "headers", "GET", own).json()
    assert direct["X-Fission-Params-Id"] == "7"
    assert (direct["Forwarded"], direct["X-Fission-Full-Url"]) == ("host=first", "/?view=headers")
    assert "X-Forwarded-Host" not in direct


def test_any_client_reaches_the_router_by_fissions_names(site):
    assert view(site, "clients").json() == [
        "POST router.fission.svc/a 1",
        "POST router.fission.svc/a 2",
        "GET router.fission.svc.cluster.local:80/fission-function/b ",
        "GET router.fission/c?q ",
        "GET x/d ",
        "127.0.0.1",
    ]


def test_flask_is_imported_once_for_all_instances(template):
    for name in "one", "two":
        instance = template.fork(name)
        facts = {"importer": template.process.pid, "own": instance.pid, "new": []}
        assert view(instance, "process").json() == facts


def returning(text, name="main"):
    return f"def {name}():\n    return {text}\n"


@pytest.mark.parametrize(
    ("entrypoint", "files"),
    [
        ("shop.web.go", {"shop/web.py": returning("'found'", "go"), "main.py": "1 / 0"}),
        ("go", {"main.py": returning("'found'", "go"), "go.py": "1 / 0"}),
        ("", {"only.py": returning("'found'"), "requirements.txt": ""}),
        ("ignored.go", {"flask": "import flask\nasync " + returning("'found'", "go")}),
    ],
    ids=["splits-at-the-last-dot", "bare-is-in-main", "only-module", "lone-file-ignores-module"],
)
def test_entrypoints(serve, entrypoint, files):
    assert serve(files, **fields(handler=entrypoint)).call().text == "found"


def test_a_missing_entrypoint_fails_the_load_and_says_what_there_is(refuse):
    assert "has no function 'main'; it has: other" in refuse(returning(1, "other"), **fields())


def test_fastapi_calls_an_async_main_with_the_request(serve):
    api = serve(API, **fields("fission-fastapi", template=True)).fork()
    seen = api.call("PUT", "/docs", ROUTED).json()
    assert seen.items() >= (expected_headers(api) | {"method": "PUT", "path": "/docs"}).items()
    assert seen["x-fission-params-the_name"] == "a b+"
    assert "forged" not in seen.values()
    assert api.wait_for_log("INFO - was called") == api.slot.request_id

    form = api.call("POST", "/form", ["content-type: application/x-www-form-urlencoded"], b"item=a")
    assert (form.status, form.text) == (202, "a")
    broken = api.call("GET", "/broken")
    assert (broken.status, broken.headers["kaon-failure"]) == (500, "handler")
    assert "the cause" in broken.text
    assert api.call("PATCH").status == 405


def test_fastapi_calls_a_plain_function_too(serve):
    assert serve(API, **fields("fission-fastapi", "plain")).call().json()["path"] == "/"
