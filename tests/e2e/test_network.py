"""What functions can reach. Kaon and every server that they try are in a lab's namespaces."""

import errno
import json
import os
import shutil
import signal
import sys

import pytest

from harness import command_line, descendants, is_alive, read_proc, unique, wait_until
from network_lab import (
    HOST4,
    HOST6,
    LINK_LOCAL,
    NAME,
    OUTSIDE4,
    OUTSIDE6,
    PORT,
    Lab,
)

GATEWAY4, GATEWAY6 = "192.0.0.5", "fd6b:616f:6e00::5"

PROBE = f"""
    import errno, os, socket

    def open_socket(address, kind, bound):
        sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        sock.settimeout(0.3 if bound else 20)
        if bound:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        return sock

    def tcp(address, bound=False):
        with open_socket(address, socket.SOCK_STREAM, bound) as sock:
            sock.connect((address, {PORT}))
            return sock.recv(100).decode()

    def udp(address, bound=False):
        with open_socket(address, socket.SOCK_DGRAM, bound) as sock:
            sock.sendto(address.encode(), (address, {PORT}))
            return "sent" if bound else sock.recv(100).decode()

    def listen():
        global listener
        listener = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
        return listener.getsockname()[1]

    def handler(event, context):
        try:
            return {{"value": eval(event.body)}}
        except OSError as error:
            return {{"value": errno.errorcode.get(error.errno, type(error).__name__)}}
"""


class Probe:
    """A function that gives the value of an expression, or the name of its error."""

    def __init__(self, server, *flags):
        self.server = server
        self.name = server.deploy(PROBE, "--max", 1, "--min", 1, *flags)

    def __call__(self, expression):
        reply = self.server.post(f"/{self.name}", expression)
        assert reply.status == 200, reply
        return reply.json()["value"]

    def tcp(self, address):
        return self(f"tcp({address!r})")


def add_runtime(server, build=None, **run):
    """A copy of python with no pool, so that each function has exactly one sandbox."""
    spec = server.read("runtimes/python")["spec"]
    spec["run"].update(run)
    spec["build"].update(build or {})
    spec.update(pool={"min": 0, "max": 0}, extensions=[], markers=[])
    name = unique("runtime")
    runtime = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": name}, "spec": spec}
    assert server.api("POST", "runtimes", runtime).status == 201
    return name


def running(server, *words):
    def matches(pid):
        return is_alive(pid) and tuple(command_line(pid)[: len(words)]) == words

    return set(filter(matches, descendants(server.pid)))


def pastas(server):
    return running(server, "pasta")


def uplinks(server):
    return running(server, "kaon-agent", "uplink")


def failed_deploy(server, *flags):
    source = server.write({"main.py": PROBE}) / "main.py"
    result = server.cli("deploy", source, "--name", unique(), *flags, check=False)
    assert result.returncode == 1, result
    return result.stderr


@pytest.fixture(scope="module")
def lab():
    with Lab() as made:
        yield made


@pytest.fixture
def own_lab():
    with Lab() as made:
        yield made


@pytest.fixture(scope="module")
def host(lab):
    return lab.start_server()


@pytest.fixture(scope="module")
def private(host):
    return Probe(host, "--network", "private")


def assert_reaches_out_only(probe):
    assert [probe.tcp(OUTSIDE4), probe.tcp(OUTSIDE6)] == ["outside"] * 2
    assert probe(f"[udp({OUTSIDE4!r}), udp({OUTSIDE6!r})]") == ["outside"] * 2
    assert probe(f"socket.gethostbyname({NAME!r})") == OUTSIDE4
    for address in HOST4, HOST6, f"::ffff:{HOST4}", LINK_LOCAL:
        assert probe.tcp(address) == "EACCES", address
    for address in "127.0.0.1", "::1":
        assert probe.tcp(address) == "ECONNREFUSED", address


@pytest.mark.sandbox
def test_private_reaches_out_but_not_the_host(private):
    assert_reaches_out_only(private)


def test_it_needs_no_privilege(own_lab):
    assert_reaches_out_only(Probe(own_lab.start_server(powerless=True), "--network", "private"))


def test_host_reaches_all_that_private_is_kept_from(host):
    probe = Probe(host)
    assert [probe.tcp(address) for address in (HOST4, HOST6, "127.0.0.1")] == ["host"] * 3
    assert probe.tcp(LINK_LOCAL) == "outside"


@pytest.mark.sandbox
def test_binding_to_the_interface_is_no_way_round(lab, private):
    for side in lab.host, lab.outside:
        side.visitors()  # of earlier tests
    hosts = [HOST4, HOST6, "127.0.0.1", "::1", "224.0.0.1", "ff02::1", "fe80::1"]
    for address in *hosts, LINK_LOCAL, GATEWAY4, GATEWAY6, OUTSIDE4, OUTSIDE6:
        private(f"udp({address!r}, bound=True)")
    assert private(f"udp({OUTSIDE4!r})") == "outside"  # so pasta has dealt with the others

    assert lab.host.visitors() == []
    assert set(lab.outside.visitors()) == {OUTSIDE4, OUTSIDE6}
    assert private(f"tcp({HOST4!r}, bound=True)") != "host"


def assert_nothing_connects_in(lab, probe):
    port = probe("listen()")
    assert probe(f"socket.create_connection(('localhost', {port})).close()") is None
    # pasta would forward a port at its next look, which it takes each second.
    script = f"""
import socket, time
time.sleep(1.2)
print([socket.socket().connect_ex((to, {port})) for to in ("127.0.0.1", {HOST4!r})])
"""
    assert json.loads(lab.host.run(sys.executable, "-c", script)) == [errno.ECONNREFUSED] * 2


def test_nothing_connects_into_private(lab, private):
    assert_nothing_connects_in(lab, private)


def test_it_follows_the_hosts_addresses(lab, private):
    for address in "203.0.113.7", "2001:db8::7":
        lab.host.ip(f"address add {address} dev lo")
        wait_until(lambda a=address: private.tcp(a) == "EACCES")

    lab.host.ip("address del 203.0.113.7/32 dev lo")
    lab.outside.ip("address add 203.0.113.7 dev lo")
    wait_until(lambda: private.tcp("203.0.113.7") == "outside")


@pytest.mark.parametrize("resolver", ["::1", HOST4, OUTSIDE4, LINK_LOCAL])
def test_names_resolve_wherever_the_hosts_resolver_is(own_lab, resolver):
    own_lab.resolv_conf.write_text(f"search test\nnameserver {resolver}\n")
    probe = Probe(own_lab.start_server(), "--network", "private")
    assert probe("socket.gethostbyname('outside')") == OUTSIDE4


@pytest.mark.sandbox
def test_a_program_that_listens_reaches_the_host_but_is_not_reached(lab, host):
    probe = Probe(host, "--runtime", add_runtime(host, ownNetwork=["event"]))
    for address in "127.0.0.1", "::1", HOST4, HOST6, GATEWAY4:
        assert probe.tcp(address) == "host", address
    assert probe("udp('127.0.0.1')") == "host"
    assert [probe.tcp(address) for address in (OUTSIDE4, OUTSIDE6, LINK_LOCAL)] == ["outside"] * 3
    assert probe(f"socket.gethostbyname({NAME!r})") == OUTSIDE4
    assert_nothing_connects_in(lab, probe)


def test_a_host_with_no_network_still_runs_such_functions():
    with Lab(connected=False) as lab:
        server = lab.start_server()
        listens = Probe(server, "--runtime", add_runtime(server, ownNetwork=["event"]))
        assert listens.tcp("127.0.0.1") == "host"
        assert Probe(server, "--network", "private").tcp("127.0.0.1") == "ECONNREFUSED"


def test_pooled_containers_have_their_network_before_they_are_wanted(host, private):
    def ready():
        return any(p["network"] == "private" and p["ready"] for p in host.node()["pools"])

    wait_until(ready)
    before = pastas(host)
    probe = Probe(host, "--network", "private")
    namespace = probe("os.readlink('/proc/self/ns/net')")
    assert namespace in {os.readlink(f"/proc/{pid}/fd/0") for pid in before}


def test_pasta_has_no_power_over_the_host(host, private):
    for pid in pastas(host):
        assert read_proc(pid, "uid_map").split()[2] == "1"
        assert read_proc(pid, "status").split("Uid:")[1].split()[0] != "0"


def test_pasta_lasts_exactly_as_long_as_its_sandbox(own_lab):
    server = own_lab.start_server()
    flags = "--network", "private", "--runtime", add_runtime(server)
    probe = Probe(server, *flags)
    first = pastas(server)
    assert len(first) == 1

    server.kill_role("executor")
    second = Probe(server, *flags)  # shows that the next executor is at work
    assert probe.tcp(OUTSIDE4) == "outside"
    assert first < pastas(server)
    server.cli("delete", "function", second.name)
    wait_until(lambda: pastas(server) == first and len(uplinks(server)) == 1)

    for victims in pastas, uplinks:
        before = pastas(server) | uplinks(server)
        os.kill(*victims(server), signal.SIGKILL)
        wait_until(lambda old=before: pastas(server) and not any(map(is_alive, old)))
        assert probe.tcp(OUTSIDE4) == "outside"
    assert "pasta was killed by SIGKILL" in json.dumps(server.logs(probe.name))

    last = pastas(server) | uplinks(server)
    server.kill()
    wait_until(lambda: not any(map(is_alive, last)))
    server.start().stop()  # clears the cgroups away


def test_a_private_function_has_a_private_build(host):
    script = f"""
import socket
print([socket.socket().connect_ex((to, {PORT})) for to in ({NAME!r}, {HOST4!r})])
"""
    step = {"command": ["sh", "-c", '"$KAON_INTERPRETER" -c "$0" > reached', script]}
    runtime = add_runtime(host, build={"compile": step})
    probe = Probe(host, "--network", "private", "--runtime", runtime)
    assert json.loads(probe("open('reached').read()")) == [0, errno.EACCES]


def test_private_can_be_the_default(own_lab):
    server = own_lab.start_server({"network": "private"})
    assert Probe(server).tcp(HOST4) == "EACCES"
    assert Probe(server, "--network", "host").tcp(HOST4) == "host"


def test_host_can_be_forbidden(own_lab):
    server = own_lab.start_server({"allowHostNetwork": False})
    assert "allowHostNetwork" in failed_deploy(server, "--network", "host")
    assert Probe(server).tcp(HOST4) == "EACCES"
    listens = Probe(server, "--runtime", add_runtime(server, ownNetwork=["event"]))
    assert [listens.tcp(HOST4), listens.tcp(OUTSIDE4)] == ["EACCES", "outside"]


def test_without_isolation_only_host_is_offered(own_lab):
    server = own_lab.start_server(args=["--isolation", "none"])
    runtime = add_runtime(server, ownNetwork=["event"])
    for flags in ("--network", "private"), ("--network", "none"), ("--runtime", runtime):
        assert "--isolation none" in failed_deploy(server, *flags)


def test_what_is_missing_is_named(own_lab, tmp_path):
    (tmp_path / "python3").symlink_to(shutil.which("python3", path="/usr/bin"))
    server = own_lab.start_server(env={"PATH": str(tmp_path)})
    assert "install the package passt" in failed_deploy(server, "--network", "private")

    own_lab.host.run("mount", "-t", "tmpfs", "empty", "/dev/net")
    assert "/dev/net/tun" in failed_deploy(own_lab.start_server(), "--network", "private")


def test_a_pasta_that_fails_is_quoted(own_lab):
    pasta = own_lab.resolv_conf.with_name(unique("pasta"))
    own_lab.callback(pasta.unlink)
    pasta.write_text("#!/bin/sh\necho 'no such option' >&2\nexit 3\n")
    pasta.chmod(0o755)
    own_lab.host.run("mount", "--bind", str(pasta), shutil.which("pasta"))
    error = failed_deploy(own_lab.start_server(), "--network", "private")
    assert "pasta exited with status 3: no such option" in error
