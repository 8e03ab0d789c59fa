"""A mock host and a mock outside world, in two network namespaces that lead nowhere else.

Run as a program, this is the servers of one of them.
"""

import os
import select
import shlex
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import Server

HOST4, HOST6 = "198.51.100.1", "2001:db8::1"
OUTSIDE4, OUTSIDE6 = "198.51.100.2", "2001:db8::2"
LINK_LOCAL = "169.254.77.1"  # outside too
PORT = 7000  # TCP and UDP, on every address of both sides
NAME = "outside.test"  # which each side's name server resolves to OUTSIDE4

IS_ROOT = os.geteuid() == 0
ENV = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


class Side:
    """Namespaces, held by a process that later serves in them. It ends with its standard input."""

    def __init__(self, name, unshare, resolvers):
        command = [*unshare, sys.executable, __file__, name, *resolvers]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=ENV
        )
        assert self.process.stdout.readline() == "made\n"
        self.enter = ["nsenter", f"--target={self.process.pid}", "--net", "--mount"]
        self.enter += [] if IS_ROOT else ["--user", "--preserve-credentials"]

    def run(self, *command, stdin=""):
        options = {"env": ENV, "text": True, "stdout": subprocess.PIPE}
        return subprocess.run([*self.enter, *command], input=stdin, check=True, **options).stdout

    def ip(self, *commands):
        self.run("ip", "-batch", "-", stdin="\n".join(commands))

    def plug_in(self, number, v4, v6):
        self.ip(
            "link set lo up",
            f"link set wire address 02:00:00:00:00:0{number}",
            f"address add {v4}/24 dev wire",
            f"address add {v6}/64 dev wire nodad",
            f"address add fe80::{number}/64 dev wire nodad",
            "link set wire up",
        )

    def tell(self, word):
        print(word, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().split()

    def visitors(self):
        """What each datagram to PORT since the last time said."""
        return self.tell("visitors")

    def close(self):
        self.process.communicate()


class Lab(ExitStack):
    def __init__(self, connected=True):
        super().__init__()
        unshare = ["unshare", "--net", "--mount"]
        mapping = [] if IS_ROOT else ["--map-root-user"]
        resolvers = ["127.0.0.53", "::1", HOST4] if connected else []
        self.host = Side("host", unshare + mapping, resolvers)
        self.callback(self.host.close)
        self.host.ip("link set lo up")
        if connected:
            self.outside = Side("outside", self.host.enter + unshare, [OUTSIDE4, LINK_LOCAL])
            self.callback(self.outside.close)
            self._connect()
            self.outside.tell("serve")
        self.host.tell("serve")

        self.resolv_conf = Path(self.enter_context(tempfile.NamedTemporaryFile()).name)  # noqa: SIM115
        self.resolv_conf.chmod(0o644)
        self.resolv_conf.write_text("nameserver 127.0.0.53\n")
        self.host.run("mount", "--bind", str(self.resolv_conf), "/etc/resolv.conf")

    def _connect(self):
        self.host.ip(f"link add wire type veth peer name wire netns {self.outside.process.pid}")
        self.host.plug_in(1, HOST4, HOST6)
        self.outside.plug_in(2, OUTSIDE4, OUTSIDE6)
        # On a new link, finding a neighbour can take seconds.
        self.host.ip(f"neighbour add {OUTSIDE6} lladdr 02:00:00:00:00:02 dev wire")
        self.outside.ip(f"neighbour add {HOST6} lladdr 02:00:00:00:00:01 dev wire")
        self.outside.ip(f"address add {LINK_LOCAL}/32 dev lo")
        self.host.ip(f"route add default via {OUTSIDE4}")

    def start_server(self, settings=None, powerless=not IS_ROOT, args=(), env=None):
        """Starts Kaon on the mock host. A powerless one has no capability there."""
        server = Server(settings, env=env)
        self.callback(server.close)
        server.args = [f"--{flag}=unix:{server.home}/{flag}.sock" for flag in ("listen", "api")]
        server.args += args

        command = ["env", f"PATH={ENV['PATH']}", *self.host.enter]
        command += ["unshare", "--map-user=1000", "--map-group=1000"] if powerless else []
        command += ["env", f"PATH={server.env['PATH']}", str(server.binary)]
        wrapper = server.home / "kaon-on-mock-host"
        wrapper.write_text(f'#!/bin/sh\nexec /usr/bin/{shlex.join(command)} "$@"\n')
        wrapper.chmod(0o755)
        binary, server.binary = server.binary, wrapper
        server.start()
        server.binary = binary
        return server


def bind_datagrams(address):
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    datagrams = socket.socket(family, socket.SOCK_DGRAM)
    datagrams.bind(address)
    return datagrams


def answer_query(query):
    question = query[12 : query.index(0, 12) + 5]
    wanted = b"".join(bytes([len(part)]) + part.encode() for part in NAME.split("."))
    known = question == wanted + struct.pack("!BHH", 0, 1, 1)
    record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(OUTSIDE4)
    return query[:2] + struct.pack("!5H", 0x8180, 1, known, 0, 0) + question + record * known


def serve(name, resolvers):
    """Answers every connection and datagram to PORT with the side's name."""
    listener = socket.create_server(("::", PORT), family=socket.AF_INET6, dualstack_ipv6=True)
    datagrams = bind_datagrams(("::", PORT))
    name_servers = [bind_datagrams((address, 53)) for address in resolvers]
    visitors = []
    print(flush=True)
    while True:
        ready = select.select([listener, datagrams, *name_servers, sys.stdin], [], [])[0][0]
        if ready is listener:
            with listener.accept()[0] as connection:
                connection.sendall(name.encode())
        elif ready is datagrams:
            text, peer = datagrams.recvfrom(100)
            visitors.append(text.decode())
            datagrams.sendto(name.encode(), peer)
        elif ready is not sys.stdin:
            query, peer = ready.recvfrom(2000)
            ready.sendto(answer_query(query), peer)
        elif sys.stdin.readline():
            print(*visitors, flush=True)
            visitors.clear()
        else:
            return


if __name__ == "__main__":
    print("made", flush=True)
    if sys.stdin.readline():
        serve(sys.argv[1], sys.argv[2:])
