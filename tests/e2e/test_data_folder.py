"""Opens the data folder of each version so far. data_folders/make.py saves the next."""

import hashlib
import json
import subprocess
import time
from pathlib import Path

import pytest

from furnishings import check_furnishings
from harness import Server

FOLDERS = Path(__file__).with_name("data_folders")
SHOP = "/v1/namespaces/shop"
# What a running server may write anew.
FLEETING = {"resourceVersion", "connection", "lag", "nextRuns"}


def redate_series(series, step_seconds):
    """Moves each step to the present one, less its distance from the last."""
    starts, offset = [], 0
    while offset < len(series):
        starts.append(offset + 1)
        offset += 1 + series[offset]
    # Until the year 2225 a step's number is a varint of four bytes.
    steps = [sum((series[start + i] & 0x7F) << 7 * i for i in range(4)) for start in starts]
    for start, step in zip(starts, steps, strict=True):
        moved = int(time.time()) // step_seconds - (steps[-1] - step)
        series[start : start + 4] = (moved >> 7 * i & 0x7F | 0x80 * (i < 3) for i in range(4))


def redate_usage(path):
    """A server forgets usage after a day. src/controller/usage_book.h has the format."""
    content = path.read_bytes()
    redated = bytearray(b"kaon-usage 1\n")
    assert content.startswith(redated)
    while line := content[len(redated) :].partition(b"\n")[0]:
        redated += line + b"\n"
        for length, step_seconds in zip(line.split(b"\t")[3:], (30, 600), strict=True):
            series = bytearray(content[len(redated) :][: int(length)])
            redate_series(series, step_seconds)
            redated += series
    path.write_bytes(redated)


def assert_holds(found, saved, where):
    """A later version may say more, and a log may have grown."""
    if isinstance(saved, dict):
        for key in saved.keys() - FLEETING:
            assert key in found, where
            assert_holds(found[key], saved[key], f"{where} {key}")
    elif isinstance(saved, list):
        assert len(found) >= len(saved), where
        for index, item in enumerate(saved):
            assert_holds(found[index], item, f"{where} {index}")
    else:
        assert found == saved, where


def check_replies(server, replies):
    for path, saved in replies.items():
        reply = server.api("GET", path)
        assert reply.status == 200, reply
        assert_holds([json.loads(line) for line in reply.body.splitlines()], saved, path)


def check_bundles(server):
    revisions = server.read("/v1/objects?kinds=revisions")["items"]
    assert len(revisions) >= 5
    for revision in revisions:
        namespace, digest = revision["metadata"]["namespace"], revision["spec"]["source"]["digest"]
        bundle = server.api("GET", f"/v1/namespaces/{namespace}/bundles/{digest}").body
        assert f"sha256:{hashlib.sha256(bundle).hexdigest()}" == digest


def check_shop(server, tokens):
    def status_with(token, path):
        return server.api("GET", path, headers={"Authorization": f"Bearer {token}"}).status

    assert status_with(tokens["kept"], f"{SHOP}/functions") == 200
    assert status_with(tokens["kept"], "functions") == 403
    assert status_with(tokens["revoked"], f"{SHOP}/functions") == 401

    for span in "1h", "24h":
        assert server.read(f"{SHOP}/functions/clerk/usage?range={span}")["total"]["calls"] == 1
    assert server.api("POST", "/v1/sync").status == 204
    assert server.post("/till", "tea").status == 401
    key = {"Authorization": "Bearer open-sesame"}
    assert server.post("/till", "tea", headers=key).text == "3 €"


@pytest.mark.parametrize("archive", sorted(FOLDERS.glob("*.tar.gz")), ids=lambda path: path.name)
def test_it_opens_whole_and_works(archive):
    server = Server()
    try:
        subprocess.run(["tar", "-xzmf", archive, "--no-same-owner"], cwd=server.home, check=True)
        notes = json.loads((server.home / "notes.json").read_text())
        admin_token = (server.data / "admin.token").read_text().strip()
        redate_usage(server.data / "usage/history")
        server.settings = notes["settings"]

        assert server.start().token == admin_token
        check_replies(server, notes["replies"])
        check_bundles(server)
        check_shop(server, notes["tokens"])
        check_furnishings(server)
    finally:
        server.close()


def test_this_version_has_saved_its_folder(module_server):
    version = module_server.read("/v1/server")["version"]
    assert (FOLDERS / f"{version}.tar.gz").exists(), "run tests/e2e/data_folders/make.py"
