"""Dependencies are installed again when, and only when, something that they depend on changes."""

import shutil
import tempfile
from pathlib import Path

import pytest

from build_support import Project, await_tidiness, building_server, define_runtime
from harness import unique, write_files

# Each run makes a different layer.
INSTALL = "mkdir vendor; cat /proc/sys/kernel/random/uuid > vendor/id\n"


@pytest.fixture(scope="module")
def site():
    with building_server() as server:
        yield server


@pytest.fixture
def prefix():
    """A place for a toolchain, which may not be under /tmp."""
    folder = Path(tempfile.mkdtemp(prefix="kaon-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def is_cached(project, files, *flags):
    return project.deploy({**files, "edit": unique()}, *flags)["dependencies"]["cached"]


def test_what_the_key_is_made_of(site):
    project = Project(site, unique("ns"))
    files = {"install.sh": INSTALL, "a.lock": "1"}
    assert not is_cached(project, files)
    first = project.read("vendor/id")

    assert is_cached(project, files, "--env", "A=b", "--memory", "128Mi")
    assert project.log() == ["the dependencies are cached"]
    assert not is_cached(project, {**files, "a.lock": "2"})
    assert not is_cached(project, {**files, "deep/b.lock": ""})
    assert is_cached(project, files)
    assert project.read("vendor/id") == first

    assert not is_cached(project, files, "--build-env", "A=b")
    assert not is_cached(project, files, "--reinstall")
    assert is_cached(project, files)


def test_the_inputs_that_a_step_lists_count_and_so_does_what_links_lead_to(site):
    project = Project(site)
    listing = 'printf "%s\\n" ./local/ "$KAON_ROOT/more.txt" absent > "$KAON_INPUTS"'
    files = {"install.sh": INSTALL + listing, "local/a": "1", "more.txt": "1", "localish": "1"}
    assert not is_cached(project, files)
    assert is_cached(project, {**files, "localish": "2"})
    for changed in ("local/a", "more.txt", "absent"):
        assert not is_cached(project, {**files, changed: "2"}), changed
    assert is_cached(project, files)

    folder = site.write({"read.sh": "#!/bin/sh", "install.sh": INSTALL, "a": "1"})
    (folder / "linked.lock").symlink_to("a")
    for changed, expected in (("a", False), ("b", True), ("a", False)):
        (folder / changed).write_text(unique())
        project.cli("deploy", folder, "--name", project.name)
        assert project.build()["dependencies"]["cached"] == expected


def test_namespaces_share_neither_layers_nor_tool_caches(site):
    install = 'echo x >> "$KAON_CACHE/marks"; mkdir vendor; cp "$KAON_CACHE/marks" vendor'
    ours, theirs = Project(site, unique("ns")), Project(site, unique("ns"))
    same_env = ("--build-env", "GATE=same")
    assert not is_cached(ours, {"install.sh": install}, *same_env)
    assert is_cached(Project(site, ours.namespace), {"install.sh": install}, *same_env)
    assert not is_cached(theirs, {"install.sh": install}, *same_env)
    assert theirs.read("vendor/marks") == "x\n"

    assert not is_cached(ours, {"install.sh": install}, "--reinstall")
    assert ours.read("vendor/marks") == "x\nx\n"


def test_a_hit_asks_no_shim_but_notices_an_upgrade(site, prefix):
    shim = f"#!/bin/sh\necho >> {prefix}/asked\necho {prefix}/real\n"
    write_files(prefix, {"tool": shim, "real/bin/tool": "#!/bin/sh\necho 1", "real/conf/a": "a"})
    for program in ("tool", "real/bin/tool"):
        (prefix / program).chmod(0o755)
    runtime = unique("runtime")
    tool = {"program": f"{prefix}/tool", "locate": ["--prefix"], "paths": ["conf"]}
    define_runtime(site, runtime, tools=[tool])

    project = Project(site, runtime=runtime)
    files = {"install.sh": f"mkdir vendor; tool > vendor/version; cat {prefix}/real/conf/a"}
    assert not is_cached(project, files)
    asked = (prefix / "asked").read_text()
    assert is_cached(project, files)
    assert (prefix / "asked").read_text() == asked

    (prefix / "real/bin/tool").write_text("#!/bin/sh\necho 2")
    assert not is_cached(project, files)
    assert project.read("vendor/version") == "2\n"


def test_the_cache_outlasts_a_restart_and_a_lost_layer_is_made_again(site):
    project = Project(site)
    files = {"install.sh": INSTALL, "compile.sh": "cp vendor/id made"}
    layer = project.deploy(files)["dependencies"]["digest"]
    site.kill_role("builder")
    assert is_cached(project, files)
    assert project.read("made") == project.read("vendor/id")

    (site.data / f"bundles/{layer.removeprefix('sha256:')}.tar").unlink()
    assert not is_cached(project, files)


def test_the_disk_that_caches_and_builds_take_is_bounded():
    with building_server({"maxBuildCache": "5Mi", "maxBundle": "1Mi"}) as server:

        def finds_its_cache(project):
            script = 'ls "$KAON_CACHE" > found; head -c 2M /dev/zero > "$KAON_CACHE/filler"'
            project.deploy({"compile.sh": script, "edit": unique()})
            await_tidiness(server)
            return "filler" in project.read("found")

        one, two, three = (Project(server, unique("ns")) for _ in range(3))
        order = (one, two, one, three, one, two)
        assert [finds_its_cache(project) for project in order] == [0, 0, 1, 0, 1, 0]

        for place in ("$HOME", "$KAON_CACHE"):
            script = f"head -c 8M /dev/zero > {place}/big; sleep 60"
            assert "more than the limit of 5Mi" in three.fail({"compile.sh": script})
        await_tidiness(server)
        assert finds_its_cache(two)
