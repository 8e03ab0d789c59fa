"""What holds inside a function's pod only under a real kubelet: its users, mounts and cgroup."""

import socket

import pytest

from harness import request, unique, wait_until

INSIDE = """
    import os

    def can_write(path):
        try:
            with open(path, "a"):
                return True
        except OSError:
            return False

    def handler(event, context):
        secret = f"/secrets/default/{os.environ['SECRET']}/password"
        paths = ["main.py", "new", secret, "/kaon/new", "/run/kaon/new", "/tmp/new"]
        return {
            "read": [open("données/é.txt").read(), open(secret).read()],
            "writable": [path for path in paths if can_write(path)],
            "readable": [
                path
                for path in ["/state", "/run/kaon/instances", "/proc/1/environ", "/proc/1/fd"]
                if os.access(path, os.R_OK)
            ],
            "variables": [name for name in os.environ if name.startswith(("KAON_SETUP", "KUBE"))],
        }
"""

# No rlimit counts a memory file, so only the container's limit stops this.
HOARDER = """
    import os

    def handler(event, context):
        with open(os.memfd_create("hoard"), "wb") as hoard:
            for _ in range(int(event.query.get("mib", 0))):
                hoard.write(b"x" * (1 << 20))
        return "alive"
"""

SERVER = """
    import http.server, os

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(os.environ["PORT"].encode())

    http.server.HTTPServer(("0.0.0.0", int(os.environ["PORT"])), Handler).serve_forever()
"""


def add_runtime(cluster, like, **changes):
    spec = cluster.read(f"runtimes/{like}")["spec"]
    spec = {key: spec[key] for key in ("handler", "styles", "run") if key in spec}
    spec["run"]["image"] = cluster.release.image("python")
    name = unique("runtime")
    runtime = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": name}}
    runtime["spec"] = spec | {"pool": {"min": 0, "max": 0}} | changes
    reply = cluster.api("POST", "runtimes", runtime)
    assert reply.status == 201, reply
    return name


def address_of(cluster, function):
    def has_pod():
        return cluster.release.function_pods(f"kaon/function={function}")

    return wait_until(has_pod, pause=0.1)[0]["status"]["podIP"]


def test_a_function_reads_its_files_and_can_touch_nothing_of_the_gates(cluster):
    secret = unique("secret")
    cluster.cli("secret", "set", secret, "password=sesame")
    files = {"main.py": INSIDE, "données/é.txt": "accents"}
    name = cluster.deploy(files, "--secret", secret, "--env", f"SECRET={secret}")
    assert cluster.get(f"/{name}").json() == {
        "read": ["accents", "sesame"],
        "writable": ["/tmp/new"],
        "readable": [],
        "variables": [],
    }

    pod = address_of(cluster, name)
    assert request(f"{pod}:8471", "GET", "/", headers={"kaon-pass": "1:guess"}).status == 403
    assert request(f"{pod}:8472", "GET", "/v1/control").status == 401


def test_a_kill_by_the_containers_memory_limit_is_reported_as_that(cluster):
    runtime = add_runtime(cluster, "python", pod={"resources": {"limits": {"memory": "96Mi"}}})
    name = cluster.deploy(HOARDER, "--runtime", runtime, "--memory", "64Mi")
    reply = cluster.get(f"/{name}?mib=200")
    assert (reply.status, reply.headers["Kaon-Error"]) == (502, "out-of-memory")
    assert cluster.get(f"/{name}").text == "alive"


def test_a_servers_port_cannot_be_reached_round_the_router(cluster):
    runtime = add_runtime(cluster, "server")
    name = cluster.deploy({"app.py": SERVER}, "--runtime", runtime, "--handler", "python3 app.py")
    port = int(cluster.get(f"/{name}").text)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address_of(cluster, name), port), 5)
