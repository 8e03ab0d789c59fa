"""What the event style gives in a compiled language. One function in functions/ serves it all."""

import base64
import datetime
import http.client
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import round_trips
from harness import REPOSITORY, connect, unique, wait_until

BUILD_SECONDS = 280
MULTIPART = 'multipart/form-data; boundary="a;b"'


def deploy(server, source, *flags, name=None, check=True):
    """Source is a path or a tree of files. Gives the name, and all that the command printed."""
    name = name or unique()
    path = server.write(source) if isinstance(source, dict) else source
    command = ["deploy", path, "--name", name, "--route", f"/{name}", *flags]
    result = server.cli(*command, check=check, timeout=BUILD_SECONDS)
    assert check or result.returncode == 1, result
    return name, result.stdout + result.stderr


def refuse(server, source, *flags, name=None):
    """Gives the message in the function's status."""
    name, _ = deploy(server, source, *flags, name=name, check=False)
    conditions = server.read(f"functions/{name}")["status"]["conditions"]
    return next(c["message"] for c in conditions if c["type"] == "Ready")


def logged(server, name, text):
    return wait_until(lambda: [e for e in server.logs(name) if text in e["text"]], what=text)


class Sampler:
    def __init__(self, server, file):
        self.server = server
        self.file = REPOSITORY / "tests/e2e/functions" / file
        self.name, _ = deploy(server, self.file, "--max", 1)

    def call(self, what, body=None, method="POST", headers=None):
        return self.server.request(method, f"/{self.name}/{what}", body, headers=headers)

    def data(self, content_type, body):
        return self.call("data", body, headers={"Content-Type": content_type})

    def logged(self, text):
        return logged(self.server, self.name, text)


class EventStyle:
    """A subclass names its runtime, and its module has the fixture `sampler`."""

    runtime = ""

    def test_the_starter_deploys(self, server):
        folder = server.home / unique()
        server.cli("init", self.runtime, folder)
        name, _ = deploy(server, folder)
        assert server.get(f"/{name}?name=you").json() == {"hello": "you"}

    def test_random_requests_come_back_as_they_were(self, server, sampler):
        round_trips.check(server, sampler.name)

    def test_request_line_parameters_and_repeats(self, server, sampler):
        route = unique()
        template = f"path=/{route}/{{id}}/request"
        server.cli("trigger", "set", route, "--type", "http", "--function", sampler.name, template)
        connection = connect(server.listen)
        connection.putrequest("PUT", f"/{route}/a%2Fb/request?q=x+y%26%C3%A9&t=a&t=b;c&e&odd=%zz%")
        for name, value in ("x", "1"), ("long", "x" * 10_000), ("X", "é"):
            connection.putheader(name, value.encode())
        connection.endheaders()
        *found, arrival = json.load(connection.getresponse())
        connection.close()

        query = {"q": ["x y&é"], "t": ["a", "b;c"], "e": [""], "odd": ["%zz%"]}
        assert found == ["PUT", f"/{route}/a%2Fb/request", query, "a/b", ["1", "é"]]
        arrival = datetime.datetime.strptime(arrival, "%Y-%m-%dT%H:%M:%S.%f%z")
        assert abs(arrival.timestamp() - time.time()) < 60

    def test_event_attributes_and_their_defaults(self, server, sampler):
        reply = sampler.call("attributes")
        source = f"/kaon/default/{sampler.name}"
        assert reply.json()[:3] == [reply.headers["Kaon-Request-Id"], source, "kaon.http"]
        assert reply.json()[-1] == 1

        headers = {"ce-id": "1", "ce-source": "/s", "ce-type": "t", "ce-subject": "a%20b+c"}
        headers |= {"ce-time": "then", "kaon-topic": "o", "kaon-key": "k", "kaon-attempt": "3"}
        reply = server.api("POST", f"functions/{sampler.name}/invoke/attributes", headers=headers)
        assert reply.json() == ["1", "/s", "t", "a b+c", "then", "o", "k", 3]

    def test_context(self, sampler):
        reply = sampler.call("context")
        function = [sampler.name, "default", 1, self.runtime, 256 << 20]
        assert reply.json() == [*function, sampler.name, reply.headers["Kaon-Request-Id"]]

    def test_heap_and_threads_fit_the_limits(self, sampler):
        cpus, heap = sampler.call("limits").json()
        assert cpus == 1
        assert 128 << 20 < heap < 230 << 20

    def test_a_child_process_gets_no_socket(self, sampler):
        listing = sampler.call("descriptors").text
        assert "1 -> pipe" in listing
        assert "socket" not in listing

    def test_data_follows_the_content_type(self, sampler):
        value = {"a": [1, -2.5e-3, None, 'é\n"\\\x01😀', 1 << 40, {}]}
        for content_type, body, expected in [
            ("application/json", json.dumps(value).encode(), value),
            ("Application/JSON; charset=utf-8", b"\xef\xbb\xbf \r\n[1]\r\n", [1]),
            ("application/cloudevents+json", b"true", True),
            ("application/json", b"", None),
            ("text/plain", "\ufeffé".encode(), "é"),
            ("text/csv; charset=ISO-8859-1", b"\xe9", "é"),
            ("text/csv; charset=windows-1252", b"\x80\x9f", "€Ÿ"),
            ("text/csv; charset=utf-16", "é".encode("utf-16"), "é"),
            ("application/x-www-form-urlencoded", b"a=1+2&a=%C3%A9", ["1 2", "é"]),
            ("image/png", b"\xff\x00", "/wA="),
        ]:
            assert sampler.data(content_type, body).json() == [expected], content_type

    def test_multipart_fields_and_files(self, sampler):
        content = b"\r\n--a\xff\r\n\r\n"
        body = (
            b'--a;b\r\nContent-Disposition: form-data; name="n"\r\n\r\n\xc3\xa9\r\n'
            b"--a;b\r\ncontent-disposition: form-data; name=n\r\n\r\n\r\n"
            b'--a;b\r\nContent-Disposition: form-data; filename="x; \\"\xc3\xa9\\"."; name="f"\r\n'
            b"Content-Type: image/png\r\n\r\n" + content + b"\r\n--a;b--\r\n"
        )
        expected = [["é", ""], 'x; "é".', "image/png", base64.b64encode(content).decode()]
        for preamble in b"", b"ignored\r\n":
            assert sampler.data(MULTIPART, preamble + body).json() == [expected]

    def test_a_malformed_body_is_the_callers_fault(self, sampler):
        bad_json = [b'{"a": ', b'{"a" 1}', b"[1] 2", b"[1,]", b"01", b'"\\x"', b"[" * 100_000]
        for content_type, body, cause in [
            *(("application/json", body, "application/json") for body in bad_json),
            ("text/plain; charset=klingon", b"x", "klingon"),
            ("multipart/form-data", b"x", "boundary"),
            (MULTIPART, b"--a;b\r\nContent-Disposition: form-data; name=n\r\n\r\nx", "incomplete"),
            (MULTIPART, b"--a;b\r\n\r\nx\r\n--a;b--", "no name"),
        ]:
            reply = sampler.data(content_type, body)
            assert (reply.status, reply.headers["Kaon-Error"]) == (400, None), reply
            assert cause in reply.text

    def test_a_body_is_read_into_the_functions_own_type(self, sampler):
        order = {"item": "tea", "count": 2}
        assert sampler.call("typed", {**order, "unknown": 1}).json() == order
        reply = sampler.call("typed", {"count": 2.5})
        assert reply.status == 400
        assert "count" in reply.text

    def test_return_values(self, sampler):
        for what, status, content_type, body in [
            ("text", 200, "text/plain; charset=utf-8", "é".encode()),
            ("bytes", 200, "application/octet-stream", b"\xff"),
            ("json", 200, "application/json", b'{"a":[1,"<b>"]}'),
            ("false", 200, "application/json", b"false"),
            ("nothing", 204, None, b""),
            ("created", 201, "application/json", b"[]"),
            ("unchanged", 304, None, b""),
            ("pieces", 200, "text/plain; charset=utf-8", b"onetwo"),
            ("file", 200, "application/octet-stream", b"x" * 200_000),
            (
                "lines",
                200,
                "application/x-ndjson",
                b'{"item":"a","count":1}\n{"item":"b","count":2}\n',
            ),
        ]:
            for method, expected in ("GET", body), ("HEAD", b""), ("GET", body):
                reply = sampler.call(what, method=method)
                assert (reply.status, reply.headers["Content-Type"]) == (status, content_type), what
                assert reply.body == expected

    def test_a_large_body_comes_back_intact(self, sampler):
        chunks = [os.urandom(size) for size in [1] * 100 + [70_000, 3_000_000, 15]]
        assert sampler.call("echo", b"".join(chunks)).body == b"".join(chunks)
        assert sampler.call("echo", iter(chunks)).body == b"".join(chunks)

    def test_reply_headers_cannot_frame_or_speak_for_the_platform(self, sampler):
        unwelcome = {"Content-Length": ["1"], "Kaon-Failure": ["handler"]}
        reply = sampler.call("headers", {"Content-Type": ["text/html"], **unwelcome})
        assert (reply.text, reply.headers.get_all("Content-Type")) == ("body", ["text/html"])
        for headers in {"x": ["a\r\nextra: 1"]}, {"x: a\r\nextra": ["1"]}, {"": ["1"]}:
            reply = sampler.call("headers", headers)
            assert (reply.headers["Kaon-Error"], reply.headers["extra"]) == ("handler", None)

    def test_a_failure_gives_a_trace_of_the_users_frames(self, server, sampler):
        lines = sampler.file.read_text().splitlines()
        line = next(n for n, text in enumerate(lines, 1) if '"broken"' in text)
        reply = server.api("GET", f"functions/{sampler.name}/invoke/throw")
        assert reply.headers["Kaon-Error"] == "handler"
        assert f"{sampler.file.name}:{line}" in reply.json()["trace"]
        assert reply.json()["trace"].count("\n\t") == 1, reply.text
        assert sampler.logged("broken")[0]["request"] == reply.headers["Kaon-Request-Id"]

        assert sampler.call("not-json").headers["Kaon-Error"] == "handler"
        assert sampler.logged("cannot be sent as JSON")

    def test_a_failure_is_reported_before_a_stream_and_cuts_it_after(self, sampler):
        assert sampler.call("early").headers["Kaon-Error"] == "handler"
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            sampler.call("late")
        assert sampler.logged("failed late")

    def test_a_stream_stops_when_the_caller_goes(self, server, sampler):
        connection = connect(server.listen)
        connection.request("GET", f"/{sampler.name}/endless")
        with connection.getresponse() as response:
            assert response.read(8) == b"moremore"
        connection.close()
        assert sampler.logged("cleaned up")[0]["request"] == response.headers["Kaon-Request-Id"]

    def test_overlapping_calls_keep_their_own_tags(self, server, sampler):
        """No call can go on until all have begun."""
        with ThreadPoolExecutor(8) as threads:
            replies = list(threads.map(sampler.call, ["meet"] * 8))
        ids = [reply.headers["Kaon-Request-Id"] for reply in replies]
        expected = {(id, kind, id) for id in ids for kind in ("plain", "second", "logger")}

        def found():
            entries = [e for e in server.logs(sampler.name) if e["text"][-32:] in ids]
            return {(e.get("request"), *e["text"].split()[-2:]) for e in entries}

        wait_until(lambda: len(found()) == len(expected))
        assert found() == expected

    def test_calling_another_function(self, sampler):
        trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
        reply = sampler.call(f"relay?to={sampler.name}@1", headers={"traceparent": trace})
        assert reply.json() == [{"item": "tea", "count": 2}, sampler.name, trace]
        assert sampler.call("relay?to=absent").text == "refused 404"
        assert sampler.call(f"relay?to={sampler.name}/invoke%3F%0D%0A").text.startswith("refused 4")
