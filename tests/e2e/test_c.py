"""Functions in C: how they are built, what kaon.h gives them, and how they fork."""

import os
from http.client import IncompleteRead

import pytest

from harness import REPOSITORY
from manual import apply_example
from native_support import as_on_windows, at_once, call_inline, logged, refusal
from wire import Wire, head

pytestmark = pytest.mark.toolchain

SIGNATURE = "(const struct kaon_event *event, struct kaon_context *context)"
HELLO = (REPOSITORY / "examples/hello/c/main.c").read_text()

TOOLBOX = r"""
    #include <fcntl.h>
    #include <kaon.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <sys/socket.h>
    #include <unistd.h>

    static int data, loader;
    static _Atomic int arrived;

    static void *idle(void *unused) { pause(); return unused; }

    __attribute__((constructor)) static void load(void)
    {
        const char *leave = getenv("LEAVE") ? getenv("LEAVE") : "";
        pthread_t thread;
        srand(1);
        loader = getpid();
        data = open("data.txt", O_RDONLY);
        if (!strcmp(leave, "thread")) pthread_create(&thread, NULL, idle, NULL);
        if (!strcmp(leave, "child") && fork() == 0) idle(NULL);
        if (!strcmp(leave, "connection")) socket(AF_UNIX, SOCK_STREAM, 0);
        if (!strcmp(leave, "writing")) fopen("/tmp/out", "w");
        if (!strcmp(leave, "shared memory")) mmap(0, 1, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    }

    /* Names that the C library and the runtime have too. */
    int step(void) { return 20; }
    int buffer_grow(void) { return 22; }

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        const char *action = kaon_get(event->query, "do", "echo");
        if (!strcmp(action, "echo")) {
            kaon_write(context, event->body, event->body_size);
        } else if (!strcmp(action, "describe")) {
            for (size_t i = 0; i < event->query.count; i++)
                kaon_printf(context, "%s=%s ", event->query.items[i].name,
                            event->query.items[i].value);
            kaon_printf(context, "%s %s %d %d %s", event->source, context->trigger, fileno(stdout),
                        step() + buffer_grow(), context->caller ? context->caller : "nobody");
            printf("printed ");
            printf("in two\n");
            kaon_log(context, "logged %d", 7);
        } else if (!strcmp(action, "header")) {
            kaon_add_header(context, "x-said", kaon_get(event->query, "value", NULL));
            kaon_add_header(context, "Content-Length", "99");
        } else if (!strcmp(action, "endless")) {
            do kaon_printf(context, "%01000d", 1); while (kaon_flush(context));
            puts("stream stopped");
        } else if (!strcmp(action, "break")) {
            kaon_printf(context, "begun");
            kaon_flush(context);
            kaon_fail(context, "failed late");
        } else if (!strcmp(action, "call")) {
            struct kaon_result result = kaon_call(context, kaon_get(event->query, "name", ""),
                                                  NULL, event->body, event->body_size);
            if (result.error) kaon_printf(context, "%d %s", result.status, result.error);
            else kaon_write(context, result.body, result.body_size);
        } else if (!strcmp(action, "draw")) {
            char letter[2] = "";
            if (read(data, letter, 1) == 1 && getpid() != loader)
                kaon_printf(context, "%s %d", letter, rand());
        } else if (!strcmp(action, "meet")) {
            arrived++;
            for (int i = 0; arrived < 8 && i < 2000; i++) usleep(10000);
            printf("met %s\n", context->request_id);
            kaon_printf(context, "%d", arrived);
        } else if (!strcmp(action, "crash")) {
            *(volatile int *)0 = 1;
        }
    }
"""
FILES = {"main.c": TOOLBOX, "data.txt": "abcdef"}


@pytest.fixture(scope="module")
def toolbox(shared_server):
    return shared_server.deploy(FILES, "--runtime", "c")


def test_the_example(server):
    apply_example(server, "hello/c")
    assert server.get("/hello-c").json() == {"hello": "world"}
    assert server.get("/hello-c?name=%22%C3%A9%0A+").json() == {"hello": '"é\n '}


def test_the_event_and_the_log(server, toolbox):
    reply = server.get(f"/{toolbox}?do=describe&t=a+b&&t=%zz%00&bare")
    query = "do=describe t=a b t=%zz%00 bare="
    assert reply.text == f"{query} /kaon/default/{toolbox} {toolbox} 1 42 nobody"
    for text in "printed in two", "logged 7":
        assert logged(server, toolbox, text)["request"] == reply.headers["Kaon-Request-Id"]


def test_bodies_come_back_intact(server, toolbox):
    body = os.urandom(8 << 20)
    assert server.post(f"/{toolbox}", body).body == body
    assert server.post(f"/{toolbox}", iter([b"in ", body, b" chunks"])).body[3:-7] == body
    assert server.request("HEAD", f"/{toolbox}?do=describe").status == 200


def test_a_header_cannot_split_or_frame_the_reply(server, toolbox):
    reply = server.get(f"/{toolbox}?do=header&value=fine")
    assert (reply.status, reply.headers["x-said"]) == (204, "fine")
    reply = server.get(f"/{toolbox}?do=header&value=a%0D%0Aevil:+1")
    assert (reply.headers["Kaon-Error"], reply.headers["evil"]) == ("handler", None)


def test_a_stream_stops_with_its_caller_and_breaks_with_a_failure(server, toolbox):
    with Wire(server, head("GET", f"/{toolbox}?do=endless")) as wire:
        assert wire.head().status == 200
    assert logged(server, toolbox, "stream stopped")

    with pytest.raises((IncompleteRead, ConnectionError)):
        server.get(f"/{toolbox}?do=break")
    assert logged(server, toolbox, "failed late")


def test_calling_other_functions(server, toolbox):
    body = os.urandom(1 << 20)
    assert server.post(f"/{toolbox}?do=call&name={toolbox}@1", body).body == body
    assert server.get(f"/{toolbox}?do=call&name=absent").text.startswith("404 call absent: ")
    assert server.get(f"/{toolbox}?do=call&name=a+b%0D%0A/..").text[0] == "4"


def test_forked_instances_share_no_offset_or_random_numbers(server):
    name = server.deploy(FILES, "--runtime", "c", "--max", "1")
    draws = []
    for _ in range(3):
        draws.append(server.get(f"/{name}?do=draw").text.split())
        assert server.get(f"/{name}?do=crash").headers["Kaon-Error"] == "crashed"
    assert [letter for letter, _ in draws] == ["a"] * 3
    assert len({number for _, number in draws}) == 3

    for leftover in "thread", "child", "connection", "writing", "shared memory":
        server.cli("deploy", "--name", name, "--env", f"LEAVE={leftover}")
        assert server.post(f"/{name}", "served").text == "served"
        assert leftover in " ".join(server.activity(name)["notes"])


def test_concurrent_calls_each_have_a_thread(server):
    name = server.deploy(FILES, "--runtime", "c", "--concurrency", "8", "--max", "1")
    for reply in at_once(8, lambda _: server.get(f"/{name}?do=meet")):
        request = reply.headers["Kaon-Request-Id"]
        assert (reply.text, logged(server, name, f"met {request}")["request"]) == ("8", request)


def test_several_files_as_windows_saves_them(server):
    main = f'#include <kaon.h>\n#include "lib/root.h"\nvoid greet{SIGNATURE}\n'
    main += '{ kaon_printf(context, "é %g", root(event->body_size)); }\n'
    files = {
        "a.c": as_on_windows(main, "utf-16"),
        "lib/root.h": as_on_windows("double root(double x);\n"),
        "lib/the root.c": "#include <math.h>\ndouble root(double x) { return sqrt(x); }\n",
    }
    name = server.deploy(files, "--handler", "greet")
    assert server.post(f"/{name}", "nine long").text == "é 3"


def test_a_makefile(server):
    makefile = "app.so: src/hello.o\n\t$(CC) -shared $(LDFLAGS) -o $@ $^\nCFLAGS += -DWHO=1\n"
    files = {
        "Makefile": as_on_windows(makefile),
        "src/hello.c": HELLO.replace('"world"', 'WHO ? "make" : ""'),
        "src/hello.o": "left from another machine",
        "tools/other.c": "not for the function",
    }
    assert server.get(f"/{server.deploy(files)}").json() == {"hello": "make"}
    files["Makefile"] = "all:\n\ttrue\n"
    assert "no function.so" in refusal(server, files)


def test_inline_source(server):
    assert call_inline(server, "c", HELLO).json() == {"hello": "world"}


def test_faults_fail_the_deploy_and_the_old_revision_serves_on(server):
    name = server.deploy(HELLO, file="hello.c")
    start = f"#include <kaon.h>\nvoid absent(void);\nvoid handler{SIGNATURE}\n"
    for source, messages in [
        (start + "{ return 1 +; }", ["hello.c:4:", "expected expression"]),
        (start + "{ absent(); }", ["hello.c:4", "undefined reference to `absent'"]),
        (start + "{ kaon_absent(); }", ["hello.c:4:", "kaon_absent"]),
        ("#include <kaon.h>\nint handler(void) {}", ["hello.c:2:", "conflicting types"]),
        (start.replace("handler", "other") + "{}", ["undefined symbol: handler"]),
    ]:
        said = refusal(server, {"hello.c": source}, name=name)
        assert all(message in said for message in messages), said
    assert server.get(f"/{name}").json() == {"hello": "world"}
