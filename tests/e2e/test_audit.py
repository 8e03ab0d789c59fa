"""The audit log."""

import json
import signal
from contextlib import closing

import pytest

from api_support import data, refused
from controllers import Controller, role_token
from harness import unique, wait_until


class Office:
    def __init__(self, home, settings=None):
        self.home, self.settings = home, settings
        self.start()

    def start(self):
        self.controller = Controller(self.home, "sqlite:store.db", "sqlite:queue.db", self.settings)
        self.api = self.controller.await_ready().api

    def close(self):
        self.controller.end()

    def files(self):
        return sorted((self.home / "volume/audit").iterdir())

    def records(self, path="/v1/audit", **options):
        reply = self.api("GET", path, **options)
        assert reply.status == 200, reply
        return reply.json()["items"]

    def token(self, space, name, role):
        return self.api("POST", f"{space}/tokens", {"name": name, "role": role}).json()["token"]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with closing(Office(tmp_path_factory.mktemp("audit"))) as made:
        yield made


def test_it_has_every_change_and_refusal_and_no_secrets_value(office):
    space, api = "/v1/namespaces/shop", office.api
    ci, viewer = office.token(space, "ci", "deploy"), office.token(space, "viewer", "view")
    secret = f"{space}/secrets/db"
    api("POST", f"{space}/secrets", {"metadata": {"name": "db"}, **data(a="hunter2")}, token=ci)
    api("PATCH", secret, {"metadata": {"labels": {"a": "b"}}}, token=ci)
    api("PUT", secret, {"spec": {"hunter2": 1}}, token=ci)
    api("DELETE", secret, token=viewer)
    api("DELETE", secret, token="hunter2")
    api("PUT", secret, data(), token=role_token("router"))

    # None of these is a change.
    api("GET", secret, token=ci)
    api("PATCH", secret, {}, token=ci)
    assert api("PATCH", f"{space}/secrets/absent", data(), token=ci).status == 404
    api("DELETE", secret + "?dryRun=true", token=ci)
    api("POST", f"{space}/topics/t/events", b"hunter2", token=ci)

    api("DELETE", secret, token=ci)
    api("DELETE", f"{space}/tokens/ci")

    columns = "token", "method", "name", "status", "change", "fields"
    records = office.records(f"{space}/audit")
    assert [tuple(record.get(column) for column in columns) for record in records] == [
        ("admin.token", "POST", "ci", 201, "created", "role=deploy"),
        ("admin.token", "POST", "viewer", 201, "created", "role=view"),
        ("ci", "POST", "db", 201, "created", None),
        ("ci", "PATCH", None, 200, "updated", "labels"),
        ("ci", "PUT", None, 422, None, None),
        ("viewer", "DELETE", None, 403, None, None),
        (None, "DELETE", None, 401, None, None),
        ("router", "PUT", None, 403, None, None),
        ("ci", "DELETE", None, 200, "deleted", None),
        ("admin.token", "DELETE", None, 200, "deleted", None),
    ]
    assert (records[3]["path"], records[3]["scope"]) == (secret, "shop")
    assert records[3]["peer"].startswith("127.")
    written = "".join(file.read_text() for file in office.files())
    assert "hunter2" not in written
    assert ci not in written

    shown = office.controller.cli("audit", "-n", "shop", "--token", "viewer", "--since", "1h")
    [row] = shown.stdout.splitlines()[1:]
    assert row.split()[3:] == ["shop", "DELETE", "secrets/db", "refused", "(403)"]
    latest = office.controller.cli("audit", "-n", "shop", "--limit", "2", "-o", "json")
    assert json.loads(latest.stdout)["items"] == records[-2:]
    earlier = office.records(f"{space}/audit?before={records[-1]['time']}")
    assert earlier == [record for record in records if record["time"] < records[-1]["time"]]
    refused(api("GET", "/v1/audit?since=yesterday"), 400, "since")


def test_a_backup_is_recorded_and_an_admin_of_one_namespace_sees_only_that(office):
    space = f"/v1/namespaces/{unique('ns')}"
    keeper = office.token(space, "keeper", "admin")
    assert office.api("GET", "/v1/backup").status == 200
    assert [record["path"] for record in office.records(token=keeper)] == [f"{space}/tokens"]
    assert office.records("/v1/audit?limit=1")[0]["path"] == "/v1/backup"


def test_it_is_bounded_outlasts_a_restart_and_is_not_flushed_by_strangers(tmp_path):
    with closing(Office(tmp_path, {"maxAuditLog": "16Ki"})) as office:
        for number in range(150):
            office.api("DELETE", f"/v1/namespaces/a/configs/c{number}")
            if number % 5 == 0:
                office.records("/v1/audit?limit=1")  # waits for the disk, so batches stay small
        for _ in range(200):
            office.api("DELETE", "/v1/namespaces/a/configs/x", token="wrong")
        office.api("DELETE", "/v1/namespaces/a/configs/last")
        records = office.records("/v1/audit?limit=1000")

        strangers = sum(record["status"] == 401 for record in records)
        assert strangers + sum(record.get("omitted", 0) for record in records) == 200
        names = [record["path"].rpartition("/")[2] for record in records if record["status"] == 404]
        assert 10 < len(names) < 150
        assert names == [*(f"c{number}" for number in range(151 - len(names), 150)), "last"]
        assert sum(file.stat().st_size for file in office.files()) <= 20 * 1024

        office.api("DELETE", "/v1/namespaces/a/configs/parting")
        office.controller.end(signal.SIGTERM)
        office.start()
        earlier, parting = office.records("/v1/audit?limit=2")
        assert (earlier, parting["path"]) == (records[-1], "/v1/namespaces/a/configs/parting")


def test_records_wait_while_they_cannot_be_written(tmp_path):
    with closing(Office(tmp_path)) as office:
        obstacle = tmp_path / "volume/audit"
        obstacle.touch()
        assert office.api("PUT", "/v1/namespaces/a/configs/c", data()).status == 201
        wait_until(lambda: "cannot write the audit log" in office.controller.log())
        obstacle.unlink()
        assert wait_until(office.records)[0]["change"] == "created"
