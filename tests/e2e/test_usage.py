"""The history of calls, instances and starts that the controller keeps for the console."""

import signal

import jsonschema

from api_support import refused, write
from guard_support import bearer
from harness import unique, wait_until
from test_api_document import DOCUMENT

OBLIGING = """
    import time

    def handler(event, context):
        time.sleep(float(event.query.get("sleep", 0)))
        return context.response("", int(event.query.get("status", 200)))
"""


def usage_after(server, name, calls):
    def has_all():
        usage = server.read(f"functions/{name}/usage")
        return usage["total"]["calls"] >= calls and usage

    return wait_until(has_all, 30, f"{calls} calls of {name}", pause=0.1)


def listed(server, **options):
    return {
        item["name"]: item for item in server.api("GET", "/v1/usage", **options).json()["items"]
    }


def conforms(value, name):
    jsonschema.validate(value, DOCUMENT | {"$ref": f"#/components/schemas/{name}"})


def test_known_calls_show_for_as_long_as_their_function_lasts(server):
    name = server.deploy(OBLIGING, "--min", 1, "--max", 1)
    for query in "", "", "", "status=404", "status=503", "sleep=0.3":
        server.get(f"/{name}?{query}")

    hour = usage_after(server, name, 6)
    day = server.read(f"functions/{name}/usage?range=24h")
    for usage, seconds in (hour, 3600), (day, 86400):
        conforms(usage, "Usage")
        assert len(usage["calls"]) * usage["stepSeconds"] == seconds
        assert (sum(usage["calls"]), sum(usage["errors"])) == (6, 1)
        assert usage["total"]["p50Ms"] <= usage["total"]["p99Ms"] > 250

    def executor_agrees():
        usage = server.read(f"functions/{name}/usage")
        kinds = [start["kind"] for start in server.activity(name)["starts"]]
        starts = {kind: sum(counts) for kind, counts in usage["starts"].items() if any(counts)}
        return usage["instances"][-1] == 1 and starts == {kind: kinds.count(kind) for kind in kinds}

    wait_until(executor_agrees, 30, "its instance and its starts", pause=0.1)
    recent = listed(server)[name]
    conforms(recent, "RecentUsage")
    assert recent["total"] == hour["total"] and sum(recent["calls"]) == 6
    assert recent["instances"] == 1

    for namespace, sees_it in ("default", True), (unique("ns"), False):
        wanted = {"name": unique("token"), "role": "view"}
        token = write(server, "POST", f"/v1/namespaces/{namespace}/tokens", wanted)["token"]
        assert (name in listed(server, headers=bearer(token))) == sees_it
    refused(server.api("GET", f"functions/{name}/usage?range=1y"), 400, "1h or 24h")

    server.cli("delete", "function", name)
    refused(server.api("GET", f"functions/{name}/usage"), 404, name)
    wait_until(lambda: name not in listed(server), 30, "its usage to go")
    server.deploy(OBLIGING, name=name)
    assert server.read(f"functions/{name}/usage")["total"]["calls"] == 0


def test_it_outlasts_every_process(start_server):
    server = start_server()
    name, deleted = server.deploy(OBLIGING), server.deploy(OBLIGING)
    history = server.data / "usage/history"

    server.get(f"/{deleted}")
    server.get(f"/{name}")
    usage_after(server, name, 1)
    server.kill_role("router-0")
    server.get(f"/{name}")
    assert usage_after(server, name, 2)["total"]["calls"] == 2

    # These calls have yet to be sent when their router is told to go.
    server.get(f"/{name}")
    before = set(server.roles())
    server.send(signal.SIGHUP)
    wait_until(lambda: not before & set(server.roles()), 60, "the upgrade")
    server.get(f"/{name}")
    server.stop()

    server.start()
    server.cli("delete", "function", deleted)
    assert server.read(f"functions/{name}/usage")["total"]["calls"] == 4
    wait_until(lambda: set(listed(server)) == {name}, 30, "the deleted function to go")
    server.stop()
    assert deleted.encode() not in history.read_bytes()

    history.write_bytes(history.read_bytes()[:-1])
    server.start()
    server.get(f"/{name}")
    assert usage_after(server, name, 1)["total"]["calls"] == 1
    assert "usage/history is lost: it is damaged" in server.log()
