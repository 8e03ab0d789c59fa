"""context.call, against a router that the test plays."""

import http.server
import socketserver
import threading

import pytest

REPLIES = {
    "text": b"200 \r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nhi",
    "chunks": b"200 \r\ncontent-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n"
    b"2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n",
    "nothing": b"204 \r\n\r\n",
    "deep": b"508 \r\nKaon-Error: too-deep\r\ncontent-length: 4\r\n\r\nloop",
    "cut": b"200 \r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n",
    "garbled": b"200 \r\ncontent-type: application/json\r\ncontent-length: 1\r\n\r\n{",
}

HANDLER = """
import asyncio, kaon

{prefix}def handler(event, context):
    try:
        return [{wait}context.call(event.query["name"], event.data or None)]
    except kaon.CallError as error:
        return [error.status, error.kind, error.body.decode(), str(error)]
"""


class Router(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.path, self.headers, body))
        name = self.path.split("/")[-2].partition("@")[0]
        if name == "meet":
            self.server.meeting.wait(20)
        elif name == "silent":
            self.rfile.read()
            return
        self.wfile.write(b"HTTP/1.1 " + REPLIES.get(name, REPLIES["text"]))


@pytest.fixture
def language():
    return "python"


@pytest.fixture
def router(tmp_path):
    with socketserver.ThreadingUnixStreamServer(str(tmp_path / "s"), Router) as router:
        router.daemon_threads = True
        router.requests, router.meeting = [], threading.Barrier(3)
        router.access = {"socket": router.server_address, "token": "secret"}
        threading.Thread(target=router.serve_forever, args=[0.01]).start()
        yield router
        router.shutdown()


@pytest.fixture(params=[("", ""), ("async ", "await ")], ids=["sync", "async"])
def caller(request, serve, router):
    prefix, wait = request.param
    return serve(HANDLER.format(prefix=prefix, wait=wait), call=router.access)


def test_a_call_carries_the_identity_deadline_and_trace(caller, router):
    headers = ["content-type: application/json", "kaon-depth: 2", "traceparent: 00-1", "x-own: 1"]
    assert caller.call("POST", "/?name=text@3", headers, b'{"a": 1}').json() == ["hi"]
    [(path, sent, body)] = router.requests
    assert (path, body) == ("/v1/namespaces/shop/functions/text@3/invoke", b'{"a":1}')
    assert sent["content-type"] == "application/json"
    assert sent["authorization"] == "Bearer secret"
    assert sent["kaon-deadline"] == str(caller.slot.deadline)
    assert (sent["kaon-depth"], sent["traceparent"], sent["x-own"]) == ("2", "00-1", None)


def test_replies_are_decoded_or_raised(caller):
    def call(name):
        return caller.call("GET", f"/?name={name}")

    assert call("chunks").json() == [[1]]
    assert call("nothing").json() == [None]
    assert call("deep").json() == [508, "too-deep", "loop", "deep answered 508 (too-deep): loop"]
    for name, cause in ("cut", "cut short"), ("garbled", "not valid"), ("a/b", "not a function's"):
        reply = call(name)
        assert (reply.status, cause in reply.text) == (500, True)


def test_the_wait_ends_soon_after_the_deadline(caller):
    slot = caller.slot
    head = slot.head("GET", "/?name=silent")
    slot.socket.sendall(head.replace(b"%d" % slot.deadline, b"%d" % (slot.deadline - 30_800)))
    assert "TimeoutError: the deadline passed before silent answered" in slot.reply().text


def test_async_calls_overlap(serve, router):
    source = """
        import asyncio
        async def handler(event, context):
            return await asyncio.gather(*(context.call("meet") for _ in range(3)))
        """
    assert serve(source, call=router.access).call().json() == ["hi"] * 3
