"""Calls through the router, in each language: bodies, streams, queues and callers who leave."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness import scaled, wait_until
from wire import Wire, assert_problem, head

SOURCES = {
    "main.py": """
        import os, time

        calls = []

        def lines(count):
            for _ in range(count):
                yield f"{time.time()}\\n"
                time.sleep(1)

        def handler(event, context):
            action = event.path.rpartition("/")[2]
            if action == "echo":
                return event.body
            if action == "tags":
                return context.response(
                    event.query.getlist("tag"), 200, {"Set-Cookie": ["a=1", "b=2"]}
                )
            if action == "lines":
                return lines(int(event.query["count"]))
            if action == "exit":
                os._exit(1)
            if action == "history":
                return calls
            calls.append(event.query.get("name"))
            started = time.time()
            time.sleep(float(event.query.get("seconds", 0)))
            return {"revision": context.revision, "from": started, "to": time.time()}
    """,
    "index.js": """
        const { setTimeout: sleep } = require("node:timers/promises");
        const now = () => (performance.timeOrigin + performance.now()) / 1000;

        async function* lines(count) {
          for (let i = 0; i < count; i++) {
            yield `${now()}\\n`;
            await sleep(1000);
          }
        }

        exports.handler = async (event, context) => {
          const action = event.path.split("/").pop();
          if (action === "echo") return event.body;
          if (action === "tags") {
            return context.response(event.query.tag, 200, { "Set-Cookie": ["a=1", "b=2"] });
          }
          if (action === "lines") return lines(Number(event.query.count));
          if (action === "exit") process.exit(1);
          const from = now();
          await sleep(1000 * (event.query.seconds ?? 0));
          return { revision: context.revision, from, to: now() };
        };
    """,
}

each_language = pytest.mark.parametrize("file", SOURCES)


def deploy(server, *flags, file="main.py", **spec):
    name = server.deploy(SOURCES[file], *flags, file=file)
    if spec:
        assert server.api("PATCH", f"functions/{name}", {"spec": spec}).status == 200
        assert server.api("POST", "/v1/sync").status == 204
    return name


def wait_for_load(server, name, waiting, active):
    def reached():
        activity = server.activity(name)
        return (activity["waiting"], activity["active"]) == (waiting, active)

    wait_until(reached, what=f"{waiting} waiting and {active} active")


def wait_until_cold(server, name):
    wait_until(lambda: not server.activity(name)["instances"], 20, "no instances")


def most_at_once(replies):
    spans = [(reply.json()["from"], reply.json()["to"]) for reply in replies]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


@pytest.fixture
def call(server):
    """Sends a GET and returns its connection, without waiting for the reply."""
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(Wire(server, head("GET", path)))


@each_language
def test_f02_large_bodies(server, file):
    """20 MB comes back intact; 40 MB gets a 413 that names the limit, however it is framed."""
    path = f"/{deploy(server, file=file)}/echo"
    body = random.randbytes(20_000_000)
    assert server.post(path, body).body == body
    assert server.post(path, iter([body[:7], body[7:]])).body == body

    for too_much in body * 2, iter([body, body]):
        reply = server.post(path, too_much)
        assert_problem(reply, 413, "too-large")
        assert "32Mi" in reply.json()["detail"]
    with Wire(server, head("POST", path, "Content-Length: 40000000")) as wire:
        assert wire.reply().status == 413
    assert server.post(path, "fine").text == "fine"


def test_a_large_body_passes_through_the_api(server):
    body = random.randbytes(20_000_000)
    path = f"functions/{deploy(server)}/invoke/echo"
    assert server.api("POST", path, body).body == body
    assert_problem(server.api("POST", path, body * 2), 413, "too-large")


@each_language
def test_f03_repeated_values(server, file):
    """Repeated query values arrive in order, and two cookies stay two lines."""
    reply = server.get(f"/{deploy(server, file=file)}/tags?tag=a&tag=b")
    assert reply.json() == ["a", "b"]
    assert reply.headers.get_all("Set-Cookie") == ["a=1", "b=2"]


@each_language
def test_f05_streaming(server, call, file):
    """Five lines, written a second apart, each arrive as they are written."""
    wire = call(f"/{deploy(server, file=file)}/lines?count=5")
    assert wire.head().status == 200
    delays = [time.time() - float(line) for line in iter(wire.chunk, b"")]
    assert len(delays) == 5
    assert max(delays) < scaled(0.2)


@each_language
def test_f06_callers_hang_up(server, call, file):
    """Callers leave during a start, a call, a stream and an upload; nothing is left behind."""
    name = deploy(server, "--idle", "1s", "--max", 15, file=file)
    wait_until_cold(server, name)
    for _ in range(8):
        call(f"/{name}?seconds=0.5").close()

    wires = [call(f"/{name}?seconds=1") for _ in range(6)]
    wires += [Wire(server, head("POST", f"/{name}", "Content-Length: 999999")) for _ in range(3)]
    streams = [call(f"/{name}/lines?count=100") for _ in range(3)]
    for stream in streams:
        assert stream.head().status == 200
    for wire in wires + streams:
        wire.close()

    assert server.get(f"/{name}").status == 200
    wait_for_load(server, name, 0, 0)
    wait_until_cold(server, name)
    assert server.activity(name)["failures"] == []


@each_language
def test_f15_a_burst_stays_within_max(server, call, file):
    """200 calls to a cold function of at most 4 instances with 10 slots each all succeed."""
    name = deploy(server, "--max", 4, "--concurrency", 10, "--idle", "1s", file=file)
    wait_until_cold(server, name)
    wires = [call(f"/{name}?seconds=0.2") for _ in range(200)]
    replies, counts = [], []
    for index, wire in enumerate(wires):
        if index % 10 == 0:
            counts.append(len(server.activity(name)["instances"]))
        replies.append(wire.reply())

    assert {reply.status for reply in replies} == {200}
    assert max(counts) <= 4
    assert 10 < most_at_once(replies) <= 40
    assert replies[0].headers["Kaon-Start"] in ("pool", "fork", "thaw", "fresh")
    assert server.get(f"/{name}").headers["Kaon-Start"] is None


@pytest.mark.parametrize("queue", [0, 1, 3])
def test_f15_a_full_queue_refuses(server, call, queue):
    """Calls beyond a cold function's slots and queue get 429, and only those."""
    name = deploy(server, "--max", 2, "--idle", "1s", scale={"queue": queue})
    wait_until_cold(server, name)
    replies = [wire.reply() for wire in [call(f"/{name}?seconds=1") for _ in range(10)]]
    refused = [reply for reply in replies if reply.status != 200]
    assert len(refused) == 10 - 2 - queue
    for reply in refused:
        assert_problem(reply, 429, "queue-full")


@each_language
def test_f16_a_call_outlasts_the_idle_time(server, call, file):
    """A call four times as long as the idle time succeeds while other load drops away."""
    name = deploy(server, "--idle", "1s", "--timeout", "60s", file=file)
    long_call = call(f"/{name}?seconds=4")
    for wire in [call(f"/{name}?seconds=0.2") for _ in range(4)]:
        assert wire.reply().status == 200
    assert long_call.reply().status == 200
    assert server.activity(name)["instances"]
    wait_until_cold(server, name)


@each_language
def test_a_crash_fails_only_its_own_call(server, call, file):
    name = deploy(server, "--max", 1, "--concurrency", 1, file=file)
    _, crash, after = call(f"/{name}?seconds=0.3"), call(f"/{name}/exit"), call(f"/{name}")
    assert_problem(crash.reply(), 502, "crashed")
    assert after.reply().status == 200


def test_waiting_calls_run_in_order_unless_their_callers_leave(server, call):
    name = deploy(server, "--max", 1)
    wires = [call(f"/{name}?name=0&seconds=2")]
    for number in range(1, 5):
        wait_for_load(server, name, number - 1, 1)
        wires.append(call(f"/{name}?name={number}"))
    wires.pop(2).close()
    assert [wire.reply().status for wire in wires] == [200] * 4
    assert server.get(f"/{name}/history").json() == ["0", "1", "3", "4"]


def test_a_slow_sender_takes_no_slot(server):
    name = deploy(server, "--max", 1)
    with Wire(server, head("POST", f"/{name}/echo", "Content-Length: 4") + "sl") as slow:
        assert server.post(f"/{name}/echo", "quick", timeout=5).text == "quick"
        slow.send("ow")
        assert slow.reply().text == "slow"


def test_a_wait_and_a_call_each_have_a_deadline(server, call):
    name = deploy(server, "--max", 1, "--timeout", "2s", queueTimeout="1s")
    running = call(f"/{name}?seconds=100")
    wait_for_load(server, name, 0, 1)
    assert_problem(server.get(f"/{name}"), 503, "unavailable")
    reply = running.reply()
    assert_problem(reply, 504, "timeout")
    logged = wait_until(lambda: server.logs(name, f"request={reply.headers['Kaon-Request-Id']}"))
    assert "timed out after 2s" in logged[0]["text"]


def test_waiting_calls_move_to_a_new_revision(server, call):
    name = deploy(server, "--max", 1)
    running = call(f"/{name}?seconds=3")
    wait_for_load(server, name, 0, 1)
    waiting = call(f"/{name}")
    server.cli("deploy", "--name", name, "--env", "A=b")
    assert [wire.reply().json()["revision"] for wire in (waiting, running)] == [2, 1]


def test_deleting_a_function_fails_its_waiting_calls(server, call):
    name = deploy(server, "--max", 1)
    _, waiting = call(f"/{name}?seconds=3"), call(f"/{name}")
    wait_for_load(server, name, 1, 1)
    server.cli("delete", "function", name)
    assert_problem(waiting.reply(), 404, "not-found")


def test_a_call_waits_for_the_first_load(server):
    source = "import time; time.sleep(1)\ndef handler(event, context): return 'late'"
    name = server.deploy(source, "--no-wait")
    server.api("POST", "/v1/sync")
    assert server.get(f"/{name}").text == "late"


@pytest.mark.parametrize("concurrency", [1, 3])
def test_two_routers_share_one_instance(start_server, concurrency):
    server = start_server({"routers": 2})
    name = deploy(server, "--max", 1, "--concurrency", concurrency)
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(server.get, [f"/{name}?seconds=0.01"] * 200))
    assert {reply.status for reply in replies} == {200}
    assert most_at_once(replies) <= concurrency

    server.kill_role("router-0")
    assert {server.get(f"/{name}").status for _ in range(20)} == {200}
