"""What the command line shows of builds, and how it steers them."""

import json
import re
import signal
from contextlib import closing

import pytest

from harness import scaled, unique, wait_until
from scripted_builds import INSTALL, Gate, write_runtime
from terminal import on_terminal, running

LISTER = "import os\ndef handler():\n    return sorted(os.listdir())\n"
CLEAR_LINE = "\r\x1b[K"


class Project:
    """One function, in a namespace whose builds are scripted."""

    def __init__(self, server):
        self.server = server
        self.namespace = unique("ns")
        self.cli("apply", "-f", write_runtime(server))

    def cli(self, *args, **options):
        return self.server.cli(*args, "-n", self.namespace, **options)

    def deploy_words(self, script, *flags, name="app", **files):
        folder = self.server.write({"main.py": LISTER, "build.sh": script, **files})
        return "deploy", folder, "--name", name, "-n", self.namespace, *flags

    def deploy(self, script, *flags, check=True):
        return self.server.cli(*self.deploy_words(script, *flags), check=check)

    def start(self, script, *flags, name="app", how=running):
        return how(self.server, *self.deploy_words(script, *flags, name=name))

    def read(self, path):
        return self.server.read(f"/v1/namespaces/{self.namespace}/{path}")


@pytest.fixture
def project(server):
    return Project(server)


@pytest.fixture
def gate(server):
    with closing(Gate(server.host)) as opened:
        yield opened


def test_the_log_is_printed_as_it_comes_and_is_kept(project, gate):
    with project.start(f"echo first; {gate.wait}; echo second >&2; touch made") as (
        deploy,
        printed,
    ):
        with gate.holding():
            wait_until(lambda: "first\n" in printed())
            assert "State:    building" in project.cli("status", "app").stdout
            assert project.cli("get", "revisions", "app").stdout.split()[-2] == "building"
            follower = project.server.spawn("logs", "app", "--build", "-f", "-n", project.namespace)
        assert deploy.wait(scaled(30)) == 0
    assert re.findall("first|second|is ready", printed()) == ["first", "second", "is ready"]
    assert "made" in project.cli("call", "app").stdout

    kept = project.cli("logs", "app", "--build").stdout
    assert kept == follower.communicate(timeout=scaled(30))[0]
    assert printed().startswith(kept)
    assert "first" not in project.cli("logs", "app").stdout

    said = project.cli("deploy", "--name", "app", "--env", "ONLY=settings").stderr
    assert said in ("", "Waiting for app to load...\n")
    assert project.cli("logs", "app", "--build").stdout == kept
    assert "third" in project.deploy("echo third").stderr
    assert project.cli("logs", "app", "--build", 1).stdout == kept
    assert project.cli("logs", "app@2", "--build").stdout == kept
    assert "Build:    Succeeded (compile) after" in project.cli("status", "app").stdout


def test_a_failure_is_printed_once_and_as_plain_text(project):
    project.deploy("true")
    script = r"printf '10%%\r\033[1;31mmain.x:3: no good\033[0m\r\n\033]0;title\007\n'; exit 3"
    result = project.deploy(script, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "main.x:3: no good" in result.stderr.splitlines()
    assert result.stderr.count("no good") == 1
    assert "\x1b" not in result.stderr
    assert "revision 2 failed to build" in result.stderr
    assert result.stderr.endswith("Revision 1 is still serving.\n")
    status = project.cli("status", "app").stdout
    assert "main.x:3: no good" in status
    assert "\x1b" not in status


def test_ctrl_c_leaves_the_build_and_cancel_ends_it(project, gate):
    with project.start(f"echo begun; {gate.wait}") as (deploy, printed), gate.holding() as build:
        wait_until(lambda: "begun" in printed())
        deploy.send_signal(signal.SIGINT)
        assert deploy.wait(scaled(30)) == -signal.SIGINT
        assert "The build goes on" in printed()
        assert project.read("revisions/app@1")["status"]["build"]["phase"] == "Running"

        advice = re.search(r"kaon (cancel .*)", printed())[1]
        assert project.server.cli(*advice.split()).stdout == "the build of app@1 is cancelled\n"
        assert build.recv(1) == b""
    assert "not being built" in project.cli("cancel", "app", check=False).stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("cancel app", "the build was cancelled"),
        ("delete function app", "was deleted"),
        ("deploy --name app --build-env NEWER=1 --no-wait", "revision 2 took its place"),
    ],
)
def test_a_deploy_whose_build_is_taken_away_says_so(project, gate, words, reason):
    with project.start(gate.wait) as (deploy, printed), gate.holding():
        project.cli(*words.split())
        assert deploy.wait(scaled(20)) == 1
        assert reason in printed()
        project.cli("delete", "function", "app", check=False)


def test_a_deploy_waits_its_turn_and_outlasts_the_controller(start_server, gate):
    project = Project(start_server({"maxBuilds": 1}))
    with (
        project.start(f"echo before; {gate.wait}; echo after") as (first, first_printed),
        gate.holding() as build,
        project.start("echo later", name="next") as (second, printed),
    ):
        wait_until(lambda: "next is waiting for its turn" in printed(), 30)
        project.server.kill_role("controller")
        build.close()
        assert (first.wait(scaled(30)), second.wait(scaled(30))) == (0, 0)
    assert re.findall("^(before|after)$", first_printed(), re.M) == ["before", "after"]
    assert "later" in printed()


def test_build_flags_reach_their_fields_and_can_be_unset(project):
    project.cli("secret", "set", "token", "TOKEN=hidden")
    flags = ("--build-env", "A=1", "--build-secret", "token", "--build-timeout", "1m")
    result = project.deploy('echo "a is $A"', *flags, "--build-memory", "512Mi")
    assert "a is 1" in result.stderr
    expected = {"env": {"A": "1"}, "secrets": ["token"], "timeout": "1m", "memory": "512Mi"}
    assert project.read("functions/app")["spec"]["build"] == expected

    project.deploy("exit 1", "--unset", "build", "--no-build")
    assert project.read("functions/app")["spec"]["build"] == {"skip": True}
    assert "needed no build" in project.cli("logs", "app", "--build", check=False).stderr
    assert project.deploy("exit 1", "--unset", "no-build", check=False).returncode == 1
    refused = project.deploy("true", "--build-memory", "lots", check=False)
    assert (refused.returncode, refused.stderr.split()[1]) == (2, "--build-memory:")


def test_what_a_build_makes_anew_is_left_out_and_reinstall_makes_it_again(project):
    words = project.deploy_words("true", **{"deps.sh": INSTALL, "installed/package": ""})
    assert "installing now" in project.server.cli(*words).stderr
    assert "installed" not in json.loads(project.cli("call", "app").stdout)
    assert "installing now" in project.server.cli(*words, "--reinstall").stderr
    project.server.cli(*words, "--no-build")
    assert "installed" in json.loads(project.cli("call", "app").stdout)


def test_apply_names_each_line_and_each_failure(project):
    manifest = """
        - {apiVersion: kaon/v1, kind: Function, metadata: {name: good},
           spec: {runtime: python, source: {path: good}}}
        - {apiVersion: kaon/v1, kind: Function, metadata: {name: bad},
           spec: {runtime: python, source: {path: bad}}}
    """
    files = {"good/build.sh": "echo fine", "bad/build.sh": "echo broken; false"}
    files |= {"good/main.py": LISTER, "bad/main.py": LISTER, "app.yaml": manifest}
    result = project.cli("apply", "-f", project.server.write(files), check=False)
    assert result.returncode == 1
    assert {"good | fine", "bad | broken"} <= set(result.stderr.splitlines())
    assert re.search(r"app.yaml:3: function bad: revision 1 failed to build", result.stderr)
    assert "main.py" in project.cli("call", "good").stdout


def test_progress_is_shown_on_a_terminal_only_and_leaves_no_trace(project, gate):
    with project.start(f"echo begun; {gate.wait}", how=on_terminal) as (deploy, shown):
        with gate.holding():
            wait_until(lambda: re.search(r"begun(?s:.*)Building app: \d", shown()))
        wait_until(lambda: shown() and deploy.poll() == 0, 30)
        assert f"{CLEAR_LINE}Uploading 0% of " in shown()
        screen = [line.rpartition(CLEAR_LINE)[2] for line in shown().split("\r\n")]
    assert "begun" in screen
    assert "function app created: revision 1 is ready" in screen
    assert not re.search("Uploading|Building app|Packing|\x1b", "\n".join(screen))
    assert not re.search("Uploading|Building app|Packing", project.deploy("sleep 0.3").stderr)
