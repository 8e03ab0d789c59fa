"""Templates, and what their instances must not share."""

import os
import signal
from pathlib import Path

import numpy
import pytest

PID = "import os\ndef handler(): return os.getpid()\n"


@pytest.fixture
def language():
    return "python"


@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_instance_has_its_own_session_cgroup_and_descriptors(serve, tmp_path, concurrency):
    template = serve(PID, template=True, concurrency=concurrency)
    with (tmp_path / "tasks").open("w") as tasks:
        child = template.fork(cgroup_files=[tasks])
    assert child.call().json() == child.pid == os.getsid(child.pid)
    assert (tmp_path / "tasks").read_text() == "0"
    assert len(os.listdir(f"/proc/{child.pid}/fd")) == 5  # with the listener and one connection


def test_many_forks_may_be_waiting_and_every_exit_is_reported(serve):
    template = serve(PID, template=True)
    children = {f"i{n}": template.ask_for_fork(f"i{n}") for n in range(30)}
    pids = {template.receive_started(): template.sender for _ in children}
    assert {name: child.call().json() for name, child in children.items()} == pids

    survivor = children.pop("i0")
    for name in children:
        os.kill(pids[name], signal.SIGKILL)
    exits = [template.receive() for _ in children]
    assert {e["instance"]: (e["type"], e["status"]) for e in exits} == dict.fromkeys(
        children, ("exited", signal.SIGKILL)
    )
    assert survivor.call().status == 200
    assert len(os.listdir(f"/proc/{template.process.pid}/fd")) == 6  # with control and one pipe


def test_an_instance_can_wait_for_its_own_children(serve):
    source = "import subprocess\ndef handler(): return subprocess.call('exit 3', shell=True)"
    assert serve(source, template=True).fork().call().json() == 3


def test_instances_share_no_random_state(serve):
    template = serve(
        """
        import random, numpy.random as npr
        own, hidden = random.Random(), {"deep": [npr.default_rng()]}
        legacy, seeded = npr.RandomState(), npr.Generator(npr.Philox(1))
        legacy.normal(), npr.normal()
        def handler():
            return [random.random(), own.random(), npr.normal(), npr.rand(), legacy.normal(),
                    hidden["deep"][0].random(), seeded.random(), seeded.spawn(1)[0].random()]
        """,
        template=True,
        env={"PYTHONPATH": str(Path(numpy.__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"},
    )
    draws = [value for name in "abc" for value in template.fork(name).call().json()]
    assert len(set(draws)) == 24


def test_instances_share_no_file_offset(serve):
    source = "file = open('data', 'rb', 0)\nfile.read(1)\ndef handler(): return file.read(2)"
    template = serve({"main.py": source, "data": "abcdefg"}, template=True)
    one, two = template.fork("one"), template.fork("two")
    assert [child.call().text for child in (one, two, one)] == ["bc", "bc", "de"]


def test_instances_repeat_no_output(serve):
    template = serve(
        """
        import ctypes, sys
        libc = ctypes.CDLL(None)
        libc.printf(b"from C\\n")
        sys.stdout = open(1, "w", closefd=False)
        print("buffered")
        def handler():
            print("called", flush=True)
            libc.fflush(None)
        """,
        template=True,
    )
    child = template.fork()
    child.call()
    assert [text for _, text in template.log()] == ["from C", "buffered"]
    assert [text for _, text in child.log()] == ["called"]


@pytest.mark.parametrize(
    ("leftover", "reason"),
    [
        ("import threading; threading.Timer(60, print).start()", "1 thread"),
        ("import faulthandler; faulthandler.dump_traceback_later(60)", "1 thread"),
        ("import subprocess; child = subprocess.Popen(['sleep', '2'])", "child process"),
        ("import socket; pair = socket.socketpair()", "connection"),
        ("file = open('out', 'a')", "/out open for writing"),
        ("import sqlite3; db = sqlite3.connect('db')", "/db open for writing"),
        ("import os; os.pipe()", "pipe"),
        ("import mmap; shared = mmap.mmap(-1, 10)", "shared memory"),
    ],
)
def test_unsafe_code_is_served_without_forking(start, leftover, reason):
    runtime = start()
    answer = runtime.load(f"{leftover}\n{PID}", template=True)
    assert answer["type"] == "loaded"
    assert reason in answer["unforkable"]
    assert runtime.call().json() == runtime.process.pid


def test_async_code_and_the_cache_are_no_obstacle(serve, tmp_path):
    source = "import os\nnull = open(os.devnull, 'w')\nasync def handler(): return 'hi'"
    for field in "cacheTo", "cacheFrom":
        template = serve(source, template=True, **{field: str(tmp_path / "cache")})
        assert template.fork().call().text == "hi"
