"""An installed chart, behind the interface of harness.Server."""

from __future__ import annotations

import base64
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import lab
from harness import Server, request, wait_until
from release import Release


class Cluster(Server):
    """Reaches a release through its Services. Starting and stopping leave the release as it is."""

    host = lab.NODE

    def __init__(self, release: Release) -> None:
        super().__init__()
        self.release = release
        self.data = release.volumes / f"{release.name}-controller"
        self._restarts: dict[str, int] = {}
        self._log = ""
        self._log_offsets: dict[Path, int] = {}

    @property
    def public(self) -> str:
        return f"{self.release.name}-router.{self.release.namespace}.svc:80"

    @property
    def calls_address(self) -> str:
        return self.invoke_address.replace(":8081", ":8082")

    def start(self) -> Cluster:
        self.listen = f"{self._service('router')}:80"
        self.api_address = f"{self._service('controller')}:8090"
        self.invoke_address = f"{self._service('router-internal')}:8081"
        keys = self._read("secrets", "keys")["data"]
        self.token = base64.b64decode(keys["admin.token"]).decode()
        self.env.update(KAON_URL=f"http://{self.api_address}", KAON_TOKEN=self.token, no_proxy="*")
        self._restarts = self._count_restarts()
        wait_until(self._answers, 60, "the release's Services")
        return self

    def _read(self, kind: str, suffix: str) -> Any:
        name = f"{self.release.name}-{suffix}"
        found = lab.api("GET", f"/api/v1/namespaces/{self.release.namespace}/{kind}/{name}")
        assert found, f"there is no {name}: run `scripts/test-cluster install`"
        return found

    def _service(self, suffix: str) -> str:
        return str(self._read("services", suffix)["spec"]["clusterIP"])

    def _answers(self) -> bool:
        with suppress(OSError):
            request(self.listen, "GET", "/", timeout=1)
            return self.api("GET", "functions", timeout=1).status == 200
        return False

    def _count_restarts(self) -> dict[str, int]:
        return {
            pod["metadata"]["uid"]: container["restartCount"]
            for pod in self.release.pods()
            for container in pod["status"].get("containerStatuses", [])
        }

    def check(self) -> None:
        """Fails if a container of the chart has started again. Deleting its pod is no restart."""
        before, self._restarts = self._restarts, self._count_restarts()
        if any(count > before.get(pod, 0) for pod, count in self._restarts.items()):
            pods = self.kubectl("get", "pods").stdout
            raise AssertionError(f"a role restarted unasked:\n{pods}{self.log()[-20000:]}")

    def log(self) -> str:
        """What Kaon's roles have printed, each line after its pod's name. It only grows."""
        for path in lab.pod_logs(self.release.namespace):
            if path.parent.name not in ("etcd", "nats"):
                with suppress(FileNotFoundError):
                    self._log += self._read_on(path)
        return self._log

    def _read_on(self, path: Path) -> str:
        with path.open("rb") as file:
            file.seek(self._log_offsets.get(path, 0))
            lines = file.readlines()
            self._log_offsets[path] = file.tell()
        pod = path.parents[1].name.split("_")[1]
        texts = (line.split(b" ", 3)[-1].decode(errors="replace") for line in lines)
        return "".join(f"{pod}: {text}" for text in texts)

    def activity(self, name: str) -> Any:
        """Without pids: here they would name this machine's processes, not a pod's."""
        found = super().activity(name)
        for process in (*found["instances"], *found["frozen"]):
            process.pop("pid", None)
        return found

    def kubectl(
        self, *words: object, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """In the release's namespace, unless the words name another."""
        return lab.run("kubectl", "-n", self.release.namespace, *words, stdin=stdin, check=check)

    def delete_pod(self, pod: Any, grace: int | None = None) -> None:
        """Takes one of release.pods() or release.function_pods(), and does not wait."""
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
        lab.api("DELETE", path, {"gracePeriodSeconds": grace})

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("this needs one machine: list the test in tests/cluster/left_out.yaml")

    kill = roles = role_pid = kill_role = copy_programs = refuse
