"""A trigger type of its own: each file that appears in a folder becomes an event.

KAON_URL=http://HOST:PORT KAON_TOKEN=... python3 folder_trigger.py ROOT
"""

import hashlib
import http.client
import json
import mimetypes
import os
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

TYPE = {
    "apiVersion": "kaon/v1",
    "kind": "TriggerType",
    "metadata": {"name": "folder"},
    "spec": {
        "summary": "Sends each file that appears in a folder, and removes it",
        "example": "folder=inbox suffix=.csv",
        "config": [
            {
                "name": "folder",
                "required": True,
                "pattern": "[A-Za-z0-9_-]+",
                "patternHelp": "must be one folder's name, not a path",
                "help": "The folder to watch, inside ROOT",
            },
            {"name": "suffix", "help": "Takes only files whose names end so"},
        ],
        "guarantees": ["at-least-once", "at-most-once"],
    },
}
PAUSE_SECONDS = 0.25
FAILURES = (OSError, http.client.HTTPException)


def api(method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
    """Sends bytes as they are, and anything else as JSON."""
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    own = {"Authorization": f"Bearer {os.environ['KAON_TOKEN']}", "Content-Type": kind}
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
    connection = http.client.HTTPConnection(urlsplit(os.environ["KAON_URL"]).netloc, timeout=30)
    try:
        connection.request(method, path, body, own | (headers or {}))
        response = connection.getresponse()
        reply = json.loads(response.read())
    finally:
        connection.close()
    if response.status >= 300:
        raise OSError(reply["detail"])
    return reply


def send_file(trigger_path: str, file: Path) -> None:
    # The same file always gives the same key, so sending it again after a crash adds no event.
    facts = file.stat()
    key = hashlib.sha256(b"%s %d %d" % (bytes(file), facts.st_ino, facts.st_mtime_ns)).hexdigest()
    headers = {
        "Idempotency-Key": key,
        "Content-Type": mimetypes.guess_type(file)[0] or "application/octet-stream",
        "ce-type": "example.folder",
        "ce-subject": quote(os.fsencode(file.name)),
    }
    api("POST", f"{trigger_path}/events", file.read_bytes(), headers)
    file.unlink()  # The acknowledgement: only now is the event safely in Kaon's queue.


def send_files(root: Path, trigger_path: str, spec: Any) -> dict[str, str]:
    """Returns what status.connection is to be."""
    if spec.get("paused"):
        return {"state": "paused"}
    try:
        files = sorted((root / spec["config"]["folder"]).iterdir())
    except OSError as error:
        return {"state": "disconnected", "message": str(error)}

    connection = {"state": "connected"}
    for file in files:
        wanted = file.name.endswith(spec["config"].get("suffix", ""))
        try:
            if wanted and file.is_file() and not file.name.startswith("."):
                send_file(trigger_path, file)
        except FAILURES as error:  # One that is refused must not hold up the others.
            connection = {"state": "disconnected", "message": f"{quote(bytes(file))}: {error}"}
    return connection


def serve_trigger(root: Path, trigger: Any) -> None:
    metadata = trigger["metadata"]
    path = f"/v1/namespaces/{metadata['namespace']}/triggers/{metadata['name']}"
    connection = send_files(root, path, trigger["spec"])

    status = {"observedGeneration": metadata["generation"], "connection": connection}
    if any(trigger.get("status", {}).get(field) != value for field, value in status.items()):
        status["connection"] = {"message": None, **connection}  # A null removes an old message.
        api("PATCH", f"{path}/status", {"metadata": {"uid": metadata["uid"]}, "status": status})


def main(root: Path) -> None:
    api("PUT", "/v1/namespaces/default/triggertypes/folder", TYPE)
    while True:
        try:
            for trigger in api("GET", "/v1/objects?kinds=triggers")["items"]:
                if trigger["spec"]["type"] == "folder":
                    serve_trigger(root, trigger)
        except FAILURES as error:
            print(f"will try again: {error}", file=sys.stderr)
        time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not {"KAON_URL", "KAON_TOKEN"} <= os.environ.keys():
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
