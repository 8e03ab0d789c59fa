"""Objects through the API: writes, conflicts, lists and watches."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from api_support import (
    HELLO,
    data,
    function,
    names,
    new_space,
    refused,
    settled,
    stream,
    tar_of,
    trigger,
    version,
    write,
)
from harness import connect, unique


@pytest.fixture
def space():
    return new_space()


def in_parallel(count, action):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(action, range(count)))


# Writes


def test_a_write_says_what_it_changed_and_an_idle_one_stores_nothing(server, space):
    path = f"{space}/configs/c"
    created = server.api("PUT", path, data(a="1"))
    assert (created.status, created.headers["Kaon-Change"]) == (201, "created")
    assert server.read(path) == created.json()

    same = server.api("PUT", path, {"metadata": {"labels": {}}, **data(a=1, b=None)})
    assert (same.headers["Kaon-Change"], same.json()) == ("unchanged", created.json())

    labelled = write(server, "PATCH", path, {"metadata": {"labels": {"team": "shop"}}})
    assert version(labelled) != version(created.json())
    assert labelled["metadata"]["generation"] == 1
    changed = write(server, "PATCH", path, data(a=None, b="2"))
    assert (changed["spec"], changed["metadata"]["generation"]) == ({"data": {"b": "2"}}, 2)
    assert changed["metadata"]["uid"] == created.json()["metadata"]["uid"]

    assert server.api("DELETE", path).headers["Kaon-Change"] == "deleted"
    for method, body in ("GET", None), ("PATCH", {}), ("DELETE", None):
        refused(server.api(method, path, body), 404, 'no config "c"')


def test_a_dry_run_answers_as_usual_and_stores_nothing(server, space):
    code = f"# {unique()}\n{HELLO}"
    tried = write(server, "PUT", f"{space}/functions/f?dryRun=true", function(code))
    digest = tried["spec"]["source"]["digest"]
    assert (
        names(server.read(f"{space}/functions")) == names(server.read(f"{space}/revisions")) == []
    )
    assert server.api("HEAD", f"{space}/bundles/{digest}").status == 404

    assert write(server, "PUT", f"{space}/functions/f", function(code))["spec"] == tried["spec"]
    write(server, "DELETE", f"{space}/functions/f?dryRun=true")
    refused(server.api("DELETE", f"{space}/functions/f?dryrun=true"), 400, "dryRun")
    assert names(server.read(f"{space}/functions")) == ["f"]


def test_a_stale_version_or_uid_is_refused(server, space):
    path = f"{space}/configs/c"
    first = write(server, "PUT", path, data(a="1"))
    second = write(server, "PUT", path, {**first, **data(a="2")})

    refused(server.api("PUT", path, {**first, **data(a="3")}), 409, "has changed")
    refused(server.api("PATCH", path, {"metadata": {"resourceVersion": version(first)}}), 409)
    refused(server.api("PATCH", path, {"metadata": {"uid": "another"}}), 409, "uid")
    refused(server.api("DELETE", f"{path}?resourceVersion={version(first)}"), 409)
    assert server.read(path) == second

    write(server, "DELETE", f"{path}?resourceVersion={version(second)}")
    refused(server.api("PUT", path, second), 409, "does not exist")


def test_of_concurrent_writes_from_one_version_exactly_one_wins(server, space):
    path = f"{space}/configs/c"
    first = write(server, "PUT", path, data())
    replies = in_parallel(16, lambda i: server.api("PUT", path, {**first, **data(winner=str(i))}))
    assert sorted(reply.status for reply in replies) == [200] + [409] * 15


@pytest.mark.parametrize(("plural", "field"), [("configs", "data"), ("functions", "env")])
def test_concurrent_patches_all_land(server, space, plural, field):
    path = f"{space}/{plural}/x"
    write(server, "PUT", path, function() if plural == "functions" else data())
    in_parallel(48, lambda i: write(server, "PATCH", path, {"spec": {field: {f"K{i}": "1"}}}))
    assert set(server.read(path)["spec"][field]) == {f"K{i}" for i in range(48)}
    write(server, "DELETE", path)


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"a: 1", b'{"a":1,"a":2}', b'{"a":"\xff"}', b"[" * 100_000],
    ids=lambda body: repr(body[:16]),
)
def test_a_body_that_is_no_json_object_gets_400(server, space, body):
    for method, path in ("POST", "configs"), ("PUT", "configs/c"), ("PATCH", "configs/c"):
        refused(server.api(method, f"{space}/{path}", body), 400, "JSON")


def test_a_body_may_be_nested_64_deep(server, space):
    path, nest = f"{space}/configs/c", json.loads("[" * 63 + "]" * 63)
    write(server, "PUT", path, data(a="1") | {"status": nest})
    refused(server.api("PUT", path, data(a="1") | {"status": [nest]}), 400, "limit of 64")


def test_a_byte_order_mark_is_ignored(server, space):
    body = b"\xef\xbb\xbf" + json.dumps(data(a="1"), indent=1).replace("\n", "\r\n").encode()
    assert write(server, "PUT", f"{space}/configs/c", body)["spec"] == {"data": {"a": "1"}}


def test_an_oversized_body_is_refused_before_it_is_sent(server, space):
    headers = {"Content-Length": str(9 << 20), "Expect": "100-continue"}
    refused(server.api("PUT", f"{space}/configs/c", headers=headers), 413, "8Mi")


@pytest.mark.parametrize(
    ("plural", "body", "field", "words"),
    [
        ("functions", function(timout="1s"), "spec.timout", 'did you mean "timeout"'),
        ("functions", function(max=3), "spec.max", 'did you mean "scale.max"'),
        ("functions", function(runtime="pyhton"), "spec.runtime", 'did you mean "python"'),
        ("functions", function(style="odd"), "spec.style", "event"),
        ("functions", function(memory="1Mi"), "spec.memory", "at least 16Mi"),
        ("functions", function(timeout=30), "spec.timeout", "30s"),
        ("functions", function(handler="a\nb.c"), "spec.handler", "control"),
        ("functions", function(handler="../up.handler"), "spec.handler", "../up"),
        ("functions", function(env={"A": "x" * 40_000}), "spec.env", "32Ki"),
        ("functions", function(secrets=["ok", "../x"]), "spec.secrets.1", "name"),
        ("functions", function(scale={"min": 3, "max": 2}), "spec.scale.min", "max"),
        ("functions", function(source={"path": "."}), "spec.source.path", "kaon apply"),
        (
            "functions",
            function(source={"digest": "sha256:" + "0" * 64}),
            "spec.source.digest",
            "no",
        ),
        ("triggers", trigger(), "spec.config", "path"),
        ("triggers", trigger(path="/{a"), "spec.config.path", "never closed"),
        ("triggers", trigger(path="a", prefix=True), "spec.config.path", "start with /"),
        ("triggers", trigger(prefix="a"), "spec.config.prefix", "start with /"),
        ("triggers", trigger(path="/", host="*.a"), "spec.config.host", "example.com"),
        ("triggers", trigger(path="/", methods=["GTE"]), "spec.config.methods", "GTE"),
        ("triggers", trigger("f@0", path="/a"), "spec.functions.0", "revision"),
        ("configs", {"spec": {"data": {"..": ""}}}, "spec.data...", "file name"),
        ("configs", {"spec": {"binaryData": {"a": "!"}}}, "spec.binaryData.a", "base64"),
        ("configs", data(a="x" * (1 << 20)), "spec", "1Mi"),
        ("configs", {"kind": "Secret"}, "kind", "URL"),
        ("configs", {"metadata": {"name": "other"}}, "metadata.name", "URL"),
        ("configs", {"metadata": {"name": ["other"]}}, "metadata.name", "text"),
        ("configs", {"metadata": 1}, "metadata", "mapping"),
        ("configs", {"apiVersion": "kaon/v2"}, "apiVersion", "kaon/v1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_object_names_its_field(server, space, plural, body, field, words):
    problem = refused(server.api("PUT", f"{space}/{plural}/x", body), 422, field, words)
    assert problem["field"] == field
    assert names(server.read(f"{space}/{plural}")) == names(server.read(f"{space}/revisions")) == []


@pytest.mark.parametrize("name", ["Upper", "a%2Fb", "..", "a%00b", "%zz", "%ff", "a@1", "a" * 64])
def test_a_bad_name_in_the_path_is_refused(server, space, name):
    refused(server.api("PUT", f"{space}/configs/{name}", data()), 422, "not a valid name")
    refused(server.api("GET", f"{space}/configs/{name}"), 404)
    refused(server.api("PUT", f"/v1/namespaces/{name}/configs/c", data()), 422, "namespace")


def test_text_from_a_command_line_is_coerced(server, space):
    given = trigger(path="/" + unique(), prefix="true", stripPrefix="no", methods="GET, POST")
    config = write(server, "PUT", f"{space}/triggers/t", given)["spec"]["config"]
    assert (config["prefix"], config["stripPrefix"]) == (True, False)
    assert config["methods"] == ["GET", "POST"]


# Functions and revisions


def test_only_what_a_revision_holds_makes_one(server, space):
    path = f"{space}/functions/f"

    def latest_after(patch):
        return write(server, "PATCH", path, patch)["status"]["latestRevision"]

    write(server, "PUT", path, function())
    assert latest_after({"spec": {"scale": {"max": 3}, "queueTimeout": "5s"}}) == 1
    assert latest_after({"metadata": {"labels": {"a": "b"}}, "status": {"latestRevision": 9}}) == 1
    assert latest_after(function()) == 1
    assert latest_after({"spec": {"source": {"inline": HELLO + "\n"}}}) == 2
    for number in range(3, 13):
        assert latest_after({"spec": {"env": {"N": number}}}) == number

    write(server, "PUT", f"{space}/functions/f2", function())
    revisions = server.read(f"{space}/revisions?function=f")
    assert names(revisions) == [f"f@{number}" for number in range(1, 13)]
    assert server.read(f"{space}/revisions/f%4012")["spec"]["env"] == {"N": "12"}
    assert revisions["items"][0]["spec"]["handler"] == "main.handler"


def test_rollback_goes_to_what_has_worked(server, space):
    path = f"{space}/functions/f"

    def deploy(label, code=HELLO):
        write(server, "PUT", path, function(code, env={"V": label}))
        return settled(server, path)

    def roll_back(body=None):
        write(server, "POST", f"{path}/rollback", body)
        found = settled(server, path)
        return found["spec"]["env"]["V"], found["status"]["readyRevision"]

    deploy("one")
    refused(server.api("POST", f"{path}/rollback"), 409, "no earlier revision")
    deploy("broken", "def (")
    deploy("three")
    assert roll_back() == ("one", 4)
    deploy("broken", "def (")
    assert roll_back() == ("one", 6)
    assert roll_back() == ("three", 7), "a copy of the serving revision is no step back"
    assert roll_back({"revision": 1}) == ("one", 8)
    assert roll_back({"revision": 8}) == ("one", 9)
    refused(server.api("POST", f"{path}/rollback", {"revision": 99}), 404, "latest is 9")


def test_repeating_a_failed_write_tries_the_load_again(server, space):
    path = f"{space}/functions/f"
    write(server, "PUT", path, function("def ("))
    assert settled(server, path)["status"]["conditions"][0]["status"] == "False"
    again = write(server, "PUT", path, function("def ("))
    assert (again["metadata"]["generation"], again["status"]["latestRevision"]) == (2, 1)


def test_deleting_a_function_takes_its_revisions_and_its_own_route(server, space):
    route = "/" + unique()
    marked = {"metadata": {"annotations": {"kaon/route-of": "f"}}}
    for name in "f", "f2":
        write(server, "PUT", f"{space}/functions/{name}", function())
    write(server, "PUT", f"{space}/triggers/own", {**marked, **trigger(prefix=route)})
    write(server, "PUT", f"{space}/triggers/freed", {**marked, **trigger(path=route)})
    write(server, "PUT", f"{space}/triggers/freed", trigger(path=route))

    write(server, "DELETE", f"{space}/functions/f")
    assert names(server.read(f"{space}/revisions")) == ["f2@1"]
    assert names(server.read(f"{space}/triggers")) == ["freed"]
    write(server, "PUT", f"{space}/triggers/next", trigger(prefix=route))
    assert write(server, "PUT", f"{space}/functions/f", function())["status"]["latestRevision"] == 1


# Routes


def test_a_route_is_held_across_namespaces_until_it_is_given_up(server, space):
    base, mine, theirs = "/" + unique(), f"{space}/triggers/a", f"{new_space()}/triggers/b"
    write(server, "PUT", mine, trigger(path=base + "/{id}", methods=["GET"]))

    same = trigger(path=base + "/{other}")
    refused(server.api("PUT", theirs, same), 409, 'trigger "a"', space.split("/")[-1], base)
    write(server, "PUT", theirs, trigger(path=base + "/{id}", methods=["POST"]))
    refused(server.api("PATCH", mine, {"spec": {"config": {"methods": None}}}), 409, 'trigger "b"')

    write(server, "PATCH", mine, {"spec": {"config": {"host": "example.test"}}})
    write(server, "PUT", theirs, same)
    write(server, "DELETE", theirs)
    write(server, "PUT", mine, same)


def test_of_concurrent_claims_to_a_route_exactly_one_wins(server):
    for _ in range(5):
        body = trigger(path="/" + unique())
        replies = in_parallel(
            16, lambda _, b=body: server.api("PUT", f"{new_space()}/triggers/t", b)
        )
        assert sorted(reply.status for reply in replies) == [201] + [409] * 15


# Bundles


def test_a_bundle_goes_up_and_comes_back_the_same(server, space):
    archive = tar_of({"main.py": HELLO.encode(), "blob": os.urandom(3 << 20)})
    pieces = (archive[at : at + 70_000] for at in range(0, len(archive), 70_000))
    stored = write(server, "POST", f"{space}/bundles", pieces)
    path = f"{space}/bundles/{stored['digest']}"

    assert server.api("HEAD", path).headers["Content-Length"] == str(stored["size"])
    assert write(server, "POST", f"{space}/bundles", server.api("GET", path).body) == stored
    write(server, "PUT", f"{space}/functions/f", function(source={"digest": stored["digest"]}))


def test_a_bad_or_unfinished_upload_leaves_nothing(start_server):
    server = start_server({"maxBundle": "64Ki", "maxBundleFiles": 10})
    connection = connect(server.api_address)
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": "100000"}
    connection.request("POST", "/v1/namespaces/default/bundles", b"x" * 50_000, headers)
    connection.close()

    refused(server.api("POST", "bundles", b""), 422)
    refused(server.api("POST", "bundles", b"not an archive"), 422)
    refused(server.api("POST", "bundles", tar_of({"../out": b""})), 422, "../out")
    refused(server.api("POST", "bundles", tar_of({"big": bytes(70_000)})), 413, "64Ki")
    refused(server.api("POST", "bundles", tar_of({f"f{i}": b"" for i in range(11)})), 413, "10")
    refused(server.api("GET", "bundles/..%2Fstore.db"), 404, "digest")
    assert [path for path in (server.data / "bundles").rglob("*") if path.is_file()] == []


# Lists and watches


def pages(server, path):
    token = ""
    while token is not None:
        page = server.read(f"{path}&continue={token}")
        token = page["metadata"].get("continue")
        yield page


def test_lists_page_in_order_with_and_without_a_selector(server, space):
    everything = [f"c{i:04}" for i in range(1200)]

    def create(i):
        labels = {"third": str(i % 3)}
        write(server, "PUT", f"{space}/configs/{everything[i]}", {"metadata": {"labels": labels}})

    in_parallel(len(everything), create)
    assert names(server.read(f"{space}/configs")) == everything

    found = list(pages(server, f"{space}/configs?limit=600"))
    assert [names(page) for page in found] == [everything[:600], everything[600:]]
    found = list(pages(server, f"{space}/configs?limit=150&labelSelector=third%3D1"))
    assert [len(page["items"]) for page in found] == [150, 150, 100]
    assert [name for page in found for name in names(page)] == everything[1::3]

    token = found[0]["metadata"]["continue"]
    refused(server.api("GET", f"{space}/secrets?continue={token}"), 400, "continue")
    for query in "continue=zz", "limit=-1", "labelSelector=%3D", "watch=maybe":
        refused(server.api("GET", f"{space}/configs?{query}"), 400)


def test_a_list_of_several_kinds_pages_across_them(server):
    label = unique()
    spaces = sorted([new_space(), new_space()])
    expected = [(space, plural) for plural in ("secrets", "configs") for space in spaces]
    for space, plural in expected:
        write(server, "PUT", f"{space}/{plural}/x", {"metadata": {"labels": {label: ""}}})

    found = pages(server, f"/v1/objects?kinds=configs,secrets&limit=1&labelSelector={label}")
    assert [
        (f"/v1/namespaces/{item['metadata']['namespace']}", item["kind"].lower() + "s")
        for page in found
        for item in page["items"]
    ] == expected


def test_a_watch_from_a_paged_list_misses_nothing(server, space):
    for name in "a", "b":
        write(server, "PUT", f"{space}/configs/{name}", data())
    listing = pages(server, f"{space}/configs?limit=1")
    next(listing)
    write(server, "DELETE", f"{space}/configs/a")
    last = next(listing)

    with stream(server, f"{space}/configs?watch=true&resourceVersion={version(last)}") as events:
        assert next(events)["type"] == "DELETED"


def test_a_watch_sees_every_change_in_order_and_resumes_anywhere(server, space):
    with stream(server, f"{space}/configs?watch=true") as events:
        written = in_parallel(
            200, lambda i: write(server, "PUT", f"{space}/configs/c{i % 5}", data(n=str(i)))
        )
        seen = list(islice(events, 200))
    written.sort(key=lambda thing: int(version(thing)))
    assert [event["object"] for event in seen] == written
    assert [event["type"] for event in seen].count("ADDED") == 5

    resume = f"{space}/configs?watch=true&resourceVersion={version(written[76])}"
    with stream(server, resume) as events:
        assert list(islice(events, 123)) == seen[77:]


def test_a_revision_comes_before_its_function_and_a_watch_resumes_between_them(server, space):
    def ours(events):
        return (e["object"] for e in events if space.endswith(e["object"]["metadata"]["namespace"]))

    watch = "/v1/objects?kinds=functions,revisions&watch=true"
    with stream(server, watch) as events:
        write(server, "PUT", f"{space}/functions/f", function())
        first, second = islice(ours(events), 2)
    assert (first["kind"], second["kind"]) == ("Revision", "Function")
    with stream(server, f"{watch}&resourceVersion={version(first)}") as events:
        assert next(ours(events)) == second


def test_a_quiet_watch_gets_bookmarks_only_if_it_asks(server, space):
    watch = f"{space}/configs?watch=true"
    with stream(server, watch) as plain, stream(server, f"{watch}&bookmarks=true") as marked:
        assert next(marked)["type"] == "BOOKMARK"
        write(server, "PUT", f"{space}/configs/c", data())
        assert next(plain)["type"] == next(marked)["type"] == "ADDED"


def test_a_watch_with_a_selector_sees_objects_enter_and_leave(server, space):
    with stream(server, f"{space}/configs?watch=true&labelSelector=team=shop") as events:
        for step, team in enumerate(["other", "shop", "shop", "other", "other", "shop"]):
            body = {"metadata": {"labels": {"team": team}}, **data(step=str(step))}
            write(server, "PUT", f"{space}/configs/c", body)
        types = [event["type"] for event in islice(events, 4)]
    assert types == ["ADDED", "MODIFIED", "DELETED", "ADDED"]


def test_a_watcher_that_does_not_read_holds_nobody_up_and_is_told_when_it_lost_changes(
    start_server,
):
    server = start_server()
    start = version(server.read("configs"))
    watch = f"/v1/namespaces/default/configs?watch=true&resourceVersion={start}"
    elsewhere = f"{new_space()}/configs"
    with socket.socket(socket.AF_UNIX) as idle, stream(server, f"{elsewhere}?watch=true") as others:
        idle.settimeout(30)
        idle.connect(str(server.data / "run/api.sock"))
        head = f"GET {watch} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n\r\n"
        idle.sendall(head.encode())
        for i in range(50):
            write(server, "PUT", "configs/big", data(a=str(i % 10) * 1_000_000))
        received = b"".join(iter(lambda: idle.recv(1 << 20), b""))

        # One that the lost changes were not for has lost nothing.
        write(server, "PUT", f"{elsewhere}/late", data())
        assert next(others)["object"]["metadata"]["name"] == "late"

    assert received.startswith(b"HTTP/1.1 200")
    assert len(received) < 10_000_000, "changes were queued for a watcher that did not read"
    assert not received.endswith(b"0\r\n\r\n"), "a watch with a gap ended as if it were whole"
    refused(server.api("GET", watch), 410, "list again")


def test_sync_waits_for_a_stalled_router_and_names_it(start_server):
    server = start_server()
    assert server.api("POST", "/v1/sync").status == 204
    router = server.role_pid("router")
    os.kill(router, signal.SIGSTOP)
    try:
        write(server, "PUT", "triggers/t", trigger(path="/t"))
        refused(server.api("POST", "/v1/sync"), 504, "router-0")
    finally:
        os.kill(router, signal.SIGCONT)
    assert server.api("POST", "/v1/sync").status == 204
