"""Programs that serve HTTP by themselves."""

import os
import re
import time
from http.client import IncompleteRead

import pytest

from harness import REPOSITORY
from manual import apply_example
from native_support import as_on_windows, at_once, logged, refusal

SERVER = ("--runtime", "server")

# Takes $PORT, or with the argument `inherit` its descriptor. The last part of the path says how to
# behave. Each reply is the request's body, and tells how many requests came before.
QUIRKY = r"""
    import itertools, os, socket, sys, threading, time

    if sys.argv[1:] == ["inherit"]:
        assert (os.environ["LISTEN_FDS"], os.environ["LISTEN_PID"]) == ("1", str(os.getpid()))
        listener = socket.socket(fileno=3)
    else:
        listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])), backlog=1)
    counter = itertools.count()

    def serve(connection, file):
        while line := file.readline():
            quirk = line.split()[1].decode().rpartition("/")[2]
            headers = dict(h.split(b": ", 1) for h in iter(file.readline, b"\r\n"))
            length = int(headers.get(b"content-length", 0))
            facts = f"x-count: {next(counter)}\r\nx-family: {listener.family.name}\r\n".encode()
            head = b"HTTP/1.1 200 OK\r\n%bcontent-length: %d\r\n\r\n" % (facts, length)
            if quirk == "refuse":
                return connection.sendall(b"HTTP/1.1 413 No\r\ncontent-length: 2\r\n\r\nno")
            body = file.read(length)
            if quirk == "old":
                return connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)
            if quirk == "cut":
                return connection.sendall(head + body[:1])
            if quirk == "garbage":
                return connection.sendall(b"hello\r\n\r\n")
            if quirk == "silent":
                return
            if quirk == "exit":
                print("last words", file=sys.stderr)
                os._exit(3)
            if quirk == "interim":
                connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
            connection.sendall(head + body)
            if quirk == "close":
                time.sleep(0.002)
                return connection.shutdown(socket.SHUT_WR)

    def attend(connection):
        with connection, connection.makefile("rb") as file:
            serve(connection, file)

    while True:
        threading.Thread(target=attend, args=[listener.accept()[0]]).start()
"""


@pytest.fixture(scope="module")
def quirky(shared_server):
    return shared_server.deploy(QUIRKY, *SERVER, "--max", "1", file="quirky.py")


def test_pythons_own_server_under_load(server):
    files = {
        "index.html": "<p>static",
        "Procfile": as_on_windows("web: python3 -m http.server $PORT\n"),
    }
    name = server.deploy(files, "--max", "1", route=False)
    replies = at_once(200, lambda _: server.api("GET", f"functions/{name}/invoke/"), threads=32)
    assert {(reply.status, reply.text) for reply in replies} == {(200, "<p>static")}
    reply = server.api("HEAD", f"functions/{name}/invoke/")
    assert reply.headers["Content-Length"] == "9"
    assert logged(server, name, '"HEAD / HTTP/1.1" 200')


@pytest.mark.parametrize("quirk", ["plain", "old", "close", "interim"])
def test_no_call_fails_however_the_program_ends_connections(server, quirky, quirk):
    replies = at_once(60, lambda n: server.post(f"/{quirky}/{quirk}", str(n)), threads=3)
    assert [reply.text for reply in replies] == [str(n) for n in range(60)]


def test_large_and_chunked_bodies(server, quirky):
    body = os.urandom(8 << 20)
    assert server.post(f"/{quirky}/plain", body).body == body
    assert server.post(f"/{quirky}/old", iter([body, b"end"])).body == body + b"end"
    assert server.post(f"/{quirky}/refuse", body).status == 413
    assert server.post(f"/{quirky}/plain", "next").text == "next"


def test_a_call_that_the_program_drops_fails_alone_and_is_not_repeated(server, quirky):
    before = int(server.get(f"/{quirky}/plain").headers["x-count"])
    for quirk, message in ("silent", "without a reply"), ("garbage", "not valid HTTP"):
        assert server.post(f"/{quirky}/{quirk}", "x").headers["Kaon-Error"] == "handler"
        assert logged(server, quirky, message)
    with pytest.raises((IncompleteRead, ConnectionError)):
        server.post(f"/{quirky}/cut", "whole")
    assert int(server.get(f"/{quirky}/plain").headers["x-count"]) == before + 4


def test_the_instance_ends_with_the_program(server, quirky):
    assert server.get(f"/{quirky}/exit").headers["Kaon-Error"] == "crashed"
    assert logged(server, quirky, "last words")
    assert server.get(f"/{quirky}/plain").status == 200


def test_a_server_that_drops_idle_connections(server):
    source = """
        const server = require("http").createServer((request, reply) => request.pipe(reply));
        server.on("connection", (socket) => socket.on("data", () => {
          clearTimeout(socket.idle);
          socket.idle = setTimeout(() => socket.destroy(), 300);
        }));
        server.listen(process.env.PORT, "localhost");
    """
    name = server.deploy(source, *SERVER, file="server.js")
    for pause in 0, 0.2, 0.29, 0.3, 0.31:
        time.sleep(pause)
        assert server.post(f"/{name}", "again").text == "again"


@pytest.mark.parametrize(("style", "family"), [("port", "AF_INET"), ("socket", "AF_UNIX")])
def test_an_inherited_socket(server, style, family):
    flags = ["--style", style, "--handler", 'quirky.py "inherit"', "--max", "1"]
    name = server.deploy(QUIRKY, *SERVER, *flags, file="quirky.py")
    for _ in "this instance", "and the next":
        for quirk in "plain", "old", "plain":
            reply = server.post(f"/{name}/{quirk}", quirk)
            assert (reply.status, reply.text) == (200, quirk)
        assert reply.headers["x-family"] == family
        assert server.get(f"/{name}/exit").headers["Kaon-Error"] == "crashed"


@pytest.mark.sandbox
def test_a_program_on_a_port_has_a_network_namespace_of_its_own(server):
    source = """
        import http.server, os
        class Tell(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + os.readlink(b"/proc/self/ns/net"))
        http.server.HTTPServer(("", int(os.environ["PORT"])), Tell).serve_forever()
    """
    name = server.deploy(source, *SERVER, "--network", "host")
    assert server.get(f"/{name}").text.startswith("net:")
    assert server.get(f"/{name}").text != os.readlink("/proc/self/ns/net")


def test_a_program_that_does_not_serve_fails_the_deploy(server):
    for style in "port", "socket":
        said = refusal(server, {"main.py": b"\nimport absent"}, *SERVER, "--style", style)
        assert "main.py exited with status 1 before it served" in said
        assert 'main.py", line 2' in said

    elsewhere = "use Socket; socket(S, AF_INET, SOCK_STREAM, 0); listen(S, 1); sleep 60"
    said = refusal(server, {"main.pl": elsewhere}, *SERVER, "--load-timeout", "3s")
    assert "did not serve within the loadTimeout of 3s" in said
    assert "$PORT" in said
    assert re.search(r"It listens on \d+;", said), said


def test_a_fixed_port(server):
    port = server.listen.rpartition(":")[2]
    flags = [*SERVER, "--env", f"PORT={port}"]
    assert f"the port {port} is taken" in refusal(server, {"main.py": QUIRKY}, *flags)
    source = QUIRKY.replace('os.environ["PORT"]', port)
    name = server.deploy(source, *flags, "--network", "none")
    assert server.post(f"/{name}", "fixed").text == "fixed"


@pytest.mark.toolchain
def test_the_rust_example(server):
    apply_example(server, "hello/rust")
    assert server.get("/hello-rust").text == "hello, world\n"
    assert server.post("/hello-rust", "Ferris").text == "hello, Ferris\n"


@pytest.mark.toolchain
def test_a_crate_is_fetched_and_compiled_once(server):
    example = REPOSITORY / "examples/hello/rust"
    source = (example / "src/main.rs").read_text()

    def project(number):
        greeting = f'"" => itoa::Buffer::new().format({number}).to_string()'
        return {
            "Cargo.toml": as_on_windows((example / "Cargo.toml").read_text() + 'itoa = "1"\n'),
            "src/main.rs": source.replace('"" => "hello, world\\n".to_string()', greeting),
        }

    name = server.deploy(project(1))
    assert server.get(f"/{name}").text == "1"
    server.deploy(project(2), name=name)
    assert server.get(f"/{name}").text == "2"
    log = "\n".join(entry["text"] for entry in server.logs(name, "build=2"))
    assert "Compiling hello" in log
    assert not any(word in log for word in ("Updating", "Download", "itoa")), log

    assert "src/main.rs:25:" in refusal(server, project("absent"), name=name)
    assert server.get(f"/{name}").text == "2"
