"""Plays the agent and the router to one runtime process, as docs/runtime-contract.md describes."""

import fcntl
import functools
import http.client
import json
import os
import resource
import signal
import socket
import struct
import subprocess
import time
import uuid
from contextlib import ExitStack, suppress

import yaml

from harness import BINARY, Reply, scaled, wait_until, write_files

RUNTIMES = BINARY.parent / "runtimes"
DEFAULT_FILES = {"python": "main.py", "node": "index.js", "ruby": "main.rb", "exec": "main.sh"}
FUNCTION = {
    "name": "greet",
    "namespace": "shop",
    "revision": 7,
    "runtime": "any",
    "memory": 1 << 28,
}


@functools.cache
def command_for(language):
    """$KAON_TEST_PYTHON, _NODE and _RUBY name other interpreters than those on PATH."""
    run = yaml.safe_load((RUNTIMES / language / "runtime.yaml").read_text())["spec"]["run"]
    folder = str(RUNTIMES / run["files"])
    if "locate" not in run:
        return [word.replace("{runtime}", folder) for word in run["command"]]
    program = os.environ.get(f"KAON_TEST_{language.upper()}", run["command"][0])
    program = subprocess.check_output([program, *run["locate"]], text=True).strip()
    return [program, *(word.replace("{runtime}", folder) for word in run["command"][1:])]


class Connection:
    """One slot: requests in the router's form, one at a time."""

    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(scaled(20))
        self.socket.connect(address)

    def head(self, method="GET", target="/", headers=()):
        self.method, self.request_id = method, uuid.uuid4().hex
        self.deadline = int(time.time() * 1000) + 30000
        lines = [f"{method} {target} HTTP/1.1", "host: test", *headers]
        lines += [f"kaon-deadline: {self.deadline}", f"kaon-request-id: {self.request_id}"]
        return "\r\n".join([*lines, "", ""]).encode()

    def send(self, method="GET", target="/", headers=(), body=None):
        framing = [] if body is None else [f"content-length: {len(body)}"]
        self.socket.sendall(self.head(method, target, [*headers, *framing]) + (body or b""))
        return self

    def begin_reply(self):
        response = http.client.HTTPResponse(self.socket, method=self.method)
        response.begin()
        return response

    def reply(self):
        response = self.begin_reply()
        return Reply(response.status, response.headers, response.read())

    def call(self, *request, **options):
        return self.send(*request, **options).reply()


class Instance:
    """The listening socket and the log of a process that serves."""

    def __init__(self, folder, stack):
        self.stack = stack
        self.address = f"\0kaon-test-{uuid.uuid4().hex}"
        self.listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.listener.bind(self.address)
        self.listener.listen(64)
        self.log_path = folder / f"{uuid.uuid4().hex}.log"
        self.log_file = stack.enter_context(self.log_path.open("ab"))

    def connect(self):
        connection = Connection(self.address)
        self.stack.callback(connection.socket.close)
        return connection

    @functools.cached_property
    def slot(self):
        return self.connect()

    def call(self, *request, **options):
        return self.slot.call(*request, **options)

    def log(self):
        """Each line as (request id or None, text)."""
        entries = []
        for line in self.log_path.read_text().split("\n"):
            untagged, *tagged = line.split("\x1e")
            entries += [(None, untagged)] if untagged else []
            first = len(entries)
            for request, text in (piece.split("\x1f") for piece in tagged):
                same = len(entries) > first and entries[-1][0] == request
                entries.append((request, entries.pop()[1] + text if same else text))
        return entries

    def wait_for_log(self, text):
        """Returns the request id of the first line that has the text."""
        return wait_until(lambda: [e for e in self.log() if text in e[1]], what=text)[0][0]


class Runtime(Instance):
    def __init__(self, language, folder, address_space=None, command=None):
        super().__init__(folder, ExitStack())
        self.folder = folder
        self.root = folder / "function"
        self.default_file = DEFAULT_FILES[language]
        self.control, theirs = socket.socketpair()
        self.stack.enter_context(self.control).settimeout(scaled(60))
        self.control.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)

        def set_up_child():
            for fd in map(int, os.listdir("/proc/self/fd")):
                with suppress(OSError):
                    os.set_inheritable(fd, fd < 3)
            sources = [fcntl.fcntl(s, fcntl.F_DUPFD_CLOEXEC, 5) for s in (theirs, self.listener)]
            for fd, source in enumerate(sources, 3):
                os.dup2(source, fd)
            resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
            if address_space:
                resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))

        places = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}
        with theirs:
            self.process = subprocess.Popen(
                command or command_for(language),
                env={**places, "LANG": "C.UTF-8", "KAON_CONTRACT": "1"},
                stdin=subprocess.DEVNULL,
                stdout=self.log_file,
                stderr=self.log_file,
                close_fds=False,
                preexec_fn=set_up_child,  # noqa: PLW1509
            )
        self.stack.callback(self.process.wait)
        self.stack.callback(self.process.kill)
        assert self.receive() == {"type": "ready"}

    def receive(self):
        """The next message. Its sender's pid is left in self.sender."""
        line = b""
        while not line.endswith(b"\n"):
            byte, extras, _, _ = self.control.recvmsg(1, socket.CMSG_SPACE(12))
            assert byte, f"the runtime ended: {self.log()}"
            line += byte
        self.sender = struct.unpack("3i", extras[0][2])[0]
        return json.loads(line)

    def load(self, source, **fields):
        """Source is the text of the default file, or a tree of files. Returns the answer."""
        write_files(self.root, {self.default_file: source} if isinstance(source, str) else source)
        order = {"type": "load", "root": str(self.root), "style": "event", "env": {}}
        order |= {"handler": self.default_file.split(".")[0] + ".handler", "concurrency": 1}
        order |= {"function": FUNCTION, "template": False, "fieldOfTheFuture": 1, **fields}
        self.control.sendall(json.dumps(order).encode() + b"\n")
        return self.receive()

    def ask_for_fork(self, name, cgroup_files=()):
        child = Instance(self.folder, self.stack)
        files = [child.listener, child.log_file, child.log_file, *cgroup_files]
        message = json.dumps({"type": "fork", "instance": name}).encode() + b"\n"
        socket.send_fds(self.control, [message], [file.fileno() for file in files])
        return child

    def receive_started(self):
        """Returns the instance's name, and arranges its end."""
        message = self.receive()
        assert message["type"] == "started"
        pidfd = os.pidfd_open(self.sender)
        self.stack.callback(os.close, pidfd)
        self.stack.callback(_kill, pidfd)
        return message["instance"]

    def fork(self, name="one", cgroup_files=()):
        child = self.ask_for_fork(name, cgroup_files)
        assert self.receive_started() == name
        child.pid = self.sender
        return child


def _kill(pidfd):
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
