"""`kaon doctor`, against faults that are made for it in namespaces of its own."""

import json
import os
import socket
import subprocess
import time

import pytest

from harness import BINARY, SANITIZER_REPORT, scaled, wait_until
from tls_support import Authority
from trigger_support import frozen

ANY_PORT = ("--listen", "127.0.0.1:0", "--api", "127.0.0.1:0")
HELLO = "def handler(event, context):\n    return 'hello'\n"
APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


class Report:
    def __init__(self, result):
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert result.stdout, result.stderr
        document = json.loads(result.stdout)
        self.findings = document["findings"]
        assert document["ok"] == (result.returncode == 0) == (not self.at("error"))
        assert all(("remedy" in f) == (f["level"] != "ok") for f in self.findings)

    def at(self, level):
        """The checks that have a finding of that level."""
        return {f["check"] for f in self.findings if f["level"] == level}

    def expect(self, level, check, message, remedy=""):
        assert any(
            (f["level"], f["check"]) == (level, check)
            and message in f["message"]
            and remedy in f.get("remedy", "")
            for f in self.findings
        ), json.dumps(self.findings, indent=1)


@pytest.fixture
def doctor(tmp_path):
    """Runs it with no server. fault is a script that runs first, as root of new namespaces."""

    def run(*flags, fault=None, through=(), path=None):
        script = f'set -e; {fault}; exec "$@"'
        command = ["unshare", "-Urmn", "sh", "-c", script, "sh"] if fault else []
        # Few programs are looked for more quickly than many.
        command += [*through, "env", f"PATH={path or tmp_path}", BINARY, "doctor", "-o", "json"]
        command += ["--data", tmp_path / "disk/data", *ANY_PORT, *flags]
        options = {"capture_output": True, "text": True, "timeout": scaled(60), "cwd": tmp_path}
        return Report(subprocess.run(command, check=False, **options))

    (tmp_path / "disk").mkdir()
    return run


def test_a_fit_machine_passes_and_is_left_as_it_was(doctor, tmp_path):
    report = doctor(path=os.environ["PATH"])
    assert not report.at("error")
    assert {"kernel", "sandbox", "ports", "toolchains"} <= report.at("ok")
    report.expect("note", "server", "none is running", "kaon serve")
    report.expect("ok", "toolchains", "python: /")
    assert not any((tmp_path / "disk").iterdir())


def test_an_old_kernel_few_descriptors_and_missing_programs(doctor, tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "python3").chmod(0o755)
    report = doctor(through=["setarch", "--uname-2.6", "prlimit", "--nofile=256:256"])
    report.expect("error", "kernel", "Linux 2.6", "newer kernel")
    report.expect("warning", "descriptors", "only 256 files", "LimitNOFILE")
    report.expect("warning", "network", "pasta is not on the PATH", "passt")
    report.expect("note", "toolchains", "node: node is missing", "nodejs")
    report.expect("note", "toolchains", "does not lead to a working python3", "package python3")


def test_forbidden_namespaces_and_no_cgroups(doctor):
    fault = "echo 0 > /proc/sys/user/max_user_namespaces; mount -t tmpfs none /sys/fs/cgroup"
    report = doctor(fault=fault)
    report.expect("error", "sandbox", "make a user namespace", "user.max_user_namespaces=")
    report.expect("warning", "cgroups", "is not mounted", "Delegate=yes")

    # AppArmor cannot be switched on for one test, so only its sysctl is put there.
    report = doctor(fault=f"{fault}; mount -t tmpfs none /proc/sys/kernel; echo 1 > {APPARMOR}")
    report.expect("error", "sandbox", "cannot be made", "apparmor_restrict_unprivileged_userns=0")
    report.expect("error", "sandbox", "cannot be made", "/kaon.apparmor /etc/apparmor.d/")

    report = doctor("--isolation", "none", fault=fault)
    report.expect("warning", "sandbox", "isolation is off")
    assert not report.at("error")


def test_a_container_that_masks_proc_and_has_no_tun(doctor, tmp_path):
    (tmp_path / "settings.yaml").write_text("network: private\n")
    fault = "mount --bind /dev/null /proc/uptime; [ ! -d /dev/net ] || mount -t tmpfs none /dev/net"
    report = doctor("--settings", "settings.yaml", fault=fault)
    report.expect("error", "sandbox", "cannot have a /proc", "--privileged")
    report.expect("error", "network", "/dev/net/tun cannot be opened", "modprobe tun")


def test_ports_that_cannot_be_had_and_bad_settings(doctor, tmp_path):
    (tmp_path / "settings.yaml").write_text("routers: 1\nmaxBdy: 1Mi\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        flags = ["--listen", f"127.0.0.1:{port}", "--api", f"unix:{tmp_path}/absent/api.sock"]
        report = doctor(*flags, "--settings", "settings.yaml")
    report.expect("error", "ports", "--listen", f"sport = :{port}")
    report.expect("error", "ports", "no socket can be made")
    report.expect("error", "settings", "settings.yaml:2: maxBdy")

    powerless = ["setpriv", "--bounding-set=-net_bind_service"]
    report = doctor("--listen", ":80", fault="true", through=powerless)
    report.expect("error", "ports", "Permission denied", "CAP_NET_BIND_SERVICE")


def test_certificates_and_a_plain_api(doctor, tmp_path):
    authority = Authority(tmp_path)
    good = authority.issue("good")
    alone = {"fault": "true"}  # in a network of its own
    flags = ["--api", ":0", "--tls-cert", good.cert, "--tls-key", good.key]
    report = doctor(*flags, **alone)
    report.expect("ok", "tls", "good.pem is valid until")
    assert "tls" not in report.at("error") | report.at("warning")
    doctor("--api", ":0", **alone).expect("error", "tls", "plain API on :0", "--tls-cert")
    doctor("--tls-cert", good.cert).expect("error", "settings", "go together")

    def dated(label, first_day, last_day):
        start, end = (
            time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + day * 86400))
            for day in (first_day, last_day)
        )
        (tmp_path / "index").write_text("")
        command = f"openssl req -new -key good.key -subj /CN={label} -out request && openssl ca"
        command += " -config ca.cnf -name ca -batch -selfsign -keyfile good.key -rand_serial"
        command += f" -md sha256 -outdir . -in request -startdate {start} -enddate {end}"
        subprocess.run(["sh", "-c", f"{command} -out {label}.pem"], cwd=tmp_path, check=True)
        return {"cert": f"{label}.pem", "key": "good.key"}

    config = ["[ca]", "database=index", "serial=serial", "policy=any", "[any]", "CN=supplied", ""]
    (tmp_path / "ca.cnf").write_text("\n".join(config))
    good.key.chmod(0o644)
    pairs = [dated("past", -9, -1), dated("future", 1, 9), dated("ending", -80, 10)]
    pairs.append({"cert": "good.pem", "key": "root.key"})
    tls = {"certificates": pairs, "listeners": ["public"]}
    (tmp_path / "settings.json").write_text(json.dumps({"tls": tls, "allowPlainApi": True}))
    report = doctor("--api", ":0", "--settings", "settings.json", **alone)
    report.expect("error", "tls", "past.pem expired at", "Renew")
    report.expect("error", "tls", "future.pem is not valid before", "clock")
    report.expect("warning", "tls", "ending.pem expires soon", "Renew")
    report.expect("error", "tls", "root.key is not that of")
    report.expect("warning", "tls", "lets everyone read it", "chmod")
    report.expect("warning", "tls", "in the clear")


def test_disks_that_are_unfit(doctor):
    report = doctor(fault="mount -t tmpfs -o size=1m,nr_inodes=100,noexec none disk")
    report.expect("error", "disk", "has 1Mi free", "keepRevisions")
    report.expect("warning", "disk", "more files", "inodes")
    report.expect("warning", "disk", "noexec")
    report.expect("warning", "disk", "lost at a reboot")
    report = doctor(fault="mount -t tmpfs -o ro none disk")
    report.expect("error", "disk", "Read-only file system", "--data")


def test_a_running_server(start_server):
    server = start_server()
    name = server.deploy(HELLO)

    def examine(seconds=30, **env):
        flags = ["-o", "json", "--timeout", f"{scaled(seconds)}s"]
        return Report(server.cli("doctor", *flags, env=env, check=False))

    # It is the server's PATH that counts.
    report = examine(PATH="/nowhere")
    assert not report.at("error")
    report.expect("ok", "server", "a router answers")
    report.expect("ok", "functions", "none is failing")
    report.expect("ok", "toolchains", "python: /")

    server.cli("deploy", "--name", name, "--handler", "main.absent", check=False)
    server.data.chmod(0o755)
    (server.data / "admin.token").chmod(0o644)
    said = server.cli("doctor").stdout
    assert f'-> "kaon status -n default {name}" says why' in said
    assert "other users can read" in said

    remote = {"KAON_URL": f"http://{server.api_address}", "KAON_TOKEN": server.token}
    assert {f["check"] for f in examine(**remote).findings} == {"server", "functions"}
    viewer = server.api("POST", "tokens", {"name": "viewer", "role": "view"}).json()["token"]
    report = examine(**{**remote, "KAON_TOKEN": viewer})
    report.expect("note", "server", "routers were not checked")
    assert not report.at("error")
    examine(**{**remote, "KAON_TOKEN": "wrong"}).expect("error", "server", "refuses", "token")

    def examine_past_the_controller():
        """A stall may keep even that from answering so soon."""
        report = examine(seconds=0.3, **remote)
        return "server" in report.at("ok") and report

    with frozen(server.role_pid("router")), frozen(server.role_pid("executor")):
        report = wait_until(examine_past_the_controller, 30)
    report.expect("error", "server", "no router answers", "killed")
    report.expect("error", "server", "the executor does not answer")
    with frozen(server.role_pid("controller")):
        examine(seconds=0.1, **remote).expect("error", "server", "the controller does not answer")

    server.kill()
    wait_until(lambda: "none is running" in server.cli("doctor", *ANY_PORT, check=False).stdout)
    server.start()  # which clears away what the killed one left
