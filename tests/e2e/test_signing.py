"""Only what the controller signed is loaded. These change a stopped server's own data folder."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

SOURCE = "def handler(event, context):\n    return 'genuine {}'\n"


def edit_revision(server, name, change):
    """Change gets the stored revision, and a function that reads another."""
    with closing(sqlite3.connect(server.data / "store.db")) as store, store:
        query = "SELECT key, value FROM entries WHERE key LIKE '%revisions%'"

        def find(wanted):
            rows = ((key, json.loads(value)) for key, value in store.execute(query).fetchall())
            return next(row for row in rows if row[1]["metadata"]["name"] == wanted)

        key, revision = find(name)
        change(revision, lambda other: find(other)[1])
        store.execute(
            "UPDATE entries SET value = ? WHERE key = ?", [json.dumps(revision).encode(), key]
        )


def change_bundle(server):
    for bundle in (server.data / "bundles").glob("*.tar"):
        bundle.chmod(0o600)
        bundle.write_bytes(bundle.read_bytes().replace(b"genuine", b"changed"))


def change_key(server):
    (server.data / "keys/signing.key").write_bytes(os.urandom(32))


def borrow_manifest(server):
    def change(revision, read):
        revision["status"] = read("fn@1")["status"]
        revision["spec"]["source"] = read("fn@1")["spec"]["source"]

    edit_revision(server, "fn@2", change)


def change_digest(server):
    edit_revision(
        server, "fn@2", lambda r, read: r["spec"].update(source=read("fn@1")["spec"]["source"])
    )


def change_variables(server):
    edit_revision(server, "fn@2", lambda r, _: r["spec"].update(env={"ADDED": "1"}))


def change_manifest(server):
    def change(revision, _):
        revision["spec"]["handler"] = "main.other"
        [signed] = revision["status"]["signatures"]
        signed["manifest"] = signed["manifest"].replace("main.handler", "main.other")

    edit_revision(server, "fn@2", change)


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (change_bundle, "digest"),
        (change_key, "unknown key"),
        (borrow_manifest, 'differs in "revision"'),
        (change_digest, 'differs in "digest"'),
        (change_variables, 'differs in "variables"'),
        (change_manifest, "signature is not valid"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_what_was_tampered_with_never_loads(start_server, tamper, reason):
    server = start_server()
    for version in (1, 2):
        server.deploy(SOURCE.format(version), name="fn")
    assert server.get("/fn").text == "genuine 2"
    server.stop()
    tamper(server)
    server.start()

    reply = server.get("/fn")
    assert (reply.status, reply.headers["Kaon-Error"]) == (503, "load-failed")
    status = server.cli("status", "fn", check=False).stdout
    assert "the code was not loaded" in status
    assert reason in status


def test_unpacked_code_is_not_trusted_after_a_restart(start_server):
    server = start_server()
    server.deploy(SOURCE.format(1), name="fn")
    server.stop()
    [unpacked] = (server.data / "cache").glob("*/*/main.py")
    unpacked.chmod(0o644)
    unpacked.write_text("handler = lambda *_: 'changed'")
    assert server.start().get("/fn").text == "genuine 1"
