"""Taking a backup apart, and putting it together again with the right digests."""

import hashlib
import io
import json
import tarfile
import uuid

from api_support import tar_of

MANIFEST, END, OBJECTS = "kaon-backup.json", "kaon-backup.end", "objects.jsonl"


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def members(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def records(files):
    return [json.loads(line) for line in files[OBJECTS].splitlines()]


def objects(files, kind):
    found = (record.get("object", {}) for record in records(files))
    return [thing for thing in found if thing.get("kind") == kind]


def repack(files, **manifest_fields):
    """An archive whose digests agree with its files, whatever those are."""
    manifest = json.loads(files[MANIFEST]) | manifest_fields
    manifest["files"] = {name: digest(files.get(name, b"")) for name in manifest["files"]}
    text = json.dumps(manifest).encode()
    return tar_of(files | {MANIFEST: text, END: digest(text).encode()})


def with_records(files, changed):
    return repack(files | {OBJECTS: "".join(json.dumps(one) + "\n" for one in changed).encode()})


def config_record(name, value="0"):
    metadata = {"name": name, "namespace": "default", "uid": str(uuid.uuid4()), "generation": 1}
    body = {"metadata": metadata, "spec": {"data": {"value": value}}, "status": {}}
    return {"object": {"apiVersion": "kaon/v1", "kind": "Config", **body}}
