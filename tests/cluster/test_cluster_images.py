"""Functions that are ready-made images. Python's stand-in gets a server as its command."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import unique, wait_until

SERVER = """
import http.client, http.server, json, os, socket, time

secrets = {}
for folder, _, names in os.walk("/secrets"):
    secrets.update({name: open(f"{folder}/{name}").read() for name in names})

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        print("saw", self.path, flush=True)
        time.sleep(4 if "slow" in self.path else 0)
        if "greedy" in self.path:
            b"x" * (200 << 20)
        facts = {
            "pod": socket.gethostname(),
            "uid": os.getuid(),
            "token": os.path.exists("/var/run/secrets/kubernetes.io"),
            "tmp": os.access("/tmp", os.W_OK),
            "env": dict(os.environ),
            "secrets": secrets,
        }
        body = json.dumps(facts).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

port = int(os.environ.get("LISTEN", os.environ["PORT"]))
http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


def deploy(cluster, *flags, program=SERVER, image=None, check=True):
    name, image = unique(), image or cluster.release.image("python")
    words = ("--image", image, "--command=python3", "--arg=-c", f"--arg={program}", *flags)
    return name, cluster.cli("deploy", "--name", name, "--route", f"/{name}", *words, check=check)


def facts(cluster, name, path=""):
    reply = cluster.get(f"/{name}{path}")
    assert reply.status == 200, reply
    return json.loads(reply.body)


def pods_of(cluster, name):
    return cluster.release.function_pods(f"kaon/function={name}")


def wait_for_log(cluster, name, text):
    wait_until(lambda: text in cluster.cli("logs", name).stdout, 15, text, pause=0.2)


def test_an_image_is_confined_furnished_logged_and_scaled_to_zero(cluster):
    secret = unique()
    cluster.cli("secret", "set", secret, "password=hunter2")
    flags = ("--port", "80", "--secret", secret, "--env", "TEXT=$(PORT) $$", "--memory", "64Mi")
    name, _ = deploy(cluster, *flags, "--cpu", "500m")

    first = facts(cluster, name, "/first")
    assert (first["uid"], first["token"], first["tmp"]) == (65533, False, True)
    assert first["secrets"] == {"password": "hunter2"}
    assert (first["env"]["PORT"], first["env"]["TEXT"]) == ("80", "$(PORT) $$")
    (pod,) = (pod for pod in pods_of(cluster, name) if pod["metadata"]["name"] == first["pod"])
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "500m", "memory": "64Mi"}
    wait_for_log(cluster, name, f"saw /{name}/first")

    cluster.cli("deploy", "--name", name, "--idle", "1s")
    wait_until(lambda: not pods_of(cluster, name), 30, "its pods to go", pause=0.2)
    assert facts(cluster, name)["pod"] != first["pod"]


def test_a_deleted_pod_finishes_its_call_and_a_greedy_one_is_named(cluster):
    name, _ = deploy(cluster, "--memory", "64Mi")
    pod = facts(cluster, name)["pod"]
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(facts, cluster, name, "/slow")
        wait_for_log(cluster, name, "/slow")
        (found,) = (one for one in pods_of(cluster, name) if one["metadata"]["name"] == pod)
        cluster.delete_pod(found)
        assert slow.result()["pod"] == pod
    assert facts(cluster, name)["pod"] != pod

    assert cluster.get(f"/{name}/greedy").status >= 500
    wait_for_log(cluster, name, "ran out of memory: its limit is 64Mi")


def test_a_function_turns_to_code_and_is_rolled_back(cluster):
    name, _ = deploy(cluster)
    source = cluster.write({"main.py": "def handler(event, context):\n    return {'code': True}"})
    cluster.cli("deploy", source, "--name", name)
    assert facts(cluster, name) == {"code": True}
    cluster.cli("rollback", name)
    assert facts(cluster, name)["env"]["KAON_REVISION"] == "3"


FAULTS = {
    "missing": ((), {"image": "localhost:1/missing:1"}, "the image localhost:1/missing:1 cannot"),
    "crash": ((), {"program": "exit('no database')"}, "status 1 while loading\n"),
    "port": (("--env", "LISTEN=3000", "--load-timeout", "3s"), {}, "so try --port 3000"),
    "memory": (("--memory", "32Mi"), {"program": "b'x' * (99 << 20)"}, "ran out of memory"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_start_gives_its_cause(cluster, fault):
    flags, options, cause = FAULTS[fault]
    name, result = deploy(cluster, *flags, **options, check=False)
    assert result.returncode == 1
    assert cause in result.stderr
    assert cause.strip() in cluster.cli("status", name, check=False).stdout
    if fault == "crash":
        assert "no database" in result.stderr
        wait_until(
            lambda: any(e["text"] == "no database" for e in cluster.logs(name)), 15, "its log"
        )


@pytest.mark.disruptive
def test_a_successor_adopts_the_pod_and_resumes_its_log(cluster):
    name, _ = deploy(cluster)
    pod = facts(cluster, name, "/before")["pod"]
    wait_for_log(cluster, name, "/before")
    for executor in cluster.release.pods("executor"):
        cluster.delete_pod(executor)
    cluster.release.wait_until_ready()

    assert facts(cluster, name, "/after")["pod"] == pod
    wait_for_log(cluster, name, "/after")
    assert cluster.cli("logs", name).stdout.count(f"saw /{name}/before") == 1
