"""Short calls that queue are shown to a busy instance ahead of time. Nobody can tell."""

import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness import read_proc, wait_until
from wire import Wire, assert_problem, head

C = r"""
    #include <kaon.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>

    static int has_tray(void)
    {
        char line[512];
        int found = 0;
        FILE *maps = fopen("/proc/self/maps", "r");
        while (fgets(line, sizeof line, maps))
            found |= strstr(line, "memfd:tray") != NULL;
        fclose(maps);
        return found;
    }

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        static _Atomic int calls;
        const char *act = kaon_get(event->query, "act", "");
        for (volatile int i = 0; i < 30000; i++);
        while (!strcmp(act, "hang") && access("/tmp/released", F_OK)) usleep(10000);
        if (!strcmp(act, "release")) fclose(fopen("/tmp/released", "w"));
        if (!strcmp(act, "exit")) _exit(1);
        if (!strcmp(act, "fail")) kaon_fail(context, "as asked");
        kaon_printf(context, "%s %d %d %d %s", context->request_id, getpid(), ++calls,
                    !strcmp(act, "look") && has_tray(), event->body);
        if (!strcmp(act, "pad")) kaon_printf(context, "%*s", 150000, "");
        for (int i = 0; !strcmp(act, "stream") && i < 3; i++) {
            kaon_flush(context);
            kaon_printf(context, " ");
        }
    }
"""

PYTHON = """
    import itertools, os, time

    calls = itertools.count(1)

    def handler(event, context):
        act = event.query.get("act")
        sum(range(2000))
        while act == "hang" and not os.path.exists("/tmp/released"): time.sleep(0.01)
        if act == "release": open("/tmp/released", "w").close()
        if act == "exit": os._exit(1)
        if act == "fail": raise ValueError("as asked")
        if act == "starve": raise MemoryError
        has_tray = act == "look" and "memfd:tray" in open("/proc/self/maps").read()
        text = f"{context.request_id} {os.getpid()} {next(calls)} {has_tray:d} "
        if act == "stream": return iter([text, event.body, " "])
        return text + event.body.decode() + " " * 150000 * (act == "pad")
"""

SOURCES = [
    pytest.param((C, "main.c"), id="c", marks=pytest.mark.toolchain),
    pytest.param((PYTHON, "main.py"), id="python"),
]


def connect_to(server, router, routers):
    """Routers share a socket, so the others are held until this one has accepted."""
    others = [pid for pid in routers if pid != router]
    try:
        for pid in others:
            os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: all(") T " in read_proc(pid, "stat") for pid in others), pause=0.001)
        wire = Wire(server, head("GET", "/no-such-route"))
        assert wire.reply().status == 404
        return wire
    finally:
        for pid in others:
            os.kill(pid, signal.SIGCONT)


def read_answer(number, reply):
    """The instance, how many calls it has had, and whether it has seen its tray."""
    assert reply.status == 200, reply.text
    request_id, pid, calls, has_tray, body = reply.text.split()
    assert (request_id, body) == (reply.headers["Kaon-Request-Id"], f"caller-{number}")
    return int(pid), int(calls), has_tray == "1"


class Crowd:
    """Callers with a connection each, dealt out among the routers, who all call at once."""

    def __init__(self, server, name, stack):
        self.name = name
        routers = [pid for pid, role in server.roles().items() if role.startswith("router")]
        self.wires = [
            stack.enter_context(connect_to(server, routers[number % len(routers)], routers))
            for number in range(40)
        ]
        wait_until(self.has_trays, 60, "an instance with a tray")

    def ask(self, wire, body, act="", method="POST"):
        wire.send(head(method, f"/{self.name}?act={act}", f"Content-Length: {len(body)}") + body)

    def ask_all(self, acts=None):
        for number, wire in enumerate(self.wires):
            self.ask(wire, f"caller-{number}", (acts or {}).get(number, ""))

    def answer(self, number):
        return read_answer(number, self.wires[number].reply())

    def answers(self, but=()):
        return [self.answer(number) for number in range(len(self.wires)) if number not in but]

    def has_trays(self):
        self.ask_all({38: "look", 39: "look"})
        return any(has_tray for _, _, has_tray in self.answers()[38:])


class HurriedCrowd(Crowd):
    """For a function with so short a timeout that a stall of the machine can fail any call."""

    def outcomes(self):
        """For each caller an answer, or the name of an error."""
        replies = enumerate(wire.reply() for wire in self.wires)
        return [reply.headers["Kaon-Error"] or read_answer(n, reply) for n, reply in replies]

    def has_trays(self):
        self.ask_all({39: "look"})
        last = self.outcomes()[39]
        return not isinstance(last, str) and last[2]


@pytest.fixture(params=SOURCES)
def gather(request, server):
    source, file = request.param
    with ExitStack() as stack:

        def deploy(instances, *flags, server=server, crowd=Crowd):
            name = server.deploy(source, "--min", instances, "--max", instances, *flags, file=file)
            wait_until(lambda: len(server.activity(name)["instances"]) >= instances)
            return crowd(server, name, stack)

        yield deploy


@pytest.mark.parametrize("routers", [1, 3])
def test_each_call_runs_once_and_its_reply_reaches_its_own_caller(gather, start_server, routers):
    """Three routers must also pass the two instances among themselves."""
    crowd = gather(2, server=start_server({"routers": routers}))
    counts = {}
    for _ in range(30):
        crowd.ask_all({11: "pad", 12: "pad"})
        for pid, calls, _ in crowd.answers():
            counts.setdefault(pid, []).append(calls)
    for seen in counts.values():
        assert sorted(seen) == list(range(min(seen), min(seen) + len(seen)))


def test_a_call_that_hangs_holds_up_no_other(gather):
    crowd = gather(2)
    crowd.ask_all({20: "hang"})
    assert len(crowd.answers(but=[20])) == 39
    assert select.select([crowd.wires[20].socket], [], [], 0)[0] == []
    crowd.ask(crowd.wires[0], "caller-0", "release")
    assert crowd.answer(0)[0] != crowd.answer(20)[0]


def test_each_slot_of_an_instance_has_a_tray_and_streams_pass_among_the_rest(gather):
    crowd = gather(1, "--concurrency", 3)
    counts = []
    for _ in range(20):
        crowd.ask_all({11: "stream", 12: "stream", 13: "pad", 30: "stream"})
        counts += [calls for _, calls, _ in crowd.answers()]
    assert sorted(counts) == list(range(min(counts), min(counts) + len(counts)))

    crowd.ask_all({20: "hang"})
    assert len(crowd.answers(but=[20])) == 39
    crowd.ask(crowd.wires[0], "caller-0", "release")
    assert crowd.answer(0)[0] == crowd.answer(20)[0]


def test_a_failure_or_a_crash_costs_only_its_own_call(gather):
    crowd = gather(1)
    crowd.ask_all({10: "fail", 25: "exit"})
    assert len(crowd.answers(but=[10, 25])) == 38
    assert_problem(crowd.wires[10].reply(), 500, "handler")
    assert_problem(crowd.wires[25].reply(), 502, "crashed")


@pytest.mark.parametrize("gather", SOURCES[1:], indirect=True)
def test_a_timeout_costs_only_its_own_call(gather):
    crowd = gather(1, "--timeout", "500ms", crowd=HurriedCrowd)

    def only_the_hanging_call_fails():
        wait_until(crowd.has_trays, 60, "an instance with a tray")
        crowd.ask_all({20: "hang"})
        errors = {n: each for n, each in enumerate(crowd.outcomes()) if isinstance(each, str)}
        return errors == {20: "timeout"}

    wait_until(only_the_hanging_call_fails, 60)


@pytest.mark.parametrize("gather", SOURCES[1:], indirect=True)
def test_running_out_of_memory_costs_only_its_own_call(gather):
    crowd = gather(1)
    crowd.ask_all({20: "starve"})
    assert len(crowd.answers(but=[20])) == 39
    assert crowd.wires[20].reply().headers["Kaon-Error"] == "out-of-memory"


@pytest.mark.parametrize("gather", SOURCES[1:], indirect=True)
def test_every_call_is_answered_while_its_function_is_replaced_and_deleted(gather, server):
    crowd = gather(1)
    with ThreadPoolExecutor(1) as thread:
        release = thread.submit(server.deploy, f"{PYTHON}    # another\n", name=crowd.name)
        while not release.done():
            crowd.ask_all()
            crowd.answers()
        release.result()
        wait_until(crowd.has_trays, 60, "a new instance with a tray")

        def is_gone():
            crowd.ask_all()
            statuses = {wire.reply().status for wire in crowd.wires}
            assert statuses <= {200, 404}
            return statuses == {404}

        deletion = thread.submit(server.cli, "delete", "function", crowd.name)
        wait_until(is_gone, 60, pause=0)
        deletion.result()


def test_requests_that_no_tray_takes_keep_their_place_among_the_others(gather):
    crowd = gather(1)
    large = "x" * 5000
    for _ in range(10):
        for number, wire in enumerate(crowd.wires):
            body = large if number == 20 else f"caller-{number}"
            crowd.ask(wire, body, method="HEAD" if number == 10 else "POST")
        assert crowd.wires[10].head().status == 200
        assert crowd.wires[20].reply().text.endswith(f" {large}")
        assert len(crowd.answers(but=[10, 20])) == 38


def test_callers_who_leave_or_do_not_read_disturb_nobody(gather, server):
    crowd = gather(1)
    for _ in range(10):
        with Wire(server) as leaver, Wire(server) as other_leaver:
            crowd.ask_all({5: "pad"})
            crowd.ask(leaver, "gone", "pad")
            crowd.ask(other_leaver, "gone")
        assert len(crowd.answers(but=[5])) == 39
        crowd.answer(5)
