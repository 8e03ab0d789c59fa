"""The wsgi style, and how both styles for web applications find theirs."""

import http.client

import pytest

WSGI = "def app(environ, start_response):\n    start_response('200 OK', [])\n    return [b'wsgi']\n"
ASGI = "async def app(scope, receive, send): pass"
EVENT = "def handler(event, context): pass"
AS_OBJECT = "class App:\n    def __call__(self, environ, start_response): pass\napp = App()"


@pytest.fixture
def language():
    return "python"


@pytest.fixture
def application(serve):
    """Serves an application, given its body."""

    def application(*lines, **fields):
        source = "import sys, time\ndef app(environ, start):\n    " + "\n    ".join(lines)
        return serve(source, style="wsgi", **fields)

    return application


@pytest.fixture
def describing(serve):
    source = """
        import json, wsgiref.validate
        def describe(environ, start_response):
            facts = {name: value for name, value in environ.items() if isinstance(value, str)}
            facts["body"] = environ["wsgi.input"].read(100).decode()
            facts["request"] = environ["kaon.context"].request_id
            start_response("200 OK", [("Content-Type", "application/json")])
            return [json.dumps(facts).encode()]
        app = wsgiref.validate.validator(describe)
        """
    return lambda **fields: serve(source, style="wsgi", **fields)


def test_the_environ_passes_the_standard_validator(describing):
    runtime = describing()
    headers = ["content-type: text/plain", "cookie: a=1", "cookie: b=2", "accept: x", "accept: y"]
    headers += ["x_forwarded_for: forged", "x-forwarded-for: ::1, ::2", "x-forwarded-proto: https"]
    environ = runtime.call("PUT", "/caf%C3%A9/a%20b?q=%20", headers, b"hello").json()
    expected = {
        "REQUEST_METHOD": "PUT",
        "SCRIPT_NAME": "",
        "PATH_INFO": "/café/a b".encode().decode("latin-1"),
        "QUERY_STRING": "q=%20",
        "CONTENT_TYPE": "text/plain",
        "CONTENT_LENGTH": "5",
        "HTTP_COOKIE": "a=1; b=2",
        "HTTP_ACCEPT": "x, y",
        "HTTP_X_FORWARDED_FOR": "::1, ::2",
        "REMOTE_ADDR": "::1",
        "SERVER_NAME": "test",
        "SERVER_PORT": "443",
        "wsgi.url_scheme": "https",
        "body": "hello",
        "request": runtime.slot.request_id,
    }
    assert {name: environ[name] for name in expected} == expected
    assert runtime.log() == []


def test_a_chunked_body_is_given_a_length(describing):
    slot = describing().slot
    head = slot.head("POST", "/", ["transfer-encoding: chunked"])
    slot.socket.sendall(head + b"2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n")
    environ = slot.reply().json()
    assert (environ["CONTENT_LENGTH"], environ["body"]) == ("5", "hello")
    assert "HTTP_TRANSFER_ENCODING" not in environ


def test_script_name_is_taken_off_the_path(describing):
    runtime = describing(env={"SCRIPT_NAME": "/shop/"})
    for target, inner in ("/shop/cart", "/cart"), ("/cart", "/cart"), ("/shopping", "/shopping"):
        environ = runtime.call("GET", target).json()
        assert (environ["SCRIPT_NAME"], environ["PATH_INFO"]) == ("/shop", inner)


def test_status_headers_and_write_reach_the_caller(application):
    runtime = application(
        "headers = [('Set-Cookie', 'a=1'), ('Set-Cookie', 'b=2'), ('Kaon-Failure', 'handler')]",
        "start('418 Teapot', headers)(b'tea')",
        "return [b'p', b'ot']",
    )
    for _ in range(2):
        reply = runtime.call()
        assert (reply.status, reply.text) == (418, "teapot")
        assert reply.headers.get_all("set-cookie") == ["a=1", "b=2"]
        assert "kaon-failure" not in reply.headers


def test_replies_without_a_body_leave_the_connection_usable(application):
    runtime = application(
        "start(environ['QUERY_STRING'] + ' Any', [('Content-Length', '3')])",
        "while True: yield b'ab'",
    )
    assert runtime.call("HEAD", "/?200").headers["content-length"] == "3"
    assert [runtime.call("GET", f"/?{n}").body for n in (204, 304, 200)] == [b"", b"", b"aba"]


def test_a_stream_is_sent_as_it_comes_and_closed_when_the_caller_goes(application):
    runtime = application(
        "start('200 OK', [])",
        "try:",
        "    while True: yield b'tick\\n'; time.sleep(0.01)",
        "finally: print('closed')",
    )
    response = runtime.slot.send().begin_reply()
    assert response.readline() == b"tick\n"
    response.close()
    runtime.slot.socket.close()
    assert runtime.wait_for_log("closed") == runtime.slot.request_id


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("start('200 OK', []); 1 / 0", "ZeroDivisionError"),
        ("start('200 OK', [('X', 'a\\r\\nb: c')])", "control character"),
        ("start('200 OK', [('X', 1)])", "must be str"),
        ("start('200 OK', []); start('200 OK', [])", "called twice"),
        ("start('200 OK', []); return ['text']", "bytes"),
        ("return [b'body']", "before it called start_response"),
    ],
)
def test_a_fault_before_the_reply_begins_is_a_handler_failure(application, line, cause):
    reply = application(line).call()
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert cause in reply.text


def test_an_error_page_replaces_a_reply_only_until_that_has_begun(application):
    runtime = application(
        "start('200 OK', [])",
        "yield environ['QUERY_STRING'].encode()",
        "try: 1 / 0",
        "except Exception: start('503 Sorry', [], sys.exc_info())",
        "yield b'sorry'",
    )
    reply = runtime.call()
    assert (reply.status, reply.text) == (503, "sorry")
    with pytest.raises(http.client.IncompleteRead):
        runtime.call("GET", "/?begun")
    runtime.wait_for_log("ZeroDivisionError")


def test_a_body_shorter_than_declared_cuts_the_connection(application):
    runtime = application("start('200 OK', [('Content-Length', '9')])", "return [b'short']")
    with pytest.raises(http.client.IncompleteRead):
        runtime.call()
    runtime.wait_for_log("4 bytes short")


def test_an_application_is_forked(serve):
    assert serve(WSGI, style="wsgi", template=True).fork().call().text == "wsgi"


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "print('a script')", "app.py": WSGI},
        {"wsgi.py": WSGI.replace("app", "application")},
        {"manage.py": "1 / 0", "shop/asgi.py": ASGI, "shop/wsgi.py": WSGI},
        {
            "app/__init__.py": "from .a import app as a\ndef create_app(): return a",
            "app/a.py": WSGI,
        },
        {"pyproject.toml": "", "src/shop/main.py": "from shop.a import *", "src/shop/a.py": WSGI},
        {"flaskr/__init__.py": "from .a import app", "flaskr/a.py": WSGI, "docs/conf.py": "1 / 0"},
    ],
)
def test_the_usual_application_is_found(serve, files):
    assert serve(files, style="wsgi").call().text == "wsgi"


@pytest.mark.parametrize(
    ("files", "style", "handler", "advice"),
    [
        ({"main.py": WSGI}, "event", "main.handler", "main.app is a WSGI application"),
        ({"main.py": AS_OBJECT}, "event", "main.app", "--style wsgi"),
        ({"main.py": ASGI}, "event", "main.app", "--style asgi"),
        ({"shop/wsgi.py": WSGI}, "event", "main.handler", "--style wsgi"),
        ({"app.py": ASGI}, "wsgi", "app.handler", "--style asgi"),
        ({"main.py": AS_OBJECT}, "asgi", "main:app", "--style wsgi"),
        ({"main.py": EVENT}, "asgi", "main.handler", "--style event"),
        (
            {"other.py": WSGI},
            "wsgi",
            "main.handler",
            "--handler FILE.NAME; the files are: other.py",
        ),
        ({"app.py": "pass\n1 / 0"}, "wsgi", "main.handler", 'app.py", line 2'),
    ],
)
def test_code_that_does_not_fit_is_told_what_to_do(refuse, files, style, handler, advice):
    assert advice in refuse(files, style=style, handler=handler)
