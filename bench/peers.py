"""The servers that Kaon is compared with. Each method gives a URL that answers like hello."""

import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import request, wait_until

NGINX = """
daemon off;
worker_processes {workers};
pid {prefix}.pid;
events {{ worker_connections 1024; }}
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
  server {{ listen unix:{path}; return 200 '{{"hello":"world"}}'; }}
"""

PROXY = """
  upstream origin {{ server unix:{path}; keepalive 128; keepalive_requests 1000000000; }}
  server {{
    listen {address};
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    location / {{ proxy_pass http://origin; }}
  }}
"""

FLASK = """
from flask import Flask, request

app = Flask(__name__)

@app.get("/")
def hello():
    return {"hello": request.args.get("name", "world")}
"""

# The same view, as Fission's users write it.
FISSION = """
from flask import request

def main():
    return {"hello": request.args.get("name", "world")}
"""


class Peers(ExitStack):
    """Stops them all on leaving its `with`."""

    def nginx_hop(self, workers: int) -> str:
        path = self._new_folder() / "origin.sock"
        self._nginx(ORIGIN.format(path=path), workers, str(path))
        return self._proxy(path, workers)

    def flask(self, workers: int, worker_class: str) -> str:
        path = self._new_folder() / "origin.sock"
        path.with_name("app.py").write_text(FLASK)
        command = [sys.executable, "-m", "gunicorn", "app:app", f"--chdir={path.parent}"]
        command += [f"--bind=unix:{path}", f"--workers={workers}", f"--worker-class={worker_class}"]
        self._start([*command, "--log-level=error", "--no-control-socket"], str(path))
        return self._proxy(path, 1)

    def _new_folder(self) -> Path:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="kaon-peer-")))
        folder.chmod(0o755)  # under root, nginx's workers are another user
        return folder

    def _proxy(self, path: Path, workers: int) -> str:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self._nginx(PROXY.format(path=path, address=address), workers, address)
        return f"http://{address}/"

    def _nginx(self, servers: str, workers: int, address: str) -> None:
        prefix = self._new_folder() / "nginx"
        prefix.write_text(NGINX.format(prefix=prefix, workers=workers, servers=servers))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        self._start([program, "-e", "stderr", "-c", str(prefix)], address)

    def _start(self, command: list[str], address: str) -> None:
        process = self.enter_context(subprocess.Popen(command))
        self.callback(process.terminate)

        def answers() -> bool:
            try:
                return request(address, "GET", "/").status == 200
            except OSError:
                return False

        wait_until(answers, what=" ".join(command))
