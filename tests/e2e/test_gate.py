"""What runs in a function's pod, with this file playing Kubernetes, the executor and routers."""

import hashlib
import http.server
import os
import resource
import signal
import socket
import threading
from contextlib import ExitStack, closing

import pytest
from nacl.signing import SigningKey

from harness import connect, descendants, read_proc, request, scaled, wait_until
from pod_support import PYTHON, Pod, bundle, control_token, digest_of, encode, order_for, sign
from socket_support import ask, check_echo, open_socket

FUNCTION = """
    import hashlib, os, signal, sys, time

    print("imported")

    def await_file(name):
        while not os.path.exists(os.environ["TMPDIR"] + "/" + name):
            time.sleep(0.005)

    def endless():
        while True:
            yield b"x" * 65536

    def handler(event, context):
        match event.path:
            case "/headers":
                return dict(event.headers)
            case "/hash":
                return hashlib.sha256(event.body).hexdigest()
            case "/echo":
                return event.body
            case "/endless":
                return endless()
            case "/hold":
                print("holding")
                await_file("go")
            case "/say":
                for line in range(int(event.body)):
                    print("line", line, "." * 60)
            case "/refuse":
                return context.response("no", 503, {"Kaon-Refused": "gone"})
            case "/other":
                return context.call("other", "question")
            case "/grow":
                return len(bytearray(b"x") * (200 << 20))
            case "/die":
                print("last words", file=sys.stderr)
                os.kill(os.getpid(), signal.SIGKILL)
        return "hello"
"""
CODE = bundle({"main.py": FUNCTION})

RUBY = {"command": ["ruby", "--disable-gems", "{runtime}/start.rb"], "files": "ruby"}
NODE = {"command": ["node", "{runtime}/start.js"], "files": "node"}
EXEC = {"command": ["{runtime}/exec"], "files": "exec"}
PART_OF_CODE = {"command": ["{function}/start", "{runtime}/start.py"], "files": "python"}


@pytest.fixture
def start_pod():
    with ExitStack() as stack:

        def start(runtime=PYTHON, **options):
            pod = Pod(runtime, **options)
            stack.callback(pod.close)
            return pod.start()

        yield start


@pytest.fixture
def pod(start_pod):
    return start_pod()


def refusal(reply):
    return reply.status, reply.headers["kaon-refused"]


def release(pod):
    (pod.root / "tmp/go").touch()


ECHO = """
    async def handler(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        while (message := await receive())["type"] == "websocket.receive":
            await send({**message, "type": "websocket.send"})
"""


def test_a_websocket_passes_and_holds_its_place_until_either_end_goes(pod):
    pod.load(ECHO, style="asgi", concurrency=1)

    def has_room():
        return pod.call().headers["kaon-refused"] is None

    with open_socket(pod.calls, headers=pod.call_headers()) as ws:
        assert refusal(pod.call()) == (503, "busy")
        check_echo(ws)
    wait_until(has_room)
    with open_socket(pod.calls, headers=pod.call_headers()) as ws:
        assert ask(ws, "there") == "there"
        ws.socket.shutdown(socket.SHUT_RDWR)
    wait_until(has_room)


def test_the_control_port_admits_only_the_latest_role_with_a_token_for_this_pod(pod):
    stranger = SigningKey(bytes(32))
    genuine = control_token(pod.uid, 5)
    tokens = [
        "",
        "5.nonsense",
        control_token("another-pod", 5),
        control_token(pod.uid, 5, stranger),
        "6" + genuine[1:],
    ]
    for method, path in [("GET", "/v1/control"), ("PUT", f"/v1/bundles/{digest_of(b'')}")]:
        assert request(pod.control, method, path).status == 401
        for token in tokens:
            headers = {"Authorization": f"Bearer {token}", "Upgrade": "kaon-pod.v1"}
            assert request(pod.control, method, path, headers=headers).status == 401

    deposed = pod.connect(fence=5).await_runtime()
    assert pod.put(CODE, fence=4).status == 403
    assert pod.put(CODE, fence=6).status == 204
    assert deposed.rest() == b""
    assert pod.put(CODE, fence=5).status == 403
    assert pod.connect(fence=6).state["state"] == "generic"
    assert pod.probe().status == 200


def test_a_bundle_must_match_its_digest(pod):
    executor = pod.connect().await_runtime()
    reply = pod.put(CODE.replace(b"hello", b"jello"), digest_of(CODE))
    assert (reply.status, "has been changed" in reply.text) == (400, True)
    assert pod.put(CODE, "sha256:../../x").status == 400

    executor.tell("specialize", **order_for(CODE, loadTimeout=50))
    failure = executor.expect("failed")
    assert "did not reach the pod" in failure["message"]
    assert failure["transient"]
    assert not list((pod.root / "function").iterdir())


@pytest.mark.parametrize(
    ("signatures", "cause"),
    [
        ([], "no signature"),
        (sign(order_for(CODE), SigningKey(bytes(32))), "unknown key"),
        (sign(order_for(b"other code")), 'differs in "digest"'),
    ],
    ids=["none", "stranger's", "another revision's"],
)
def test_no_code_runs_without_its_signature(pod, signatures, cause):
    executor = pod.give(FUNCTION, signatures=signatures)
    assert cause in executor.expect("failed")["message"]
    assert "imported" not in executor.logs
    assert refusal(pod.call()) == (503, "gone")
    assert pod.connect().state["state"] == "spent"


def test_a_pod_is_given_once_and_a_bad_order_does_not_spend_it(pod):
    executor = pod.connect().await_runtime()
    executor.tell("specialize", **order_for(CODE, files={"secrets/../state/x": ""}))
    assert "neither a secret nor a config" in executor.expect("failed")["message"]

    executor = pod.load(FUNCTION)
    executor.tell("specialize", **order_for(CODE, **{"pass": "another"}))
    assert "one revision in its life" in executor.expect("failed")["message"]
    assert pod.call().text == "hello"
    assert pod.put(CODE).status == 409


def test_an_order_may_come_before_the_runtime_is_ready(start_pod):
    slow = 'until [ -e "$TMPDIR/go" ]; do sleep 0.01; done; exec "$@"'
    pod = start_pod(PYTHON | {"command": ["sh", "-c", slow, "sh", *PYTHON["command"]]})
    executor = pod.connect()
    assert (executor.state["state"], pod.probe().status) == ("booting", 503)
    assert pod.put(CODE).status == 204
    executor.tell("specialize", **order_for(CODE))
    assert executor.usage() == {}
    release(pod)
    executor.expect("loaded")
    assert pod.call().text == "hello"


def test_a_function_finds_its_dependencies_files_and_a_clean_environment(start_pod):
    image = {"JAVA_HOME": "/opt/java", "PATH": "/opt/bin:/usr/bin", "HOME": "/", "HOSTNAME": "p"}
    pod = start_pod(EXEC, image_env=image | {"KUBERNETES_PORT": "tcp://10.0.0.1:443"})
    layer = bundle({"deps/large": os.urandom(3 << 20), "deps/one/é": "7", "stray": ""})
    script = "#!/bin/sh\nfind . -type f | sort; cat deps/one/é $KAON_FILES/secrets/db/password; env"
    assert pod.put(layer).status == 204
    pod.load(
        {"main.sh": script, "deps/stale": ""},
        handler="main.sh",
        style="stdio",
        layer={"digest": digest_of(layer), "folder": "deps"},
        files={"secrets/db/password": encode(b" sesame\n")},
        env={"OWN": "1"},
    )
    lines = pod.call().text.splitlines()
    assert lines[:4] == ["./deps/large", "./deps/one/é", "./main.sh", "7 sesame"]
    env = dict(line.split("=", 1) for line in lines[4:])
    assert (env["OWN"], env["JAVA_HOME"], env["HOME"]) == ("1", "/opt/java", f"{pod.root}/tmp")
    assert env["PATH"].startswith("/opt/bin:/usr/bin")
    assert env["USER"] == "function"
    assert not [name for name in env if name.startswith(("KAON_SETUP", "KUBE", "HOSTNAME"))]
    for path in [*(pod.root / "function").rglob("*"), *(pod.root / "secrets").rglob("*")]:
        assert path.stat().st_mode & 0o026 == 0o004


def test_libraries_fill_the_folders_that_links_have_mounted(start_pod):
    pod = start_pod(EXEC)
    mounted = pod.root / "kaon/libraries/stdio/modules"
    mounted.mkdir(parents=True)
    inode = mounted.stat().st_ino
    libraries = bundle({"stdio/modules/one/a": "1", "stdio/b": "2"})
    assert pod.put(libraries).status == 204
    script = f"#!/bin/sh\ncd {pod.root}/kaon/libraries; find . -type f | sort"
    fields = {"handler": "main.sh", "style": "stdio", "librariesDigest": digest_of(libraries)}
    pod.load({"main.sh": script}, **fields)
    assert pod.call().text.split() == ["./stdio/b", "./stdio/modules/one/a"]
    assert mounted.stat().st_ino == inode


def test_calls_need_the_pass_and_neither_side_sees_the_pods_headers(pod):
    assert refusal(pod.call()) == (503, "gone")
    pod.load(FUNCTION)
    assert refusal(request(pod.calls, "GET", "/")) == (403, "pass")
    for wrong in ["0:", "0:0123456789abcdeF", "0123456789abcdef", "-1:0123456789abcdef"]:
        assert refusal(pod.call(headers={"kaon-pass": wrong})) == (403, "pass")

    seen = pod.call("/headers", headers={"X-Mesh": "Yes"}).json()
    assert (seen["x-mesh"], "kaon-pass" in seen) == ("Yes", False)
    assert refusal(pod.call("/refuse")) == (503, None)
    assert pod.call("/readyz").text == "hello"


TWICE = r"""
    let earlier;
    exports.handler = (request, response) => {
      earlier?.write("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nstale");
      earlier = request.socket;
      response.end("first");
    };
"""


def test_a_late_second_reply_does_not_pass_the_gate(start_pod):
    pod = start_pod(NODE, image_env={"PATH": "/usr/bin:/bin:" + os.environ["PATH"]})
    pod.load({"main.js": TWICE}, style="http")
    assert pod.call().text == "first"
    assert pod.begin_call().rest() == b""


def test_a_request_at_the_limits_has_room_for_what_the_router_adds(pod):
    pod.load(FUNCTION)
    headers = {f"x-{number:03}": "x" * 318 for number in range(200)}
    assert pod.call("/headers", headers=headers).json().items() >= headers.items()


def test_concurrency_holds_across_connections_even_when_a_router_has_gone(pod):
    executor = pod.load(FUNCTION, template=True)
    executor.fork(1)
    executor.fork(2)
    held = pod.begin_call("/hold", instance=1)
    executor.await_log("holding")

    waiting = pod.begin_call("/", "Content-Length: 5", "Expect: 100-continue", instance=1)
    assert refusal(waiting.head()) == (503, "busy")
    assert pod.call(instance=2).text == "hello"
    held.close()
    assert refusal(pod.call(instance=1)) == (503, "busy")

    release(pod)
    wait_until(lambda: pod.call(instance=1).status == 200)
    assert refusal(pod.call(instance=0)) == (503, "gone")


def test_an_instance_that_outlasts_its_router_for_too_long_is_stopped(pod):
    executor = pod.load(FUNCTION, template=True, timeout=50)
    executor.fork(1)
    with pod.begin_call("/hold", instance=1):
        executor.await_log("holding")
    assert executor.expect("exited")["instance"] == 1


def peak_memory(pid):
    return int(read_proc(pid, "status").split("VmHWM:")[1].split()[0]) << 10


def test_large_bodies_stream_with_back_pressure(pod):
    pod.load(FUNCTION)
    body = os.urandom(24 << 20)
    pieces = (body[at : at + 100000] for at in range(0, len(body), 100000))
    before = peak_memory(pod.gate.pid)
    assert pod.call("/hash", pieces).text == hashlib.sha256(body).hexdigest()
    assert pod.call("/echo", body).body == body

    # A half-close is how a router says that its caller has left.
    stream = pod.begin_call("/endless")
    assert stream.head().status == 200
    for _ in range(200):
        stream.chunk()
    stream.socket.shutdown(socket.SHUT_WR)
    stream.rest()
    wait_until(lambda: pod.call().status == 200)
    is_sanitized = "asan" in read_proc(pod.gate.pid, "maps")  # and so keeps what it has freed
    assert is_sanitized or peak_memory(pod.gate.pid) - before < 4 << 20


def test_a_call_may_overtake_the_fork_of_its_instance(pod):
    executor = pod.load(FUNCTION, template=True)
    early = pod.begin_call("/echo", "Content-Length: 2", instance=1)
    early.send("hi")
    assert pod.probe().status == 200  # by now the gate has read the call
    executor.fork(1)
    assert early.reply().body == b"hi"


def test_forks_are_measured_frozen_stopped_and_known_to_a_successor(pod):
    executor = pod.load(FUNCTION, template=True, note={"revision": 3})
    for instance in (1, 2, 3):
        executor.fork(instance)
    usage = executor.usage()
    assert sorted(usage) == [0, 1, 2, 3]
    assert all(each["ranUs"] >= 0 for each in usage.values())
    assert all(0 < each["bytes"] < 64 << 20 and each["cpuUs"] > 0 for each in usage.values())

    executor.tell("stop", instance=3)
    exit = executor.expect("exited")
    assert (exit["instance"], exit["outOfMemory"]) == (3, False)
    assert refusal(pod.call(instance=3)) == (503, "gone")

    executor.tell("freeze")
    executor.expect("frozen")
    runtimes = descendants(pod.agent_pid())
    wait_until(lambda: all("State:\tT" in read_proc(pid, "status") for pid in runtimes))

    successor = pod.connect(fence=2)
    known = {"state": "loaded", "note": {"revision": 3}, "instances": [1, 2], "last": 3}
    assert successor.state | known | {"template": True, "frozen": True} == successor.state
    successor.tell("thaw")
    assert pod.call(instance=2).text == "hello"


def test_running_out_of_memory_is_reported_as_that(pod):
    executor = pod.load(FUNCTION, template=True, rlimits={"memory": 64 << 20})
    for instance in (1, 2, 3):
        executor.fork(instance)
    assert pod.call("/grow", instance=1).headers["kaon-failure"] == "out-of-memory"

    pod.count_oom_kills(1)
    for instance, was_for_memory in [(2, True), (3, False)]:
        assert pod.begin_call("/die", instance=instance).rest() == b""
        while (exit := executor.expect("exited"))["instance"] != instance:
            pass
        assert exit["outOfMemory"] == was_for_memory

    # On cgroup v2 the kernel takes the whole container, with its agent.
    pod.count_oom_kills(4)
    os.kill(pod.agent_pid(), signal.SIGKILL)
    while (exit := executor.expect("exited"))["instance"] != 0:
        pass
    assert exit["outOfMemory"]


def test_logs_wait_for_an_executor_and_outlive_the_container(pod):
    first = pod.load(FUNCTION)
    first.await_log("imported")
    assert pod.put(CODE, fence=2).status == 409
    assert first.rest() == b""

    pod.call("/say", b"1000")
    pod.begin_call("/die").rest()
    wait_until(lambda: "spent" in pod.output())
    successor = pod.connect(fence=2)
    assert successor.state["state"] == "spent"
    assert "killed by SIGKILL" in successor.state["message"]
    successor.await_log("last words")
    successor.await_log("line 999 ")
    assert successor.logs.count("\tline ") == 1000


def test_a_crash_while_loading_comes_with_its_last_words(pod):
    executor = pod.give("import os; os.write(2, b'no such GPU\\n'); os._exit(3)")
    message = executor.expect("exited")["message"]
    assert message == "the process exited with status 3 while loading\nno such GPU"


@pytest.mark.parametrize(
    ("runtime", "cause"),
    [
        (
            {
                "command": ["{runtime}/start"],
                "scripts": {"start": "#!/bin/sh\necho oh >&2; exit 4"},
            },
            "the process exited with status 4 before the runtime was ready\noh",
        ),
        ({"command": ["cobol"]}, "the runtime needs cobol, which is not on its image's PATH"),
    ],
    ids=["crash", "no interpreter"],
)
def test_a_runtime_that_cannot_start_is_reported_with_its_cause(start_pod, runtime, cause):
    pod = start_pod(runtime)
    wait_until(lambda: "spent" in pod.output())
    state = pod.connect().state
    assert (state["state"], state["message"]) == ("spent", cause)
    assert (pod.probe().status, pod.probe().json()["detail"]) == (503, cause)


@pytest.mark.parametrize("container", ["gate", "function"])
def test_a_restart_of_either_container_spends_the_pod(pod, container):
    executor = pod.load(FUNCTION)
    if container == "gate":
        pod.gate.kill()
        pod.gate.wait()
        pod.start_gate()
    else:
        os.kill(pod.agent_pid(), signal.SIGKILL)
        assert "container ended" in executor.expect("exited")["message"]
    pod.container.wait(scaled(10))
    pod.start_container()

    executor = pod.connect()
    assert (executor.state["state"], pod.probe().status) == ("spent", 503)
    executor.tell("specialize", **order_for(CODE))
    assert executor.expect("failed")["transient"]
    assert refusal(pod.call()) == (503, "gone")

    wait_until(lambda: "(kaon-agent) S" in read_proc(pod.agent_pid(), "stat"))
    assert descendants(pod.agent_pid()) == []
    pod.terminate()
    assert (pod.gate.wait(scaled(10)), pod.container.wait(scaled(10))) == (0, 0)


def test_a_leaving_pod_finishes_its_calls_and_passes_on_their_logs(pod):
    executor = pod.load(FUNCTION, template=True)
    executor.fork(1)
    executor.fork(2)
    held = pod.begin_call("/hold", instance=1)
    executor.await_log("holding")

    pod.terminate()
    executor.expect("leaving")
    assert pod.call("/say", b"3", instance=2).status == 200
    wait_until(lambda: refusal(pod.call(instance=2)) == (503, "leaving"))
    assert pod.probe().status == 503

    release(pod)
    assert held.reply().body == b"hello"
    assert executor.expect("exited")["transient"]
    assert "line 2" in executor.logs
    assert (pod.gate.wait(scaled(10)), pod.container.wait(scaled(10))) == (0, 0)


class Routers(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        token = self.headers["Kaon-Routes"] or self.headers["Authorization"]
        answer = f"{self.path} {token} {body.decode()}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


def test_context_call_reaches_the_routers_over_a_bounded_number_of_connections(pod):
    with ExitStack() as stack:
        routers = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Routers))
        threading.Thread(target=routers.handle_request, daemon=True).start()
        pod.load(FUNCTION, call={"token": "mine", "address": f"127.0.0.1:{routers.server_port}"})
        expected = "/v1/namespaces/default/functions/other/invoke Bearer mine question"
        assert pod.call("/other").text == expected

        path = str(pod.root / "run/kaon/call.sock")
        threading.Thread(target=routers.handle_request, daemon=True).start()
        with closing(connect(path)) as routes:
            routes.request("POST", "/v1/routes", headers={"authorization": "Bearer mine"})
            assert routes.getresponse().read() == b""
            routes.request("POST", "/shop", b"order")
            assert routes.getresponse().read() == b"/shop mine order"

        files = resource.getrlimit(resource.RLIMIT_NOFILE)
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, files)
        resource.setrlimit(resource.RLIMIT_NOFILE, (files[1], files[1]))
        for _ in range(1024):
            stack.enter_context(socket.socket(socket.AF_UNIX)).connect(path)
        reply = request(path, "POST", "/")
        assert (reply.status, reply.headers["Kaon-Error"]) == (429, "queue-full")


SERVER = """
    #!/usr/bin/python3
    import http.server, os, socket

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write("{} {}".format(*self.server.socket.getsockname()).encode())

    class Server(http.server.HTTPServer):
        address_family = socket.AF_INET6 if os.environ["V6ONLY"] else socket.AF_INET

        def server_bind(self):
            if only := os.environ["V6ONLY"]:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, int(only))
            self.socket.bind(self.server_address)

    Server(("", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    ("six_only", "address"), [("", "127.0.0.1"), ("0", "::ffff:127.0.0.1"), ("1", "::1")]
)
def test_a_server_on_every_interface_is_reached_only_through_the_gate(start_pod, six_only, address):
    pod = start_pod({"command": ["{runtime}/server"], "files": "server"})
    pod.load({"main": SERVER}, handler="main", style="port", env={"V6ONLY": six_only})
    host, port = pod.call().text.split()
    assert host == address
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((pod.ip, int(port)))


@pytest.mark.parametrize(
    ("runtime", "files"),
    [
        (NODE, {"main.js": "exports.handler = () => 'hello'"}),
        (RUBY, {"main.rb": "def handler(event, context) = 'hello'"}),
        (PART_OF_CODE, {"start": '#!/bin/sh\nexec python3 -IS "$1"', "main.py": FUNCTION}),
    ],
    ids=["node", "ruby", "compiled"],
)
def test_other_runtimes_serve_in_a_pod(start_pod, runtime, files):
    pod = start_pod(runtime, image_env={"PATH": "/usr/bin:/bin:" + os.environ["PATH"]})
    executor = pod.load(files)
    assert pod.call().text == "hello"
    assert executor.usage()[0]["bytes"] > 0
