"""Leases, fences and the other ways of a cluster's controller, on SQLite."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from api_support import data, new_space, refused, write
from controllers import Controller, new_host
from harness import scaled, unique, wait_until

STORE, QUEUE = "sqlite:store.db", "sqlite:queue.db"


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    controller = Controller(tmp_path_factory.mktemp("controller"), STORE, QUEUE)
    try:
        yield controller.await_ready()
    finally:
        controller.end()


def take(controller, name, holder, ttl_ms=60_000, **more):
    body = {"holder": holder, "ttlMs": ttl_ms, **more}
    return controller.as_role("PUT", f"/v1/leases/{name}", body)


def test_a_lease_has_one_holder_and_each_gets_a_higher_fence(controller):
    name = unique()
    path = f"/v1/leases/{name}"
    refused(controller.api("GET", path), 404, name)
    first = take(controller, name, "a", address="10.0.0.7:8092").json()
    assert first == {"holder": "a", "address": "10.0.0.7:8092", "fence": first["fence"]}
    assert take(controller, name, "a", address="10.0.0.7:8092").json() == first
    assert first.items() <= refused(take(controller, name, "b"), 409).items()

    assert controller.as_role("DELETE", path + "?holder=b").status == 204
    assert controller.read(path) == first
    assert controller.as_role("DELETE", path + "?holder=a").status == 204
    assert take(controller, name, "b").json()["fence"] > first["fence"]


@pytest.mark.parametrize(
    "body", [{"ttlMs": 1}, {"holder": "a"}, {"holder": "a", "ttlMs": 1, "address": 1}]
)
def test_a_bad_claim_is_refused(controller, body):
    refused(controller.as_role("PUT", "/v1/leases/x", body), 422)


def test_a_fenced_write_fails_once_the_lease_has_lapsed(controller):
    name, path = unique(), new_space() + "/configs/c"
    fence = {"Kaon-Fence": f"{name}/{take(controller, name, 'a').json()['fence']}"}
    assert controller.as_role("PUT", path, data(by="a"), fence).status == 201

    take(controller, name, "a", ttl_ms=1)
    wait_until(lambda: take(controller, name, "b").status == 200)
    refused(controller.as_role("PUT", path, data(by="late"), fence), 412, name)
    refused(controller.as_role("DELETE", path, None, fence), 412)
    assert controller.as_role("GET", path, None, fence).json()["spec"]["data"] == {"by": "a"}
    refused(controller.as_role("PUT", path, data(), {"Kaon-Fence": name}), 400, "Kaon-Fence")


@contextmanager
def answering(host, port, answer):
    """A stand-in for another role. Without answer, it sends the request's body back."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer or self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

    with HTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield
        finally:
            server.shutdown()


def test_status_finds_the_executor_by_its_lease_and_prints_its_problems(controller):
    said = controller.cli("status").stdout
    assert 'none holds the lease "executor"' in said
    assert f"{controller.name} leads" in said
    assert "server's output" not in said

    host = new_host()
    with answering(host, 8092, json.dumps({"problems": ["no such image"]}).encode()):
        take(controller, "executor", "e", address=f"{host}:8092")
        report = json.loads(controller.cli("status", "-o", "json").stdout)
    assert report["problems"] == ["no such image"]


def test_status_names_the_value_that_enables_a_trigger_type(controller):
    namespace = unique("ns")
    spec = {"type": "cron", "config": {"schedule": "@daily"}, "functions": ["f"]}
    write(controller, "PUT", f"/v1/namespaces/{namespace}/triggers/t", {"spec": spec})
    wait_until(lambda: controller.read("/v1/members")["complete"])
    assert "triggers.cron.enabled" in controller.cli("status", "t", "-n", namespace).stdout
    controller.as_role("GET", "/v1/objects?limit=1&member=trigger-cron")
    assert "triggers.cron.enabled" not in controller.cli("status", "t", "-n", namespace).stdout


def test_a_call_waits_while_no_router_takes_its_connection(controller):
    body = b"x" * 20_000
    with ThreadPoolExecutor() as pool:
        call = pool.submit(controller.api, "POST", new_space() + "/functions/f/invoke", body)
        with pytest.raises(TimeoutError):
            call.result(0.2)
        with answering(controller.host, 8081, None):
            assert call.result(scaled(10)).body == body


def test_a_patch_on_a_runtime_lasts_as_long_as_its_setting(tmp_path):
    def comes_to_be_patched(settings, patched):
        def holds():
            image = controller.read("/v1/namespaces/default/runtimes/python")["spec"]["run"][
                "image"
            ]
            return (image == "example.com/python") == patched

        controller = Controller(tmp_path, STORE, QUEUE, settings)
        try:
            # It is ready before it leads, and only the leader changes what is stored.
            controller.await_ready()
            wait_until(holds, 30)
            lease = f"/v1/leases/controller?holder={controller.name}"
            wait_until(lambda: controller.as_role("DELETE", lease).status == 204)
        finally:
            controller.end()

    comes_to_be_patched({}, False)
    comes_to_be_patched({"runtimes": {"python": {"run": {"image": "example.com/python"}}}}, True)
    comes_to_be_patched({}, False)

    broken = Controller(tmp_path, STORE, QUEUE, {"runtimes": {"python": {"rnu": {}}}})
    assert broken.process.wait(scaled(10)) == 1
    assert "runtimes.python" in broken.log()
