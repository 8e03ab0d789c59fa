"""The runtime that speaks to Fission's environment images, against a stand-in for one."""

import http.client
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import scaled
from stand_in import FUNCTION, RUNTIMES, Runtime

IMAGE = Path(__file__).parents[1] / "e2e/functions/environment.py"
ECHO = "def main(call):\n    return call\n"
UID = "6f1c0a52-8d0e-4a53-9b1e-2f6f3c1d7e44"


@pytest.fixture
def pod(tmp_path):
    """pod(*flags, **the image's variables) starts an image, and our runtime beside it."""
    with ExitStack() as stack:

        def start(*flags, **variables):
            shared = tmp_path / "userfunc"
            shared.mkdir()
            env = {"LISTEN": "127.0.0.1:0", "USERFUNC": str(shared), **variables}
            image = subprocess.Popen([sys.executable, IMAGE], env=env, stdout=subprocess.PIPE)
            stack.enter_context(image)
            stack.callback(image.kill)
            port = int(image.stdout.readline())

            router = tmp_path / "router"
            places = (f"--port={port}", f"--folder={shared}", f"--router=unix:{router}")
            command = [RUNTIMES / "fission/environment", *places, *flags]
            runtime = Runtime("python", tmp_path, command=command)
            stack.callback(runtime.stack.close)
            runtime.shared, runtime.port, runtime.router = shared, port, str(router)
            return runtime

        yield start


def load(runtime, files, handler="", **fields):
    function = {**FUNCTION, "uid": UID}
    return runtime.load(files, style="fission", handler=handler, function=function, **fields)


def test_version_1_is_an_empty_request_and_a_lone_file_has_no_extension(pod):
    runtime = pod("--version=1", LOADED="202")
    assert list(runtime.shared.iterdir()) == []
    assert load(runtime, {"hello.py": ECHO}) == {"type": "loaded"}
    assert (runtime.shared / "user").read_text() == ECHO
    loads = runtime.call().json()["loads"]
    assert loads == [{"path": "/specialize", "type": "text/plain", "body": ""}]


@pytest.mark.parametrize(
    ("flags", "place", "status"),
    [(["--version=2"], "deployarchive", "200"), (["--version=3", "--by-uid"], UID, "201")],
)
def test_later_versions_name_a_folder_in_json(pod, flags, place, status):
    runtime = pod(*flags, LOADED=status)
    (runtime.root / "bin").mkdir(parents=True)
    (runtime.root / "bin/tool").touch(0o755)
    (runtime.root / "link").symlink_to("bin/tool")
    assert load(runtime, {"app.py": ECHO}, "app.py") == {"type": "loaded"}

    code = runtime.shared / place
    assert os.readlink(code / "link") == "bin/tool"
    assert os.access(code / "bin/tool", os.X_OK)
    metadata = {"name": "greet", "namespace": "shop", "uid": UID, "resourceVersion": "7"}
    body = {"filepath": str(code), "functionName": "app.py", "url": ""}
    body |= {"FunctionMetadata": metadata, "envVersion": int(flags[0][-1])}
    loads = runtime.call().json()["loads"]
    assert loads == [{"path": "/v2/specialize", "type": "application/json", "body": body}]


@pytest.mark.parametrize("status", ["300", "400", "404", "500"])
def test_any_other_status_fails_the_load(pod, status):
    answer = load(pod(REFUSED=status), {"hello.py": "raise ValueError('no database')"})
    assert answer["type"] == "failed"
    assert answer["message"].endswith(f"it answered {status}: no database")


def test_an_image_that_dies_while_loading_fails_the_load(pod):
    answer = load(pod(), {"hello.py": "import os; os._exit(1)"})
    assert "did not answer the load request" in answer["message"]


def test_calls_have_fissions_headers_and_cannot_load_again(pod):
    runtime = pod()
    assert load(runtime, {"hello.py": ECHO}) == {"type": "loaded"}
    assert (runtime.shared / "deployarchive").read_text() == ECHO

    loading = ["/specialize", "/v2/specialize?a", "//V2/%73pecialize/", "/a/../specialize;b"]
    for path in [*loading, "/v2%2fspecialize", "/./specialize/../a", "/v2\\specialize"]:
        assert runtime.call("POST", path, body=b"{}").status == 404, path
    for path in ("/specialized", "/v3/specialize", "/doctors/specialize"):
        assert runtime.call("POST", path).json()["path"] == path

    sent = ["kaon-target: /users/7?a=b", "kaon-params: userId=7", "x-forwarded-host: example.com"]
    seen = runtime.call("POST", "/?a=b", [*sent, "x-fission-function-name: other"], b"text").json()
    assert (seen["path"], seen["body"], len(seen["loads"])) == ("/?a=b", "text", 1)
    assert sorted((n, v) for n, v in seen["headers"] if not n.startswith("kaon-")) == [
        ("content-length", "4"),
        ("forwarded", "host=example.com;"),
        ("host", f"127.0.0.1:{runtime.port}"),
        ("x-fission-full-url", "/users/7?a=b"),
        ("x-fission-function-name", "greet"),
        ("x-fission-function-namespace", "shop"),
        ("x-fission-function-resourceversion", "7"),
        ("x-fission-function-uid", UID),
        ("x-fission-params-userid", "7"),
        ("x-fission-request-id", runtime.slot.request_id),
        ("x-forwarded-host", "example.com"),
    ]


def test_a_long_target_may_come_twice(pod):
    runtime = pod()
    assert load(runtime, {"hello.py": ECHO}) == {"type": "loaded"}
    target = "/?q=" + "x" * 60_000
    assert runtime.call("POST", target, [f"kaon-target: /shop{target}"]).json()["path"] == target


def test_the_routers_address_leads_to_the_namespaces_routes(pod, tmp_path):
    def play_gate(listener):
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            heads = []
            for reply in (b"204 \r\n\r\n", b"200 \r\ncontent-length: 2\r\n\r\nhi"):
                heads.append(b"".join(iter(stream.readline, b"\r\n")).decode())
                connection.sendall(b"HTTP/1.1 " + reply)
            return heads, stream.read()

    runtime = pod()
    call = {"socket": str(tmp_path / "call"), "token": "sesame"}
    assert load(runtime, {"hello.py": ECHO}, call=call) == {"type": "loaded"}
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(scaled(20))
        listener.bind(call["socket"])
        listener.listen()
        gate = pool.submit(play_gate, listener)

        client = http.client.HTTPConnection("router.fission.svc")
        with socket.socket(socket.AF_UNIX) as client.sock:
            client.sock.settimeout(scaled(20))
            client.sock.connect(runtime.router)
            client.request("GET", "/fission-function/other")
            assert client.getresponse().read() == b"hi"
        (opening, request), rest = gate.result()

    assert opening.startswith("POST /v1/routes ")
    assert "authorization: Bearer sesame\r\nkaon-function-prefix: /fission-function\r\n" in opening
    assert (request.split("\r\n")[0], rest) == ("GET /fission-function/other HTTP/1.1", b"")
