"""Fission's environment images. Python's stand-in gets a server of that protocol as its command."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import unique, wait_until

IMAGE = Path(__file__).parents[1] / "e2e/functions/environment.py"
FUNCTION = """
    import os, socket, time, urllib.request

    def main(call):
        print("saw", call["path"], flush=True)
        if "crash" in call["path"]:
            os._exit(3)
        if "ask" in call["path"]:
            name = dict(call["headers"])["x-fission-function-name"]
            paths = (f"/{name}", f"/fission-function/{name}")
            return [urllib.request.urlopen(f"http://router.fission.svc{p}").status for p in paths]
        time.sleep(3 if "slow" in call["path"] else 0)
        return {
            "pod": socket.gethostname(),
            "code": __file__,
            "inputs": [open(path).read() for path in os.environ["INPUTS"].split()],
            "ours": [path for path in ("/function", "/kaon", "/run/kaon") if os.path.exists(path)],
        }
"""


def add_environment(cluster, **variables):
    sidecar = {"image": cluster.release.image("python"), "env": variables, "folder": "/userfunc"}
    sidecar |= {"command": ["python3", "-c", IMAGE.read_text()], "hosts": ["router.fission.svc"]}
    run = {"command": ["{runtime}/environment", "--version=2"], "files": "fission"}
    spec = {"styles": ["fission"], "byStyle": {"fission": {"findsHandler": True}}}
    spec |= {"concurrency": 4, "pool": {"min": 0, "max": 0}, "run": {**run, "sidecar": sidecar}}
    name = unique("environment")
    runtime = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": name}, "spec": spec}
    assert cluster.api("POST", "runtimes", runtime).status == 201
    return name


def wait_for_log(cluster, name, pattern):
    wait_until(lambda: re.search(pattern, cluster.cli("logs", name).stdout), 30, pattern, pause=0.2)


def test_an_environment_image_loads_signed_code_and_reaches_the_router(cluster):
    data = unique()
    cluster.cli("secret", "set", data, "key=sesame")
    cluster.cli("config", "set", data, "key=teal")
    inputs = f"INPUTS=/secrets/default/{data}/key /configs/default/{data}/key"
    flags = ("--secret", data, "--config", data, "--env", inputs)
    name = cluster.deploy(FUNCTION, "--runtime", add_environment(cluster), *flags)

    facts = cluster.get(f"/{name}/first").json()
    assert facts["code"] == "/userfunc/deployarchive"
    assert (facts["inputs"], facts["ours"]) == (["sesame", "teal"], [])
    assert cluster.get(f"/{name}/ask").json() == [200, 200]
    wait_for_log(cluster, name, f"saw /{name}/first")


def test_a_deleted_pod_finishes_its_call_and_a_crashed_image_is_replaced(cluster):
    name = cluster.deploy(FUNCTION, "--runtime", add_environment(cluster, INPUTS=""))
    (pod,) = wait_until(lambda: cluster.release.function_pods(f"kaon/function={name}"))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(cluster.get, f"/{name}/slow")
        wait_for_log(cluster, name, "/slow")
        cluster.delete_pod(pod)
        assert slow.result().json()["pod"] == pod["metadata"]["name"]

    second = cluster.get(f"/{name}").json()["pod"]
    assert cluster.post(f"/{name}/crash").status == 502
    # The runtime speaks for itself if the kubelet is slow to.
    wait_for_log(cluster, name, "the container sidecar ended with status 3|no longer listens")
    assert cluster.get(f"/{name}").json()["pod"] != second


def test_a_refused_load_gives_its_cause(cluster):
    name, source = unique(), cluster.write({"main.py": "raise ValueError('no database')"})
    words = ("deploy", source, "--name", name, "--runtime", add_environment(cluster))
    assert "it answered 500: no database" in cluster.cli(*words, check=False).stderr
    wait_for_log(cluster, name, "cannot load: no database")


def test_a_builder_image_makes_the_package(cluster):
    runtime = add_environment(cluster)
    step = {"command": ["sh", "{runtime}/fission-build/run"]}
    build = {"image": cluster.release.image("debian"), "compile": step}
    assert cluster.api("PATCH", f"runtimes/{runtime}", {"spec": {"build": build}}).status == 200
    files = {"make.sh": 'echo "def main(call): return __file__" >"$DEPLOY_PKG"', "notes": ""}
    command = "FISSION_BUILD_COMMAND=sh make.sh"
    name = cluster.deploy(files, "--runtime", runtime, "--build-env", command)
    assert cluster.get(f"/{name}").json() == "/userfunc/deployarchive"
