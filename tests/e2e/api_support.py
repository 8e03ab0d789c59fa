"""What the tests of the API share."""

import io
import json
import re
import tarfile
from contextlib import contextmanager

from harness import REPOSITORY, connect, unique, wait_until

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
HELLO = "def handler(event, context):\n    return 'hello'\n"


def new_space():
    """The path of a namespace that no other test uses."""
    return f"/v1/namespaces/{unique('ns')}"


def function(code=HELLO, **spec):
    return {"spec": {"runtime": "python", "source": {"inline": code}, **spec}}


def trigger(target="f", **config):
    return {"spec": {"type": "http", "config": config, "functions": [target]}}


def data(**values):
    return {"spec": {"data": values}}


def write(server, method, path, body=None):
    """A write that must succeed. Returns the object."""
    reply = server.api(method, path, body)
    assert reply.status in (200, 201), reply
    return reply.json()


def refused(reply, status, *words):
    """Checks a problem document and returns it."""
    assert reply.status == status, reply
    assert reply.headers["Content-Type"] == "application/problem+json"
    problem = reply.json()
    for word in words:
        assert word in problem["detail"], problem
    return problem


def names(listing):
    return [item["metadata"]["name"] for item in listing["items"]]


def version(thing):
    return thing["metadata"]["resourceVersion"]


def settled(server, path):
    """Waits for the outcome of a function's last write, and returns the function."""

    def read():
        found = server.read(path)
        seen = found["status"].get("observedGeneration", 0)
        return found if seen >= found["metadata"]["generation"] else None

    return wait_until(read, 30, f"the load of {path}")


def tar_of(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


@contextmanager
def stream(server, path, token=None):
    """The records of a watch or a followed log, without the blank heartbeats."""
    connection = connect(server.api_address)
    try:
        headers = {"Authorization": f"Bearer {token or server.token}"}
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        yield (json.loads(line) for line in response if line.strip())
    finally:
        connection.close()


def endpoint_table():
    """The server's routes cannot be found by asking it, so read its table."""
    source = (REPOSITORY / "src/controller/endpoints.c").read_text()
    rows = re.findall(r'\{"([A-Z*]+)",\s+(SPACE )?"([^"]+)",\s+ACCESS_(\w+)', source)
    assert len(rows) == source.count("ACCESS_")
    table = {}
    for method, in_space, rest, needed in rows:
        path = "/v1/namespaces/{namespace}" * bool(in_space) + rest
        access = needed if needed in ("OPEN", "ROLE") else "TOKEN"
        paths = [path.replace("{writable}", "{kind}")]
        paths += [path.replace("{kind}", "revisions")] * ("{kind}" in path)
        table |= {(m, p): access for p in paths for m in (METHODS if method == "*" else [method])}
    return table
