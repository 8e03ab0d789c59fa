"""Rotating the keys that sign revisions and encrypt secrets."""

import os
import sqlite3
from contextlib import closing

import pytest

from api_support import data, refused, write
from backup_support import members, records
from harness import wait_until
from load import clients
from test_signing import edit_revision

SOURCE = """
    def handler(event, context):
        return open("/secrets/default/db/password").read() + " {}"
"""


@pytest.fixture
def server(start_server):
    server = start_server()
    server.cli("secret", "set", "db", "password=sesame")
    for version in 1, 2:
        server.deploy(SOURCE.format(version), "--secret", "db", "--idle", "100ms", name="fn")
    return server


def key_ids(server):
    keys = server.read("/v1/keys")
    return [key["id"] for key in keys["items"]], [key["id"] for key in keys["secrets"]]


def stored(server):
    with closing(sqlite3.connect(f"file:{server.data}/store.db?mode=ro", uri=True)) as store:
        return b"".join(value for (value,) in store.execute("SELECT value FROM entries")).decode()


def key_files(server):
    return sorted(path.name for path in (server.data / "keys").iterdir())


def test_rotation_replaces_both_keys_while_calls_go_on(server):
    for number in range(40):
        write(server, "PUT", f"/v1/namespaces/many/secrets/s{number}", data(n=str(number)))
    [signing], [sealing] = key_ids(server)
    generation = server.read("secrets/db")["metadata"]["generation"]

    with clients(server, "/fn", 2) as statuses:
        assert "Rewrote 43 objects" in server.cli("keys", "rotate").stderr
        assert server.api("GET", "functions/fn@1/invoke").text == "sesame 1"
        server.cli("secret", "set", "db", "other=1")  # loads the serving revision afresh
        server.deploy(SOURCE.format(3), name="fn")
    assert set(statuses) == {200}
    assert server.get("/fn").text == "sesame 3"

    [new_signing], [new_sealing] = key_ids(server)
    assert signing != new_signing
    assert sealing != new_sealing
    assert new_signing in server.cli("keys", "list").stdout
    assert signing not in stored(server)
    assert sealing not in stored(server)
    assert key_files(server) == ["secrets.key", "signing.key"]
    assert server.read("secrets/db")["metadata"]["generation"] == generation + 1

    server.cli("keys", "rotate", "secrets")
    assert key_ids(server)[0] == [new_signing]
    assert key_ids(server)[1] != [new_sealing]
    refused(server.api("POST", "/v1/keys/rotate?key=both"), 400, "signing or secrets")
    server.stop()
    assert server.start().get("/fn").text == "sesame 3"
    assert "warning" not in server.log()


def test_an_interrupted_rotation_loses_nothing_and_is_finished_by_the_next(server):
    old = key_ids(server)
    server.stop()
    edit_revision(server, "fn@1", lambda revision, _: revision["spec"].update(env={"ADDED": "1"}))
    for purpose in "signing", "secrets":
        key = server.data / f"keys/{purpose}.key"
        key.rename(key.with_suffix(".other.key"))
        key.write_bytes(os.urandom(32))
    assert server.start().get("/fn").text == "sesame 2"
    assert [ids[1:] for ids in key_ids(server)] == list(old)
    assert "accepted until" in server.cli("keys", "list").stdout

    backup = server.api("GET", "/v1/backup").body
    [secret] = [record for record in records(members(backup)) if "sealed" in record]
    assert secret["sealed"].startswith(key_ids(server)[1][0])

    server.cli("keys", "rotate")
    assert key_files(server) == ["secrets.key", "signing.key"]
    assert [len(ids) for ids in key_ids(server)] == [1, 1]
    assert server.get("/fn").text == "sesame 2"

    # What the old key did not sign, the new one does not either.
    assert server.read("revisions/fn@1")["status"]["signatures"][0]["key"] == old[0][0]
    reply = server.api("GET", "functions/fn@1/invoke")
    assert reply.headers["Kaon-Error"] == "load-failed"


def test_the_old_signing_key_is_trusted_no_more(server):
    old = server.read("revisions/fn@1")["status"]
    server.cli("keys", "rotate", "signing")
    edit_revision(server, "fn@1", lambda revision, _: revision.update(status=old))
    server.kill_role("executor")
    wait_until(lambda: server.get("/fn").status == 200)
    assert "unknown key" in server.api("GET", "functions/fn@1/invoke").text

    # One with no signature, as after a failed build, is no sign of a wrong key.
    edit_revision(server, "fn@1", lambda revision, _: revision["status"].pop("signatures"))
    already_logged = len(server.log())
    server.kill_role("controller")
    assert len(key_ids(server)[0]) == 1
    assert "holds the key" not in server.log()[already_logged:]
