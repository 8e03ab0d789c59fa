"""What the built-in queue keeps through crashes, and how it behaves when it or its disk is full."""

import http.client
import itertools
import shlex
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from api_support import refused, settled
from harness import Server, wait_until
from machine import MIB, free_bytes, use_up
from queue_support import Office, bodies, numbers

FAILURE = {"attempts": 1, "error": "no", "response": {"status": 500, "body": "e" * 1000}}


def fill(office, body):
    """Publishes until that is refused. Returns how many were accepted, and the refusal."""
    for count in range(2000):
        reply = office.api("POST", "topics/news/events", body)
        if reply.status != 202:
            return count, reply
    pytest.fail("it never filled up")


def test_a_server_that_never_queued_has_no_queue(start_server):
    server = start_server()
    server.cli("status")
    assert server.read("dead-letters")["items"] == []
    assert not list(server.data.glob("queue.db*"))
    Office(server).publish()
    assert {path.stat().st_mode & 0o777 for path in server.data.glob("queue.db*")} == {0o600}


def test_every_acknowledged_event_outlasts_kill_9(start_server):
    server = start_server()
    office, accepted, counter = Office(server), [], itertools.count()
    office.trigger(delivery={"concurrency": 1000, "batch": {"size": 10}})

    def publish_until_refused():
        with suppress(OSError, http.client.HTTPException):
            while (number := next(counter)) < 10000:
                office.publish(str(number), Idempotency_Key=str(number))
                accepted.append(str(number))

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(publish_until_refused) for _ in range(8)]
        wait_until(lambda: len(accepted) >= 300)
        server.kill()
    for writer in writers:
        writer.result()

    server.start()
    with closing(office):
        kept = bodies(office.carrier().take(office.topics()["news"]["queued"]))
    assert len(kept) == len(set(kept)) and set(kept) >= set(accepted)
    assert office.publish(Idempotency_Key=accepted[-1])["duplicate"]


def test_receipts_marks_delays_and_calls_outlast_a_crash(start_server):
    server = start_server()
    with closing(Office(server)) as office:
        office.function("f")
        settled(server, f"{office.space}/functions/f")
        office.trigger()
        office.publish_many("ab")
        a, b = office.carrier().take(2)
        office.apply([{"op": "begin", "receipt": a["receipt"]}])
        office.settle([b])
        office.publish(b"c", Kaon_Delay="1s")
        call = office.send("functions/f/invoke", Prefer="respond-async", Kaon_Delay="1s")
        server.kill()

        server.start()
        again, c = office.carrier().take(2)
        assert again == {**a, "begun": True}
        assert c["event"]["body"] == "c" and c["receipt"] not in (a["receipt"], b["receipt"])
        assert office.read(f"results/{call['result']}?wait=20s")["response"]["body"] == "hello"


def test_what_a_crash_left_in_the_wrong_place_is_sorted_at_start(start_server):
    server = start_server()
    office = Office(server)
    office.trigger("old", "before")
    office.publish_many(numbers(3), "before")
    office.publish_many(numbers(2))
    server.stop()

    # As if it had died between the store's commits and the queue's.
    aside = server.home / "aside"
    aside.mkdir()
    for path in server.data.glob("queue.db*"):
        path.rename(aside / path.name)
    server.start()
    office.api("DELETE", "triggers/old")
    office.trigger()
    server.stop()
    for path in server.data.glob("queue.db*"):
        path.unlink()
    for path in aside.iterdir():
        path.rename(server.data / path.name)

    server.start()
    assert {letter["trigger"] for letter in office.await_dead_letters(3)} == {"old"}
    with closing(office):
        assert bodies(office.carrier().take(2)) == numbers(2)


def test_a_newer_queue_is_left_alone(start_server):
    server = start_server()
    server.stop()
    with closing(sqlite3.connect(server.data / "queue.db")) as database:
        database.execute("PRAGMA user_version = 2")
    server.start()
    refused(server.api("POST", "topics/news/events"), 500, "newer Kaon")


def test_a_full_queue_refuses_and_can_be_drained(start_server):
    server = start_server({"maxQueue": "200Ki", "maxEvent": "4Ki", "resultRetention": "300ms"})
    with closing(Office(server)) as office:
        office.trigger()
        refused(office.api("POST", "topics/news/events", b"x" * 4097), 413)
        count, reply = fill(office, b"x" * 4096)
        refused(reply, 429, "maxQueue")
        assert reply.headers["Kaon-Error"] == "queue-full" and 40 < count < 50

        office.settle(office.carrier().take(count), dead=True, outcome=FAILURE)
        assert fill(office, b"")[0] == 0
        assert office.api("DELETE", "dead-letters").json() == {"purged": count}
        assert fill(office, b"x" * 4096)[0] == count


def test_a_full_queue_takes_only_a_few_sequels(start_server):
    with closing(Office(start_server({"maxQueue": "16Ki"}))) as office:
        office.trigger(topic="answers")
        fill(office, b"")
        item = {"op": "publish", "namespace": office.namespace, "event": {"body": "x" * 1000}}
        assert office.apply([{**item, "topic": "answers"}]) == [429]
        for topic in ("answers", "unclaimed"):
            sequel = {**item, "topic": topic, "sequel": True}
            assert office.apply([sequel] * 17) == [200] * 16 + [429]


def test_results_and_keys_expire(start_server):
    office = Office(start_server({"resultRetention": "500ms"}))
    office.function("f")
    headers = {"Prefer": "respond-async", "Idempotency_Key": "k"}
    path = "results/" + office.send("functions/f/invoke", **headers)["result"]
    assert office.read(path + "?wait=20s")["state"] == "succeeded"
    wait_until(lambda: office.api("GET", path).status == 404)
    assert not office.send("functions/f/invoke", **headers)["duplicate"]


@pytest.fixture
def small_disk():
    """A server whose queue is on a tmpfs of 48 MiB that only it has, and our path to that."""
    with closing(Server({"isolation": "none"})) as server:
        disk, launcher = server.home / "disk", server.home / "launcher"
        disk.mkdir()
        server.data.mkdir(mode=0o700)
        (server.data / "queue.db").symlink_to(disk / "queue.db")
        script = 'mount -t tmpfs -o size=48m small "$0" && exec "$@"'
        command = ["unshare", "-Urm", "sh", "-c", script, str(disk), str(server.binary)]
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        launcher.chmod(0o755)
        server.binary = launcher
        server.start()
        yield server, Path(f"/proc/{server.pid}/root{disk}")
        print(server.log())
        server.check()


def test_a_full_disk_refuses_and_can_be_drained(small_disk):
    server, disk = small_disk
    with closing(Office(server)) as office:
        office.trigger()
        count, reply = fill(office, b"x" * 100_000)
        refused(reply, 507, "full")
        assert count > 250
        use_up(disk)
        server.kill_role("controller")

        carrier = office.carrier()
        for _ in range(count):
            office.settle(carrier.take(), dead=True, outcome=FAILURE)
        assert office.api("POST", "dead-letters/replay").json() == {"replayed": count}
        for _ in range(count):
            office.settle(carrier.take(), dead=True, outcome=FAILURE)
        assert office.api("DELETE", "dead-letters").json() == {"purged": count}

        office.publish(b"x" * 100_000)
        wait_until(lambda: free_bytes(disk) > 16 * MIB, what="the file to shrink")


def test_a_queue_that_could_not_be_made_is_made_once_there_is_room(small_disk):
    server, disk = small_disk
    use_up(disk)
    refused(server.api("POST", "topics/news/events"), 507, "full")
    (disk / "filler").unlink()
    assert server.api("POST", "topics/news/events").status == 202
