"""Other paths to a function's code, secrets and configs."""

import pytest

from harness import CLUSTER, Server, unique
from machine import USERS, user_id

pytestmark = pytest.mark.sandbox

# Gives the text of each file that the request names, or None.
READER = """
    import os

    def handler(event, context):
        paths = event.query["paths"].split(",")
        assert not any(os.access(path, os.W_OK) for path in paths)
        return [open(path).read() if os.path.exists(path) else None for path in paths]
"""


@pytest.fixture(params=USERS, ids=user_id)
def host(request):
    if CLUSTER or request.param is None:
        yield request.getfixturevalue("server")
        return
    server = Server(user=request.param)
    try:
        yield server.start()
    finally:
        server.close()


def link(host, name, links):
    return host.api("PATCH", f"functions/{name}", {"spec": {"links": links}})


def read(host, name, *paths):
    reply = host.get(f"/{name}?paths={','.join(paths)}")
    assert reply.status == 200, host.logs(name)
    return reply.json()


def test_links_lead_to_a_functions_own_files_and_show_to_no_other(host):
    runtime, secret, config = unique("runtime"), unique("secret"), unique("config")
    python = host.read("runtimes/python")["spec"]
    spec = {key: python[key] for key in ("handler", "run")}
    fill = "row=$KAON_LIBRARIES/shelf/row; mkdir -p $row; printf book >$row/item"
    style = {"links": {"/var/app": "/function", "/shelf": "/kaon/libraries/event/shelf"}}
    style |= {"secretsIn": "/", "build": {"libraries": {"command": ["sh", "-c", fill]}}}
    spec |= {"byStyle": {"event": style}, "pool": {"min": 0, "max": 0}}
    made = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": runtime}, "spec": spec}
    assert host.api("POST", "runtimes", made).status == 201
    host.cli("secret", "set", secret, "key=sesame")
    host.cli("config", "set", config, "key=teal")

    files = {"main.py": READER, "note": "mine"}
    name = host.deploy(files, "--runtime", runtime, "--secret", secret, "--config", config)
    links = {"/srv/shop/code": "/function", "/secrets/db/main": f"/secrets/default/{secret}"}
    assert link(host, name, {**links, "/colours": f"/configs/default/{config}"}).status == 200
    host.cli("deploy", "--name", name)
    paths = ("/var/app/note", "/srv/shop/code/note", f"/{secret}/key", "/secrets/db/main/key")
    assert read(host, name, *paths, "/colours/key") == ["mine", "mine", "sesame", "sesame", "teal"]

    other = host.deploy({**files, "note": "other"}, "--runtime", runtime)
    assert read(host, other, *paths, "/colours") == ["other", None, None, None, None]
    assert read(host, other, "/shelf/row/item") == ["book"]

    refused = link(host, name, {"/kaon/runtime": "/function"})
    assert (refused.status, "would hide or change /kaon" in refused.text) == (422, True)
    for kind, made in (("functions", name), ("functions", other), ("runtimes", runtime)):
        assert host.api("DELETE", f"{kind}/{made}").status < 300
