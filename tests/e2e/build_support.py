"""A runtime whose steps are shell scripts of the source, so that builds take milliseconds."""

import io
import json
import shutil
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from api_support import write
from harness import Server, unique, wait_until
from machine import cgroup_names

# Replies with the file that the body names.
READER = '#!/bin/sh\ncat "$(cat)"\n'

# Prints a line, and holds a step up until the test opens the gate that $GATE names.
WAIT = 'echo "at the gate"; until [ -e "$TEST_GATES/$GATE" ]; do sleep 0.05; done\n'


def define_runtime(server, name="shell", namespace="default", **build):
    run = server.read("runtimes/exec")["spec"]["run"]
    build = {
        "inherit": {"variables": ["TEST_*"], "files": ["~/.config/tool/settings"]},
        "dependencies": {
            "when": ["install.sh"],
            "files": ["*.lock"],
            "folder": "vendor",
            "command": ["sh", "-e", "install.sh"],
        },
        "compile": {"when": ["compile.sh"], "command": ["sh", "-e", "compile.sh"]},
        **build,
    }
    spec = {
        "handler": "read.sh",
        "styles": ["stdio"],
        "pool": {"min": 0},
        "run": run,
        "build": build,
    }
    write(server, "PUT", f"/v1/namespaces/{namespace}/runtimes/{name}", {"spec": spec})


def make_wheel():
    info = "inhouse-1.0.dist-info"
    files = {
        "inhouse.py": "ANSWER = 'from the private index'\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: inhouse\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return out.getvalue()


@contextmanager
def building_server(settings=None, env=None, **options):
    """A server with the runtime `shell`, and a folder of gates that its builds see."""
    gates = Path(tempfile.mkdtemp(prefix="kaon-gates-"))
    gates.chmod(0o755)
    server = Server(settings, env={"TEST_GATES": str(gates), **(env or {})}, **options)
    try:
        define_runtime(server.start())
        yield server
    finally:
        print(server.log())
        server.close()
        shutil.rmtree(gates)


class Project:
    """One function of the runtime `shell`."""

    def __init__(self, server, namespace="default", runtime="shell"):
        self.server, self.namespace, self.runtime = server, namespace, runtime
        self.name = unique()
        self.space = f"/v1/namespaces/{namespace}"

    def cli(self, *args, check=True):
        return self.server.cli(*args, "-n", self.namespace, check=check)

    def _arguments(self, files):
        folder = self.server.write({"read.sh": READER, **files})
        options = {"--name": self.name, "--runtime": self.runtime, "--route": f"/{self.name}"}
        options["--build-env"] = f"GATE={self.name}"
        return ["deploy", folder, *(word for pair in options.items() for word in pair)]

    def deploy(self, files, *flags):
        """Returns the revision's status.build."""
        self.cli(*self._arguments(files), *flags)
        return self.build()

    def fail(self, files, *flags):
        """Returns the message of a build that must fail."""
        result = self.cli(*self._arguments(files), *flags, check=False)
        build = self.build()
        assert (result.returncode, build["phase"]) == (1, "Failed"), result.stderr
        assert build["message"].splitlines()[-1] in result.stderr
        return build["message"]

    def submit(self, files, *flags):
        self.cli(*self._arguments(files), "--no-wait", *flags)
        return self

    def spawn(self, files, *flags, **options):
        return self.server.spawn(*self._arguments(files), *flags, **options)

    def revisions(self):
        items = self.server.read(f"{self.space}/revisions")["items"]
        own = [item for item in items if item["spec"]["function"] == self.name]
        return sorted(own, key=lambda item: item["spec"]["number"])

    def build(self):
        return self.revisions()[-1]["status"]["build"]

    def log(self, revision=None):
        revision = revision or self.revisions()[-1]["spec"]["number"]
        reply = self.server.api("GET", f"{self.space}/functions/{self.name}/logs?build={revision}")
        assert reply.status == 200, reply
        return [json.loads(line)["text"] for line in reply.body.splitlines() if line]

    def read(self, path):
        reply = self.server.post(f"/{self.name}", path)
        assert reply.status in (200, 204), reply
        return reply.text

    def await_gate(self, times=1):
        wait_until(lambda: self.log().count("at the gate") >= times, 30, "the step to start")

    def open_gate(self, gate=None):
        (Path(self.server.env["TEST_GATES"]) / (gate or self.name)).touch()

    def await_phase(self, phase):
        wait_until(lambda: self.build()["phase"] == phase, 30, f"the phase {phase}")
        return self.build()


def leftovers(server):
    """The work folders and cgroups of builds."""
    cgroups = [name for name in cgroup_names(server) if name.startswith(".build-")]
    return [*(server.data / "builds/work").iterdir(), *cgroups]


def await_tidiness(server):
    wait_until(lambda: not leftovers(server), 20, "work folders and cgroups to go")
