"""What is collected, what never is, and how a server lives through a full disk."""

import os
import shlex
import subprocess
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from api_support import data, function, refused, settled, tar_of, write
from backup_support import members
from build_support import WAIT, Project, building_server
from harness import Server, unique, wait_until
from machine import MIB, free_bytes, use_up

KEEP = 3
SAYS = "def handler(event, context):\n    print('called')\n    return '{}'\n"


@pytest.fixture(scope="module")
def server():
    with building_server({"keepRevisions": KEEP}) as server:
        yield server


def revisions(server, name):
    return [item["spec"]["number"] for item in server.read(f"revisions?function={name}")["items"]]


def bundle(server, digest):
    return server.data / "bundles" / f"{digest.removeprefix('sha256:')}.tar"


def upload(server, **files):
    return server.api("POST", "bundles", tar_of(files)).json()["digest"]


def age(server, seconds, *digests):
    """Makes bundles, or all of them, seem to have been last used that long ago."""
    paths = [bundle(server, digest) for digest in digests] or (server.data / "bundles").glob(
        "*.tar"
    )
    for path in paths:
        try:
            os.utime(path, (time.time() - seconds,) * 2)
        except FileNotFoundError:
            assert not digests


def usage(server):
    """Of the code, packed and unpacked. Files go while they are counted."""
    total = 0
    for top in "bundles", "cache":
        for folder, _, names in os.walk(server.data / top):
            for name in names:
                try:
                    total += os.lstat(Path(folder, name)).st_size
                except FileNotFoundError:
                    continue
    return total


def release(server, name, code, **spec):
    write(server, "PUT", f"functions/{name}", function(code, **spec))
    return settled(server, f"functions/{name}")


def test_f31_disk_use_levels_off_and_is_reclaimed(server):
    """Smaller and shorter, unless $KAON_FULL_SIZE is set."""
    size, rebuilds = (20 * MIB, 100) if "KAON_FULL_SIZE" in os.environ else (2 * MIB, 20)
    bystander = server.deploy(SAYS.format("still here"))
    name, before, ballast = unique(), usage(server), os.urandom(size)
    for number in range(1, rebuilds + 1):
        digest = upload(server, **{"main.py": SAYS.format(number).encode(), "ballast": ballast})
        write(server, "PUT", f"functions/{name}", function(source={"digest": digest}))
        settled(server, f"functions/{name}")
        age(server, 60)

    # One more copy is unpacked.
    wait_until(lambda: usage(server) - before < (KEEP + 1.5) * size, 30, "the level")
    assert revisions(server, name) == [rebuilds - 2, rebuilds - 1, rebuilds]
    assert server.api("GET", f"functions/{name}@{rebuilds - 2}/invoke").text == str(rebuilds - 2)
    refused(server.api("GET", f"functions/{name}@1/invoke"), 404)
    assert "is no longer kept" in server.cli("rollback", name, 1, check=False).stderr

    server.cli("delete", "function", name)
    wait_until(lambda: usage(server) - before < size / 2, 30, "the space to come back")
    assert server.get(f"/{bystander}").text == "still here"
    assert bundle(
        server, server.read(f"functions/{bystander}")["spec"]["source"]["digest"]
    ).exists()


def test_revisions_in_use_are_kept(server):
    name = unique()
    for number in range(1, 4):
        release(server, name, SAYS.format(f"{name} {number}"))
    route = {"type": "http", "config": {"path": f"/{name}"}, "split": {f"{name}@1": 1}}
    write(server, "PUT", f"triggers/{name}", {"spec": route})
    headers = {"Prefer": "respond-async", "Kaon-Delay": "1h"}
    assert server.api("POST", f"functions/{name}@2/invoke", headers=headers).status == 202
    for number in range(4, 6):
        release(server, name, SAYS.format(f"{name} {number}"))
    for number in range(6, 11):
        assert release(server, name, f"broken {number}")["status"]["readyRevision"] == 5

    age(server, 60)
    server.cli("gc")
    assert revisions(server, name) == [1, 2, 4, 5, 8, 9, 10]
    assert server.get(f"/{name}").text == f"{name} 1"
    server.cli("rollback", name)  # undoes the failed deploys, with a copy of the fifth
    server.cli("gc")
    assert revisions(server, name) == [1, 2, 4, 9, 10, 11]
    server.cli("rollback", name)
    assert server.api("GET", f"functions/{name}/invoke").text == f"{name} 4"


def test_a_bundle_stays_while_anything_names_it_or_may_be_about_to(server):
    name = unique()
    fresh, stale, kept, checked, shared = (
        upload(server, **{"main.py": SAYS.format(name + str(i)).encode()}) for i in range(5)
    )
    write(server, "PUT", f"configs/{name}", data(digest=kept))
    for each, digest in (name, shared), (f"{name}-twin", shared), (f"{name}-gone", checked):
        write(server, "PUT", f"functions/{each}", function(source={"digest": digest}))
    for each in name, f"{name}-gone":
        write(server, "DELETE", f"functions/{each}")
    assert server.api("HEAD", f"bundles/{checked}").status == 200
    age(server, 23 * 3600, fresh)
    age(server, 25 * 3600, stale, kept, shared)

    server.cli("gc")
    present = [bundle(server, digest).exists() for digest in (fresh, stale, kept, checked, shared)]
    assert present == [True, False, True, True, True]
    assert f"bundles/{bundle(server, kept).name}" in members(server.api("GET", "/v1/backup").body)
    write(server, "DELETE", f"configs/{name}")
    wait_until(lambda: not bundle(server, kept).exists(), what="the Config's bundle to go")


def test_dependencies_stay_for_a_build_that_found_them_and_go_with_their_function(server):
    files = {"install.sh": "mkdir -p vendor; echo installed > vendor/made"}
    first, second = Project(server), Project(server)
    layer = first.deploy(files, "--build-env", f"GATE={second.name}")["dependencies"]["digest"]
    second.submit({**files, "compile.sh": WAIT}).await_gate()
    server.cli("delete", "function", first.name)

    # Touched just before the build was asked for: too long ago for any other write.
    [revision] = second.revisions()
    asked = datetime.fromisoformat(revision["metadata"]["creationTimestamp"]).timestamp()
    os.utime(bundle(server, layer), (asked - 9.9,) * 2)
    wait_until(lambda: time.time() > asked + 0.2)
    server.cli("gc")

    second.open_gate()
    settled(server, f"functions/{second.name}")
    assert second.build()["dependencies"]["cached"]
    assert second.read("vendor/made") == "installed\n"

    second.fail({"install.sh": "mkdir vendor; echo other > vendor/made", "compile.sh": "false"})
    layers = layer, second.build()["dependencies"]["digest"]
    unpacked = [server.data / f"builds/cache/layer-{bundle(server, it).stem}" for it in layers]
    assert all(map(Path.exists, unpacked))
    age(server, 60)
    server.cli("delete", "function", second.name)
    wait_until(lambda: not any(map(Path.exists, unpacked)), 30, "the unpacked dependencies to go")
    assert not any(bundle(server, it).exists() for it in layers)


def test_revisions_go_only_at_a_deploy_or_when_asked(start_server):
    server = start_server()
    for number in range(4):
        write(server, "PUT", "functions/fn", function(SAYS.format(number)))
    settled(server, "functions/fn")
    server.stop()
    server.settings = {"keepRevisions": 2}
    server.start()
    write(server, "PATCH", "functions/fn", {"spec": {"scale": {"max": 2}}})
    release(server, "other", SAYS.format("other"))
    digest = server.read("functions/other")["spec"]["source"]["digest"]
    age(server, 60)
    write(server, "DELETE", "functions/other")
    wait_until(lambda: not bundle(server, digest).exists(), what="a pass")
    assert revisions(server, "fn") == [1, 2, 3, 4]

    assert "removed" in server.cli("gc").stdout
    assert revisions(server, "fn")[-2:] == [3, 4]
    assert len(revisions(server, "fn")) <= 3


@pytest.fixture
def small_disk():
    """A server whose data folder is a tmpfs of 64 MiB, which we reach through its holder."""
    with closing(Server({"isolation": "none", "minFreeDisk": "8Mi"})) as server:
        disk, launcher = server.home / "disk", server.home / "launcher"
        disk.mkdir()
        script = 'mount -t tmpfs -o size=64m,mode=700 small "$0" && echo && exec cat'
        command = ["unshare", "-Urm", "sh", "-c", script, disk]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline()
            enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(holder.pid)]
            serve = shlex.join([*enter, str(server.binary), "serve", "--data", str(disk)])
            ask = shlex.join([*enter, "env", f"KAON_DATA={disk}", str(server.binary)])
            launcher.write_text(
                f'#!/bin/sh\n[ "$1" = serve ] && shift 3 && exec {serve} "$@"\nexec {ask} "$@"\n'
            )
            launcher.chmod(0o755)
            server.binary, server.data = launcher, Path(f"/proc/{holder.pid}/root{disk}")
            try:
                yield server.start()
            finally:
                print(server.log())
                server.stop()


def test_a_full_disk_refuses_writes_serves_on_and_recovers(small_disk):
    server, filler = small_disk, small_disk.data / "filler"
    name = server.deploy(SAYS.format("one"), "--idle", "100ms")
    large = server.deploy({"main.py": SAYS.format("large"), "ballast": os.urandom(6 * MIB)})
    use_up(server.data)

    refusal = server.cli("deploy", server.write({"main.py": SAYS}), "--name", name, check=False)
    assert refusal.returncode == 1
    assert "disk is full" in refusal.stderr
    refused(server.api("PUT", "configs/new", data(a="b")), 507, "disk is full", "kaon gc")
    refused(server.api("PUT", f"functions/{name}", function()), 507, "disk is full")

    # Warm and cold, with nowhere to put the log, and with each role started again.
    for role in None, "controller", "router":
        if role:
            server.kill_role(role)
        wait_until(lambda: not server.activity(name)["instances"], what="the instance to go")
        assert [server.get(f"/{name}").text for _ in range(3)] == ["one"] * 3
    server.cli("trigger", "pause", large)

    age(server, 60)
    server.cli("delete", "function", large)
    wait_until(lambda: free_bytes(server.data) > 8 * MIB, what="the deletion to make room")
    server.deploy(SAYS.format("two"), name=name)
    assert server.get(f"/{name}").text == "two"
    wait_until(lambda: any(line["revision"] == 2 for line in server.logs(name)), what="the log")

    use_up(server.data)
    server.get(f"/{name}")
    server.stop()
    assert "usage would not survive a restart: the disk is full" in server.log()
    assert server.start().get(f"/{name}").text == "two"
    filler.unlink()
    server.deploy(SAYS.format("three"), name=name)
    assert server.get(f"/{name}").text == "three"
