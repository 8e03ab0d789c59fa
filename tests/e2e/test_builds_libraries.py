"""A style's libraries are installed once, from nothing of a function's, and shared by all."""

import tarfile

import pytest

from api_support import write
from build_support import WAIT, Project, await_tidiness, building_server
from harness import unique, wait_until

# Each run makes a different layer, which tells what the step was given.
INSTALL = """
mkdir "$KAON_LIBRARIES"
cat /proc/sys/kernel/random/uuid > "$KAON_LIBRARIES/id"
{ env; find . /secrets "$KAON_CACHE" -type f; } > "$KAON_LIBRARIES/given"
"""
ID = "/kaon/libraries/stdio/id"


@pytest.fixture(scope="module")
def site():
    with building_server() as server:
        yield server


def define(server, script=INSTALL, namespace="default", name=None, **steps):
    """Returns the name of a runtime like `shell`, whose style has libraries."""
    name = name or unique("rt")
    spec = server.read("runtimes/shell")["spec"]
    libraries = {"command": ["sh", "-ec", script]}
    spec["byStyle"] = {"stdio": {"build": {"libraries": libraries, **steps}}}
    write(server, "PUT", f"/v1/namespaces/{namespace}/runtimes/{name}", {"spec": spec})
    return name


def test_they_are_made_once_for_all_namespaces_from_nothing_of_theirs(site, tmp_path):
    runtime = define(site)
    space = unique("ns")
    Project(site, space).deploy({"compile.sh": 'touch "$KAON_CACHE/planted"'})
    first, second = Project(site, space, runtime), Project(site, unique("ns"), runtime)
    first.cli("secret", "set", "index", "PRIVATE=a-token-of-theirs")
    files = {"install.sh": "mkdir vendor; echo own > vendor/a", "compile.sh": "touch made"}
    build = first.deploy(files, "--build-secret", "index", "--build-env", "THEIRS=1")
    assert build["steps"] == ["libraries", "dependencies", "compile"]
    assert not build["libraries"]["cached"]
    assert (first.read("vendor/a"), first.read("made")) == ("own\n", "")

    given = first.read("/kaon/libraries/stdio/given")
    assert "KAON_STYLE=stdio" in given
    assert "TEST_GATES=" in given
    for theirs in ("PRIVATE", "THEIRS", "read.sh", "planted"):
        assert theirs not in given

    again = second.deploy(files, "--no-build")
    assert again["steps"] == ["libraries"]
    assert again["libraries"] == {**build["libraries"], "cached": True}
    assert second.read(ID) == first.read(ID)
    digest = build["libraries"]["digest"]
    assert (
        f"\nlibraries {digest}\n" in second.revisions()[-1]["status"]["signatures"][0]["manifest"]
    )

    site.cli("backup", tmp_path / "backup.tar.gz")
    with tarfile.open(tmp_path / "backup.tar.gz") as backup:
        assert any(digest.removeprefix("sha256:") in name for name in backup.getnames())

    second.deploy({"read.sh": "#!/bin/sh\ngrep /kaon/libraries /proc/mounts"})
    assert second.read("").split()[3].startswith("ro,")
    assert not second.deploy({}, "--reinstall")["libraries"]["cached"]

    # Another namespace's runtime of the same name has its own.
    define(site, namespace=space, name=runtime)
    assert not first.deploy({})["libraries"]["cached"]


def test_builds_at_once_install_them_once_and_a_waiting_one_can_be_cancelled(site):
    gate = unique()
    runtime = define(site, f"GATE={gate}; {WAIT}{INSTALL}")
    first, cancelled, second = (Project(site, unique("ns"), runtime) for _ in range(3))
    waiting = "waiting for another build to install the libraries"
    first.submit({}).await_gate()
    cancelled.submit({})
    wait_until(lambda: waiting in cancelled.log(), 30, "the build to wait")
    cancelled.cli("cancel", cancelled.name)
    second.submit({})
    wait_until(lambda: waiting in second.log(), 30, "the build to wait")

    first.open_gate(gate)
    made = first.await_phase("Succeeded")["libraries"]
    assert second.await_phase("Succeeded")["libraries"] == {**made, "cached": True}
    await_tidiness(site)


def test_a_failure_names_the_style_and_the_cause_and_is_not_remembered(site):
    gate = unique()
    script = f'[ -e "$TEST_GATES/{gate}" ] || {{ echo no route to the index; exit 3; }}; {INSTALL}'
    project = Project(site, runtime=define(site, script))
    message = project.fail({})
    assert message.startswith("the libraries of the style stdio were not installed: ")
    assert message.endswith("\nno route to the index")

    project.open_gate(gate)
    digest = project.deploy({})["libraries"]["digest"]
    # A bundle that the controller has lost is made again.
    (site.data / "bundles" / f"{digest.removeprefix('sha256:')}.tar").unlink()
    assert not project.deploy({"edit": ""})["libraries"]["cached"]


def test_a_custom_step_replaces_the_others_and_an_essential_one_is_never_skipped(site):
    steps = {
        "custom": {"variable": "RECIPE", "command": ["sh", "-c", 'echo "$RECIPE" > made']},
        "compile": {"essential": True, "command": ["sh", "-c", "echo usual > made"]},
    }
    project = Project(site, runtime=define(site, "true", **steps))
    files = {"install.sh": "exit 1"}
    build = project.deploy(files, "--build-env", "RECIPE=own")
    assert (build["steps"], project.read("made")) == (["libraries", "compile"], "own\n")
    assert "libraries" not in build

    project.deploy(files, "--no-build")
    assert project.read("made") == "usual\n"
