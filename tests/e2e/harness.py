"""Runs the real binary as a user would. Standard library only: the benchmarks use it too."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

T = TypeVar("T")
Body = bytes | str | Iterable[bytes] | None

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("KAON_BINARY", REPOSITORY / "build/kaon")).resolve()
TIME_SCALE = float(os.environ.get("KAON_TIME_SCALE", "1"))
CLUSTER = os.environ.get("KAON_CLUSTER")  # the release under test, if scripts/test-cluster runs us
NOBODY = 65534
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+:\d+: runtime error: ")
TRIGGER_CRASH = re.compile(
    r"the (trigger-\S+) (?:exited with status [^0]|was killed by (?!SIGKILL))"
)

# By unique(), so that what a test has made in a cluster can be deleted after it.
names_given: list[str] = []


def scaled(seconds: float) -> float:
    """Stretches a deadline for slow machines, by $KAON_TIME_SCALE."""
    return seconds * TIME_SCALE


def wait_until(
    condition: Callable[[], T | None], timeout: float = 10, what: str = "", pause: float = 0.02
) -> T:
    """Polls until condition returns something true, and returns that."""
    deadline = time.monotonic() + scaled(timeout)
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {scaled(timeout):g} s for {what or condition}")
        time.sleep(scaled(pause))
    return result


def unique(prefix: str = "fn") -> str:
    """A name that no other test on a shared server uses."""
    names_given.append(f"{prefix}-{uuid.uuid4().hex[:8]}")
    return names_given[-1]


def companions() -> list[Path]:
    """The files beside the binary that a server needs, apart from the runtimes."""
    triggers = (path for path in BINARY.parent.glob("kaon-trigger-*") if path.is_file())
    modules = BINARY.parent.glob("kaon-queue-*.so")
    return [
        BINARY.with_name("kaon-agent"),
        BINARY.with_name("kaon-supervisor"),
        *modules,
        *triggers,
    ]


def read_proc(pid: int, name: str) -> str:
    """A file of /proc/PID, or nothing if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def command_line(pid: int) -> list[str]:
    return read_proc(pid, "cmdline").split("\0")[:-1]


def role_of(pid: int) -> str | None:
    """A trigger controller is a program of its own, which may be a script."""
    words = command_line(pid)
    if words[1:2] == ["role"]:
        return words[2]
    names = (os.path.basename(word) for word in words[:3])
    return next((n.removeprefix("kaon-") for n in names if n.startswith("kaon-trigger-")), None)


def is_alive(pid: int) -> bool:
    """A zombie counts as dead."""
    return read_proc(pid, "stat").rpartition(") ")[2][:1] not in ("", "Z", "X")


def _children_by_parent() -> dict[int, list[int]]:
    family: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if fields := read_proc(pid, "stat").rpartition(") ")[2].split():
            family.setdefault(int(fields[1]), []).append(pid)
    return family


def children(pid: int) -> list[int]:
    return _children_by_parent().get(pid, [])


def descendants(pid: int) -> list[int]:
    family = _children_by_parent()
    found = [pid]
    for member in found:
        found += family.get(member, [])
    return found[1:]


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Writes a tree of files. Text is dedented; bytes are kept as they are."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(textwrap.dedent(content).removeprefix("\n").encode())
        else:
            path.write_bytes(content)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


def connect(address: str, timeout: float = 30) -> http.client.HTTPConnection:
    """Address is HOST:PORT, or the path of a Unix socket."""
    address = address.removeprefix("unix:").removeprefix("http://")
    if address.startswith("/"):
        return UnixConnection(address, scaled(timeout))
    return http.client.HTTPConnection(address, timeout=scaled(timeout))


def request(
    address: str,
    method: str,
    path: str,
    body: Body | dict[str, Any] = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 30,
) -> Reply:
    """One request on a connection of its own. A dict is sent as JSON, an iterator in chunks."""
    headers = dict(headers or {})
    if isinstance(body, dict):
        body = json.dumps(body)
        if "content-type" not in map(str.lower, headers):
            subtype = "merge-patch+json" if method == "PATCH" else "json"
            headers["Content-Type"] = f"application/{subtype}"
    connection = connect(address, timeout)
    try:
        connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


class Server:
    """One `kaon serve` on ports of its own, with its data and a scratch folder under home.

    With user, a uid that only root can ask for, the server and the CLI run as that user.
    """

    host = "127.0.0.1"  # the test's address, as the server and its functions see it

    def __init__(
        self,
        settings: Mapping[str, Any] | None = None,
        user: int | None = None,
        env: Mapping[str, str] | None = None,
        args: Iterable[str] = (),
    ) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="kaon-"))
        self.data = self.home / "data"
        self.log_path = self.home / "server.log"
        self.binary = BINARY
        self.settings = settings
        self.user = user
        self.args = list(args)
        self.env = {k: v for k, v in os.environ.items() if k not in ("KAON_URL", "KAON_TOKEN")}
        self.env["KAON_DATA"] = str(self.data)
        if user is not None:
            self._prepare_for(user)
        self.env.update(env or {})
        self.process: subprocess.Popen[bytes] | None = None
        self.pid = 0
        self.listen = self.api_address = self.invoke_address = self.token = ""
        self.may_crash: set[str] = set()  # trigger controllers that a test expects to fail
        self._watched_roles: dict[int, str] = {}
        self._log_checked = 0

    @property
    def public(self) -> str:
        """The address under which it prints routes."""
        return self.listen

    @property
    def calls_address(self) -> str:
        """Where context.call arrives."""
        return str(self.data / "run/call.sock")

    def copy_programs(self) -> Path:
        """Makes the server run from a folder of its own, which a test may change. Returns it."""
        programs = self.home / "programs"
        shutil.copytree(BINARY.parent / "runtimes", programs / "runtimes")
        for companion in companions():
            shutil.copy(companion, programs)
        self.binary = Path(shutil.copy(BINARY, programs))
        return programs

    def _prepare_for(self, user: int) -> None:
        """The build and the interpreters on PATH may be where that user cannot go."""
        self.copy_programs()
        self.env.update(HOME=str(self.home), PATH="/usr/local/bin:/usr/bin:/bin")
        os.chown(self.home, user, user)

    def _process_options(self, env: Mapping[str, str] | None = None) -> dict[str, Any]:
        options: dict[str, Any] = {"env": {**self.env, **(env or {})}, "cwd": self.home}
        if self.user is not None:
            options.update(user=self.user, group=self.user, extra_groups=[])
        return options

    # Life

    def start(self) -> Server:
        """Starts it, or starts it again on the same data, and waits until it serves."""
        command = [str(self.binary), "serve", "--data", str(self.data)]
        command += ["--listen", "127.0.0.1:0", "--api", "127.0.0.1:0", *self.args]
        if self.settings is not None:
            (self.home / "settings.json").write_text(json.dumps(self.settings))
            command += ["--settings", str(self.home / "settings.json")]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._process_options()
            )
        self.pid = self.process.pid
        found = wait_until(self._read_addresses, 30, "run/server.json")
        self.listen, self.api_address = found["listen"], found["api"]
        self.invoke_address = found["invoke"]
        wait_until(lambda: request(self.api_address, "GET", "/readyz").status == 200, 30, "/readyz")
        self.token = (self.data / "admin.token").read_text().strip()
        self._watched_roles = self._lasting_roles()
        return self

    def _read_addresses(self) -> Any:
        assert self.process and self.process.poll() is None, f"the server ended:\n{self.log()}"
        try:
            found = json.loads((self.data / "run/server.json").read_text())
        except (FileNotFoundError, ValueError):
            return None
        return found if found["pid"] == self.pid else None

    def check(self) -> None:
        """Fails on a sanitizer's report, or if a role has died that no test killed."""
        died = [name for pid, name in self._watched_roles.items() if not is_alive(pid)]
        if died:
            self._watched_roles = self._lasting_roles()
        log = self.log()
        died += sorted(set(TRIGGER_CRASH.findall(log, self._log_checked)) - self.may_crash)
        self._log_checked = log.rfind("\n") + 1
        assert not died, f"died unasked: {', '.join(died)}\n{log}"
        assert not SANITIZER_REPORT.search(log), log

    def stop(self) -> None:
        """Stops it with SIGTERM, and fails unless it was healthy and ends cleanly."""
        if not self.process:
            return
        try:
            self.check()
        finally:
            status = self._end(signal.SIGTERM)
        assert status == 0, f"the server ended with status {status}:\n{self.log()}"
        self.check()

    def forget_roles(self) -> None:
        """From now on, the death of a role is no failure."""
        self._watched_roles = {}

    def send(self, how: signal.Signals) -> None:
        """Sends the supervisor a signal on which its roles may end."""
        self.forget_roles()
        os.kill(self.pid, how)

    def kill(self) -> None:
        """Ends the supervisor with no warning. start() brings it back."""
        self._end(signal.SIGKILL)

    def _end(self, how: signal.Signals) -> int:
        assert self.process
        process, self.process, self._watched_roles = self.process, None, {}
        process.send_signal(how)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(scaled(4))
        process.send_signal(how)  # It is waiting for calls that a test has left running.
        try:
            return process.wait(scaled(30))
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def close(self) -> None:
        """Stops it and removes its files."""
        try:
            self.stop()
        finally:
            # Unpacked code is read-only, which stops anyone but root from removing it.
            subprocess.run(["chmod", "-Rf", "u+rwX", self.home], check=False)
            shutil.rmtree(self.home, ignore_errors=True)

    def log(self) -> str:
        """What the server has printed."""
        return self.log_path.read_text(errors="replace")

    # Processes

    def roles(self) -> dict[int, str]:
        """The name of each running role, by pid."""
        return {pid: role for pid in children(self.pid) if (role := role_of(pid))}

    def _lasting_roles(self) -> dict[int, str]:
        """Trigger controllers come and go with their triggers, so the log tells of their deaths."""
        return {pid: role for pid, role in self.roles().items() if not role.startswith("trigger-")}

    def _find_role(self, name: str) -> tuple[int, str]:
        def find() -> tuple[int, str] | None:
            roles = self.roles().items()
            return next((r for r in roles if name in (r[1], r[1].split("-")[0])), None)

        return wait_until(find, what=f"the {name}")

    def role_pid(self, name: str) -> int:
        """Waits for a role, such as `trigger-cron`, to be running. `router` finds any router."""
        return self._find_role(name)[0]

    def kill_role(self, name: str) -> None:
        """Sends SIGKILL, and waits until the supervisor has started another."""
        pid, role = self._find_role(name)
        self._watched_roles.pop(pid, None)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid), what=f"the {name} to die")
        successor = self.role_pid(role)
        if not role.startswith("trigger-"):
            self._watched_roles[successor] = role

    # The command line

    def cli(
        self,
        *args: object,
        check: bool = True,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 90,
    ) -> subprocess.CompletedProcess[str]:
        """Runs `kaon ARGS` in home. With check, any exit status but 0 fails the test."""
        result = subprocess.run(
            [str(self.binary), *map(str, args)],
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=scaled(timeout),
            check=False,
            **self._process_options(env),
        )
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert not check or result.returncode == 0, f"kaon {args}: {result.stdout}{result.stderr}"
        return result

    def spawn(self, *args: object, stderr: int | IO[str] | None = None) -> subprocess.Popen[str]:
        """Starts `kaon ARGS` with its output on a pipe. The caller ends it."""
        command = [str(self.binary), *map(str, args)]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, text=True, **self._process_options()
        )

    def write(self, files: Mapping[str, str | bytes]) -> Path:
        """Writes files into a new folder that the CLI can read."""
        folder = self.home / unique("source")
        write_files(folder, files)
        return folder

    def deploy(
        self,
        source: str | Mapping[str, str | bytes],
        *flags: object,
        name: str | None = None,
        file: str = "main.py",
        route: bool = True,
    ) -> str:
        """Deploys the text of one file, or a tree of them, at /NAME. Returns the name."""
        name = name or unique()
        path = self.write({file: source}) / file if isinstance(source, str) else self.write(source)
        self.cli("deploy", path, "--name", name, *(["--route", f"/{name}"] * route), *flags)
        return name

    # HTTP

    def request(self, method: str, path: str, body: Any = None, **options: Any) -> Reply:
        """A public request. Options are headers and timeout."""
        return request(self.listen, method, path, body, **options)

    def get(self, path: str, **options: Any) -> Reply:
        return self.request("GET", path, **options)

    def post(self, path: str, body: Any = None, **options: Any) -> Reply:
        return self.request("POST", path, body, **options)

    def api(self, method: str, path: str, body: Any = None, **options: Any) -> Reply:
        """An API request with the admin token. A relative path is in the default namespace."""
        if not path.startswith("/"):
            path = f"/v1/namespaces/default/{path}"
        headers = {"Authorization": f"Bearer {self.token}", **options.pop("headers", {})}
        return request(self.api_address, method, path, body, headers, **options)

    def read(self, path: str) -> Any:
        """The JSON at an API path, which must answer 200."""
        reply = self.api("GET", path)
        assert reply.status == 200, reply
        return reply.json()

    def activity(self, name: str) -> Any:
        return self.read(f"functions/{name}/activity")

    def node(self) -> Any:
        return self.read("/v1/node")

    def logs(self, name: str, query: str = "") -> list[Any]:
        reply = self.api("GET", f"functions/{name}/logs?{query}")
        assert reply.status == 200, reply
        return [json.loads(line) for line in reply.body.splitlines() if line]
