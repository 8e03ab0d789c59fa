"""kaon backup and kaon restore."""

import gzip
import json
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

from api_support import data, function, refused, settled, tar_of, write
from backup_support import (
    END,
    MANIFEST,
    OBJECTS,
    config_record,
    members,
    objects,
    records,
    repack,
    with_records,
)
from brokers.etcd import Etcd
from brokers.nats import Nats
from controllers import Controller
from furnishings import NOTHING_EXPIRES, check_furnishings, furnish, publish
from harness import Server, scaled, unique, wait_until
from queue_support import Office, bodies

# What `furnish` made, saved by the first version that could.
FORMAT_1 = Path(__file__).with_name("backup-format-1.tar.gz")


def identities(server):
    """Users' objects, without what a restore may change."""
    items = server.read("/v1/objects?kinds=secrets,revisions,functions,triggers")["items"]
    return [({**item["metadata"], "resourceVersion": ""}, item["spec"]) for item in items]


def take(server):
    reply = server.api("GET", "/v1/backup")
    assert reply.status == 200, reply
    return reply.body


def give(server, archive):
    reply = server.api("POST", "/v1/restore", archive)
    assert reply.status == 200, reply
    return reply.json()


@pytest.fixture(scope="module")
def source():
    with closing(Server()) as server:
        furnish(server.start())
        yield server


@pytest.fixture(scope="module")
def saved(source):
    source.cli("backup", "saved.tar")
    return source.home / "saved.tar"


@pytest.fixture(scope="module")
def files(saved):
    return members(saved.read_bytes())


@pytest.fixture
def start_api(start_server):
    return lambda *args: start_server(args=["--api-only", *args])


@pytest.fixture(scope="module")
def backends():
    """Gives the URLs of a new store and a new queue."""
    with Etcd() as etcd, Nats() as nats:
        yield lambda: (etcd.url(unique("kaon")), f"nats://{nats.address}/{unique('kaon')}")


def test_a_backup_is_private_and_says_what_it_holds(source, saved, files):
    said = source.cli("backup", saved.with_name("again.tar")).stderr
    assert "1 secret, 1 runtime, 4 revisions, 3 functions, 4 triggers, 6 bundles" in said
    assert "keys" in said
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert files["keys/secrets.key"] == (source.data / "keys/secrets.key").read_bytes()
    assert b"sesame" not in files[OBJECTS]
    assert source.token.encode() not in saved.read_bytes()
    wait_until(lambda: not any((source.data / "bundles/incoming").iterdir()))


def test_a_backup_that_fails_leaves_the_last_one_alone(source, tmp_path):
    (tmp_path / "kept.tar").write_text("the last one")
    env = {"KAON_URL": f"http://{source.api_address}", "KAON_TOKEN": "wrong"}
    assert source.cli("backup", tmp_path / "kept.tar", env=env, check=False).returncode == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the last one"]
    assert "No space left" in source.cli("backup", "/dev/full", check=False).stderr


def test_copies_of_a_built_in_runtime_are_the_users(start_api):
    origin, target = start_api(), start_api()
    python = origin.read("runtimes/python")
    copy = {"metadata": {"annotations": python["metadata"]["annotations"]}, "spec": python["spec"]}
    paths = ["runtimes/python313", "/v1/namespaces/team/runtimes/python"]
    for path in paths:
        write(origin, "PUT", path, copy)

    give(target, take(origin))
    assert [target.read(path)["spec"] for path in paths] == [python["spec"]] * 2


def test_a_server_is_piped_into_another(source, start_server):
    target = start_server()
    command = '"$0" backup - --data "$1" | gzip | "$0" restore - --data "$2"'
    words = ["sh", "-c", command, source.binary, source.data, target.data]
    subprocess.run(words, check=True, timeout=scaled(60))
    assert identities(target) == identities(source)
    assert target.read("/v1/keys") != source.read("/v1/keys")
    check_furnishings(target)


def test_format_1_is_restored_into_a_folder_and_nothing_runs_meanwhile():
    with closing(Server(NOTHING_EXPIRES)) as target:
        settings = target.write({"settings.json": json.dumps(NOTHING_EXPIRES)}) / "settings.json"
        said = target.cli("restore", FORMAT_1, "--settings", settings).stderr
        assert "kaon serve" in said and "warning" not in said
        assert not (target.data / "run/server.json").exists()
        target.args = ["--api-only"]
        assert target.start().read("functions/greeter")["status"] == {"latestRevision": 2}
        assert list(target.roles().values()) == ["controller"]
        assert target.cli("restore", FORMAT_1, "--store", "sqlite:x", check=False).returncode == 2
        target.stop()
        target.args = []
        check_furnishings(target.start())


@pytest.mark.broker
def test_a_server_moves_to_etcd_and_nats_and_back(source, saved, backends, start_server):
    store, queue = backends()
    flags = ["--store", store, "--queue", queue]
    with closing(Server(args=flags)) as there:
        there.cli("restore", saved, *flags)
        archive = take(there.start())
        assert identities(there) == identities(source)
        check_furnishings(there)
    back = start_server()
    give(back, archive)
    check_furnishings(back)


@pytest.mark.broker
def test_the_controller_that_does_not_lead_passes_both_on(source, files, backends, tmp_path):
    large = [*records(files), *(config_record(f"c{n}", "x" * 500_000) for n in range(6))]
    (tmp_path / "in.tar").write_bytes(with_records(files, large))
    urls = backends()
    with ExitStack() as stack:
        for _ in range(2):
            follower = Controller(tmp_path, *urls)
            stack.callback(follower.end)
            follower.await_ready()
        result = follower.cli("restore", tmp_path / "in.tar")
        assert result.returncode == 0, result.stderr
        assert "built for another system, and may need building again: 1" in result.stderr
        assert identities(follower) == identities(source)
        secret = follower.as_role("GET", "/v1/namespaces/default/secrets/vault/data").json()
        assert secret["spec"]["data"] == {"word": "sesame"}
        again = members(take(follower))
    assert again["keys/signing.key"] == (tmp_path / "secrets/signing.key").read_bytes()
    assert len(objects(again, "Config")) == 6


@pytest.mark.parametrize("remote", [False, pytest.param(True, marks=pytest.mark.broker)])
def test_a_backup_is_of_one_moment_though_writes_go_on(request, files, start_api, remote):
    store, queue = request.getfixturevalue("backends")() if remote else (None, None)
    server = start_api(*["--store", store, "--queue", queue] * remote)
    filler = [config_record(f"m{n}") for n in range(3000)]
    give(server, with_records(files, filler + records(files)))
    office, published, stop = Office(server, "post"), [], threading.Event()
    office.trigger()

    def write_in_turn():
        """The first and the last config are pages apart."""
        for n in count(1):
            for name in "a", "z":
                write(server, "PUT", f"configs/{name}", data(value=str(n)))
            assert server.api("DELETE", f"configs/m{3000 - n}").status == 200
            office.publish(str(n))
            published.append(str(n))
            if stop.is_set() or n == 1000:
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_in_turn)
        try:
            wait_until(lambda: published or writer.done())
            for _ in range(3):
                acknowledged, archive = list(published), take(server)
                configs = objects(members(archive), "Config")
                values = {c["metadata"]["name"]: int(c["spec"]["data"]["value"]) for c in configs}
                assert len(values) == len(configs)
                a, z = values.pop("a"), values.pop("z")
                assert (a, z, 3000 - len(values)) in [(z + 1, z, z), (z, z, z - 1), (z, z, z)]
                assert values.keys() == {f"m{n}" for n in range(len(values))}
        finally:
            stop.set()
        writer.result()

    office.server = start_api()
    give(office.server, archive)
    with closing(office):
        carrier = office.carrier()
        for body in acknowledged:
            lines = carrier.take()
            assert bodies(lines) == [body]
            office.settle(lines)
    assert not office.dead_letters()


def flipped(content):
    return bytes([content[0] ^ 1]) + content[1:]


def without(files, name):
    return {other: content for other, content in files.items() if other != name}


def edited(files, kind, edit):
    changed = records(files)
    edit(next(r["object"] for r in changed if r.get("object", {}).get("kind") == kind))
    return with_records(files, changed)


def faulty_archives(whole, files):
    bundle = next(name for name in files if name.startswith("bundles/"))
    yield b"", "not a Kaon backup"
    yield b"apiVersion: kaon/v1\n" * 100, "not a Kaon backup"
    yield tar_of({"main.py": b""}), "not a Kaon backup"
    for length in 600, 1024, len(whole) // 2, len(whole) - 1024:
        yield whole[:length], "truncated"
    yield gzip.compress(whole)[:-100], "truncated"
    yield tar_of(without(files, END)), "truncated"
    for name in OBJECTS, "queue.db", "keys/secrets.key", bundle:
        yield tar_of(files | {name: flipped(files[name])}), f"{name} does not match"
    yield tar_of(files | {MANIFEST: files[MANIFEST] + b" "}), f"{MANIFEST} does not match"
    yield tar_of(without(files, "queue.db")), "has no queue.db"
    yield tar_of(without(files, bundle)), "lacks the bundle"
    yield tar_of(files | {"../escaped": b""}), '"../escaped" does not belong'
    yield repack(files, format=2), "format 2"
    yield repack(files | {"keys/signing.key": b"short"}), "32 bytes"
    yield repack(files | {"queue.db": b"x" * 4096}), "queue.db"
    yield repack(files | {OBJECTS: b"{}\n"}), "line 1 of objects.jsonl"
    yield repack(files | {OBJECTS: b" " * (17 << 20)}), "longer than 16Mi"
    yield edited(files, "Function", lambda f: f["metadata"].update(uid="../x")), "not a uid"
    yield edited(files, "Revision", lambda r: r["spec"].update(memory="lots")), "spec.memory"
    yield edited(files, "Secret", lambda s: s["metadata"].update(name="a/b")), "metadata.name"
    yield edited(files, "Trigger", lambda t: t["spec"].update(config={})), "not a route"


def test_a_faulty_archive_changes_nothing(saved, files, start_api):
    target = start_api()
    before = target.read("/v1/objects")["items"]
    for archive, complaint in faulty_archives(saved.read_bytes(), files):
        refused(target.api("POST", "/v1/restore", archive), 422, complaint)
    assert target.read("/v1/objects")["items"] == before
    assert not list((target.data / "bundles").glob("*.tar"))

    packed_again = {f"./{name}": files[name] for name in sorted(files)} | {"./._queue.db": b"x"}
    assert give(target, tar_of(packed_again))["notices"] == []


def test_only_what_the_backups_key_signed_is_signed_again(files, start_server):
    target = start_server()
    archive = edited(files, "Revision", lambda r: r["spec"].update(env={"ADDED": "later"}))
    assert give(target, archive)["notices"] == [
        "revisions that the backup's key did not sign, and that will not load: 1"
    ]
    assert settled(target, "functions/built")["status"]["conditions"][0]["status"] == "False"


def test_a_server_that_is_not_empty_is_refused(saved, start_api):
    target = start_api()
    write(target, "PUT", "configs/mine", data(a="b"))
    result = target.cli("restore", saved, check=False)
    assert result.returncode == 1 and 'the config "mine" in namespace default' in result.stderr
    target.api("DELETE", "configs/mine")
    publish(target, "unclaimed", key="k")
    refused(target.api("POST", "/v1/restore", saved.read_bytes()), 409, "has events")
    assert target.read("functions")["items"] == []


def test_an_interrupted_restore_holds_the_queue_until_it_is_run_again(saved, files, start_server):
    target = start_server()
    obstacle = target.data / next(name for name in files if name.startswith("bundles/"))
    obstacle.mkdir()
    refused(target.api("POST", "/v1/restore", saved.read_bytes()), 500, "must be run again")
    obstacle.rmdir()
    target.kill_role("controller")

    refused(target.api("POST", "topics/jobs/events", "early"), 503, "restore is unfinished")
    refused(target.api("GET", "/v1/backup"), 503, "restore is unfinished")
    other = repack(files, takenAt="2020-01-01T00:00:00Z")
    refused(target.api("POST", "/v1/restore", other), 409, json.loads(files[MANIFEST])["takenAt"])
    target.cli("restore", saved)
    check_furnishings(target)


def test_a_lost_bundle_is_reported_and_the_rest_is_saved(start_api):
    server = start_api()
    digest = write(server, "PUT", "functions/f", function())["spec"]["source"]["digest"]
    (server.data / f"bundles/{digest.removeprefix('sha256:')}.tar").write_text("rot")
    assert f"{digest} is missing or damaged" in server.cli("backup", "b.tar").stderr
    assert "missing or damaged" in start_api().cli("restore", server.home / "b.tar").stderr
