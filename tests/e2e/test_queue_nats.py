"""The built-in queue, kept in NATS JetStream."""

import shutil
from contextlib import ExitStack, closing

import pytest

from api_support import settled
from brokers.base import free_port, make_certificate
from brokers.nats import Nats
from harness import Server, unique, wait_until
from queue_support import Office, bodies, numbers

pytestmark = pytest.mark.broker

FAILURE = {"attempts": 1, "error": "no", "response": {"status": 500, "body": "broken"}}


@pytest.fixture(scope="module")
def nats():
    with Nats() as broker:
        yield broker


def on(address, rest=""):
    return ["--queue", f"nats://{address}/{unique('queue')}{rest}"]


def attempt(office, body=b"", **headers):
    return office.api("POST", "topics/news/events", body, **headers)


def publish_surely(office, text):
    wait_until(lambda: attempt(office, text, Idempotency_Key=text).status == 202, 60, "the queue")


def test_all_of_the_queue_outlasts_the_server_and_its_files(start_server, nats, tmp_path):
    server = start_server(args=on(nats.address), env={"TMPDIR": str(tmp_path)})
    with closing(Office(server)) as office:
        office.function("f")
        settled(server, f"{office.space}/functions/f")
        office.trigger()
        office.publish_many("ab")
        office.publish(b"nobody's", "other", Idempotency_Key="once")
        a, b = office.carrier().take(2)
        office.settle([a], dead=True, outcome=FAILURE)
        record = {"time": "2030-01-01T00:00:00.000Z", "outcome": "skipped"}
        office.send("triggers/t/history", {"items": [record]})
        finished = office.send("functions/f/invoke", Prefer="respond-async")
        office.read(f"results/{finished['result']}?wait=20s")
        delayed = office.send("functions/f/invoke", Prefer="respond-async", Kaon_Delay="1s")
        letters = office.await_dead_letters(1)
        server.kill()

        assert not list(server.data.glob("queue.db*")) and not list(tmp_path.glob("kaon-index-*"))
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        nats.restart()
        server.start()

        # These two make no queue where there is none, and must find this one.
        own = {"namespace": office.namespace, "trigger": "t", "function": "f"}
        counts = server.read("/v1/dead-letters/counts")["items"]
        assert counts == [{**own, "count": 1, "latest": letters[0]["time"]}]
        assert server.read("/v1/dead-letters?newestFirst=true")["items"] == [letters[0] | own]

        assert office.carrier().take() == [b]
        assert office.dead_letters() == letters
        assert record in office.read("triggers/t/history")["items"]
        assert office.topics()["other"]["unclaimed"] == 1
        assert office.publish(b"again", "other", Idempotency_Key="once")["duplicate"]
        for call in (finished, delayed):
            assert office.read(f"results/{call['result']}?wait=20s")["response"]["body"] == "hello"


def test_the_queue_says_why_it_is_away_and_comes_back(start_server, nats):
    nats.kill()
    try:
        server = start_server(args=on(nats.address))
        with closing(Office(server)) as office:
            office.trigger()
            for text in "ab":
                reply = attempt(office)
                assert reply.status == 503 and nats.address in reply.json()["detail"]
                nats.start()
                publish_surely(office, text)
                nats.kill()
            nats.start()
            publish_surely(office, "c")
            assert bodies(office.carrier().take(3)) == list("abc")
    finally:
        nats.restart()


def test_tls_and_a_login(start_server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    files = f'cert_file: "{certificate}", key_file: "{key}", ca_file: "{certificate}"'
    login = tmp_path / "login"
    login.write_text("kaon:wrong")
    publish = '["_KAON.QUEUE.*", "$JS.API.STREAM.>", "$JS.API.CONSUMER.>", "$JS.FC.>"]'
    permissions = f'permissions: {{publish: {publish}, subscribe: "_INBOX.>"}}'
    users = f'authorization {{users: [{{user: kaon, password: "a:b", {permissions}}}]}}'

    with Nats(f"tls {{{files}, verify: true, timeout: 20}}\n{users}") as secured:
        options = f"?ca={certificate}&cert={certificate}&key={key}&credentials={login}"
        office = Office(start_server(args=on(secured.address, options)))
        wait_until(lambda: "Authorization" in attempt(office).json()["detail"])
        login.write_bytes(b"\xef\xbb\xbfkaon:a:b\r\n")
        publish_surely(office, "a")


def refusal_to_serve(server):
    with pytest.raises(AssertionError, match="the server ended"):
        server.start()
    server.kill()
    return server.log()


def test_a_build_without_the_module_does_not_start():
    with closing(Server(args=on("127.0.0.1:1"))) as server:
        (server.copy_programs() / "kaon-queue-nats.so").unlink()
        assert "kaon-queue-nats.so is missing" in refusal_to_serve(server)


@pytest.mark.parametrize(
    ("url", "fault"), [("nat://a:1", "must start with nats://"), ("nats://a", "is not HOST:PORT")]
)
def test_a_bad_url_stops_the_server(url, fault):
    with closing(Server(args=["--queue", url])) as server:
        assert fault in refusal_to_serve(server)


def test_three_replicas_lose_their_leader(start_server):
    ports = [free_port() for _ in range(3)]
    routes = ", ".join(f"nats://127.0.0.1:{port}" for port in ports)
    with ExitStack() as stack:
        members = {}
        for port in ports:
            cluster = f"cluster {{name: test, listen: 127.0.0.1:{port}, routes: [{routes}]}}"
            members[f"n{port}"] = stack.enter_context(Nats(f"server_name: n{port}\n{cluster}"))
        addresses = ",".join(member.address for member in members.values())
        server = start_server(args=["--queue", f"nats://{addresses}?replicas=3"])
        office = stack.enter_context(closing(Office(server)))
        office.trigger(delivery={"concurrency": 100})

        for text in numbers(40):
            publish_surely(office, text)
            if text == "20":
                member = next(iter(members.values()))
                info = member.run(member.jetstream.stream_info("kaon-queue"))
                assert info.config.num_replicas == 3
                members[info.cluster.leader].kill()
        server.kill()
        server.start()
        publish_surely(office, "40")
        assert office.topics()["news"]["queued"] == 41
        assert bodies(office.carrier().take(41)) == numbers(41)
