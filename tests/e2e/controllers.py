"""Controllers as they run in a cluster, each on a loopback address of its own."""

import hmac
import json
import os
import signal
import subprocess
from contextlib import suppress
from random import SystemRandom

from harness import BINARY, SANITIZER_REPORT, request, scaled, unique, wait_until

ADMIN_TOKEN, ROLE_SECRET = "a" * 64, "r" * 64


def role_token(name, secret=ROLE_SECRET, admin_token=ADMIN_TOKEN):
    """The API token of one of the platform's roles, as src/model/briefing.h describes it."""
    token = f"role.{name}"
    for extra in "", admin_token:
        mac = hmac.new(secret.encode(), f"{token}\0{extra}".encode(), "sha256")
        token += "." + mac.hexdigest()[:32]
    return token


ROLE_TOKEN = role_token("controller")  # may do what any role may


def new_host():
    return "127." + ".".join(str(SystemRandom().randrange(1, 255)) for _ in range(3))


class Controller:
    """Those with the same home share their secrets and their volume."""

    def __init__(self, home, store, queue, settings=None, invoke=None):
        self.name, self.host = unique("controller"), new_host()
        self.api_address = f"{self.host}:8090"
        self.is_dropped = False  # by the Service, which sends it no more clients
        self.log_path = home / f"{self.name}.log"
        secrets, volume = home / "secrets", home / "volume"
        if not secrets.exists():
            volume.mkdir()
            secrets.mkdir()
            (secrets / "admin.token").write_text(ADMIN_TOKEN)
            (secrets / "role.token").write_text(ROLE_SECRET)
            for key in "signing.key", "secrets.key":
                (secrets / key).write_bytes(os.urandom(32))
        (home / f"{self.name}.json").write_text(json.dumps(settings or {}))

        command = [BINARY, "role", "controller", "--cluster", "--secrets", secrets]
        command += ["--data", volume, "--settings", home / f"{self.name}.json"]
        command += ["--store", store, "--queue", queue, "--invoke", invoke or f"{self.host}:8081"]
        env = os.environ | {"KAON_POD_NAME": self.name, "KAON_POD_IP": self.host}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=env)

    def api(self, method, path, body=None, headers=None, token=ADMIN_TOKEN):
        headers = {"Authorization": f"Bearer {token}", **(headers or {})}
        return request(self.api_address, method, path, body, headers)

    def as_role(self, method, path, body=None, headers=None):
        return self.api(method, path, body, headers, ROLE_TOKEN)

    def read(self, path):
        reply = self.api("GET", path)
        assert reply.status == 200, reply
        return reply.json()

    def cli(self, *args):
        env = os.environ | {"KAON_URL": f"http://{self.api_address}", "KAON_TOKEN": ADMIN_TOKEN}
        result = subprocess.run(
            [BINARY, *args],
            env=env,
            capture_output=True,
            text=True,
            timeout=scaled(60),
            check=False,
        )
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def readiness(self):
        """None while it does not listen."""
        assert self.process.poll() is None, self.log()
        with suppress(ConnectionError):
            return request(self.api_address, "GET", "/readyz")
        return None

    def await_ready(self):
        wait_until(lambda: (reply := self.readiness()) and reply.status == 200, 30, "readiness")
        return self

    def log(self):
        return self.log_path.read_text(errors="replace")

    def end(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        status = self.process.wait(scaled(30))
        assert not SANITIZER_REPORT.search(self.log()), self.log()
        return status
