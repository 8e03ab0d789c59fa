"""One function's way through every part of an installation."""

import lab
from harness import request, unique, wait_until

SOURCE = r"""
    #include <kaon.h>
    #include <stdio.h>

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        printf("called by %s\n", event->type);
        kaon_printf(context, "built in the cluster");
    }
"""


def test_an_ingress_a_queue_and_a_schedule_call_a_function_built_from_source(cluster):
    name, topic = unique(), unique("topic")
    host = f"{name}.example.com"
    cluster.deploy(SOURCE, name=name, file="main.c", route=False)
    assert cluster.read(f"revisions/{name}@1")["status"]["build"]["phase"] == "Succeeded"

    def trigger(kind, *config):
        cluster.cli("trigger", "set", f"{name}-{kind}", "--type", kind, "--function", name, *config)

    trigger("http", "path=/hello", f"host={host}", "ingressClass=traefik")
    trigger("queue", f"topic={topic}")
    trigger("cron", "schedule=@every 1s")
    cluster.cli("publish", topic, "-d", "{}")

    def through_traefik():
        return request(lab.NODE, "GET", "/hello", headers={"Host": host}).text

    def callers():
        return {line["text"].removeprefix("called by ") for line in cluster.logs(name)}

    wait_until(lambda: through_traefik() == "built in the cluster", 30, "the Ingress", pause=0.2)
    expected = {"kaon.http", "kaon.queue", "kaon.cron"}
    wait_until(lambda: callers() >= expected, 30, f"calls of {expected}", pause=0.2)
