"""The servers that Kaon is compared with, each behind a proxy that keeps its connections."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.baselines import interpreter
from bench.target import Target
from harness import REPOSITORY, descendants, request, wait_until

APPS = Path(__file__).with_name("apps")
INSTALLED = REPOSITORY / "build/peers"  # by scripts/install-peers
WORKERS = 2
NGINX_HOP = "nginx hop"

NGINX = """
daemon off;
worker_processes {workers};
worker_rlimit_nofile 4096;
pid {prefix}.pid;
events {{ worker_connections 4096; }}
http {{
  access_log off;
  keepalive_requests 1000000000;
  client_body_temp_path {prefix}.tmp;
  fastcgi_temp_path {prefix}.tmp;
  proxy_temp_path {prefix}.tmp;
  scgi_temp_path {prefix}.tmp;
  uwsgi_temp_path {prefix}.tmp;
  {servers}
}}
"""

ORIGIN = """
  default_type application/json;
  server {{ listen unix:{path} backlog=4096; return 200 '{{"hello":"world"}}'; }}
"""

PROXY = """
  upstream origin {{ {origins} keepalive 1024; keepalive_requests 1000000000; }}
  server {{
    listen {address} reuseport backlog=4096;
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    {tuning}
    location / {{ proxy_pass http://origin; }}
  }}
"""

HAPROXY = """
global
  nbthread {threads}
  maxconn 2000
defaults
  mode http
  http-reuse always
  timeout connect 10s
  timeout client 10m
  timeout server 10m
listen hop
  bind {address}
  server origin unix@{path}
"""


def worker_counts() -> list[int]:
    """Where the load shares the cores, one worker may be faster than one for each core."""
    return sorted({1, len(os.sched_getaffinity(0))})


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def _system_program(name: str) -> str:
    return shutil.which(name) or f"/usr/sbin/{name}"


class Peers(ExitStack):
    """Stops them all on leaving its `with`."""

    def nginx_hops(self) -> list[Target]:
        """nginx in front of an nginx that answers by itself."""
        return [
            self.behind_nginx(NGINX_HOP, f"{n} + {n} workers", self._origin(n), workers=n)
            for n in worker_counts()
        ]

    def haproxy_hop(self, threads: int) -> Target:
        """HAProxy in front of the same."""
        [(path, origin)] = self._origin(threads).items()
        address = _free_address()
        config = self.new_folder() / "haproxy.cfg"
        config.write_text(HAPROXY.format(threads=threads, address=address, path=path))
        pid = self.start([_system_program("haproxy"), "-db", "-f", str(config)], address)
        setting = f"{threads} + {threads} workers"
        return Target("HAProxy hop", setting, f"http://{address}/", (pid,), (pid, origin))

    def python(self, command: Sequence[str], folder: Path = APPS) -> dict[Path, int]:
        """Starts a server that forks its workers. `{socket}` in the command is where it listens."""
        path = self.new_folder() / "origin.sock"
        program = [str(INSTALLED / "venv/bin/python"), "-B", "-m"]
        program += [word.format(socket=path) for word in command]
        env = {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        return {path: self.start(program, str(path), env)}

    def node(self, *arguments: object) -> dict[Path, int]:
        """Starts a process for each worker, which listens at $PORT."""
        command = [interpreter("node"), *map(str, arguments)]
        env = {"NODE_ENV": "production", "NODE_PATH": str(INSTALLED / "node_modules")}
        paths = [self.new_folder() / "origin.sock" for _ in range(WORKERS)]
        return {path: self.start(command, str(path), env | {"PORT": str(path)}) for path in paths}

    def behind_nginx(
        self,
        name: str,
        setting: str,
        origins: Mapping[Path, int],
        workers: int = 1,
        tuning: str = "",
    ) -> Target:
        """origins has the pid that serves each socket."""
        address = _free_address()
        servers = " ".join(f"server unix:{path};" for path in origins)
        config = PROXY.format(origins=servers, address=address, tuning=tuning)
        pid = self._nginx(config, workers, address)
        wait_until(lambda: len(descendants(pid)) == workers, what="nginx's workers")
        front = (pid, *descendants(pid))
        return Target(name, setting, f"http://{address}/", front, (pid, *origins.values()))

    def new_folder(self) -> Path:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="kaon-peer-")))
        folder.chmod(0o755)  # under root, nginx's workers are another user
        return folder

    def start(self, command: list[str], address: str, env: Mapping[str, str] | None = None) -> int:
        """Returns its pid once it answers."""
        environment = {**os.environ, **(env or {})}
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        self.enter_context(process)
        self.callback(process.terminate)

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{' '.join(command)} ended with status {process.returncode}")
            try:
                return request(address, "GET", "/").status == 200
            except OSError:
                return False

        wait_until(answers, 60, " ".join(command))
        if address.startswith("/"):
            os.chmod(address, 0o777)
        return process.pid

    def _origin(self, workers: int) -> dict[Path, int]:
        path = self.new_folder() / "origin.sock"
        return {path: self._nginx(ORIGIN.format(path=path), workers, str(path))}

    def _nginx(self, servers: str, workers: int, address: str) -> int:
        prefix = self.new_folder() / "nginx"
        prefix.write_text(NGINX.format(prefix=prefix, workers=workers, servers=servers))
        return self.start([_system_program("nginx"), "-e", "stderr", "-c", str(prefix)], address)
