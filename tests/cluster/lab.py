"""The one-node Kubernetes of tests/lab/kube-lab, from inside `kube-lab exec`."""

from __future__ import annotations

import http.client
import json
import os
import ssl
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from harness import REPOSITORY, scaled

PROGRAM = REPOSITORY / "tests/lab/kube-lab"
STATE = Path(os.environ.get("KUBE_LAB_DIR", "/tmp"), "kube-lab")
IMAGES = REPOSITORY / "build/images"

# Where pods reach the tests, and where Traefik listens.
NODE = "10.244.0.1"


def run(*words: object, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    command = list(map(str, words))
    result = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=scaled(240), check=False
    )
    assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result


@cache
def _credentials() -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=STATE / "ca.crt")
    context.load_cert_chain(STATE / "admin.crt", STATE / "admin.key")
    return context


def api(method: str, path: str, body: Any = None) -> Any:
    """One call of the Kubernetes API, much cheaper than kubectl. None for a 404."""
    connection = http.client.HTTPSConnection(NODE, 6443, timeout=scaled(30), context=_credentials())
    subtype = "merge-patch+json" if method == "PATCH" else "json"
    text = None if body is None else json.dumps(body)
    try:
        connection.request(method, path, text, {"Content-Type": f"application/{subtype}"})
        response = connection.getresponse()
        answer = response.read()
    finally:
        connection.close()
    if response.status == 404:
        return None
    assert response.status < 300, f"{method} {path}: {answer.decode()}"
    return json.loads(answer)


def apply(*objects: Any) -> None:
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    run("kubectl", "apply", "--server-side", "-f", "-", stdin=json.dumps(listing))


def pod_logs(namespace: str, prefix: str = "") -> list[Path]:
    """The kubelet's file for each run of each container, of the pods whose names start so."""
    return sorted(STATE.glob(f"log/pods/{namespace}_{prefix}*/*/*.log"))


def has_image(name: str) -> bool:
    return (IMAGES / f"{name}.id").exists()


def load_image(name: str, prefix: str) -> str:
    """Imports an archive of scripts/images, once. Returns a name that changes with its content."""
    identity = f"{name}:{(IMAGES / f'{name}.id').read_text()}"
    markers = STATE / "imported"
    if known := sorted(markers.glob(f"*-{identity}")):
        return known[0].name
    reference = f"{prefix}-{identity}"
    run(PROGRAM, "import", reference, IMAGES / f"{name}.tar")
    markers.mkdir(exist_ok=True)
    (markers / reference).touch()
    return reference
