"""Two controllers on one etcd, one NATS and one volume."""

import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from api_support import data, function, new_space, refused, write
from brokers.etcd import Etcd
from brokers.nats import Nats
from controllers import ROLE_TOKEN, Controller
from harness import connect, scaled, unique, wait_until

pytestmark = pytest.mark.broker

ASYNC = {"Prefer": "respond-async"}


@pytest.fixture(scope="module")
def etcd():
    with Etcd() as etcd:
        yield etcd


@pytest.fixture(scope="module")
def nats():
    with Nats() as nats:
        yield nats


@pytest.fixture
def start(etcd, nats, tmp_path):
    """Starts a controller. The first leads."""
    name = unique("kaon")
    with ExitStack() as stack:

        def start(**options):
            queue = f"nats://{nats.address}/{name}"
            controller = Controller(tmp_path, etcd.url(name), queue, **options)
            stack.callback(controller.end)
            return controller

        yield start


@contextmanager
def lines(controller, path):
    with closing(connect(controller.api_address)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {ROLE_TOKEN}"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        yield (json.loads(line) for line in response if line.strip())


def add_log(controller, uid, text):
    record = {"function": uid, "revision": 1, "time": "2030-01-01T00:00:00.000Z", "text": text}
    return controller.as_role("POST", "/v1/logs", json.dumps(record) + "\n")


def logged(controller, path):
    with lines(controller, path + "/logs") as records:
        return [record["text"] for record in records]


def waiting_in(controller, space):
    (topic,) = controller.read(space + "/topics")["items"]
    return topic["unclaimed"]


def test_a_browser_signs_in_and_out_at_either(start):
    one, other = start().await_ready(), start().await_ready()
    ticket = one.api("POST", "/v1/tickets").json()["ticket"]
    session = other.api("POST", "/v1/sessions", token=ticket).json()["token"]
    refused(one.api("POST", "/v1/sessions", token=ticket), 401, "has been used")
    assert one.api("GET", "/v1/identity", token=session).status == 200
    assert one.api("DELETE", "/v1/sessions/current", token=session).status == 204
    wait_until(lambda: other.api("GET", "/v1/identity", token=session).status == 401)


def test_either_serves_the_queue_the_logs_and_syncs(start):
    leader, other = start().await_ready(), start().await_ready()
    space = new_space()
    for writer, caller in [(other, leader), (leader, other)] * 5:
        path = f"{space}/functions/{unique()}"
        uid = write(writer, "PUT", path, function())["metadata"]["uid"]
        queued = caller.api("POST", path + "/invoke", b"x", ASYNC)
        assert queued.status == 202, queued
        assert writer.api("GET", queued.headers["Location"]).json()["state"] == "pending"
        assert add_log(writer, uid, "hello").status == 204
        assert logged(caller, path) == ["hello"]

    for watched, told in (other, leader), (leader, other):
        watch = "/v1/objects?kinds=configs&watch=true&member=router-a"
        write(told, "PUT", f"{space}/configs/{unique()}", data())
        wait_until(lambda: leader.read("/v1/members")["complete"])
        with lines(watched, watch) as events, ThreadPoolExecutor() as pool:
            sync = pool.submit(other.api, "POST", "/v1/sync")
            asked = next(event for event in events if "sync" in event)
            with pytest.raises(TimeoutError):
                sync.result(0.2)
            told.as_role("POST", "/v1/members/router-a/ack", {"sync": asked["sync"]})
            assert sync.result(scaled(10)).status == 204


def test_usage_counts_once_and_passes_to_the_next_leader(start):
    leader, other = start().await_ready(), start().await_ready()
    space = new_space()
    names = [f"f{number}" for number in range(201)]  # more than one piece of the list
    made = [write(leader, "PUT", f"{space}/functions/{name}", function()) for name in names]
    subjects = [[each["metadata"][key] for key in ("uid", "namespace", "name")] for each in made]
    subjects.append(["no-such-uid", "default", "deleted"])
    figures = [str(int(time.time() * 1000)), "", "7", *["0"] * 24]
    rows = "".join("\t".join(subject + figures) + "\n" for subject in subjects)
    for batch, controller in (1, other), (1, leader), (2, other):
        assert controller.as_role("POST", f"/v1/usage?batch={batch}", rows).status == 204
    wait_until(lambda: [item["name"] for item in other.read("/v1/usage")["items"]] == names)

    assert leader.end(signal.SIGTERM) == 0
    assert other.read(f"{space}/functions/f0/usage")["total"]["calls"] == 14


def test_a_stream_ends_when_its_client_says_no_more(start):
    """That is the last that is heard of a deleted pod."""
    leader, other = start().await_ready(), start().await_ready()
    for controller in leader, other:
        for path in "/v1/queue?carrier=queue", "/v1/objects?watch=true&member=gone":
            with socket.create_connection((controller.host, 8090), scaled(5)) as client:
                head = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ROLE_TOKEN}"
                client.sendall(head.encode() + b"\r\n\r\n")
                assert client.recv(4096).startswith(b"HTTP/1.1 200")
                client.shutdown(socket.SHUT_WR)
                with suppress(ConnectionResetError):
                    while client.recv(4096):
                        pass
    wait_until(lambda: leader.read("/v1/members")["items"] == [])


@contextmanager
def load(controllers, space, uid):
    """Works through each controller until it is dropped. Gives what was accepted."""
    accepted, over = [], threading.Event()

    def work(controller):
        steps = {
            "write": lambda n: controller.api("PUT", f"{space}/configs/c", data(n=n)),
            "publish": lambda n: controller.api("POST", space + "/topics/t/events", n),
            "call": lambda n: controller.api("POST", space + "/functions/f/invoke", n, ASYNC),
            "log": lambda n: add_log(controller, uid, n),
            "read": lambda _: controller.api("GET", space + "/dead-letters"),
        }
        while not over.wait(0.005) and not controller.is_dropped:
            for name, step in steps.items():
                reply = step(text := unique())
                assert reply.status < 300, (name, reply)
                accepted.append((name, text))

    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work, controller) for controller in controllers * 2]
        try:
            yield accepted
        finally:
            over.set()
        for worker in workers:
            worker.result()


def await_more(accepted):
    count = len(accepted)
    wait_until(lambda: len(accepted) > count + 30, 20, "requests to succeed")


def test_a_handover_under_load_fails_nothing(start):
    old = start().await_ready()
    new = start(settings={"runtimes": {"python": {"run": {"image": "new"}}}}).await_ready()
    space, runtime = new_space(), "/v1/namespaces/default/runtimes/python"
    uid = write(old, "PUT", space + "/functions/f", function())["metadata"]["uid"]
    assert new.read(runtime)["spec"]["run"].get("image") != "new"
    result = old.api("POST", space + "/functions/f/invoke", b"", ASYNC).headers["Location"]

    with (
        ThreadPoolExecutor() as pool,
        lines(old, space + "/secrets?watch=true") as watch,
        lines(new, "/v1/objects?kinds=secrets&watch=true&member=m") as relayed,
        load([old, new], space, uid) as accepted,
    ):
        await_more(accepted)
        old.process.terminate()
        await_more(accepted)
        old.is_dropped = True
        awaited = [pool.submit(each.api, "GET", result + "?wait=3s") for each in (old, new)]
        assert list(watch) == list(relayed) == []
        await_more(accepted)
        assert [each.result().status for each in awaited] == [202, 202]
        assert old.process.wait(scaled(20)) == 0

    assert new.read("/v1/server")["leader"] == new.name
    assert waiting_in(new, space) == sum(name == "publish" for name, _ in accepted)
    texts = sorted(text for name, text in accepted if name == "log")
    assert sorted(logged(new, space + "/functions/f")) == texts
    assert new.read(runtime)["spec"]["run"]["image"] == "new"


def test_requests_wait_for_the_successor_of_a_killed_leader(start):
    old, new = start().await_ready(), start().await_ready()
    space = new_space()
    assert new.api("POST", space + "/topics/t/events", b"before").status == 202
    old.end(signal.SIGKILL)
    assert new.api("POST", space + "/topics/t/events", b"after").status == 202
    assert waiting_in(new, space) == 2


def test_a_leader_whose_lease_has_passed_on_exits(start):
    old, new = start().await_ready(), start().await_ready()
    old.process.send_signal(signal.SIGSTOP)
    new.as_role("DELETE", f"/v1/leases/controller?holder={old.name}")
    wait_until(lambda: new.read("/v1/server").get("leader") == new.name)
    old.process.send_signal(signal.SIGCONT)
    assert old.process.wait(scaled(10)) == 1
    assert new.api("POST", new_space() + "/topics/t/events", b"").status == 202


def test_a_leader_whose_lease_only_lapsed_goes_on(start):
    leader = start().await_ready()
    path = "/v1/leases/controller"
    fence = leader.read(path)["fence"]
    leader.as_role("DELETE", f"{path}?holder={leader.name}")
    wait_until(lambda: leader.api("GET", path).json().get("fence", 0) > fence)
    assert leader.api("POST", new_space() + "/topics/t/events", b"").status == 202
    assert "taken over" not in leader.log()


def test_outages_are_waited_out_and_show_in_status(start, etcd, nats):
    leader = start().await_ready()
    events = new_space() + "/topics/t/events"
    nats.kill()
    try:
        status = leader.cli("status")
    finally:
        nats.start()
    assert (status.returncode, status.stderr) == (1, "")
    assert "the queue is not answering" in status.stdout
    assert nats.address in status.stdout

    etcd.members[0].kill()
    try:
        late = start()
        wait_until(lambda: (reply := late.readiness()) and b"etcd" in reply.body, 30)
        refused(late.api("GET", "/v1/objects"), 503, "etcd")
        assert leader.readiness().status == 200
        for controller in leader, late:
            status = controller.cli("status", "-o", "json")
            assert status.returncode == 1
            assert "etcd" in json.loads(status.stdout)["problems"][0]
    finally:
        etcd.start()
    late.await_ready()
    wait_until(lambda: late.api("POST", events, b"").status == 202, 30)
    assert leader.process.poll() is None


def test_keys_are_rotated_by_way_of_the_releases_secret(start, tmp_path):
    first = start()
    first.await_ready()
    write(first, "PUT", "/v1/namespaces/default/secrets/db", data(password="sesame"))
    refused(first.api("POST", "/v1/keys/rotate?key=secrets"), 409, "secrets.other.key")
    first.end(signal.SIGTERM)

    key = tmp_path / "secrets/secrets.key"
    other = key.rename(key.with_suffix(".other.key"))
    key.write_bytes(bytes(range(32)))
    second = start()
    second.await_ready()
    assert second.api("POST", "/v1/keys/rotate").json()["rewritten"] == 1
    assert second.api("POST", "/v1/gc").json()["revisions"] == 0
    second.end(signal.SIGTERM)

    other.unlink()
    third = start()
    third.await_ready()
    patched = write(third, "PATCH", "/v1/namespaces/default/secrets/db", data(user="me"))
    assert patched["status"]["keys"] == ["password", "user"]
