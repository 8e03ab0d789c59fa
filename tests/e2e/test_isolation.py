"""A function sees and reaches only what is its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CLUSTER, Server, is_alive, read_proc, unique
from machine import USERS, instances, user_id

pytestmark = pytest.mark.sandbox

# Evaluates the request's body, so that each test can look around from inside.
PROBE = """
    import ctypes, errno, os, socket

    libc = ctypes.CDLL(None, use_errno=True)

    def read(path):
        with open(path, errors="replace") as file:
            return file.read()

    def write(path):
        with open(path, "w") as file:
            return file.write("x")

    def call(name, *args):
        if getattr(libc, name)(*args) < 0:
            raise OSError(ctypes.get_errno(), name)

    def files_named(wanted):
        found = []
        for folder, folders, files in os.walk("/"):
            folders[:] = [f for f in folders if f not in ("proc", "usr", "lib", "include")]
            found += [os.path.join(folder, name) for name in files if name in wanted]
        return found

    def handler(event, context):
        try:
            return {"value": eval(event.body)}
        except OSError as error:
            return {"error": errno.errorcode[error.errno]}
"""


class Probe:
    def __init__(self, server, *flags, files=None):
        self.server = server
        self.name = server.deploy({"main.py": PROBE, **(files or {})}, "--timeout", "5m", *flags)

    def ask(self, expression):
        reply = self.server.post(f"/{self.name}", expression, timeout=60)
        assert reply.status == 200, self.server.logs(self.name)
        return reply.json()

    def value(self, expression):
        answer = self.ask(expression)
        assert "value" in answer, answer
        return answer["value"]

    def error(self, expression):
        return self.ask(expression).get("error")


@pytest.fixture(scope="module", params=USERS, ids=user_id)
def host(request):
    if CLUSTER:
        yield request.getfixturevalue("shared_cluster")
        return
    server = Server(user=request.param, env={"SERVER_ONLY": "not-for-functions"})
    try:
        yield server.start()
    finally:
        server.close()


@pytest.fixture(scope="module")
def probe(host):
    host.cli("secret", "set", "mine", "password=open-sesame")
    return Probe(host, "--secret", "mine", "--env", "COLOUR=teal")


def test_the_data_folder_is_out_of_reach(host, probe):
    assert (host.data / "admin.token").exists()
    assert probe.error(f"read('{host.data}/admin.token')") == "ENOENT"
    assert probe.error(f"read('/proc/1/root{host.data}/admin.token')") in ("ENOENT", "EACCES")
    assert probe.value("files_named(['admin.token', 'server.json'])") == []


def test_a_home_folder_is_out_of_reach(host, probe):
    home = Path(host.env["HOME"])
    with tempfile.NamedTemporaryFile(dir=home, prefix="diary-") as diary:
        os.chmod(diary.name, 0o644)
        assert probe.error(f"read('{diary.name}')") == "ENOENT"
    assert probe.error("read('/etc/shadow')") == "ENOENT"


def test_the_servers_environment_is_out_of_reach(probe):
    env = probe.value("dict(os.environ)")
    assert env["COLOUR"] == "teal"
    assert not {"SERVER_ONLY", "KAON_DATA"} & set(env)
    assert "SERVER_ONLY" not in probe.value("read('/proc/self/environ')")
    assert probe.error("read('/proc/1/environ')") in ("ENOENT", "EACCES")


def test_another_functions_code_secrets_and_files_are_out_of_reach(host, probe):
    host.cli("secret", "set", "theirs", "private-key=hunter2")
    other = Probe(host, "--secret", "theirs", files={"their-code.txt": "theirs"})
    other.value("write('/tmp/their-notes'), write('/dev/shm/their-memory')")

    theirs = "files_named(['their-code.txt', 'private-key', 'their-notes', 'their-memory'])"
    assert len(other.value(theirs)) == 4
    assert probe.value(theirs) == []
    assert probe.value("read('/secrets/default/mine/password')") == "open-sesame"


def test_no_process_outside_can_be_seen_or_signalled(host, probe):
    with subprocess.Popen(["sleep", "600"], user=host.user) as bystander:
        try:
            other = Probe(host)
            other.value("1")
            outside = [bystander.pid, host.pid, instances(host, other.name)[0]["pid"]]
            for pid in outside:
                assert probe.error(f"os.kill({pid}, 15)") == "ESRCH"
            assert len(probe.value("[p for p in os.listdir('/proc') if p.isdigit()]")) <= 3

            # Its agent is the one process that it can name, and that takes no signal from it.
            probe.value("os.kill(1, 9), os.kill(1, 19)")
            assert probe.value("6 * 7") == 42
            assert all(map(is_alive, outside))
        finally:
            bystander.kill()


def test_only_tmp_is_writable(probe):
    for folder in ("/", "/function", "/usr", "/etc", "/kaon/runtime", "/secrets", "/configs"):
        assert probe.error(f"write('{folder}/new')") in ("EROFS", "EACCES"), folder
    assert probe.error("write('/function/main.py')") in ("EROFS", "EACCES")
    assert probe.error("write('/secrets/default/mine/password')") == "EROFS"
    assert probe.value("write('/tmp/new'), write('/dev/null')") == [1, 1]


def test_it_has_namespaces_of_its_own_and_no_privilege(host, probe):
    status = dict(
        line.split(":\t", 1) for line in probe.value("read('/proc/self/status')").splitlines()
    )
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    for kind in ("user", "mnt", "pid", "ipc", "uts"):
        assert probe.value(f"os.readlink('/proc/self/ns/{kind}')") != os.readlink(
            f"/proc/{host.pid}/ns/{kind}"
        )


def test_it_cannot_make_new_privileges(probe):
    new_user_namespace = 0x10000000
    assert probe.error(f"call('unshare', {new_user_namespace})") == "ENOSYS"
    assert probe.error("call('mount', b'x', b'/tmp', b'tmpfs', 0, None)") == "ENOSYS"
    assert probe.error("call('ptrace', 16, 1, 0, 0)") == "ENOSYS"
    assert probe.error("os.chroot('/tmp')") == "ENOSYS"
    assert probe.error("socket.socket(socket.AF_PACKET, socket.SOCK_RAW)") == "ENOSYS"


def test_it_holds_no_descriptor_of_the_platforms(probe):
    probe.value("1")
    held = probe.value(
        "[os.readlink(p) for p in (f'/proc/self/fd/{n}' for n in range(256)) if os.path.lexists(p)]"
    )
    assert sorted(name.partition(":")[0] for name in held) == [
        "/dev/null", "pipe", "pipe", "socket", "socket"
    ]  # fmt: skip


def test_each_sandbox_has_its_own_user_under_root_and_ours_otherwise(host, probe):
    def host_uid(function):
        function.value("1")
        status = read_proc(instances(host, function.name)[0]["pid"], "status")
        return int(status.partition("Uid:")[2].split()[0])

    first, second = host_uid(probe), host_uid(Probe(host))
    ours = os.geteuid() if host.user is None else host.user
    if ours == 0:
        assert first != second
        assert min(first, second) > 65535
    else:
        assert first == second == ours


def test_network_host_reaches_local_servers_and_none_reaches_nothing(host, probe):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert probe.error(f"socket.create_connection(('localhost', {port})).close()") is None

        cut_off = Probe(host, "--network", "none")
        assert cut_off.error(f"socket.create_connection(('127.0.0.1', {port}))") == "ECONNREFUSED"
        assert cut_off.value("[name for _, name in socket.if_nameindex() if name == 'lo']") == [
            "lo"
        ]
        assert len(cut_off.value("read('/proc/net/route').splitlines()")) <= 1


def test_its_user_has_a_name(probe):
    assert probe.value("os.popen('id -un').read()") == "function\n"


def test_it_has_what_programs_count_on(probe):
    assert probe.value("os.popen('echo $((6 * 7)) | cat').read()") == "42\n"
    assert probe.value("__import__('ssl').create_default_context().get_ca_certs() is not None")
    own_address = probe.value("socket.gethostbyname(socket.gethostname())")
    assert own_address.startswith("10." if CLUSTER else "127.0.0.1")
    assert probe.value("len(open('/dev/urandom', 'rb').read(8))") == 8


def test_a_data_folder_inside_the_interpreters_prefix_is_covered():
    prefix = Path(tempfile.mkdtemp(dir="/var/tmp"))
    server = Server()
    try:
        for part in ("bin", "lib", "share"):
            (prefix / part).mkdir()
            (prefix / part / "neighbour").write_text(part)
        shutil.copy("/usr/bin/python3", prefix / "bin")
        server.data = prefix / "lib/data"
        server.data.mkdir(mode=0o755)
        server.env["KAON_DATA"] = str(server.data)
        server.start()

        runtime = server.read("runtimes/python")
        runtime["metadata"] = {"name": unique()}
        runtime["spec"]["run"]["command"][0] = str(prefix / "bin/python3")
        assert server.api("POST", "runtimes", runtime).status == 201
        probe = Probe(server, "--runtime", runtime["metadata"]["name"])

        assert probe.value(f"read('{prefix}/lib/neighbour')") == "lib"
        assert probe.error(f"read('{prefix}/share/neighbour')") == "ENOENT"
        assert probe.error(f"os.listdir('{server.data}')") == "EACCES"
    finally:
        server.close()
        shutil.rmtree(prefix)
