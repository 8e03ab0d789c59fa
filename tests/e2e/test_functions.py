"""The function interface in both languages, through the whole platform."""

import datetime
import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import connect, scaled, wait_until


@pytest.fixture(params=["python", "node"])
def deploy(request, server):
    """deploy(PYTHON, NODE, flags...) deploys the one that this run of the test is for."""

    def deploy(python, node, *flags):
        if request.param == "python":
            return server.deploy(python, *flags)
        return server.deploy(node, *flags, file="index.js")

    deploy.runtime = request.param
    return deploy


def find_log(server, name, text, timeout=10):
    def find():
        return next((entry for entry in server.logs(name) if text in entry["text"]), None)

    return wait_until(find, timeout, f"{text!r} in the log")


def test_the_event_and_context_describe_the_call(server, deploy):
    name = deploy(
        """
        import time
        def handler(e, c):
            return {
                "event": [e.method, e.path, e.query["q"], e.headers["x-thing"], e.data, e.attempt],
                "cloud": [e.id, e.source, e.type],
                "context": [c.function_name, c.namespace, c.revision, c.runtime, c.memory_limit,
                            c.trigger, c.request_id],
                "left": c.deadline - time.time(),
            }
        """,
        """
        exports.handler = async (e, c) => ({
          event: [e.method, e.path, e.query.q, e.headers["x-thing"], e.data, e.attempt],
          cloud: [e.id, e.source, e.type],
          context: [c.functionName, c.namespace, c.revision, c.runtime, c.memoryLimit,
                    c.trigger, c.requestId],
          left: (c.deadline - Date.now()) / 1000,
        });
        """,
        *("--timeout", "100s", "--memory", "200Mi"),
    )
    reply = server.post(f"/{name}/a%20b?q=%C3%A9", {"n": 1}, headers={"X-Thing": "1", "ce-id": "x"})
    found, request_id = reply.json(), reply.headers["kaon-request-id"]
    assert found["event"] == ["POST", f"/{name}/a%20b", "é", "1", {"n": 1}, 1]
    assert found["cloud"] == [request_id, f"/kaon/default/{name}", "kaon.http"]
    assert found["context"] == [name, "default", 1, deploy.runtime, 200 << 20, name, request_id]
    assert 50 < found["left"] <= 100.1


def test_f01_an_uploaded_image_comes_back_unchanged(server, deploy):
    """A form has a 300 KB image and a text field. The handler reads both, and returns the image."""
    name = deploy(
        """
        def handler(event, context):
            image = event.data["image"]
            headers = {"Content-Type": image.content_type, "X-Title": event.data["title"]}
            return context.response(image.body, 200, headers)
        """,
        """
        exports.handler = ({ data: { image, title } }, context) => {
          const headers = { "Content-Type": image.contentType, "X-Title": title };
          return context.response(image.body, 200, headers);
        };
        """,
    )
    image = b"\x89PNG\r\n\x1a\n" + os.urandom(300_000) + b"\r\n--"
    form = (
        b'--edge-of-part\r\nContent-Disposition: form-data; name="title"\r\n\r\nA cat\r\n'
        b'--edge-of-part\r\nContent-Disposition: form-data; name="image"; filename="cat.png"\r\n'
        b"Content-Type: image/png\r\n\r\n" + image + b"\r\n--edge-of-part--\r\n"
    )
    headers = {"Content-Type": "multipart/form-data; boundary=edge-of-part"}
    for body in form, iter([form[:1000], form[1000:]]):
        reply = server.post(f"/{name}", body, headers=headers)
        assert (reply.headers["content-type"], reply.headers["x-title"]) == ("image/png", "A cat")
        assert hashlib.sha256(reply.body).digest() == hashlib.sha256(image).digest()


def test_each_kind_of_result_reaches_the_caller(server, deploy):
    name = deploy(
        """
        def handler(event, context):
            return {"text": "é", "bytes": b"\\xff", "json": [1], "stream": iter(["a", "b"]),
                    "status": context.response("gone", 410)}.get(event.query["kind"])
        """,
        """
        exports.handler = (event, context) => ({
          text: "é", bytes: Buffer.from([255]), json: [1], stream: ["a", "b"].values(),
          status: context.response("gone", 410),
        })[event.query.kind];
        """,
    )
    text = "text/plain; charset=utf-8"
    connection = connect(server.listen)
    for kind, status, content_type, body in [
        ("text", 200, text, "é".encode()),
        ("bytes", 200, "application/octet-stream", b"\xff"),
        ("json", 200, "application/json", b"[1]"),
        ("stream", 200, text, b"ab"),
        ("status", 410, text, b"gone"),
        ("nothing", 204, None, b""),
    ]:
        for method, expected in ("HEAD", b""), ("GET", body):
            connection.request(method, f"/{name}?kind={kind}")
            reply = connection.getresponse()
            assert (reply.status, reply.headers["content-type"]) == (status, content_type)
            assert reply.read() == expected
    connection.close()


def test_a_trace_is_for_the_owner_and_not_the_public(server, deploy):
    name = deploy(
        "def handler(event, context):\n    raise ValueError('private detail')",
        "exports.handler = async () => {\n  throw new Error('private detail');\n};",
    )
    reply = server.get(f"/{name}")
    assert (reply.status, reply.headers["kaon-error"]) == (500, "handler")
    assert "private detail" not in reply.text
    assert find_log(server, name, "private detail")["request"] == reply.headers["kaon-request-id"]

    result = server.cli("call", name, check=False)
    assert result.returncode == 1
    assert "private detail" in result.stdout + result.stderr


def test_overlapping_calls_log_under_their_own_ids(server, deploy):
    name = deploy(
        """
        import asyncio
        async def handler(event, context):
            await asyncio.sleep(0.1)
            print("call", context.request_id)
        """,
        """
        exports.handler = async (event, context) => {
          await new Promise((resolve) => setTimeout(resolve, 100));
          console.log("call", context.requestId);
        };
        """,
        *("--concurrency", 8, "--max", 1),
    )
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(server.get, [f"/{name}"] * 8))
    for request_id in (reply.headers["kaon-request-id"] for reply in replies):
        assert find_log(server, name, f"call {request_id}")["request"] == request_id


def test_f20_an_unflushed_line_outlives_a_timeout(server, deploy):
    """A handler prints without flushing and then hangs. The line shows promptly, with its time
    and request id, and is still there once the instance has been removed."""
    name = deploy(
        "import time\ndef handler():\n    print('last words')\n    time.sleep(600)",
        "exports.handler = () => new Promise(() => console.log('last words'));",
        *("--timeout", f"{scaled(3):g}s"),
    )
    with ThreadPoolExecutor() as threads:
        call = threads.submit(server.get, f"/{name}")
        entry = find_log(server, name, "last words")
        assert not call.done()
        assert [i["id"] for i in server.activity(name)["instances"]] == [entry["instance"]]
    reply = call.result()
    assert (reply.status, reply.headers["kaon-error"]) == (504, "timeout")
    assert entry["request"] == reply.headers["kaon-request-id"]
    written = datetime.datetime.fromisoformat(entry["time"].replace("Z", "+00:00"))
    assert abs(written.timestamp() - time.time()) < scaled(30)

    def instance_has_gone():
        return entry["instance"] not in [i["id"] for i in server.activity(name)["instances"]]

    wait_until(instance_has_gone)
    assert "last words" in server.cli("logs", name, "--request", entry["request"]).stdout


def test_node_may_return_a_web_response(server):
    source = """
        const headers = [["Set-Cookie", "a=1"], ["Set-Cookie", "b=2"]];
        exports.handler = () => Response.json({ made: true }, { status: 201, headers });
    """
    reply = server.get("/" + server.deploy(source, file="index.js"))
    assert (reply.status, reply.json()) == (201, {"made": True})
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.headers.get_all("Set-Cookie") == ["a=1", "b=2"]
