"""Installs the chart in the lab. scripts/test-cluster runs this as a program."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lab
from harness import REPOSITORY, wait_until

CHART = REPOSITORY / "deploy/helm/kaon"
VALUES = Path(__file__).with_name("values.yaml")

# The stand-ins in which each runtime runs and builds. The probes of exec and server use Python.
RUNTIME_IMAGES = {
    "c": ("debian", "gcc"),
    "exec": ("python", "python"),
    "node": ("node", "node"),
    "python": ("python", "python"),
    "server": ("python", "gcc"),
    "go": ("debian", "go"),
    "java": ("java", "java"),
    "ruby": ("ruby", "ruby"),
}


class Release:
    """A release in a namespace of the same name, with its functions in NAME-functions."""

    def __init__(self, name: str) -> None:
        self.name = self.namespace = name
        self.function_namespace = f"{name}-functions"
        self.volumes = lab.STATE / "lib/volumes" / name

    def image(self, name: str) -> str:
        """The name in the lab of `kaon`, or of a stand-in such as `python`."""
        return lab.load_image(name, self.name)

    def helm(self, *words: object) -> str:
        return lab.run("helm", "--namespace", self.namespace, *words).stdout

    def pods(self, component: str = "") -> list[Any]:
        """The chart's pods, such as those of `router`, apart from any that are being deleted."""
        selector = f"app.kubernetes.io/instance={self.name}"
        selector += f",app.kubernetes.io/component={component}" if component else ""
        return _living(f"/api/v1/namespaces/{self.namespace}/pods?labelSelector={selector}")

    def function_pods(self, selector: str = "") -> list[Any]:
        """Likewise those of functions and builds, by labels such as `kaon/function=NAME`."""
        path = f"/api/v1/namespaces/{self.function_namespace}/pods"
        return _living(f"{path}?labelSelector={selector}")

    def install(self, *options: object) -> None:
        """Installs it, or brings it up to date. Options are Helm's, and replace earlier ones."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        metadata = {"name": self.namespace, "labels": labels}
        lab.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, *self._volumes())
        images = self.volumes / "images.json"
        images.write_text(json.dumps(self._image_values()))
        self.helm("upgrade", "--install", self.name, CHART, "-f", VALUES, "-f", images, *options)

    def upgrade(self, *options: object) -> None:
        """Changes some values, and waits until every pod has them."""
        self.helm("upgrade", self.name, CHART, "--reuse-values", *options)
        self.wait_until_ready()

    def wait_until_ready(self, timeout: float = 120) -> None:
        wait_until(lambda: not self.unready(), timeout, f"{self.name} to be ready", pause=0.3)

    def unready(self) -> list[str]:
        apps = f"/apis/apps/v1/namespaces/{self.namespace}"
        lists = (lab.api("GET", f"{apps}/{kind}") for kind in ("deployments", "statefulsets"))
        workloads = (item for found in lists for item in found["items"])
        return [item["metadata"]["name"] for item in workloads if not _is_rolled_out(item)]

    def remove(self) -> None:
        """Uninstalls it, and deletes what an uninstall keeps."""
        self.helm("uninstall", self.name, "--ignore-not-found")
        lab.run("kubectl", "delete", "namespace", self.namespace, "--ignore-not-found")
        lab.run("kubectl", "delete", "persistentvolume", "-l", f"release={self.name}")
        shutil.rmtree(self.volumes, ignore_errors=True)

    def _image_values(self) -> dict[str, Any]:
        repository, tag = self.image("kaon").split(":")
        runtimes = {
            runtime: {"run": {"image": self.image(run)}, "build": {"image": self.image(build)}}
            for runtime, (run, build) in RUNTIME_IMAGES.items()
            if lab.has_image(build)
        }
        return {
            "image": {"repository": repository, "tag": tag},
            "etcd": {"image": self.image("etcd")},
            "nats": {"image": self.image("nats")},
            "runtimes": runtimes,
        }

    def _volumes(self) -> Iterator[Any]:
        """The lab has no provisioner, so each claim that the chart may make gets a folder."""
        members = (f"data-{self.name}-{kind}-{n}" for kind in ("etcd", "nats") for n in range(3))
        for claim in (f"{self.name}-controller", *members):
            (self.volumes / claim).mkdir(parents=True, exist_ok=True)
            (self.volumes / claim).chmod(0o777)
            yield {
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {"name": claim, "labels": {"release": self.name}},
                "spec": {
                    "capacity": {"storage": "20Gi"},
                    "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
                    "claimRef": {"namespace": self.namespace, "name": claim},
                    "hostPath": {"path": f"/var/lib/volumes/{self.name}/{claim}"},
                },
            }

    def print_logs(self, lines: int = 40) -> None:
        for namespace in (self.namespace, self.function_namespace):
            print(lab.run("kubectl", "get", "pods", "-n", namespace).stdout)
            warnings = ("get", "events", "-n", namespace, "--field-selector", "type=Warning")
            print(*lab.run("kubectl", *warnings).stdout.splitlines()[-lines:], sep="\n")
            for path in lab.pod_logs(namespace):
                if last := path.read_text(errors="replace").splitlines()[-lines:]:
                    print(f"--- {path.relative_to(path.parents[2])}", *last, sep="\n")


def _living(path: str) -> list[Any]:
    pods = lab.api("GET", path)["items"]
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def _is_rolled_out(workload: Any) -> bool:
    status, wanted = workload["status"], workload["spec"]["replicas"]
    counts = (status.get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas"))
    is_current: bool = status.get("observedGeneration") == workload["metadata"]["generation"]
    return is_current and all(count == wanted for count in counts)


def main(name: str, action: str, *options: str) -> None:
    release = Release(name)
    if action == "install":
        release.install(*options)
        release.wait_until_ready()
    elif action == "uninstall":
        release.remove()
    else:
        release.print_logs(*map(int, options))


if __name__ == "__main__":
    main(*sys.argv[1:])
