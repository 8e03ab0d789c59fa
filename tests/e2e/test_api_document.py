"""Holds api/openapi.yaml and the server to each other."""

import copy
import json
from contextlib import closing

import jsonschema
import pytest
import yaml

from api_support import (
    METHODS,
    data,
    endpoint_table,
    function,
    new_space,
    refused,
    settled,
    stream,
    tar_of,
    trigger,
)
from harness import REPOSITORY, request, unique, wait_until
from queue_support import Office

DOCUMENT = yaml.safe_load((REPOSITORY / "api/openapi.yaml").read_text())
WRITABLE = DOCUMENT["components"]["parameters"]["kind"]["schema"]["enum"]
OPERATIONS = {
    (method, path): item[method.lower()]
    for path, item in DOCUMENT["paths"].items()
    for method in sorted(METHODS)
    if method.lower() in item
}
EXAMPLES = {
    "secrets": data(key="value"),
    "configs": data(key="value"),
    "runtimes": {"spec": {"run": {"command": ["true"]}}},
    "functions": function(),
    "triggertypes": {"spec": {"summary": "An example"}},
    "triggers": trigger(path="/" + unique()),
}
# For trying fields: an http trigger refuses those about delivery.
TRIALS = EXAMPLES | {
    "triggers": {"spec": {"type": "queue", "config": {"topic": "t"}, "functions": ["f"]}}
}


def resolve(node):
    while "$ref" in node:
        steps, node = node["$ref"].split("/")[1:], DOCUMENT
        for step in steps:
            node = node[step]
    return node


def parameters_of(operation):
    return {resolve(parameter)["name"] for parameter in operation.get("parameters", [])}


def access_of(operation):
    schemes = [name for entry in operation.get("security", DOCUMENT["security"]) for name in entry]
    return {(): "OPEN", ("token",): "TOKEN", ("roleToken",): "ROLE"}[tuple(schemes)]


def fill(path, **values):
    blanks = {"namespace": "nowhere", "kind": "configs", "name": "x", "target": "x", "path": "x"}
    blanks |= {"topic": "x", "result": "x", "letter": "1", "file": "licenses.txt"}
    return path.format(**{**blanks, "digest": "sha256:" + "0" * 64, **values})


def test_the_document_has_exactly_the_servers_routes():
    assert {key: access_of(operation) for key, operation in OPERATIONS.items()} == endpoint_table()


def test_the_document_has_exactly_the_servers_kinds(server):
    detail = refused(server.api("GET", "/v1/objects?kinds=zzzzzzzz"), 400)["detail"]
    assert set(detail.split("the kinds are ")[1].split(", ")) == {*WRITABLE, "revisions"}


@pytest.mark.parametrize("path", DOCUMENT["paths"])
def test_each_path_takes_the_documented_methods_and_no_others(server, path):
    documented = {method for method, other in OPERATIONS if other == path}
    for method in METHODS:
        reply = server.api(method, fill(path) + "?zzz=1")  # so that it does nothing
        assert (reply.status != 405) == (method in documented), (method, reply)
        assert b"the API has nothing at" not in reply.body
        if reply.status == 405:
            assert set(reply.headers["Allow"].split(", ")) == documented


def test_each_operation_takes_the_documented_parameters_and_no_others(server):
    for (method, path), operation in OPERATIONS.items():
        if access_of(operation) != "TOKEN" or "/invoke" in path or method == "HEAD":
            continue
        detail = refused(server.api(method, fill(path) + "?zzz=1"), 400, "zzz")["detail"]
        assert set(detail.split("takes: ")[1].split()) == (parameters_of(operation) or {"none"})


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Bearer {token}x", "{token}"])
def test_every_operation_but_the_probes_and_the_console_needs_the_token(server, header):
    headers = {"Authorization": header.format(token=server.token)} if header else {}
    for (method, path), operation in OPERATIONS.items():
        reply = request(server.api_address, method, fill(path), headers=headers)
        if access_of(operation) == "OPEN":
            assert reply.status == 200
        else:
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path
    assert request(server.api_address, "GET", "/v1/unknown", headers=headers).status == 401


def test_the_admin_token_does_not_open_what_is_for_roles(server):
    for (method, path), operation in OPERATIONS.items():
        if access_of(operation) == "ROLE":
            refused(server.api(method, fill(path)), 403)
    refused(server.api("GET", "/v1/objects?member=router-0"), 403)


def fields_in(schema, path=()):
    """Each field that users write, as (path, schema), starting with the whole."""
    schema = resolve(schema)
    yield path, schema
    for name, child in schema.get("properties", {}).items():
        if name != "status":
            yield from fields_in(child, (*path, name))


def try_value(server, plural, path, value):
    body = copy.deepcopy(TRIALS[plural])
    parent = body
    for step in path[:-1]:
        parent = parent.setdefault(step, {})
    parent[path[-1]] = value
    return server.api("PUT", f"{new_space()}/{plural}/x?dryRun=true", body)


def kind_schema(plural):
    schemas = DOCUMENT["components"]["schemas"]
    return next(schema for name, schema in schemas.items() if name.lower() + "s" == plural)


@pytest.mark.parametrize("plural", WRITABLE)
def test_each_record_has_the_documented_fields_and_no_others(server, plural):
    for path, schema in fields_in(kind_schema(plural)):
        if "properties" in schema:
            problem = refused(try_value(server, plural, (*path, "zzzzzzzz"), 1), 422)
            assert problem["field"] == ".".join((*path, "zzzzzzzz"))
            known = problem["detail"].split("the fields here are ")[1].split(", ")
            assert set(known) == set(schema["properties"]), path


@pytest.mark.parametrize("plural", WRITABLE)
def test_documented_ranges_choices_and_required_fields_are_the_servers(server, plural):
    for path, schema in fields_in(kind_schema(plural)["properties"]["spec"], ("spec",)):
        good = [schema[key] for key in ("minimum", "maximum") if key in schema]
        bad = [schema["minimum"] - 1, schema["maximum"] + 1] if good else []
        bad += ["zzz"] * ("enum" in schema)
        for value in good + schema.get("enum", []):
            assert try_value(server, plural, path, value).status == 201, (path, value)
        for value in bad:
            assert refused(try_value(server, plural, path, value), 422)["field"] == ".".join(path)
        for name in schema.get("required", []):
            refused(try_value(server, plural, (*path, name), None), 422, "required")


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(
        value
    )


def start_building(server, namespace):
    runtime = {"run": {"command": ["true"]}, "build": {"compile": {"command": ["sleep", "60"]}}}
    server.api("PUT", f"/v1/namespaces/{namespace}/runtimes/slow", {"spec": runtime})
    spec = {"runtime": "slow", "source": {"inline": "text"}}
    server.api("PUT", f"/v1/namespaces/{namespace}/functions/slow", {"spec": spec})
    return "slow"


def use_the_queue(server, namespace, check):
    space = "/v1/namespaces/{namespace}"
    with closing(Office(server, namespace)) as office:
        office.trigger("q", "wanted")
        check("POST", space + "/topics/{topic}/events", b"\xff")
        check("POST", space + "/triggers/{name}/events", b"text", name="q")
        validate(office.carrier().take()[0], {"$ref": "#/components/schemas/QueueLine"})
    record = {"time": "2027-01-01T00:00:00Z", "outcome": "missed"}
    check("POST", space + "/triggers/{name}/history", {"items": [record]}, name="q")
    check("GET", space + "/triggers/{name}/history", name="q")
    check("GET", space + "/topics")
    check("DELETE", space + "/topics/{topic}")

    dead = {"op": "dead", "namespace": namespace, "trigger": "q", "event": {}}
    check("POST", "/v1/queue", {"items": [dead, dead, {}]})
    first, second = (item["id"] for item in check("GET", space + "/dead-letters").json()["items"])
    check("GET", "/v1/dead-letters")
    check("GET", "/v1/dead-letters/counts")
    check("GET", space + "/dead-letters/{letter}", letter=first)
    check("DELETE", space + "/dead-letters/{letter}", letter=first)
    check("POST", space + "/dead-letters/{letter}/replay", letter=second)
    check("POST", space + "/dead-letters/replay")
    check("DELETE", space + "/dead-letters")

    result = office.send("functions/x/invoke", Prefer="respond-async")["result"]
    assert check("GET", space + "/results/{result}", query="?wait=20s", result=result).status == 200


def use_a_canary(server, one, check):
    function = "/v1/namespaces/{namespace}/functions/{name}"
    settled(server, one)
    server.api("PATCH", one, {"spec": {"canary": {"maxErrors": "1%"}, "env": {"CANARY": "1"}}})
    settled(server, one)
    wait_until(lambda: "canary" in check("GET", function + "/activity").json())
    check("POST", function + "/canary/abort")
    check("POST", function + "/canary/retry")
    settled(server, one)
    check("POST", function + "/canary/promote")


def test_real_replies_match_their_schemas(server):
    namespace, succeeded = unique("ns"), set()
    space = "/v1/namespaces/{namespace}"

    def check(method, path, body=None, query="", **values):
        reply = server.api(method, fill(path, namespace=namespace, **values) + query, body)
        responses = OPERATIONS[method, path]["responses"]
        if reply.status < 300:
            assert str(reply.status) in responses, reply
            succeeded.add((method, path))
        response = resolve(responses.get(str(reply.status)) or responses["default"])
        for name, header in response.get("headers", {}).items():
            validate(reply.headers[name], header["schema"])
        if reply.body and (media := response["content"][reply.headers["Content-Type"]]):
            for line in reply.body.splitlines():
                validate(json.loads(line), media["schema"])
        return reply

    start = server.read("/v1/objects?limit=1")["metadata"]["resourceVersion"]
    for plural, example in EXAMPLES.items():
        named = {"metadata": {"name": "x", "labels": {"a": "b"}}, **example}
        assert check("POST", space + "/{kind}", named, kind=plural).status == 201
        assert check("POST", space + "/{kind}", named, kind=plural).status == 409
        assert check("PUT", space + "/{kind}/{name}", example, kind=plural).status == 200
        assert check("PATCH", space + "/{kind}/{name}", {"x": 1}, kind=plural).status == 422
        assert check("PATCH", space + "/{kind}/{name}", {}, kind=plural).status == 200
        assert check("GET", space + "/{kind}", kind=plural).status == 200

    one = f"/v1/namespaces/{namespace}/functions/x"
    server.api("PUT", one, function("def handler(event, context):\n    print('hi')\n"))
    settled(server, one)
    check("POST", "/v1/sync")
    assert server.api("GET", one + "/invoke").status == 204
    wait_until(lambda: b"hi" in check("GET", space + "/functions/{name}/logs").body)
    check("GET", space + "/functions/{name}/activity")
    check("GET", space + "/functions/{name}/usage")
    check("GET", "/v1/usage")
    use_the_queue(server, namespace, check)
    check("POST", space + "/functions/{name}/rollback", {"revision": 1})
    use_a_canary(server, one, check)
    check("POST", space + "/functions/{name}/cancel", name=start_building(server, namespace))
    check("PATCH", space + "/triggers/{name}/status", {"status": {"lag": 0}})
    check("GET", space + "/revisions")
    check("GET", space + "/revisions/{name}", name="x@1")
    digest = check("POST", space + "/bundles", tar_of({"main.py": b""})).json()["digest"]
    check("GET", space + "/bundles/{digest}", digest=digest)
    check("HEAD", space + "/bundles/{digest}", digest=digest)
    for path in "/healthz", "/readyz", "/v1/server", "/v1/keys", "/v1/node", "/v1/members":
        check("GET", path)
    for path in "/v1/identity", "/v1/audit", space + "/audit":
        check("GET", path)
    check("POST", "/v1/tickets")
    check("POST", "/v1/sessions")
    assert check("DELETE", "/v1/sessions/current").status == 404
    succeeded.add(("DELETE", "/v1/sessions/current"))  # Only a session can: see test_sign_in.py.
    for tokens in "/v1/tokens", space + "/tokens":
        check("POST", tokens, {"name": namespace, "role": "view"})
        check("GET", tokens)
        check("DELETE", tokens + "/{name}", name=namespace)
    for path in "/metrics", "/v1/metrics", space + "/metrics":
        check("GET", path)
    check("GET", "/v1/objects", query="?limit=2")
    assert check("GET", "/v1/objects", query=f"?watch=true&resourceVersion={10**17}").status == 410
    for plural in EXAMPLES:
        check("GET", space + "/{kind}/{name}", kind=plural)
        check("DELETE", space + "/{kind}/{name}", kind=plural)
        assert check("GET", space + "/{kind}/{name}", kind=plural).status == 404

    with stream(server, f"/v1/objects?watch=true&resourceVersion={start}") as events:
        for event in events:
            validate(event, {"$ref": "#/components/schemas/Event"})
            if (event["type"], event["object"]["kind"]) == ("DELETED", "Trigger"):
                break

    succeeded.add(("GET", "/v1/queue"))  # Endless, so its lines were checked apart.
    assert check("GET", "/v1/leases/{name}").status == 404
    succeeded.add(("GET", "/v1/leases/{name}"))  # Only a role can take one: see test_leases.py.
    assert check("POST", "/v1/restore").status == 409
    succeeded |= {("GET", "/v1/backup"), ("POST", "/v1/restore")}  # See test_backup.py.
    succeeded |= {("POST", "/v1/gc"), ("POST", "/v1/keys/rotate")}  # They affect the whole server.
    for path in "/", "/console/{file}":  # Not JSON: see test_console_files.py.
        succeeded |= {("GET", path), ("HEAD", path)}
    for_users = {key for key, operation in OPERATIONS.items() if access_of(operation) != "ROLE"}
    assert succeeded == {(method, path) for method, path in for_users if "/invoke" not in path}
