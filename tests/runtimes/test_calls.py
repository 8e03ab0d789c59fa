"""What a handler is given, and what becomes of what it returns."""

import datetime
import json
import os
import re
import socket
import time

import pytest

JSON = ["content-type: application/json"]
MULTIPART = ['content-type: multipart/form-data; boundary="a;b"']


def test_request_line_and_parameters(returning):
    runtime = returning("[event.method, event.path, event.query, event.params]")
    reply = runtime.call(
        "PUT", "/a%2Fb?q=x+y%26%C3%A9&empty&odd=%zz%&url=a?b=c", ["kaon-params: name=q1%2Freport"]
    )
    query = {"q": "x y&é", "empty": "", "odd": "%zz%", "url": "a?b=c"}
    assert reply.json() == ["PUT", "/a%2Fb", query, {"name": "q1/report"}]


def test_repeated_values_can_all_be_read(returning):
    runtime = returning(
        "[event.query.getlist('t'), event.headers.getlist('x'), event.headers['X'],"
        " event.headers['cookie']]",
        "[event.query.t, event.headersDistinct.x, event.headers.x, event.headers.cookie]",
        "[event.query.all('t'), event.headers.all('x'), event.headers['X'],"
        " event.headers[:cookie]]",
    )
    reply = runtime.call("GET", "/?t=a&t=b", ["x: 1", "cookie: a=1", "x: é", "cookie: b=2"])
    assert reply.json() == [["a", "b"], ["1", "é"], "1, é", "a=1; b=2"]


def test_event_attributes_and_their_defaults(returning):
    names = ["id", "source", "type", "subject", "topic", "key", "attempt", "time"]
    runtime = returning(f"[{', '.join(f'event.{name}' for name in names)}]")

    *found, arrival = runtime.call().json()
    assert found == [runtime.slot.request_id, "/kaon/shop/greet", "kaon.http", None, None, None, 1]
    arrival = datetime.datetime.strptime(arrival, "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(arrival.timestamp() - time.time()) < 60
    assert runtime.call(headers=["kaon-trigger: web"]).json()[1] == "/kaon/shop/web"

    headers = ["ce-id: 1", "ce-source: /s", "ce-type: t", "ce-subject: a%20b+c", "ce-time: then"]
    reply = runtime.call(headers=[*headers, "kaon-topic: o", "kaon-key: k", "kaon-attempt: 3"])
    assert reply.json() == ["1", "/s", "t", "a b+c", "o", "k", 3, "then"]


def test_context(returning):
    shared = "context.namespace, context.revision, context.runtime, context.trigger"
    runtime = returning(
        f"[{shared}, context.function_name, context.memory_limit, context.request_id,"
        " round(context.deadline * 1000)]",
        f"[{shared}, context.functionName, context.memoryLimit, context.requestId,"
        " context.deadline]",
        f"[{shared}, context.function_name, context.memory_limit, context.request_id,"
        " (context.deadline.to_r * 1000).to_i]",
    )
    found = runtime.call(headers=["kaon-trigger: web"]).json()
    assert found[:6] == ["shop", 7, "any", "web", "greet", 1 << 28]
    assert found[6:] == [runtime.slot.request_id, runtime.slot.deadline]


def test_data_follows_the_content_type(returning):
    runtime = returning("[event.data]")
    for content_type, body, expected in [
        ("application/json", b'{"a": [1, 2.5, null, "\\u00e9"]}', {"a": [1, 2.5, None, "é"]}),
        ("Application/JSON; charset=utf-8", b"\xef\xbb\xbf \r\n[1]\r\n", [1]),
        ("application/cloudevents+json", b"true", True),
        ("application/json", b"", None),
        ("text/plain", "\ufeffé".encode(), "é"),
        ("text/csv; charset=ISO-8859-1", b"\xe9", "é"),
        ("application/x-www-form-urlencoded", b"a=1+2&b=%C3%A9", {"a": "1 2", "b": "é"}),
    ]:
        reply = runtime.call("POST", "/", [f"content-type: {content_type}"], body)
        assert reply.json() == [expected], content_type


def test_data_of_another_type_is_the_bytes(returning):
    runtime = returning("event.data")
    for headers in [], ["content-type: image/png"]:
        assert runtime.call("POST", "/", headers, b"\xff\x00").body == b"\xff\x00"


def test_multipart_fields_and_files(returning):
    runtime = returning(
        "[event.data.getlist('n'), (f := event.data['f']).filename, f.content_type, f.body.hex()]",
        "[event.data.n, event.data.f.filename, event.data.f.contentType,"
        " event.data.f.body.toString('hex')]",
        "[event.data.all('n'), (f = event.data['f']).filename, f.content_type,"
        " f.body.unpack1('H*')]",
    )
    content = b"\r\n--a\xff\r\n\r\n"
    body = (
        b'--a;b\r\nContent-Disposition: form-data; name="n"\r\n\r\n\xc3\xa9\r\n'
        b"--a;b\r\ncontent-disposition: form-data; name=n\r\n\r\n\r\n"
        b'--a;b\r\nContent-Disposition: form-data; filename="x; \\"\xc3\xa9\\".png"; name="f"\r\n'
        b"Content-Type: image/png\r\n\r\n" + content + b"\r\n--a;b--\r\n"
    )
    for preamble in b"", b"ignored\r\n":
        reply = runtime.call("POST", "/", MULTIPART, preamble + body)
        assert reply.json() == [["é", ""], 'x; "é".png', "image/png", content.hex()]


def test_a_malformed_body_is_the_callers_fault(returning):
    runtime = returning("[event.data]")
    for headers, body, cause in [
        (JSON, b'{"a": ', "application/json"),
        (JSON, b'{"a" 1}', "application/json"),
        (JSON, b"[1] 2", "application/json"),
        (JSON, b"[" * 100_000, "application/json"),
        (["content-type: text/plain; charset=klingon"], b"x", "klingon"),
        (["content-type: multipart/form-data"], b"x", "boundary"),
        (MULTIPART, b"--a;b\r\nContent-Disposition: form-data; name=n\r\n\r\ncut", "incomplete"),
        (MULTIPART, b"--a;b\r\n\r\nx\r\n--a;b--", "no name"),
    ]:
        reply = runtime.call("POST", "/", headers, body)
        assert (reply.status, reply.headers["kaon-failure"]) == (400, None), reply
        assert cause in reply.text


def test_a_body_is_not_parsed_unless_asked_for(returning):
    assert returning("event.body").call("POST", "/", JSON, b"{").body == b"{"


@pytest.mark.parametrize(
    ("expressions", "status", "content_type", "body"),
    [
        (["'é'"], 200, "text/plain; charset=utf-8", "é".encode()),
        (["''"], 200, "text/plain; charset=utf-8", b""),
        (["b'\\xff'", "Buffer.from([255])", "255.chr"], 200, "application/octet-stream", b"\xff"),
        (["{'a': [1, 'b']}"], 200, "application/json", b'{"a":[1,"b"]}'),
        (["0"], 200, "application/json", b"0"),
        (["False", "false", "false"], 200, "application/json", b"false"),
        (["None", "undefined", "nil"], 204, None, b""),
        (["context.response([], 201)"], 201, "application/json", b"[]"),
        (["context.response()"], 200, None, b""),
        (["context.response('unsent', 304)"], 304, None, b""),
        (["context.response('a', 404, {'Content-Type': 'text/html'})"], 404, "text/html", b"a"),
    ],
)
def test_return_values(returning, expressions, status, content_type, body):
    runtime = returning(*expressions)
    for method, expected in ("GET", body), ("HEAD", b""), ("GET", body):
        reply = runtime.call(method)
        assert (reply.status, reply.body) == (status, expected)
        assert reply.headers.get_all("content-type") == ([content_type] if content_type else None)


def test_reply_headers_repeat_but_cannot_frame_or_speak_for_the_platform(returning):
    runtime = returning("context.response('body', 200, event.data)")
    unwelcome = {"Content-Length": 1, "Transfer-Encoding": "chunked", "Kaon-Failure": "handler"}
    as_dict = {"Set-Cookie": ["a=1", "b=2"], "x-none": None, **unwelcome}
    as_pairs = [["Set-Cookie", "a=1"], ["Set-Cookie", "b=2"], *unwelcome.items()]
    for headers in as_dict, as_pairs:
        reply = runtime.call("POST", "/", JSON, json.dumps(headers).encode())
        assert reply.headers.get_all("set-cookie") == ["a=1", "b=2"]
        names = {*map(str.lower, reply.headers)} - {"kaon-reply-to"}
        assert names == {"set-cookie", "content-type", "content-length"}
        assert reply.text == "body"


def test_a_handler_cannot_split_its_reply(returning):
    runtime = returning("context.response('', event.data[0], event.data[1])")
    for status, headers in [
        (200, {"x": "a\r\nevil: 1"}),
        (200, {"x": ["fine", "a\nevil: 1"]}),
        (200, {"x": "\0"}),
        (200, {"x: a\r\nevil": "1"}),
        (200, {"x\n": "1"}),
        (200, {"": "1"}),
        ("200 OK\r\nevil: 1", {}),
        (101, {}),
    ]:
        reply = runtime.call("POST", "/", JSON, json.dumps([status, headers]).encode())
        assert (reply.headers["kaon-failure"], reply.headers["evil"]) == ("handler", None)


def test_a_large_body_comes_back_intact(returning):
    body = os.urandom(32 << 20)
    assert returning("event.body").call("POST", body=body).body == body


def test_requests_may_arrive_in_any_pieces(returning):
    slot = returning("event.body").slot
    for framing, body in [
        ("content-length: 12", b"hello\r\n0\r\n\r\n"),
        ("transfer-encoding: chunked", b"2\r\nhe\r\na\r\nllo\r\n0\r\n\r\n\r\n0\r\n\r\n"),
    ]:
        for byte in slot.head("POST", "/", [framing]) + body:
            slot.socket.sendall(bytes([byte]))
            time.sleep(0.001)
        assert slot.reply().body == b"hello\r\n0\r\n\r\n"


def test_chunks_of_every_size(returning):
    slot = returning("event.body").slot
    chunks = [os.urandom(size) for size in [1] * 50_000 + [70_000, 3_000_000, 15]]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    slot.socket.sendall(slot.head("POST", "/", ["transfer-encoding: chunked"]) + framed)
    assert slot.reply().body == b"".join(chunks)


@pytest.mark.parametrize("framing", ["content-length: 100", "transfer-encoding: chunked"])
def test_an_incomplete_call_is_dropped(returning, framing):
    runtime = returning("'called'")
    slot = runtime.connect()
    slot.socket.sendall(slot.head("POST", "/", [framing]) + b"5\r\nab")
    slot.socket.shutdown(socket.SHUT_WR)
    assert slot.socket.recv(100) == b""
    assert runtime.call().text == "called"


def test_a_slot_stays_open_until_its_abandoned_call_ends(serve):
    runtime = serve(
        "import time\ndef handler(): time.sleep(0.2); print('ended')",
        "exports.handler = () => new Promise((r) => setTimeout(r, 200, 'ended')).then(console.log)",
        "def handler; sleep 0.2; puts 'ended'; end",
    )
    runtime.slot.send().socket.shutdown(socket.SHUT_WR)
    while runtime.slot.socket.recv(1000):
        pass
    assert [text for _, text in runtime.log()] == ["ended"]


@pytest.mark.parametrize("kind", ["", "async "])
def test_an_exception_gives_a_trace_of_the_users_frames(serve, kind):
    runtime = serve(
        f"{kind}def handler(event, context):\n    raise OSError('broken')",
        f"exports.handler = {kind}() => {{\n  throw new Error('broken');\n}};",
        "def handler\n  raise NotImplementedError, 'broken'\nend",
    )
    for _ in range(2):
        reply = runtime.call()
        assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
        frames = re.findall(r"^ +(?:File|at|from) .*", reply.text, re.MULTILINE)
        assert len(frames) == 1, reply.text
        assert re.search(r'(main\.py", line |index\.js:|main\.rb:)2', frames[0])
    assert runtime.wait_for_log("broken")


def test_a_value_that_is_not_json_is_a_failure(returning):
    reply = returning("object()", "() => {}", "Object.new").call()
    assert reply.headers["kaon-failure"] == "handler"
    assert "cannot be sent as JSON" in reply.text


def test_a_failed_allocation_is_out_of_memory(start, language):
    runtime = start(address_space=3 << 30)
    source = {
        "python": "def handler(): return len(bytes(4_000_000_000))",
        "node": "exports.handler = () => Buffer.alloc(4_000_000_000).length",
        "ruby": "def handler = ('x' * 4_000_000_000).size",
    }
    runtime.load(source[language])
    assert runtime.call().headers["kaon-failure"] == "out-of-memory"


@pytest.mark.parametrize("concurrency", [1, 2])
def test_exit_ends_the_instance(serve, concurrency):
    runtime = serve(
        "def handler(): exit(3)",
        "exports.handler = () => process.exit(3)",
        "def handler = exit(3)",
        concurrency=concurrency,
    )
    runtime.slot.send()
    assert runtime.process.wait(10) == 3
