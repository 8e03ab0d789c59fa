"""Iterators as replies."""

import http.client
import socket
import time

import pytest

from harness import wait_until

pytestmark = pytest.mark.parametrize("kind", ["", "async "])


def test_each_item_is_sent_before_the_next_is_made(serve, kind):
    runtime = serve(
        f"""
        import os, time
        {kind}def handler(event, context):
            yield "one"
            while not os.path.exists("go"):
                time.sleep(0.01)
            yield from_bytes
            yield ""
            yield "three"
        from_bytes = b"two"
        """,
        f"""
        exports.handler = {kind}function* () {{
          yield "one";
          while (!require("fs").existsSync("go"));
          yield* [Buffer.from("two"), "", "three"];
        }};
        """,
        """
        def handler
          Enumerator.new do |out|
            out << "one"
            sleep 0.01 until File.exist?("go")
            out << "two".b << "" << "three"
          end
        end
        """,
    )
    response = runtime.slot.send().begin_reply()
    assert response.headers["content-type"] == "text/plain; charset=utf-8"
    assert response.read(3) == b"one"
    (runtime.root / "go").touch()
    assert response.read() == b"twothree"
    assert runtime.call("HEAD").body == b""
    assert runtime.call().text == "onetwothree"


def test_values_become_json_lines_under_the_given_status(serve, kind):
    runtime = serve(
        f"""
        {kind}def count(end):
            for n in range(end):
                yield {{"n": n}}
        def handler(event, context):
            return context.response(count(int(event.query["end"])), 201)
        """,
        f"""
        {kind}function* count(end) {{ for (let n = 0; n < end; n++) yield {{ n }}; }}
        exports.handler = (event, context) => context.response(count(event.query.end), 201);
        """,
        """
        def handler(event, context)
          context.response(event.query["end"].to_i.times.lazy.map { { n: _1 } }, 201)
        end
        """,
    )
    reply = runtime.call("GET", "/?end=2")
    assert (reply.status, reply.text) == (201, '{"n":0}\n{"n":1}\n')
    assert reply.headers["content-type"] == "application/x-ndjson"
    assert runtime.call("GET", "/?end=0").body == b""


def test_a_failure_is_reported_before_the_head_and_cuts_the_stream_after(serve, kind):
    runtime = serve(
        f"""
        {kind}def handler(event, context):
            if event.path == "/late":
                yield "one"
            raise ValueError("at " + event.path)
        """,
        f"""
        exports.handler = {kind}function* (event) {{
          if (event.path === "/late") yield "one";
          throw new Error("at " + event.path);
        }};
        """,
        """
        def handler(event)
          Enumerator.new do |out|
            out << "one" if event.path == "/late"
            raise "at #{event.path}"
          end
        end
        """,
    )
    assert runtime.call("GET", "/early").headers["kaon-failure"] == "handler"
    with pytest.raises(http.client.IncompleteRead):
        runtime.call("GET", "/late")
    assert runtime.wait_for_log("at /late") == runtime.slot.request_id


def endless(serve, kind):
    return serve(
        f"""
        {kind}def handler(event, context):
            try:
                for _ in range(100_000):
                    print("made")
                    yield "x" * 10_000
            finally:
                print("cleaned up")
        """,
        f"""
        exports.handler = {kind}function* () {{
          try {{
            for (let n = 0; n < 100_000; n++) yield (console.log("made"), "x".repeat(10_000));
          }} finally {{
            console.log("cleaned up");
          }}
        }};
        """,
        """
        def handler
          Enumerator.new do |out|
            100_000.times { puts "made"; out << "x" * 10_000 }
          ensure
            puts "cleaned up"
          end
        end
        """,
    )


def test_a_stream_waits_for_its_reader_and_stops_when_the_caller_goes(serve, kind):
    runtime = endless(serve, kind)
    slot = runtime.slot.send()
    wait_until(runtime.log)
    time.sleep(0.2)
    slot.socket.shutdown(socket.SHUT_WR)
    while slot.socket.recv(1 << 20):
        pass
    assert runtime.wait_for_log("cleaned up") == slot.request_id
    assert len(runtime.log()) < 1000
