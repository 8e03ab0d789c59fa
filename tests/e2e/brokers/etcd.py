"""A real etcd of one member or several."""

import base64
import ssl
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from json import dumps, load

from brokers.base import Service, free_port
from harness import scaled, wait_until


class Member(Service):
    type = "etcd"

    def __init__(self, flags, tls):
        super().__init__()
        self.name = f"member-{self.port}"
        self.peer_url = f"http://127.0.0.1:{free_port()}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.flags = list(flags)
        context = None
        if tls:
            certificate, key = tls
            self.flags += ["--cert-file", certificate, "--key-file", key]
            self.flags += ["--trusted-ca-file", certificate, "--client-cert-auth"]
            context = ssl.create_default_context(cafile=certificate)
            context.load_cert_chain(certificate, key)
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )

    def command(self):
        return [
            *("etcd", "--name", self.name, "--data-dir", "data"),
            *("--listen-client-urls", self.url, "--advertise-client-urls", self.url),
            *("--listen-peer-urls", self.peer_url, "--initial-advertise-peer-urls", self.peer_url),
            *("--heartbeat-interval", 50, "--election-timeout", 500),
            *self.flags,
        ]

    def ask(self, path, **body):
        with self._opener.open(f"{self.url}/v3/{path}", dumps(body).encode(), scaled(5)) as reply:
            return load(reply)

    def is_ready(self):
        with suppress(OSError):
            return self.ask("kv/range", key="AA==")
        return False

    def leads(self):
        status = self.ask("maintenance/status")
        return status.get("leader") == status["header"]["member_id"]


class Etcd:
    """Runs while its `with` lasts.

    tls is from make_certificate. Members then present it, and ask clients for the same.
    """

    def __init__(self, size=1, flags=(), tls=None):
        self.members = [Member(flags, tls) for _ in range(size)]
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.members)
        self._closing = ExitStack()
        for member in self.members:
            member.flags += ["--initial-cluster", peers]
            self._closing.callback(member.close)

    def url(self, prefix="kaon", first=None):
        """For `--store`. first is the member to name before the others."""
        members = sorted(self.members, key=lambda member: member is not first)
        return f"etcd://{','.join(member.address for member in members)}/{prefix}"

    def running(self):
        return [member for member in self.members if member.is_running()]

    def start(self):
        """Starts those that are not running, together, since none is ready without a majority."""
        stopped = [member for member in self.members if not member.is_running()]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Member.start, stopped))

    def leader(self):
        return wait_until(lambda: next(filter(Member.leads, self.running()), None), 30, "a leader")

    def contents(self):
        """Every key with its value, as bytes."""
        found = self.running()[0].ask("kv/range", key="AA==", range_end="AA==").get("kvs", [])
        return {base64.b64decode(kv["key"]): base64.b64decode(kv.get("value", "")) for kv in found}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self._closing.close()
            raise
        return self

    def __exit__(self, *_):
        self._closing.close()
