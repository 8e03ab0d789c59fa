"""The executor in a cluster: its pools, the pods that it takes, and what it says when it cannot."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import lab
from controllers import role_token
from harness import unique, wait_until
from load import WORKER, clients

WHO = """
    import os, socket, time

    def handler(event, context):
        print("called")
        time.sleep(float(event.query.get("sleep", 0)))
        return {"pod": socket.gethostname(), "pid": os.getpid()}
"""


def add_runtime(cluster, pool=1, name=None, **changes):
    """A Python of the test's own, and so a pool of its own. Changes are a merge patch."""
    spec = cluster.read("runtimes/python")["spec"]
    spec = {key: spec[key] for key in ("handler", "styles", "run", "pod") if key in spec}
    spec["pool"] = {"min": pool, "max": pool}
    name = name or unique("runtime")
    runtime = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": name}, "spec": spec}
    assert cluster.api("POST", "runtimes", runtime).status == 201
    if changes:
        change_runtime(cluster, name, **changes)
    return name


def change_runtime(cluster, name, **changes):
    reply = cluster.api("PATCH", f"runtimes/{name}", {"spec": changes})
    assert reply.status == 200, reply


def try_deploy(cluster, runtime):
    name, source = unique(), cluster.write({"main.py": WHO})
    words = ("deploy", source, "--name", name, "--route", f"/{name}", "--runtime", runtime)
    return name, cluster.cli(*words, check=False)


def pods_of(cluster, function):
    return cluster.release.function_pods(f"kaon/function={function}")


def generic_pods(cluster, runtime):
    pods = cluster.release.function_pods(f"kaon/runtime={runtime},kaon/pool")
    return {pod["metadata"]["name"] for pod in pods}


def deployments(cluster, runtime):
    path = f"/apis/apps/v1/namespaces/{cluster.release.function_namespace}/deployments"
    found = lab.api("GET", f"{path}?labelSelector=kaon/runtime={runtime}")["items"]
    return [deployment["metadata"]["name"] for deployment in found]


def wait_for_pool(cluster, runtime):
    def is_full():
        pools = [pool for pool in cluster.node()["pools"] if pool["runtime"] == runtime]
        return pools and all(pool["ready"] >= pool["target"] for pool in pools)

    wait_until(is_full, 60, "the pool to fill", pause=0.1)


def wait_for_problem(cluster, text):
    wait_until(lambda: text in json.dumps(cluster.node()["problems"]), 30, text, pause=0.1)
    assert text in cluster.cli("status", check=False).stdout


def ready_condition(cluster, name):
    return cluster.read(f"functions/{name}")["status"]["conditions"][0]


def wait_until_serving(cluster, name):
    wait_until(lambda: cluster.get(f"/{name}").status == 200, 60, "a reply", pause=0.1)


@pytest.fixture(scope="module")
def runtime(shared_cluster):
    """Its pods have room for two instances, and a little of all that a template can ask for."""
    pod = {
        "labels": {"team": "shop"},
        "resources": {"limits": {"memory": "512Mi"}},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    return add_runtime(shared_cluster, pod=pod, run={"env": {"TEXT": "$(KAON_SETUP) $$"}})


@pytest.mark.xdist_group("pods")
class TestOnePool:
    def test_a_pod_is_restricted_and_as_its_runtime_says(self, cluster, runtime):
        source = """
            import os

            def handler(event, context):
                open("/scratch/file", "w").close()
                return {
                    "uid": os.getuid(),
                    "token": os.path.exists("/var/run/secrets/kubernetes.io"),
                    "writes": os.access("/function", os.W_OK),
                    "text": os.environ["TEXT"],
                }
        """
        name = cluster.deploy(source, "--runtime", runtime)
        found = cluster.get(f"/{name}").json()
        assert found == {"uid": 65533, "token": False, "writes": False, "text": "$(KAON_SETUP) $$"}
        [pod] = wait_until(lambda: pods_of(cluster, name))
        assert pod["metadata"]["labels"]["team"] == "shop"
        assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}

    def test_a_taken_pod_leaves_its_pool_which_refills(self, cluster, runtime):
        first = cluster.deploy(WHO, "--runtime", runtime)
        wait_until(lambda: pods_of(cluster, first))
        wait_for_pool(cluster, runtime)
        [generic] = generic_pods(cluster, runtime)

        second = cluster.deploy(WHO, "--runtime", runtime)
        assert cluster.get(f"/{second}").json()["pod"] == generic
        assert cluster.get(f"/{first}").json()["pod"] != generic
        assert "pool" in [start["kind"] for start in cluster.activity(second)["starts"]]
        wait_until(lambda: "called" in [line["text"] for line in cluster.logs(second)])

        [pod] = wait_until(lambda: pods_of(cluster, second))
        labels = pod["metadata"]["labels"]
        assert (labels["kaon/namespace"], labels["kaon/revision"]) == ("default", "1")
        assert labels["kaon/network"] in ("host", "private")
        assert [owner["kind"] for owner in pod["metadata"]["ownerReferences"]] == ["ConfigMap"]
        assert pod["metadata"]["ownerReferences"][0]["controller"], "or its node cannot be drained"
        wait_until(lambda: generic_pods(cluster, runtime) - {generic}, what="a new generic pod")

        cluster.cli("delete", "function", second)
        wait_until(lambda: not pods_of(cluster, second), what="its pod to be deleted")

    def test_forks_fill_a_pod_before_another_is_taken(self, cluster, runtime):
        name = cluster.deploy(WHO, "--runtime", runtime, "--min", 2, "--idle", "1s")

        def places():
            instances = cluster.activity(name)["instances"]
            pods = [instance["pod"] for instance in instances if instance["state"] == "serving"]
            return sorted(pods.count(pod) for pod in set(pods))

        wait_until(lambda: places() == [2], what="two instances in one pod")
        cluster.api("PATCH", f"functions/{name}", {"spec": {"scale": {"min": 3}}})
        wait_until(lambda: places() == [1, 2], 60, "a third in another")

        cluster.api("PATCH", f"functions/{name}", {"spec": {"scale": {"min": 0}}})
        [frozen] = wait_until(lambda: not places() and cluster.activity(name)["frozen"], 30)
        wait_until(lambda: len(pods_of(cluster, name)) == 1, what="the other pod to go")
        reply = cluster.get(f"/{name}")
        assert (reply.json()["pod"], reply.headers["Kaon-Start"]) == (frozen["pod"], "fork")

    def test_a_function_too_large_for_the_pool_gets_a_pod_of_its_size(self, cluster, runtime):
        name = cluster.deploy(WORKER, "--runtime", runtime, "--memory", "768Mi")
        assert cluster.get(f"/{name}").status == 200
        [pod] = wait_until(lambda: pods_of(cluster, name))
        assert pod["spec"]["containers"][1]["resources"]["limits"]["memory"] == "768Mi"
        assert len(deployments(cluster, runtime)) == 1

    def test_a_deleted_pod_finishes_its_calls_and_is_no_crash(self, cluster, runtime):
        name = cluster.deploy(WHO, "--runtime", runtime, "--max", 2)
        [pod] = wait_until(lambda: pods_of(cluster, name))
        with ThreadPoolExecutor() as pool, clients(cluster, f"/{name}?sleep=0.02", 1) as statuses:
            long_call = pool.submit(cluster.get, f"/{name}?sleep=2")
            wait_until(lambda: cluster.activity(name)["active"] == 2)
            cluster.delete_pod(pod)
            assert long_call.result().json()["pod"] == pod["metadata"]["name"]
            assert cluster.get(f"/{name}").json()["pod"] != pod["metadata"]["name"]
        assert set(statuses) == {200}
        assert cluster.activity(name)["failures"] == []


@pytest.mark.parametrize(
    ("fault", "cure", "cause"),
    [
        (
            {"pod": {"nodeSelector": {"disk": "none"}}},
            {"pod": {"nodeSelector": None}},
            "no node can take the pod",
        ),
        ({"run": {"image": "absent:1"}}, {}, "the image absent:1 cannot be pulled"),
        (
            {"pod": {"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}},
            {"pod": {"volumes": None}},
            "hostPath",
        ),
        ({"run": {"command": ["absent"]}}, {}, "absent"),
    ],
    ids=["unschedulable", "image", "volume", "interpreter"],
)
def test_trouble_is_told_with_its_cause_and_passes_with_it(cluster, fault, cure, cause):
    runtime = add_runtime(cluster, **fault)
    name, deploy = try_deploy(cluster, runtime)
    assert deploy.returncode != 0
    assert cause in deploy.stderr
    assert ready_condition(cluster, name)["reason"] == "Unavailable"
    wait_for_problem(cluster, f"the runtime {runtime} can get no new pod")
    before = deployments(cluster, runtime)

    change_runtime(cluster, runtime, run=cluster.read("runtimes/python")["spec"]["run"], **cure)
    wait_until(lambda: ready_condition(cluster, name)["status"] == "True", 60, pause=0.1)
    assert runtime not in json.dumps(cluster.node()["problems"])
    wait_until(lambda: not set(before) & set(deployments(cluster, runtime)), what="the old to go")


@contextmanager
def writes_denied(cluster):
    release = cluster.release
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{release.function_namespace}/roles"
    path = f"{roles}/{release.name}-executor"
    rules = lab.api("GET", path)["rules"]
    reading = [{**rule, "verbs": ["get", "list", "watch"]} for rule in rules]
    lab.api("PATCH", path, {"rules": reading})
    try:
        yield
    finally:
        lab.api("PATCH", path, {"rules": rules})


def lease(cluster):
    reply = cluster.api("GET", "/v1/leases/executor")
    return reply.json() if reply.status == 200 else {"fence": 0}


def delete_leader(cluster, holder):
    [pod] = [pod for pod in cluster.release.pods("executor") if pod["metadata"]["name"] == holder]
    cluster.delete_pod(pod)


def revoke_lease(cluster, holder):
    """As when it lapses. The fixture fails the test if that restarts the executor's container."""
    release = cluster.release
    keys = lab.api("GET", f"/api/v1/namespaces/{release.namespace}/secrets/{release.name}-keys")
    secret = base64.b64decode(keys["data"]["role.token"]).decode().strip()
    headers = {"Authorization": f"Bearer {role_token('executor', secret, cluster.token)}"}
    assert (
        cluster.api("DELETE", f"/v1/leases/executor?holder={holder}", headers=headers).status < 300
    )


def replace_leader(cluster, depose):
    before = lease(cluster)
    depose(cluster, before["holder"])
    wait_until(lambda: lease(cluster)["fence"] > before["fence"], 60, "a successor", pause=0.1)
    wait_until(lambda: cluster.api("GET", "/v1/node").status == 200, 30, pause=0.1)


@pytest.mark.disruptive
def test_a_pool_hit_needs_no_api_and_a_successor_adopts_its_pod(cluster):
    runtime = add_runtime(cluster)
    first = cluster.deploy(WHO, "--runtime", runtime)
    wait_until(lambda: pods_of(cluster, first))
    wait_for_pool(cluster, runtime)
    [generic] = generic_pods(cluster, runtime)

    with writes_denied(cluster):
        second = cluster.deploy(WHO, "--runtime", runtime, "--max", 1)
        before = cluster.get(f"/{second}").json()
        assert before["pod"] == generic
        wait_for_problem(cluster, "Kubernetes refused to take a pod out of its pool")

        # To Kubernetes the pod is still generic. It must not be so to the next executor.
        with clients(cluster, f"/{second}", 2) as statuses:
            replace_leader(cluster, delete_leader)
            third, deploy = try_deploy(cluster, runtime)
        assert set(statuses) == {200}
        assert "is forbidden" in deploy.stderr
        assert cluster.get(f"/{second}").json() == before

    wait_until_serving(cluster, third)
    assert cluster.get(f"/{third}").json()["pod"] != generic
    [pod] = wait_until(lambda: pods_of(cluster, second), 30)
    assert pod["metadata"]["name"] == generic
    wait_until(lambda: not cluster.node()["problems"], 30)


@pytest.mark.disruptive
def test_a_successor_removes_orphans(cluster):
    runtime = add_runtime(cluster)
    name = cluster.deploy(WHO, "--runtime", runtime)
    wait_until(lambda: pods_of(cluster, name))
    with writes_denied(cluster):
        cluster.cli("delete", "function", name)
        cluster.api("DELETE", f"runtimes/{runtime}")
        wait_for_problem(cluster, "Kubernetes refused to delete a pod")
        replace_leader(cluster, revoke_lease)
    wait_until(lambda: not deployments(cluster, runtime), 30, "the Deployment to go")
    wait_until(lambda: not cluster.release.function_pods(f"kaon/runtime={runtime}"), 30)
