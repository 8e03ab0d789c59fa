"""Runs Schemathesis against a server of its own. Arguments are passed on to `schemathesis run`.

Generated objects name brokers, key sets and commands, so nothing may act on them. The server and
Schemathesis share a network namespace that has only a loopback; the server lacks the programs of
the triggers; functions get no network; and hooks.py keeps every Runtime from being stored.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from api_support import data, function, settled, trigger, write
from harness import REPOSITORY, Server

HERE = Path(__file__).resolve().parent
SETTINGS = {"network": "none", "allowHostNetwork": False, "memoryBudget": "1Gi"}


def is_cut_off():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def run_again_cut_off():
    command = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    if os.getuid() != 0:
        command.insert(1, "--map-root-user")
        command += ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    environment = {**os.environ, "KAON_CUT_OFF": "1", "PATH": os.environ["PATH"] + ":/usr/sbin"}
    os.execvpe("unshare", [*command, sys.executable, *sys.argv], environment)


def furnish(server):
    """One of everything, under the names that hooks.py steers requests to."""
    write(server, "PUT", "secrets/x", data(key="value"))
    write(server, "PUT", "configs/x", data(key="value"))
    write(server, "PUT", "triggertypes/x", {"spec": {"ownTopics": True}})
    write(server, "PUT", "functions/x", function())
    write(server, "PUT", "triggers/route", trigger("x", path="/x"))
    write(server, "PUT", "triggers/x", {"spec": {"type": "x", "functions": ["x"]}})
    dead = {"op": "dead", "namespace": "default", "trigger": "x", "event": {}}
    write(server, "POST", "/v1/queue", {"items": [dead] * 20})
    settled(server, "functions/x")


def run_schemathesis(server, arguments):
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", HERE / "settings.toml"]
    command += ["run", REPOSITORY / "api/openapi.yaml", "--url", f"http://{server.api_address}"]
    environment = {
        **{name: value for name, value in os.environ.items() if "proxy" not in name.lower()},
        "KAON_TOKEN": server.token,
        "PYTHONPATH": str(REPOSITORY / "tests/e2e"),
        "SCHEMATHESIS_HOOKS": str(HERE / "hooks.py"),
    }
    return subprocess.run([*command, *arguments], env=environment, cwd=server.home, check=False)


def main():
    if "KAON_CUT_OFF" not in os.environ:
        run_again_cut_off()
    assert is_cut_off()

    server = Server(SETTINGS)
    try:
        for program in server.copy_programs().glob("kaon-trigger-*"):
            if not program.suffix:
                program.unlink()
        furnish(server.start())
        return run_schemathesis(server, sys.argv[1:]).returncode
    finally:
        server.close()


if __name__ == "__main__":
    sys.exit(main())
