"""A function's pod without Kubernetes: the real gate and agent, and stand-ins for our roles."""

import base64
import hashlib
import hmac
import io
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tarfile
import tempfile
import textwrap
import uuid
from pathlib import Path

from nacl.signing import SigningKey

from harness import BINARY, REPOSITORY, SANITIZER_REPORT, children, request, scaled, wait_until
from wire import Wire, head

ROLE_KEY = SigningKey(hmac.digest(b"the role token", b"kaon-pod-key 1", "sha256"))
CODE_KEY = SigningKey(bytes(range(32)))
PASS = "0123456789abcdef"
VOLUMES = ["kaon", "function", "secrets", "configs", "run/kaon", "state", "tmp", "sys/fs/cgroup"]
PYTHON = {"command": ["python3", "-I", "-S", "-B", "-u", "{runtime}/start.py"], "files": "python"}


def encode(data):
    return base64.b64encode(data).decode()


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def key_id(key):
    return hashlib.sha256(bytes(key.verify_key)).hexdigest()[:16]


def control_token(pod_uid, fence, key=ROLE_KEY):
    claim = f"kaon-pod-control 1\n{pod_uid}\n{fence}\n"
    return f"{fence}.{key.sign(claim.encode()).signature.hex()}"


def bundle(files):
    """Text is dedented, and is a program if it starts as a script does."""
    folders = {f"{parent}/" for name in files for parent in Path(name).parents}
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name in sorted({*folders, *files}, key=lambda name: (name != "./", name)):
            entry, content = tarfile.TarInfo(name), files.get(name, b"")
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip().encode()
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode = 0o755 if content.startswith(b"#!") else 0o644
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def sign(order, key=CODE_KEY):
    function, layer = order["function"], order.get("layer")
    variables = "".join(f"{name}\0{value}\0" for name, value in sorted(order["env"].items()))
    lines = [
        "kaon-manifest 1",
        f"key {key_id(key)}",
        f"namespace {function['namespace']}",
        f"function {order['functionUid']}",
        f"revision {function['revision']}",
        f"runtime {function['runtime']}",
        f"digest {order['digest']}",
        *([f"dependencies {layer['digest']} {layer['folder']}"] if layer else []),
        *([f"libraries {order['librariesDigest']}"] if "librariesDigest" in order else []),
        f"handler {order['handler']}",
        f"style {order['style']}",
        f"variables {digest_of(variables.encode())}",
    ]
    manifest = "".join(line + "\n" for line in lines)
    signature = encode(key.sign(manifest.encode()).signature)
    return [{"key": key_id(key), "manifest": manifest, "signature": signature}]


def order_for(code, **fields):
    function = {"name": "fn", "namespace": "default", "revision": 1, "runtime": "any"}
    order = {
        "type": "specialize",
        "function": function | {"memory": 256 << 20, "cpus": 1},
        "functionUid": "function-uid",
        "digest": digest_of(code),
        "handler": "main.handler",
        "style": "event",
        "env": {},
        "concurrency": 1,
        "loadTimeout": int(scaled(20000)),
        "pass": PASS,
        **fields,
    }
    return {"signatures": sign(order), **order}


class Port:
    """What a Wire connects to."""

    def __init__(self, address):
        self.listen = address


class Executor(Wire):
    """The control connection. It gathers the text of `logs` messages as it reads past them."""

    def __init__(self, pod, fence):
        token = f"Authorization: Bearer {control_token(pod.uid, fence)}"
        upgrade = ["Connection: upgrade", "Upgrade: kaon-pod.v1"]
        super().__init__(Port(pod.control), head("GET", "/v1/control", token, *upgrade))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        assert self.head().status == 101
        self.logs = ""
        self.state = self.expect("state")

    def tell(self, kind, **fields):
        self.send(json.dumps({"type": kind, **fields}) + "\n")

    def receive(self):
        message = json.loads(self.input.readline())
        if message["type"] == "logs":
            self.logs += message["text"]
        return message

    def expect(self, kind):
        while (message := self.receive())["type"] == "logs":
            pass
        assert message["type"] == kind, message
        return message

    def await_log(self, text):
        while text not in self.logs:
            assert self.receive()["type"] == "logs"

    def await_runtime(self):
        if self.state["state"] == "booting":
            self.state = self.expect("state")
        return self

    def fork(self, instance):
        self.tell("fork", instance=instance)
        assert self.expect("started")["instance"] == instance

    def usage(self):
        self.tell("measure")
        return {each["instance"]: each for each in self.expect("usage")["instances"]}


class Pod:
    def __init__(self, runtime=PYTHON, image_env=()):
        self.root = Path(tempfile.mkdtemp(prefix="kaon-pod-"))
        for volume in VOLUMES:
            (self.root / volume).mkdir(parents=True)
        self.count_oom_kills(0)
        self.uid = str(uuid.uuid4())
        self.ip = "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
        self.control, self.calls = f"{self.ip}:8472", f"{self.ip}:8471"
        self.processes, self.wires = [], []

        key = {"id": key_id(CODE_KEY), "publicKey": encode(bytes(CODE_KEY.verify_key))}
        setup = json.dumps({"keys": [key], **runtime})
        self.env = {
            "KAON_POD_ROOT": str(self.root),
            "KAON_SETUP": setup[:20],
            "KAON_SETUP_2": setup[20:],
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.image_env = {"PATH": "/usr/bin:/bin", **dict(image_env)}

    def _spawn(self, command, env):
        with (self.root / "output").open("ab") as output:
            process = subprocess.Popen(
                command, env=self.env | env, cwd=REPOSITORY, stdout=output, stderr=output
            )
        self.processes.append(process)
        return process

    def start(self):
        assert self._spawn([BINARY.with_name("kaon-pod"), "furnish"], {}).wait() == 0, self.output()
        self.start_container()
        self.start_gate()
        return self

    def start_container(self):
        """As in a container, the agent is process 1, and takes every other with it."""
        unshare = [shutil.which("unshare"), "--pid", "--mount-proc", "--kill-child"]
        as_user = ["--map-root-user"] if os.geteuid() else []
        agent = [self.root / "kaon/kaon-agent", "pod"]
        self.container = self._spawn([*unshare, *as_user, *agent], self.image_env)

    def start_gate(self):
        env = {
            "KAON_POD_UID": self.uid,
            "KAON_POD_IP": self.ip,
            "KAON_ROLE_KEY": bytes(ROLE_KEY.verify_key).hex(),
        }
        self.gate = self._spawn([BINARY.with_name("kaon-pod"), "gate"], env)
        wait_until(self.probe, what="the gate")

    def close(self):
        for wire in self.wires:
            wire.close()
        for process in self.processes:
            process.kill()
            process.wait()
        output = self.output()
        shutil.rmtree(self.root, ignore_errors=True)
        assert not SANITIZER_REPORT.search(output), output

    def output(self):
        return (self.root / "output").read_text()

    def agent_pid(self):
        return wait_until(lambda: children(self.container.pid))[0]

    def terminate(self):
        """As a kubelet does, to both containers at once."""
        os.kill(self.agent_pid(), signal.SIGTERM)
        self.gate.terminate()

    def count_oom_kills(self, count):
        events = f"low 0\nhigh 0\nmax 9\noom {count}\noom_kill {count}\noom_group_kill 0\n"
        (self.root / "sys/fs/cgroup/memory.events").write_text(events)

    def probe(self):
        try:
            return request(self.calls, "GET", "/readyz")
        except ConnectionError:
            return None

    def connect(self, fence=1):
        self.wires.append(Executor(self, fence))
        return self.wires[-1]

    def put(self, data, digest=None, fence=1):
        token = {"Authorization": f"Bearer {control_token(self.uid, fence)}"}
        return request(self.control, "PUT", f"/v1/bundles/{digest or digest_of(data)}", data, token)

    def give(self, source, **fields):
        """Orders a load, and returns the executor that will hear how it went."""
        code = bundle(source if isinstance(source, dict) else {"main.py": source})
        executor = self.connect().await_runtime()
        executor.tell("specialize", **order_for(code, **fields))
        assert self.put(code).status == 204
        return executor

    def load(self, source, **fields):
        executor = self.give(source, **fields)
        assert "unforkable" not in executor.expect("loaded")
        return executor

    @staticmethod
    def call_headers(instance=0):
        return {
            "kaon-pass": f"{instance}:{PASS}",
            "kaon-request-id": uuid.uuid4().hex,
            "kaon-deadline": "9999999999999",
        }

    def call(self, path="/", body=b"", instance=0, headers=()):
        return request(self.calls, "POST", path, body, self.call_headers(instance) | dict(headers))

    def begin_call(self, path="/", *headers, instance=0):
        """Sends a head, on a connection of its own."""
        usual = [f"{name}: {value}" for name, value in self.call_headers(instance).items()]
        self.wires.append(Wire(Port(self.calls), head("POST", path, *usual, *headers)))
        return self.wires[-1]
