"""Builds run their steps, show their log, queue, end on time, and outlast restarts."""

import os
import signal
import subprocess

import pytest

from api_support import settled, tar_of, write
from build_support import WAIT, Project, await_tidiness, building_server, define_runtime
from harness import is_alive, scaled, unique, wait_until
from machine import processes_running

INSTALL = 'mkdir "$KAON_DEPENDENCIES"; echo library > "$KAON_DEPENDENCIES/a"\n'


@pytest.fixture(scope="module")
def site():
    with building_server({"maxBuilds": 1}) as server:
        yield server


def step_processes(server):
    pids = processes_running(server, "sh", "-e", "compile.sh")
    assert pids
    return pids


def await_end(pids):
    wait_until(lambda: not any(map(is_alive, pids)), what="the step's processes to end")


def test_the_steps_make_a_layer_and_a_run_folder(site):
    project = Project(site)
    install = INSTALL + 'ln -s ../note vendor/link; touch dropped; echo "handler=$KAON_HANDLER"'
    compile_ = """
        cat vendor/a vendor/link > made
        echo "$KAON_HANDLER $KAON_STYLE $KAON_BUILD $KAON_BUILD_MEMORY $COLOUR" >> made
        mkdir .git; echo kept > .git/x
        echo one; echo two > /dev/stderr; echo three; printf '1%%\\r100%%\\r\\n'
        ls dropped 2> /dev/null || touch vendor/new 2> /dev/null || printf sealed
    """
    files = {"install.sh": install, "compile.sh": compile_, "note": "note\n"}
    build = project.deploy(files, "--build-env", "COLOUR=red", "--build-memory", "64Mi")

    assert build["steps"] == ["dependencies", "compile"]
    assert project.read("made") == f"library\nnote\nread.sh stdio 1 {64 << 20} red\n"
    assert project.read("vendor/link") == "note\n"
    assert project.read(".git/x") == "kept\n"
    assert project.log() == [
        *["installing dependencies", "handler="],
        *["compiling", "one", "two", "three", "100%", "sealed"],
    ]
    await_tidiness(site)


def test_a_step_that_installs_nothing_leaves_the_source_as_it_is(site):
    project = Project(site)
    build = project.deploy({"install.sh": "rm -r vendor; mkdir -p vendor/x", "vendor/a": "own"})
    assert "dependencies" not in build
    assert project.read("vendor/a") == "own"


def test_a_failed_build_shows_its_last_lines_and_the_old_revision_serves_on(site):
    project = Project(site)
    project.deploy({"compile.sh": "echo first > made"})

    message = project.fail({"compile.sh": "seq 100; echo 'a.c:7: no such type' >&2; exit 3"})
    lines = message.splitlines()
    assert lines[0] == "the compile step failed: its command exited with status 3"
    assert lines[-2:] == ["100", "a.c:7: no such type"]
    assert len(lines) == 21
    assert project.read("made") == "first\n"

    project.deploy({"compile.sh": "echo third > made"})
    assert project.read("made") == "third\n"


@pytest.mark.parametrize(
    ("step", "script", "complaint"),
    [
        ("compile.sh", "ln -s /etc/passwd users", "the link users leads outside"),
        ("compile.sh", "mkfifo pipe", "pipe is a device, pipe or socket"),
        ("compile.sh", "rm ./*", "it has no files"),
        ("compile.sh", "truncate -s 2G sparse", "(maxBundle), at sparse"),
        ("compile.sh", "mkdir -p $(yes d | head -n 700 | tr '\\n' /)", "deep"),
        ("install.sh", "ln -s /etc vendor", "vendor is not a folder"),
    ],
)
def test_an_output_that_no_bundle_can_hold_is_refused_and_removed(site, step, script, complaint):
    assert complaint in Project(site).fail({step: script})
    await_tidiness(site)


def test_a_missing_tool_is_reported_with_its_package(site):
    runtime = unique("runtime")
    tools = [
        {"program": "no-such-helper", "optional": True},
        {"program": "no-such-compiler", "package": "the-compiler", "when": ["*.src"]},
    ]
    define_runtime(site, runtime, tools=tools)
    project = Project(site, runtime=runtime)
    project.deploy({"compile.sh": "true"})

    message = project.fail({"compile.sh": "true", "deep/a.src": ""})
    assert "no-such-compiler" in message
    assert "install the package the-compiler" in message


def test_a_runtime_brings_its_build_script_inline(site):
    runtime = unique("runtime")
    run = {"command": ["sh", "{runtime}/start"], "scripts": {"make": "echo made by $0; exit 1"}}
    spec = {"run": run, "build": {"compile": {"command": ["sh", "{runtime}/make"]}}}
    write(site, "PUT", f"runtimes/{runtime}", {"spec": spec})
    assert Project(site, runtime=runtime).fail({}).endswith("made by /kaon/runtime/make")


def test_an_endless_log_keeps_its_beginning_and_its_end(site):
    project = Project(site)
    project.submit({"compile.sh": "seq 300000; exit 1"})
    assert project.await_phase("Failed")["message"].endswith("\n299999\n300000")

    log = project.log()
    numbers = [int(line) for line in log if line.isdigit()]
    assert numbers[:3] == [1, 2, 3]
    assert numbers[-200:] == list(range(299801, 300001))
    assert f"{300000 - len(numbers)} lines were left out" in log
    assert len(numbers) < 20000


def test_f14_a_build_waits_for_its_builder(site):
    builder = site.role_pid("builder")
    os.kill(builder, signal.SIGSTOP)
    try:
        project = Project(site)
        body = {"spec": {"runtime": "shell", "source": upload(site, project)}}
        write(site, "PUT", f"functions/{project.name}", body)
        assert project.build()["phase"] == "Queued"
    finally:
        os.kill(builder, signal.SIGCONT)
    assert settled(site, f"functions/{project.name}")["status"]["readyRevision"] == 1


def upload(server, project):
    files = {"read.sh": b"#!/bin/sh", "compile.sh": b"true"}
    return {"digest": write(server, "POST", f"{project.space}/bundles", tar_of(files))["digest"]}


def test_f14_a_hanging_build_shows_its_line_live_and_fails_at_its_deadline(site):
    live = Project(site)
    with live.spawn({"compile.sh": "printf working; " + WAIT}, stderr=subprocess.STDOUT) as deploy:
        try:
            assert any("working" in line for line in deploy.stdout)
            assert live.build()["phase"] == "Running"
        finally:
            live.open_gate()
        deploy.stdout.read()
    assert deploy.returncode == 0

    hanging = Project(site)
    timeout = f"{scaled(2)}s"
    message = hanging.fail({"compile.sh": "printf working; sleep 600"}, "--build-timeout", timeout)
    assert message.startswith("the build did not finish within its timeout of")
    assert hanging.log() == ["compiling", "working", message.splitlines()[0]]
    await_tidiness(site)


@pytest.mark.parametrize("how", ["cancel", "delete", "replace"])
def test_a_build_that_is_no_longer_wanted_is_killed(site, how):
    project = Project(site).submit({"compile.sh": WAIT})
    project.await_gate()
    pids = step_processes(site)

    if how == "replace":
        project.deploy({"compile.sh": "true"})
    else:
        project.cli(how, *["function"] * (how == "delete"), project.name)
    await_end(pids)
    await_tidiness(site)
    if how != "delete":
        assert project.revisions()[0]["status"]["build"]["phase"] == "Cancelled"
        wait_until(lambda: project.log(1)[-1] == "the build was cancelled")


def test_namespaces_take_turns_and_the_cache_answers_meanwhile(site):
    cached = Project(site)
    cached.deploy({"install.sh": INSTALL})

    busy, quiet = unique("ns"), unique("ns")
    first = Project(site, busy).submit({"compile.sh": WAIT})
    first.await_gate()
    second, third, dropped = (Project(site, busy).submit({"compile.sh": "true"}) for _ in range(3))
    other = Project(site, quiet).submit({"compile.sh": "true"})
    dropped.cli("cancel", dropped.name)

    assert cached.deploy({"install.sh": INSTALL, "edit": ""})["dependencies"]["cached"]
    assert other.build()["phase"] == "Queued"
    assert "waiting for another build" in other.log()[0]

    first.open_gate()
    builds = [project.await_phase("Succeeded") for project in (first, second, other, third)]
    assert builds == sorted(builds, key=lambda build: build["startedAt"])
    assert "compiling" not in dropped.log()


def test_a_build_goes_on_while_the_controller_and_the_executor_restart(site):
    project = Project(site).submit({"compile.sh": WAIT + "echo done | tee made"})
    project.await_gate()
    site.kill_role("executor")
    site.node()
    site.kill_role("controller")
    project.open_gate()

    assert project.await_phase("Succeeded")["attempt"] == 1
    assert project.log()[-1] == "done"


def test_a_build_starts_again_after_a_restart_but_not_for_ever():
    with building_server() as server:
        resumed = Project(server).submit({"install.sh": INSTALL, "compile.sh": WAIT})
        doomed = Project(server).submit({"compile.sh": WAIT})

        def kill_server():
            server.kill()
            server.start()

        for attempt, restart in enumerate([lambda: server.kill_role("builder"), kill_server], 1):
            resumed.await_gate(attempt)
            doomed.await_gate(attempt)
            pids = step_processes(server)
            restart()
            await_end(pids)

        resumed.open_gate()
        assert resumed.await_phase("Succeeded")["attempt"] == 3
        assert resumed.log().count("installing dependencies") == 1
        settled(server, f"functions/{resumed.name}")
        assert resumed.read("vendor/a") == "library\n"

        doomed.await_gate(3)
        server.stop()
        assert not list((server.data / "builds/work").iterdir())
        server.start()
        assert "interrupted 3 times" in doomed.await_phase("Failed")["message"]
        await_tidiness(server)
