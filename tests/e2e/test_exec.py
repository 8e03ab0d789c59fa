"""Scripts and programs that run once for each call."""

import os
from http.client import IncompleteRead
from pathlib import Path

import pytest

from harness import wait_until
from manual import apply_example
from native_support import as_on_windows, at_once, call_inline, logged, refusal
from wire import Wire, head

EXEC = ("--runtime", "exec")
SCRIPT = '#!/bin/sh\nif true; then\n  echo "é $*"\nfi\n'


@pytest.fixture(scope="module")
def shell(shared_server):
    """A function that runs the script in the header x-run."""
    source = '#!/bin/bash\neval "$HTTP_X_RUN"\n'
    flags = ["--concurrency", "8", "--max", "1", "--env", "HTTP_OWN=kept"]
    return shared_server.deploy(source, *flags, file="shell.sh")


@pytest.fixture
def run(server, shell):
    def run(script, body=None, query="", headers=()):
        return server.post(f"/{shell}{query}", body, headers={"x-run": script, **dict(headers)})

    return run


def test_the_example(server):
    apply_example(server, "hello/exec")
    reply = server.get("/hello-exec?name=%C3%A9+$(id)%5Cn")
    assert (reply.text, reply.headers["Cache-Control"]) == ("hello, é $(id)\\n\n", "no-store")


def test_bodies_of_any_size_read_or_not(run):
    body = os.urandom(12 << 20)
    reply = run("cat", body)
    assert (reply.body == body, reply.headers["Content-Type"]) == (True, "application/octet-stream")
    assert run("echo ignored", body).text == "ignored\n"
    assert run("echo $CONTENT_LENGTH; cat /dev/stdin", iter([b"a", b"bc"])).text == "3\nabc"
    assert run("true").status == 204
    assert run("cat", "é").headers["Content-Type"] == "text/plain; charset=utf-8"


def test_the_event_is_in_variables_that_a_caller_cannot_abuse(server, run, shell):
    headers = {"Proxy": "evil", "Own": "evil", "x_forwarded_for": "evil", "X-Plain": "a b"}
    reply = run("env", "four", "/a%20b?q=1+2&q=3&PATH=evil&a%3Db=evil", headers)
    found = dict(line.split("=", 1) for line in reply.text.splitlines())
    assert {name for name, value in found.items() if "evil" in value} == {
        "KAON_QUERY_PATH",
        "QUERY_STRING",
        "REQUEST_URI",
    }
    expected = {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": f"/{shell}/a b",
        "CONTENT_LENGTH": "4",
        "REMOTE_ADDR": server.host,
        "HTTP_X_PLAIN": "a b",
        "HTTP_OWN": "kept",
        "KAON_QUERY_q": "1 2",
        "KAON_TRIGGER": shell,
        "KAON_EVENT_TYPE": "kaon.http",
        "KAON_REQUEST_ID": reply.headers["Kaon-Request-Id"],
    }
    assert {name: found.get(name) for name in expected} == expected


def test_status_and_headers(run):
    reply = run(r"printf 'Status: 201 Created\r\nA: 1\n' >&3; printf 'A: 2' >$KAON_HEADERS; echo x")
    assert (reply.status, reply.headers.get_all("A"), reply.text) == (201, ["1", "2"], "x\n")
    assert run("echo 'Status: 304' >&3; head -c 3000000 /dev/zero").status == 304
    for line in "Status: 99", "Status: fine", "no colon", "a b: c", r"a: b\rc":
        assert run(f"printf '{line}' >&3").headers["Kaon-Error"] == "handler", line


def test_more_headers_than_the_router_reads_are_the_handlers_failure(run):
    lines = "echo 'Status: 204' >&3; for n in $(seq %d); do echo 'A: b' >&3; done"
    assert run(lines % 200).headers["Kaon-Error"] == "handler"
    assert run(lines % 50).status == 204


def test_a_failure_is_logged_with_what_the_program_said(server, shell, run):
    reply = run("printf 'no such order' >&2; exit 7")
    assert (reply.status, reply.headers["Kaon-Error"]) == (500, "handler")
    assert "order" not in reply.text
    for text in "no such order", "shell.sh exited with status 7":
        entry = logged(server, shell, text)
        assert (entry["text"], entry["request"]) == (text, reply.headers["Kaon-Request-Id"])

    said = server.cli("call", shell, "-H", "x-run: echo why >&2; kill -SEGV $$", check=False)
    assert "why\nshell.sh was killed by SIGSEGV" in said.stdout + said.stderr
    assert run("kill -KILL $$").headers["Kaon-Error"] == "handler"
    assert logged(server, shell, "SIGKILL: it may have run out of memory")
    with pytest.raises((IncompleteRead, ConnectionError)):
        run("head -c 3000000 /dev/zero; exit 1")


def test_slow_output_streams_and_the_program_goes_with_its_caller(server, shell, run):
    script = "x-run: echo $$; for _ in {1..300}; do sleep 0.1; echo more; done"
    with Wire(server, head("GET", f"/{shell}", script)) as wire:
        assert wire.head().headers["Transfer-Encoding"] == "chunked"
        pid = int(wire.chunk().split()[0])
        assert run(f"kill -0 {pid}").status == 204
    wait_until(lambda: run(f"kill -0 {pid}").status == 500, what="the program to be killed")


def test_what_a_program_leaves_running_is_ended(run):
    pid = int(run("sleep 60 & echo $!").text)
    wait_until(lambda: run(f"kill -0 {pid}").status == 500, what="the child to be killed")


def test_calls_run_at_once(run):
    meet = "touch /tmp/met.$$; until set /tmp/met.*; (($# == 4)); do sleep 0.02; done; cat"
    assert [reply.text for reply in at_once(4, lambda n: run(meet, str(n)))] == list("0123")


def test_calling_other_functions(server, shell, run):
    other = server.deploy('echo "$KAON_CALLER $KAON_DEPTH $CONTENT_TYPE $(cat)"', file="other.sh")
    assert run(f"echo 1 | kaon-call {other} application/json").text == (
        f"{shell} 1 application/json 1\n"
    )
    assert run("kaon-call absent 2>&1 || true").text.startswith("kaon-call absent: status 404")


def test_scripts_as_windows_saves_them_run_like_clean_ones(server):
    main = '. ./lib.sh\n"$(dirname "$0")/tools/wide" a\n./tools/marked "$WORD"\n./echo c\n./old d\n'
    files = {
        "main.sh": as_on_windows(main + "cat page.js\n"),
        "lib.sh": as_on_windows("WORD=b\n", "utf-8"),
        "tools/wide": as_on_windows(SCRIPT, "utf-16"),
        "tools/marked": as_on_windows(SCRIPT),
        "old": SCRIPT.replace("\n", "\r").encode(),
        "echo": Path("/bin/echo").read_bytes(),
        "page.js": b"data\r\n",
    }
    assert server.get(f"/{server.deploy(files, *EXEC)}").text == "é a\né b\nc\né d\ndata\r\n"


def test_the_handler_is_a_file_or_a_command(server):
    files = {"say it": SCRIPT, "say": SCRIPT, "run.py": "print('entry')", "notes.txt": "b\na\n"}
    name = server.deploy(files, *EXEC)
    assert server.get(f"/{name}").text == "entry\n"
    for handler, expected in [
        ("say it", "é \n"),
        ("./say a  b", "é a b\n"),
        ("say '$a;' $REQUEST_METHOD", "é $a; GET\n"),
        ("sort notes.txt | head -1", "a\n"),
    ]:
        server.cli("deploy", "--name", name, "--handler", handler)
        assert server.get(f"/{name}").text == expected


def test_inline_source(server):
    assert call_inline(server, "exec", "#!/usr/bin/env perl\r\nprint 6 * 7;\r\n").text == "42"


def test_what_cannot_run_fails_the_deploy(server):
    foreign = Path("/bin/echo").read_bytes().replace(b"/ld-linux", b"/ld-other", 1)
    for files, flags, message in [
        ({"job": "#!/usr/bin/env klingon\n"}, [], "job needs the interpreter klingon"),
        ({"job": "#!/opt/absent/sh -e\n"}, [], "job needs the interpreter /opt/absent/sh"),
        ({"job": foreign}, [], "ld-other"),
        ({"job.exe": b"MZ\0"}, [], "job.exe is not a program for Linux"),
        ({"a.sh": "", "b.sh": "", "lib/c.sh": ""}, [], "found a.sh, b.sh, lib/"),
        ({"a.sh": ""}, ["--handler", "absent -v"], "names absent, which is neither"),
    ]:
        assert message in refusal(server, files, *EXEC, *flags)
