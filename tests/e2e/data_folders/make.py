"""Saves a data folder as this version writes it, for test_data_folder.py to open from now on.

    PYTHONPATH=tests/e2e build/venv/bin/python tests/e2e/data_folders/make.py

The archive has the folder, the settings, and what the API said was in it. Its keys and tokens open
nothing else. One that has been released is never made again.
"""

import getpass
import gzip
import io
import json
import socket
import sys
import tarfile
from pathlib import Path

from api_support import data, write
from furnishings import NOTHING_EXPIRES, furnish
from harness import REPOSITORY, Server, wait_until

MADE_AGAIN = {"run", "cache", "builds"}

SHOP = "/v1/namespaces/shop"
CLERK = """
def handler(event, context):
    print("sold", event.body.decode())
    return open("/configs/shop/prices/tea").read()
"""
RECORDED = [
    "/v1/objects?kinds=secrets,configs,revisions,functions,triggers",
    "/v1/keys",
    "/v1/tokens",
    "/v1/audit",
    "/v1/dead-letters",
    "runtimes/shell",
    "triggertypes/doorbell",
    "topics",
    "triggers/leap/history",
    "functions/built/logs?build=1",
    f"{SHOP}/topics",
    f"{SHOP}/functions/clerk/logs",
]


def furnish_shop(server):
    """What a backup's furnishings lack. Returns the paths of what has no fixed name."""
    prices = {"data": {"tea": "3 €"}, "binaryData": {"logo": "AP8="}}
    write(server, "PUT", f"{SHOP}/configs/prices", {"spec": prices})
    write(server, "PUT", f"{SHOP}/secrets/keys", data(till="open-sesame"))
    write(server, "PUT", "triggertypes/doorbell", {"spec": {"summary": "Rings"}})
    server.deploy(CLERK, "-n", "shop", "--config", "prices", name="clerk", route=False)
    route = {"type": "http", "config": {"path": "/till", "auth": "apiKey"}, "secret": "keys"}
    write(server, "PUT", f"{SHOP}/triggers/till", {"spec": {**route, "functions": ["clerk"]}})
    assert server.api("POST", f"{SHOP}/topics/unheard/events", b"\xff").status == 202

    later = {"Prefer": "respond-async"}
    call = server.api("POST", f"{SHOP}/functions/clerk/invoke", "tea", headers=later)
    result = call.headers["Location"]
    assert server.read(f"{result}?wait=60s")["state"] == "succeeded"
    wait_until(lambda: server.read(f"{SHOP}/functions/clerk/usage")["total"]["calls"])
    wait_until(lambda: b"sold tea" in server.api("GET", f"{SHOP}/functions/clerk/logs").body)

    record = {"time": "2024-02-29T00:00:00Z", "outcome": "missed"}
    assert server.api("POST", "triggers/leap/history", {"items": [record]}).status == 202
    return [result, "dead-letters/" + server.read("dead-letters")["items"][0]["id"]]


def make_tokens(server):
    order = {"role": "view", "expiresIn": "never"}
    tokens = {
        name: write(server, "POST", f"{SHOP}/tokens", {"name": name, **order})["token"]
        for name in ("kept", "revoked")
    }
    write(server, "DELETE", f"{SHOP}/tokens/revoked")
    return tokens


def record(server, path):
    reply = server.api("GET", path)
    assert reply.status == 200 and reply.body, reply
    return [json.loads(line) for line in reply.body.splitlines()]


def files_of(server, notes):
    files = {"notes.json": (json.dumps(notes, indent=1).encode(), 0o644)}
    for path in sorted(server.data.rglob("*")):
        name = path.relative_to(server.data)
        if path.is_file() and name.parts[0] not in MADE_AGAIN:
            files[f"data/{name}"] = (path.read_bytes(), path.stat().st_mode & 0o777)
    return files


def refuse_traces_of_this_machine(server, files):
    traces = [server.home, REPOSITORY, f"{Path.home()}/", socket.gethostname()]
    traces.append(f'"{getpass.getuser()}"')
    for name, (content, _) in files.items():
        for trace in map(str, traces):
            # Any bytes hold a few given letters somewhere.
            if len(trace) > 4 and trace.encode() in name.encode() + content:
                sys.exit(f"{name} has {trace!r} in it")


def pack(files):
    """With no owners or times."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, (content, mode) in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), mode
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def main():
    server = Server(NOTHING_EXPIRES)
    try:
        version = server.start().read("/v1/server")["version"]
        target = Path(__file__).with_name(f"{version}.tar.gz")
        if target.exists():
            sys.exit(f"{target} is there already")
        furnish(server)
        paths = RECORDED + furnish_shop(server)
        notes = {"settings": NOTHING_EXPIRES, "tokens": make_tokens(server)}
        notes["replies"] = {path: record(server, path) for path in paths}
        server.stop()
        files = files_of(server, notes)
        refuse_traces_of_this_machine(server, files)
        target.write_bytes(pack(files))
        print(f"Wrote {target}")
    finally:
        server.close()


if __name__ == "__main__":
    main()
