"""Starting and stopping a server."""

import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from harness import BINARY, Server, descendants, is_alive, scaled
from machine import cgroup_folders

HELLO = "handler = lambda event, context: 'hello'"
ANY_PORT = ["--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"]

# The machine's folders, under a root that is no mount, as debootstrap's is not.
IN_A_CHROOT = """#!/bin/sh
exec unshare -m{rootless} sh -ec '
  mount -t tmpfs none {root}
  mkdir -p {root}/inner/only-in-the-chroot
  for entry in /*; do
    if [ -L "$entry" ]; then
      cp -P "$entry" {root}/inner
    elif [ -d "$entry" ]; then
      mkdir "{root}/inner$entry"
      mount --rbind "$entry" "{root}/inner$entry"
    fi
  done
  exec /usr/sbin/chroot {root}/inner {kaon} "$@"' sh "$@"
"""


def test_a_port_in_use_is_named_and_nothing_is_made(server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        for flag in ("--listen", "--api", "--invoke"):
            result = server.cli(
                "serve", "--data", tmp_path / "new", *ANY_PORT, flag, address, check=False
            )
            assert result.returncode == 1
            assert f"{address} is already in use" in result.stderr
            assert flag in result.stderr
    assert not (tmp_path / "new").exists()


def test_a_second_server_on_a_data_folder_is_refused_and_harms_nothing(server):
    name = server.deploy(HELLO)
    for ports in (ANY_PORT, ["--listen", server.listen, "--api", server.api_address]):
        result = server.cli("serve", "--data", server.data, *ports, check=False)
        assert result.returncode == 1
        assert f"another server is already using the data folder {server.data}" in result.stderr
    assert server.cli("call", name).stdout.strip() == "hello"


@pytest.mark.sandbox
def test_stopping_leaves_nothing_running(start_server):
    server = start_server()
    server.get(f"/{server.deploy(HELLO)}")
    server.deploy(HELLO)
    family, folders = descendants(server.pid), cgroup_folders(server)

    server.stop()
    assert not any(map(is_alive, family))
    assert not any(folder.exists() for folder in folders)
    assert [path.name for path in (server.data / "run").rglob("*")] == ["private"]


def test_a_data_folder_may_be_too_deep_for_a_socket_address():
    server = Server()
    try:
        server.data = server.home / ("deep " * 30) / "data"
        server.env["KAON_DATA"] = str(server.data)
        server.start()
        assert server.cli("call", server.deploy(HELLO)).stdout.strip() == "hello"
    finally:
        server.close()


def test_forbidden_namespaces_are_explained_with_the_remedy(tmp_path):
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    command = ["unshare", "--map-root-user", "sh", "-c", forbid, "sh", BINARY, "serve"]
    result = subprocess.run(
        [*command, "--data", tmp_path, *ANY_PORT],
        capture_output=True, text=True, timeout=scaled(30), check=False,
    )  # fmt: skip
    assert result.returncode == 1
    assert "which this system forbids" in result.stderr
    assert "--isolation none" in result.stderr


def test_root_serves_inside_a_chroot_and_sees_only_that(request):
    server = Server()
    request.addfinalizer(server.close)
    root = server.home / "root"
    root.mkdir()
    enter = server.home / "enter"
    enter.write_text(
        IN_A_CHROOT.format(root=root, kaon=BINARY, rootless="r" if os.geteuid() else "")
    )
    enter.chmod(0o755)
    server.binary = enter
    server.start()
    server.binary = BINARY
    assert Path(f"/proc/{server.pid}/root/only-in-the-chroot").exists()
    assert server.cli("call", server.deploy(HELLO)).stdout.strip() == "hello"
    assert not any(root.iterdir())


def test_functions_run_unisolated_only_when_asked_and_status_says_so(start_server):
    server = start_server(args=["--isolation", "none"])
    server.cli("secret", "set", "db", "password=swordfish")
    source = """
        import os

        def handler(event, context):
            with open(os.environ.get("KAON_FILES", "") + "/secrets/default/db/password") as secret:
                return [secret.read(), os.readlink("/proc/self/ns/pid")]
    """
    name = server.deploy(source, "--secret", "db")
    password, namespace = server.get(f"/{name}").json()
    assert password == "swordfish"
    assert namespace == subprocess.getoutput("readlink /proc/self/ns/pid")
    assert "isolation is off" in server.cli("status").stdout

    family = descendants(server.pid)
    server.stop()
    assert not any(map(is_alive, family))


def test_a_missing_interpreter_is_named(server):
    runtime = server.read("runtimes/python")
    runtime["metadata"] = {"name": "cobra"}
    runtime["spec"]["run"]["command"][0] = "cobra9"
    assert server.api("POST", "runtimes", runtime).status == 201

    result = server.cli(
        "deploy", server.write({"main.py": HELLO}), "--runtime", "cobra", check=False
    )
    assert result.returncode == 1
    assert "needs cobra9, which is not on the server's PATH" in result.stderr
    server.cli("delete", "runtime", "cobra")


def test_a_command_may_be_started_together_with_the_server():
    server = Server()
    try:
        source = server.write({"main.py": HELLO})
        with server.spawn("deploy", source, "--name", "early", "--route", "/early") as deploy:
            server.start()
            assert deploy.wait(scaled(30)) == 0
        assert server.get("/early").text == "hello"
    finally:
        server.close()


def test_it_waits_for_the_roles_of_a_killed_server_to_let_go(start_server):
    server = start_server()
    server.kill()
    path = server.data / "run/api.sock"
    path.unlink()
    with socket.socket(socket.AF_UNIX) as lingering:
        lingering.bind(str(path))
        lingering.listen()
        threading.Timer(0.5, lingering.close).start()
        server.start()
    assert server.api("GET", "functions").status == 200
