"""The half of bench/cluster.py that scripts/test-cluster runs on the cluster's network."""

import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import lab
from bench import clients
from bench.subject import HELLO, deploy, settle
from cluster import Cluster
from harness import unique, wait_until
from release import Release

NAME = "hello"
PAUSE_SECONDS = 0.25


def _await_rest(cluster: Cluster) -> None:
    """No pod is starting or ending, and the function has none."""
    path = f"/api/v1/namespaces/{cluster.release.function_namespace}/pods"

    def only_ready_generic_pods() -> bool:
        pods = lab.api("GET", path)["items"]
        return all("kaon/pool" in pod["metadata"]["labels"] and _is_ready(pod) for pod in pods)

    settle(cluster, 0)
    wait_until(only_ready_generic_pods, 120, "the pods to come to rest", pause=0.2)
    settle(cluster, PAUSE_SECONDS)


def _is_ready(pod: Any) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def _pool_hit(cluster: Cluster) -> float:
    _await_rest(cluster)
    seconds, answer = clients.call(cluster.listen, f"/{NAME}")
    if answer.start != "pool":
        raise RuntimeError(f"the call's start was {answer.start}, not pool")
    return seconds


def _pod_start(cluster: Cluster, spec: Any) -> float:
    """From asking for the pod until Kubernetes calls it ready. Its images are on the node."""
    _await_rest(cluster)
    name = unique("baseline")
    pods = f"/api/v1/namespaces/{cluster.release.function_namespace}/pods"
    start = time.perf_counter()
    lab.api("POST", pods, {"metadata": {"name": name, "labels": {"bench": "pod"}}, "spec": spec})
    wait_until(lambda: _is_ready(lab.api("GET", f"{pods}/{name}")), 60, name)
    seconds = time.perf_counter() - start
    lab.api("DELETE", f"{pods}/{name}", {"gracePeriodSeconds": 1})
    return seconds


def _pod_specs(cluster: Cluster) -> dict[str, Any]:
    """A pod of the pool, and the least that is a pod: the same Python, with no probe or volume."""
    deployments = f"/apis/apps/v1/namespaces/{cluster.release.function_namespace}/deployments"
    generic = lab.api("GET", deployments)["items"][0]["spec"]["template"]["spec"]
    function = next(c for c in generic["containers"] if c["name"] == "function")
    container = {key: function[key] for key in ("name", "image", "securityContext")}
    container["command"] = ["python3", "-c", "import signal; signal.pause()"]
    bare = {key: generic[key] for key in ("securityContext", "automountServiceAccountToken")}
    return {"generic": generic, "bare": {**bare, "containers": [container]}}


def main(release: str, rounds: str, samples: str, results: str) -> None:
    cluster = Cluster(Release(release))
    try:
        deploy(cluster.start(), [NAME], "python", HELLO["python"], idle="100ms")
        specs = _pod_specs(cluster)
        seconds: dict[str, list[float]] = {"hit": [], "generic": [], "bare": []}
        for _ in range(int(rounds)):
            seconds["hit"].append(median(_pool_hit(cluster) for _ in range(int(samples))))
            for key, spec in specs.items():
                seconds[key].append(_pod_start(cluster, spec))
        Path(results).write_text(json.dumps(seconds))
    finally:
        cluster.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
