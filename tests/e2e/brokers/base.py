"""What the tests of triggers ask of a broker, and what running one takes."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from pathlib import Path
from random import SystemRandom

from harness import scaled, wait_until

# Below the kernel's own choices, so that no connection takes the port of a broker that is away.
PORTS = range(12_000, 32_000)


def free_port():
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", SystemRandom().choice(PORTS)))
            return probe.getsockname()[1]


def make_certificate(folder, name="server"):
    """A self-signed certificate for loopback, so its own authority too. Gives both paths."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key]
    command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run([*command, "-out", certificate], check=True, capture_output=True)
    return certificate, key


class Service(ABC):
    """A real server on loopback, which runs while its `with` lasts.

    Started again, it has the same port and the same data.
    """

    type = ""  # for a broker, that of the triggers that read from it

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"kaon-{self.type}-"))
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.env = dict(os.environ)
        self.process = None
        self.clients = ExitStack()  # closed before the server is stopped for good

    # What each type says

    @abstractmethod
    def command(self):
        """Runs the server in the foreground."""

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    # Life

    def start(self):
        with (self.folder / "broker.log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=self.env,
                start_new_session=True,
            )

        def serves():
            assert self.process.poll() is None, f"the broker ended:\n{self.log()}"
            return self.is_ready()

        wait_until(serves, 90, f"the {self.type} broker")

    def is_running(self):
        return self.process is not None

    def stop(self):
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self):
        """A broker that would lose confirmed messages to SIGKILL overrides this."""
        self.kill()
        self.start()

    def _end(self, how):
        if not self.process:
            return
        process, self.process = self.process, None
        try:
            process.send_signal(how)
            process.wait(scaled(60))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def log(self):
        return (self.folder / "broker.log").read_text(errors="replace")

    def close(self):
        try:
            self.clients.close()
        finally:
            self.kill()
            shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()


class Broker(Service):
    """One that has topics."""

    @abstractmethod
    def create(self, topic):
        """Makes a topic, with whatever keeps its messages for a trigger."""

    @abstractmethod
    def config(self, topic):
        """The KEY=VALUE words of a trigger that reads it."""

    @abstractmethod
    def publish(self, topic, bodies):
        """Returns once the broker has confirmed each of these byte strings."""

    @abstractmethod
    def listen(self, topic):
        """Prepares a topic that a trigger publishes to. Gives a function for its bodies so far.

        That misses none, even if the broker restarts in between.
        """
