"""Triggers and TriggerTypes as objects: what is refused, what is stored, and their status."""

import textwrap
import threading

import pytest

from api_support import names, new_space, refused, trigger, write
from harness import BINARY, unique, wait_until

# Having topics of its own and no program, it makes the server start no controller.
FEED = {
    "config": [
        {"name": "url", "required": True},
        {"name": "mode", "choices": ["poll", "push"], "default": "poll"},
        {"name": "limit", "type": "integer"},
    ],
    "guarantees": ["at-least-once", "at-most-once"],
    "ownTopics": True,
    "rules": [{"when": {"mode": "push"}, "guarantees": ["at-most-once"], "reason": "no repeats"}],
}


@pytest.fixture
def server(module_server):
    yield module_server
    module_server.check()


@pytest.fixture
def feed(server):
    name = unique("feed")
    write(server, "PUT", f"triggertypes/{name}", {"spec": FEED})
    return name


def feed_trigger(type_name, config=None, **spec):
    config = {"url": "u", **(config or {})}
    return {"spec": {"type": type_name, "config": config, "functions": ["a"], **spec}}


def test_every_installed_type_is_registered_and_seen_from_any_namespace(server):
    files = BINARY.parent.glob("kaon-trigger-*.yaml")
    installed = {path.stem.removeprefix("kaon-trigger-") for path in files}
    listed = server.read(f"{new_space()}/triggertypes")["items"]
    assert {"http", "cron", "queue"} <= installed
    assert set(names({"items": [t for t in listed if t["status"].get("installed")]})) == installed
    assert {t["metadata"]["namespace"] for t in listed} == {"default"}
    assert "cron" in server.cli("get", "triggertypes", "-n", "shop").stdout


def test_an_unknown_type_lists_the_registered_ones(server, feed):
    reply = server.api("PUT", "triggers/x", feed_trigger("cronn"))
    problem = refused(reply, 422, 'did you mean "cron"', "http", feed)
    assert problem["field"] == "spec.type"


def test_a_config_is_checked_against_its_type_and_stored_tidy(server, feed):
    path = f"{new_space()}/triggers/x"
    refused(server.api("PUT", path, feed_trigger(feed, {"limt": 1})), 422, 'did you mean "limit"')
    unkept = feed_trigger(feed, {"mode": "push"}, delivery={"guarantee": "at-least-once"})
    refused(server.api("PUT", path, unkept), 422, "cannot be at-least-once: no repeats")

    stored = write(server, "PUT", path, feed_trigger(feed, {"limit": "5"}))
    assert stored["spec"]["config"] == {"url": "u", "limit": 5}
    again = server.api("PUT", path, feed_trigger(feed, {"limit": 5}))
    assert again.headers["Kaon-Change"] == "unchanged"
    refused(server.api("PUT", path, trigger(path="/x")), 422, "cannot be changed")


@pytest.mark.parametrize(
    "spec",
    [
        {"functions": ["a", "b"]},
        {"functions": None, "selector": {"a": "b"}},
        {"delivery": {"retries": 1}},
    ],
)
def test_an_http_trigger_refuses_what_is_for_events(server, spec):
    body = {"spec": trigger(path="/x")["spec"] | spec}
    problem = refused(server.api("PUT", "triggers/x", body), 422, "type http")
    assert problem["field"] == f"spec.{list(spec)[-1]}"


def test_a_type_in_use_cannot_be_deleted_nor_http_changed(server, feed):
    space = new_space()
    write(server, "PUT", f"{space}/triggers/user", feed_trigger(feed))
    refused(server.api("DELETE", f"triggertypes/{feed}"), 409, '"user"', space.split("/")[-1])
    write(server, "DELETE", f"{space}/triggers/user")
    write(server, "DELETE", f"{space}/triggertypes/{feed}")

    refused(server.api("DELETE", "triggertypes/http"), 409)
    refused(server.api("PUT", "triggertypes/http", {"spec": FEED}), 422, "cannot be changed")
    write(server, "PUT", "triggertypes/http", server.read("triggertypes/http"))


def test_lanes_and_since_follow_the_spec(server, feed):
    path = f"{new_space()}/triggers/x"

    def change(**spec):
        return write(server, "PATCH", path, {"spec": spec})["status"]

    first = write(server, "PUT", path, feed_trigger(feed))["status"]
    assert first["lanes"] == {"a": ""}
    assert change(functions=["b", "a@2"], delivery={"retries": 1}, paused=False) == first
    assert change(functions=["a"]) == first
    assert change(functions=["c"]) == first | {"lanes": {"c": ""}}

    limits = iter(range(1000))
    wait_until(lambda: change(config={"limit": next(limits)})["since"] > first["since"])
    since = server.read(path)["status"]["since"]
    wait_until(lambda: change(paused=next(limits) % 2 == 0)["since"] > since)
    assert write(server, "PUT", f"{path}-web", trigger(path="/" + unique()))["status"] == {}


def test_status_is_merged_and_survives_writes_of_the_spec(server, feed):
    path = f"{new_space()}/triggers/x"
    made = write(server, "PUT", path, feed_trigger(feed))

    def report(status, **rest):
        return server.api("PATCH", path + "/status", {"status": status, **rest})

    assert report({"lag": 3, "connection": {"state": "connecting", "message": "m"}}).status == 200
    patch = {"connection": {"message": None}, "lanes": {"a": "z"}, "since": None}
    after = report(patch, metadata={"uid": made["metadata"]["uid"]}).json()
    assert after["status"] == made["status"] | {"lag": 3, "connection": {"state": "connecting"}}
    assert after["metadata"]["generation"] == 1
    assert write(server, "PUT", path, feed_trigger(feed, secret=None))["status"] == after["status"]

    refused(report({"lag": 1}, metadata={"uid": "other"}), 409, "another uid")
    refused(report({"lag": 1}, metadata=["other"]), 422, "metadata: must be a mapping")
    refused(report(5), 422, "must be a mapping")
    refused(report({"text": "x" * 2**20}), 422, "at most")
    refused(server.api("PATCH", path + "-absent/status", {"status": {}}), 404)


def test_status_holds_only_what_the_api_describes(server, feed):
    path = f"{new_space()}/triggers/x"
    made = write(server, "PUT", path, feed_trigger(feed))
    faults = {
        "lag": {"lag": "much"},
        "connection": {"connection": "up"},
        "connection.state": {"connection": {"state": "up"}},
        "nextRuns.0": {"nextRuns": ["2030-01-31"]},
        "position.offset": {"position": {"offset": [1]}},
        "ingress.observedGeneration": {"ingress": {"observedGeneration": 1.5}},
        "functions.f.waiting": {"functions": {"f": {"waiting": {}}}},
        "lastError.time": {"lastError": {"time": "now"}},
    }
    for field, status in faults.items():
        reply = server.api("PATCH", path + "/status", {"status": status})
        refused(reply, 422, f"status.{field}: must be")
    assert server.read(path) == made

    own = {"mine": [1], "connection": {"since": 2}, "functions": {}, "nextRuns": []}
    after = write(server, "PATCH", path + "/status", {"status": own | {"lag": "3"}})
    assert after["status"] == made["status"] | own | {"lag": 3}


def test_status_takes_any_integer_and_any_spelling_of_a_time(server, feed):
    path = f"{new_space()}/triggers/x"
    write(server, "PUT", path, feed_trigger(feed))
    numbers = {"lag": -1, "functions": {"a": {"lag": 2**63 - 1}}}
    times = ["2030-01-01t00:00:00z", "2029-12-31T23:59:60Z", "2030-01-01T02:00:00+0200"]
    patch = numbers | {"nextRuns": times, "lastError": {"time": times[0]}}
    status = write(server, "PATCH", path + "/status", {"status": patch})["status"]
    assert {field: status[field] for field in numbers} == numbers
    assert [*status["nextRuns"], status["lastError"]["time"]] == ["2030-01-01T00:00:00.000Z"] * 4


def test_history_holds_only_what_the_api_describes(server, feed):
    path = f"{new_space()}/triggers/x"
    write(server, "PUT", path, feed_trigger(feed))
    times = ["2030-01-01T02:00:00+02:00", "2030-1-1T2:00:00+0200"]
    records = {"items": [{"time": time, "outcome": "missed"} for time in times]}
    wait_until(lambda: server.api("POST", path + "/history", records).status == 202)
    kept = [record["time"] for record in server.read(path + "/history")["items"]]
    assert kept == [times[0], "2030-01-01T00:00:00.000Z"]
    refused(server.api("POST", path + "/history", records | {"postion": 1}), 422, "unknown field")


@pytest.fixture
def space(server):
    """A namespace whose triggers a stand-in controller takes up, as `kaon apply` waits for that."""
    name, done = unique("ns"), threading.Event()
    path = f"/v1/namespaces/{name}/triggers"

    def observe():
        while not done.wait(0.02):
            for found in server.read(path)["items"]:
                status = {"observedGeneration": found["metadata"]["generation"]}
                server.api(
                    "PATCH", f"{path}/{found['metadata']['name']}/status", {"status": status}
                )

    thread = threading.Thread(target=observe)
    thread.start()
    yield name
    done.set()
    thread.join()


def manifests(server, type_name, key="url", given="url"):
    head = f"apiVersion: kaon/v1\nmetadata: {{name: {type_name}, labels: {{app: {type_name}}}}}\n"
    trigger_text = f"""\
        kind: Trigger
        spec:
          type: {type_name}
          functions: [f]
          config:
            {given}: u
        """
    type_text = f"kind: TriggerType\nspec: {{ownTopics: true, config: [{{name: {key}}}]}}\n"
    return server.write(
        {"a.yaml": head + textwrap.dedent(trigger_text), "b.yaml": head + type_text}
    )


def test_apply_takes_a_type_together_with_its_triggers(server, space):
    name = unique("feed")

    def apply(*flags, check=True, **options):
        folder = manifests(server, name, **options)
        return server.cli("apply", "-f", folder, "-n", space, *flags, check=check)

    assert apply("--dry-run").stdout.count("created (dry run)") == 2
    typo = apply(given="urll", check=False)
    assert "a.yaml:8" in typo.stderr
    assert 'did you mean "url"' in typo.stderr
    assert server.api("GET", f"triggertypes/{name}").status == 404

    assert apply().stdout == f"triggertype {name} created\ntrigger {name} created\n"
    assert apply().stdout.count("unchanged") == 2
    assert "a.yaml:8" in apply(given="urll", check=False).stderr
    assert apply(key="link", given="link").stdout.count("updated") == 2


def test_a_declared_type_does_not_extend_pruning_to_the_default_namespace(server, space):
    name = unique("feed")
    prune = "-n", space, "--prune", "--selector", f"app={name}"
    write(server, "PUT", f"configs/{name}", {"metadata": {"labels": {"app": name}}})
    server.cli("apply", "-f", manifests(server, name), *prune)
    assert server.api("GET", f"configs/{name}").status == 200

    other = server.write({"c.yaml": "{apiVersion: kaon/v1, kind: Config, metadata: {name: c}}"})
    pruned = server.cli("apply", "-f", other, *prune).stdout
    assert f"trigger {name} deleted\ntriggertype {name} deleted\n" in pruned
