"""Triggers and runtimes know nothing of each other, so any pair of them works."""

import json

import pytest

from event_style import deploy, logged
from harness import unique, wait_until

# Each prints a line with its trigger and the body, and answers with the same.
FUNCTIONS = {
    "python": {
        "main.py": """
            def handler(event, context):
                line = f"{context.trigger} sent {event.body.decode()}"
                print(line)
                return line
        """
    },
    "node": {
        "index.js": """
            exports.handler = async (event, context) => {
              const line = `${context.trigger} sent ${event.body}`;
              console.log(line);
              return line;
            };
        """
    },
    "go": {
        "main.go": """
            package echo

            import "kaon"

            func Handler(ctx *kaon.Context, event *kaon.Event) (any, error) {
                line := ctx.Trigger + " sent " + string(event.Body)
                ctx.Logger.Print(line)
                return line, nil
            }
        """
    },
    "java": {
        "Main.java": """
            public class Main {
                public static Object handler(kaon.Event event, kaon.Context context) {
                    String line = context.trigger() + " sent " + event.text();
                    System.out.println(line);
                    return line;
                }
            }
        """
    },
    "ruby": {
        "main.rb": """
            def handler(event, context)
              "#{context.trigger} sent #{event.body}".tap { |line| puts line }
            end
        """
    },
    "c": {
        "main.c": r"""
            #include <kaon.h>
            #include <stdio.h>

            void handler(const struct kaon_event *event, struct kaon_context *context)
            {
                printf("%s sent %s\n", context->trigger, event->body);
                kaon_printf(context, "%s sent %s", context->trigger, event->body);
            }
        """
    },
    "exec": {
        "main.sh": """
            #!/bin/sh
            line="$KAON_TRIGGER sent $(cat)"
            echo "$line" >&2
            printf %s "$line"
        """
    },
    "server": {
        "server.py": """
            import http.server, os

            class Echo(http.server.BaseHTTPRequestHandler):
                def do_POST(self):
                    body = self.rfile.read(int(self.headers["content-length"]))
                    line = f"{self.headers['kaon-trigger']} sent {body.decode()}"
                    print(line, flush=True)
                    self.send_response(200)
                    self.end_headers()
                    self.wfile.write(line.encode())

            address = ("127.0.0.1", int(os.environ["PORT"]))
            http.server.ThreadingHTTPServer(address, Echo).serve_forever()
        """
    },
}


@pytest.mark.toolchain
@pytest.mark.parametrize("runtime", FUNCTIONS)
def test_one_function_answers_http_cron_and_a_queue(server, runtime):
    name, _ = deploy(server, FUNCTIONS[runtime], "--runtime", runtime)
    cron, queue = unique("cron"), unique("queue")
    set_trigger = ("trigger", "set", "--function", name)
    server.cli(*set_trigger, cron, "--type=cron", "schedule=* * * * * *", "payload=a tick")
    server.cli(*set_trigger, queue, "--type=queue", f"topic={queue}")
    try:
        server.cli("publish", queue, "-d", "a message")
        assert server.post(f"/{name}", "a request").text == f"{name} sent a request"
        for trigger, body in ((queue, "a message"), (cron, "a tick")):
            logged(server, name, f"{trigger} sent {body}")
            history = wait_until(lambda t=trigger: server.read(f"triggers/{t}/history")["items"])
            assert history[0]["outcome"] == "succeeded"
    finally:
        server.cli("delete", "triggers", cron, queue)


SILENT = """
    import time

    def handler(event):
        print(f"began {event.body.decode()}")
        time.sleep(3)
        return "done"
"""


def test_f18_no_other_limit_ends_a_silent_call(start_server):
    server = start_server({"headerTimeout": "1s", "clientTimeout": "1s", "keepAlive": "1s"})
    limits = ("--timeout=60s", "--queue-timeout=2s", "--idle=1s", "--min=3")
    name = server.deploy(SILENT, *limits)
    wait_until(lambda: len(server.activity(name)["starts"]) >= 3)
    policy = ("--function", name, "--backoff=10ms", "--max-backoff=10ms")
    server.cli("trigger", "set", "queued", "--type=queue", "topic=slow", *policy)
    config = ("schedule=@every 1s", "payload=cron", "overlap=forbid")
    server.cli("trigger", "set", "timed", "--type=cron", *config, *policy)
    logged(server, name, "began cron")
    server.cli("trigger", "pause", "timed", "--no-wait")

    server.cli("publish", "slow", "-d", "queue")
    result_id = server.cli("call", name, "--async", "-d", "async").stdout.strip()
    assert server.cli("result", result_id, "--wait").stdout == "done"
    assert json.loads(server.cli("result", result_id, "-o", "json").stdout)["attempts"] == 1

    def outcomes(trigger):
        records = server.read(f"triggers/{trigger}/history")["items"]
        return [(r["outcome"], r["attempt"]) for r in records if r["outcome"] != "skipped"]

    for trigger in ("queued", "timed"):
        assert wait_until(lambda t=trigger: outcomes(t)) == [("succeeded", 1)]
    begun = sorted(line["text"] for line in server.logs(name) if line["text"].startswith("began"))
    assert begun == ["began async", "began cron", "began queue"]
