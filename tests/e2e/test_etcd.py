"""`kaon serve --store etcd://...` against real members, which fail."""

import base64
import http.server
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from api_support import HELLO, data, function, new_space, refused, stream, trigger, version, write
from brokers.base import free_port, make_certificate
from brokers.etcd import Etcd
from controllers import Controller
from harness import Server, request, unique, wait_until

pytestmark = pytest.mark.broker


@pytest.fixture(scope="module")
def trio():
    with Etcd(3) as etcd:
        yield etcd


@pytest.fixture
def etcd(trio):
    trio.start()
    return trio


@contextmanager
def serving(url):
    server = Server(args=["--store", url])
    try:
        yield server.start()
    finally:
        print(server.log())
        server.close()


def changes_until(server, path, last):
    """Each change that a watch gives, up to the config of that name."""
    seen = []
    with stream(server, path) as records:
        for record in records:
            if record["object"]["metadata"]["name"] == last:
                return seen
            seen.append((int(version(record["object"])), record["object"]["spec"]["data"]["n"]))
    raise AssertionError("the watch ended")


def kill(member):
    member.kill()


def freeze(member):
    member.process.send_signal(signal.SIGSTOP)


@pytest.mark.parametrize("mishap", [kill, freeze])
def test_losing_the_leader_fails_no_write_and_watchers_see_each_once(etcd, mishap):
    leader = etcd.leader()
    acknowledged, stop = [], threading.Event()

    with serving(etcd.url(unique(), first=leader)) as server, ThreadPoolExecutor(8) as pool:
        configs = f"{new_space()}/configs"
        watch = f"{configs}?watch=true&resourceVersion={version(server.read(configs))}"

        def keep_writing(name):
            count = 0
            while not stop.is_set():
                count += 1
                stored = write(server, "PUT", f"{configs}/{name}", data(n=f"{name}-{count}"))
                assert stored["metadata"]["generation"] == count
                acknowledged.append((int(version(stored)), f"{name}-{count}"))

        def await_more_writes():
            enough = len(acknowledged) + 40
            wait_until(lambda: len(acknowledged) > enough or any(w.done() for w in writers), 30)

        watchers = [pool.submit(changes_until, server, watch, "end") for _ in range(3)]
        writers = [pool.submit(keep_writing, f"w{i}") for i in range(4)]
        try:
            await_more_writes()
            mishap(leader)
            await_more_writes()
        finally:
            stop.set()
            leader.kill()
        for writer in writers:
            writer.result()
        write(server, "PUT", f"{configs}/end", data(n=""))

        for watcher in watchers:
            assert watcher.result() == sorted(acknowledged)
        server.kill_role("controller")
        assert changes_until(server, watch, "end") == sorted(acknowledged)


def test_with_etcd_down_functions_answer_and_the_api_says_why(etcd):
    with serving(etcd.url(unique())) as server:
        name = server.deploy(HELLO)
        configs = f"{new_space()}/configs"
        assert server.get(f"/{name}").text == "hello"

        with stream(server, f"{configs}?watch=true") as records:
            for member in etcd.members:
                member.kill()
            causes = [f"{member.address}: cannot reach" for member in etcd.members]
            refused(server.api("GET", configs), 503, "etcd is unavailable", *causes)
            problem = refused(server.api("PUT", f"{configs}/lost", data(n="1")), 503, *causes)
            assert "may or may not" not in problem["detail"]
            status = server.cli("status", check=False)
            assert "etcd is unavailable" in status.stdout + status.stderr
            assert server.get(f"/{name}").text == "hello"

            etcd.start()
            wait_until(lambda: server.api("GET", configs).status == 200, 30, "the API")
            write(server, "PUT", f"{configs}/kept", data(n="1"))
            assert next(records)["object"]["metadata"]["name"] == "kept"
        server.deploy(HELLO.replace("hello", "again"), name=name)
        assert server.get(f"/{name}").text == "again"


@contextmanager
def listening(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def relay_to(member, answers):
    """Passes requests to the member, but hangs up unless answers(path, body, reply). It serves no
    watches."""

    class Relay(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v3/watch":
                return
            reply = request(member.address, "POST", self.path, body)
            if not answers(self.path, body, reply):
                return
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.body)

        def log_message(self, *_):
            pass

    return listening(Relay)


def test_a_learner_is_passed_over(etcd):
    class Learner(http.server.BaseHTTPRequestHandler):
        """Refuses as later releases do; 3.4 says that it is unavailable."""

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(400)
            self.end_headers()
            self.wfile.write(b'{"code": 9, "message": "etcdserver: rpc not supported for learner"}')

    with (
        listening(Learner) as learner,
        serving(f"etcd://{learner},{etcd.leader().address}/{unique()}") as server,
    ):
        assert server.api("PUT", f"{new_space()}/configs/x", data(n="1")).status == 201


def test_a_write_whose_answer_is_lost_is_applied_once(etcd):
    losses = []

    def answers(path, body, reply):
        return not (b"request_put" in body and losses and losses.pop())

    with (
        relay_to(etcd.leader(), answers) as relay,
        serving(f"etcd://{relay}/{unique()}") as server,
    ):
        path = f"{new_space()}/configs/once"
        losses += [True, True]
        reply = server.api("PUT", path, data(n="1"))
        assert (reply.status, losses) == (201, [])
        assert server.read(path) == reply.json()

        losses.append(True)
        assert server.api("DELETE", path).status == 200
        assert not losses


def test_a_lease_that_ends_before_its_key_is_written_is_asked_for_again(etcd, tmp_path):
    member, revoked = etcd.leader(), []

    def answers(path, body, reply):
        if path == "/v3/lease/grant" and json.loads(body)["TTL"] == 777 and not revoked:
            lease = {"ID": reply.json()["ID"]}
            revoked.append(request(member.address, "POST", "/v3/lease/revoke", lease))
        return True

    with relay_to(member, answers) as relay:
        controller = Controller(tmp_path, f"etcd://{relay}/{unique()}", "sqlite:queue.db")
        try:
            claim = {"holder": "a", "ttlMs": 777_000}
            reply = controller.await_ready().as_role("PUT", "/v1/leases/slow", claim)
        finally:
            controller.end()
    assert reply.status == 200, reply
    assert revoked


def test_the_largest_writes_fit_an_etcd_with_its_default_limits(etcd):
    with serving(etcd.url(unique()).replace("//", f"//127.0.0.1:{free_port()},")) as server:
        assert server.api("GET", "/readyz").status == 200, "the first endpoint is dead"
        space = new_space()
        noise = base64.b64encode(os.urandom(2**20 - 1)).decode()
        for plural in ("secrets", "configs"):
            write(server, "PUT", f"{space}/{plural}/full", {"spec": {"binaryData": {"k": noise}}})
        assert server.read(f"{space}/configs/full")["spec"]["binaryData"]["k"] == noise

        write(server, "PUT", f"{space}/functions/f", function())
        for i in range(70):
            route = trigger(path=f"/many/{i}") | {
                "metadata": {"annotations": {"kaon/route-of": "f"}}
            }
            write(server, "PUT", f"{space}/triggers/t{i}", route)
        write(server, "DELETE", f"{space}/functions/f")
        assert server.read(f"{space}/triggers")["items"] == []


def test_tls_with_a_client_certificate(tmp_path):
    certificate, key = make_certificate(tmp_path)
    files = f"?ca={certificate}&cert={certificate}&key={key}"
    with Etcd(tls=(certificate, key)) as etcd, serving(etcd.url() + files) as server:
        path = f"{new_space()}/configs"
        with stream(server, f"{path}?watch=true") as records:
            write(server, "PUT", f"{path}/a", data(n="1"))
            assert next(records)["type"] == "ADDED"
        assert any(name.startswith(b"/kaon/data/objects/configs/") for name in etcd.contents())

        def complaint(url):
            flags = ["--listen", "127.0.0.1:0", "--api", "127.0.0.1:0", "--store", url]
            result = server.cli("serve", "--data", server.home / unique(), *flags, check=False)
            assert result.returncode != 0
            assert etcd.members[0].address in result.stderr
            return result.stderr

        assert "client certificate" in complaint(f"{etcd.url()}?ca={certificate}")
        assert "etcds://" in complaint(etcd.url())
