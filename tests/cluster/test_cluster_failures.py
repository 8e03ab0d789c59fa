"""What callers notice when a part of the platform goes away under load: nothing."""

import errno
import itertools
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import lab
from harness import connect, scaled, unique, wait_until

pytestmark = pytest.mark.disruptive

ECHO = """
    import socket, time

    def handler(event, context):
        time.sleep(float(event.query.get("sleep", 0)))
        return context.response(event.body or b"-", 200, {"Pod": socket.gethostname()})
"""
LARGE = b"x" * 200_000


def was_sent_to_no_pod(error, services):
    """The kernel can miss kube-proxy's rules for a Service while they change. It then looks for the
    Service's address itself, and keeps a record that shows so."""
    if getattr(error, "errno", None) != errno.EHOSTUNREACH:
        return False
    table = Path("/proc/net/nf_conntrack").read_text()
    untranslated = re.findall(r"SYN_SENT .*\[UNREPLIED\] src=(\S+)", table)
    return any(service.split(":")[0] in untranslated for service in services)


class Traffic:
    """Callers of every kind. Each notes what went wrong, and none ever tries a call again."""

    def __init__(self, cluster, warm, cold):
        self.cluster, self.warm, self.cold = cluster, warm, cold
        self.done, self.failures, self.results = Counter(), [], []
        self.stop = threading.Event()
        self.config, self.numbers = unique("config"), itertools.count()
        self.kept = connect(cluster.listen, 60)
        self.kinds = [self.plain, self.slow, self.large, self.keeping, self.starting]
        self.kinds += [self.through_api, self.queued, self.writing]

    def plain(self):
        return self.cluster.get(f"/{self.warm}").status == 200

    def slow(self):
        return self.cluster.get(f"/{self.warm}?sleep=0.7").status == 200

    def large(self):
        return self.cluster.post(f"/{self.warm}", LARGE).body == LARGE

    def keeping(self):
        try:
            self.kept.request("POST", f"/{self.warm}", b"kept")
        except OSError:
            self.kept.close()
            raise
        return self.kept.getresponse().read() == b"kept"

    def starting(self):
        time.sleep(0.3)
        return self.cluster.get(f"/{self.cold}").status == 200

    def through_api(self):
        return self.cluster.api("POST", f"functions/{self.warm}/invoke", "api").text == "api"

    def queued(self):
        headers = {"Prefer": "respond-async"}
        reply = self.cluster.api("POST", f"functions/{self.warm}/invoke", "later", headers=headers)
        self.results.append(reply.headers["Location"])
        time.sleep(0.1)
        return reply.status == 202

    def writing(self):
        data = {"number": str(next(self.numbers))}
        reply = self.cluster.api("PUT", f"configs/{self.config}", {"spec": {"data": data}})
        time.sleep(0.1)
        return reply.status in (200, 201)

    def repeat(self, kind):
        deadline = time.monotonic() + scaled(240)
        while not self.stop.wait(0.02) and time.monotonic() < deadline:
            try:
                assert kind(), "a wrong answer"
            except (AssertionError, OSError) as error:
                if not was_sent_to_no_pod(error, (self.cluster.listen, self.cluster.api_address)):
                    self.failures.append(f"{time.strftime('%T')} {kind.__name__}: {error!r}")
            self.done[kind.__name__] += 1

    def await_progress(self):
        before = self.done.copy()
        names = [kind.__name__ for kind in self.kinds]
        wait_until(lambda: all(self.done[n] >= before[n] + 2 for n in names), 60, "more calls")


@pytest.fixture(scope="module")
def functions(shared_cluster):
    warm = shared_cluster.deploy(ECHO, "--min", 2, "--max", 4)
    return warm, shared_cluster.deploy(ECHO, "--idle", "100ms")


@contextmanager
def under_load(cluster, functions):
    traffic = Traffic(cluster, *functions)
    with ExitStack() as stack:
        stack.callback(traffic.kept.close)
        callers = stack.enter_context(ThreadPoolExecutor(len(traffic.kinds)))
        stack.callback(traffic.stop.set)
        running = [callers.submit(traffic.repeat, kind) for kind in traffic.kinds]
        traffic.await_progress()
        yield
        cluster.release.wait_until_ready()
        traffic.await_progress()
    for caller in running:
        caller.result()
    assert traffic.failures == []
    for place in traffic.results:
        assert cluster.read(f"{place}?wait=25s")["response"]["body"] == "later"


def await_end(pod):
    path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
    wait_until(lambda: not lab.api("GET", path), 90, f"{path} to go", pause=0.2)


def leader(cluster, role):
    holder = cluster.read(f"/v1/leases/{role}")["holder"]
    return next(p for p in cluster.release.pods(role) if holder.startswith(p["metadata"]["name"]))


@pytest.mark.parametrize("role", ["router", "controller", "executor"])
def test_deleting_one_of_two_fails_no_call(cluster, functions, role):
    pods = cluster.release.pods(role)
    assert len(pods) == 2
    victim = pods[0] if role == "router" else leader(cluster, role)

    with under_load(cluster, functions):
        cluster.delete_pod(victim)
        await_end(victim)


def test_an_upgrade_to_another_image_fails_no_call(cluster, functions):
    repository = unique("kaon")
    lab.run(lab.PROGRAM, "import", f"{repository}:next", lab.IMAGES / "kaon.tar")
    roles = ("router", "controller", "executor", "builder")
    old = [pod for role in roles for pod in cluster.release.pods(role)]

    with under_load(cluster, functions):
        cluster.release.upgrade("--set", f"image.repository={repository},image.tag=next")
        for pod in old:
            await_end(pod)


def test_a_pod_that_is_killed_fails_only_the_call_that_it_was_running(cluster):
    name = cluster.deploy(ECHO, "--max", 1)
    [pod] = wait_until(lambda: cluster.release.function_pods(f"kaon/function={name}"))
    with ThreadPoolExecutor() as callers:
        running = callers.submit(cluster.get, f"/{name}?sleep=25")
        wait_until(lambda: cluster.activity(name)["active"] == 1)
        waiting = [callers.submit(cluster.post, f"/{name}", body) for body in (b"a", LARGE) * 2]
        wait_until(lambda: cluster.activity(name)["waiting"] == len(waiting))

        cluster.delete_pod(pod, grace=0)

        assert (running.result().status, running.result().headers["Kaon-Error"]) == (502, "crashed")
        assert [call.result().body for call in waiting] == [b"a", LARGE] * 2
        assert pod["metadata"]["name"] not in {call.result().headers["Pod"] for call in waiting}


def all_are_well(status):
    """The Service picks a controller for each connection, and each finds etcd again by itself."""
    return all(status().returncode == 0 for _ in range(10))


def test_warm_functions_answer_while_etcd_is_down_and_status_says_why(cluster, functions):
    warm, _ = functions
    [member] = cluster.release.pods("etcd")
    etcd = f"statefulset/{cluster.release.name}-etcd"

    def status():
        assert cluster.get(f"/{warm}").status == 200
        return cluster.cli("status", check=False)

    cluster.kubectl("scale", etcd, "--replicas=0")
    try:
        await_end(member)
        report = status()
        assert report.returncode == 1
        assert "etcd" in report.stdout + report.stderr
        assert {cluster.get(f"/{warm}").status for _ in range(50)} == {200}
    finally:
        cluster.kubectl("scale", etcd, "--replicas=1")
        wait_until(lambda: all_are_well(status), 90, "etcd to be back", pause=0.3)
