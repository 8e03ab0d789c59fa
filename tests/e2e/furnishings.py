"""Something of each sort that a server stores, and the check that all of it still works.

The check also runs on the backups and data folders of earlier versions. So what it expects may
only be what `furnish` has always made.
"""

from api_support import refused, settled, trigger, write
from build_support import READER, define_runtime
from harness import wait_until

# For a server that opens what was saved long ago, or its idempotency key would have lapsed.
NOTHING_EXPIRES = {"resultRetention": "36500d"}

GREETER = """
def handler(event, context):
    return "%s " + open("/secrets/default/vault/word").read()
"""
WORKER = """
def handler(event, context):
    print("got", event.body.decode())
    return event.body.upper()
"""


def publish(server, body, key):
    reply = server.api("POST", "topics/jobs/events", body, headers={"Idempotency-Key": key})
    assert reply.status == 202, reply
    return reply.json()


def furnish(server):
    server.cli("secret", "set", "vault", "word=sesame")
    for greeting in "hello", "goodbye":
        server.deploy(GREETER % greeting, "--secret", "vault", name="greeter")
    define_runtime(server)
    files = {
        "read.sh": READER,
        "install.sh": "mkdir -p vendor; printf installed > vendor/layer",
        "compile.sh": "printf compiled > made",
    }
    server.deploy(files, "--runtime", "shell", name="built")
    server.deploy(WORKER, name="worker", route=False)

    spec = {"type": "queue", "config": {"topic": "jobs"}, "functions": ["worker"], "paused": True}
    write(server, "PUT", "triggers/jobs", {"spec": spec})
    publish(server, "waiting", key="once")
    dead = {"op": "dead", "namespace": "default", "trigger": "jobs", "function": "worker"}
    reply = server.api("POST", "/v1/queue", {"items": [{**dead, "event": {"body": "buried"}}]})
    assert reply.json()["items"][0]["status"] == 200, reply

    spec = {"type": "cron", "config": {"schedule": "0 0 29 2 *"}, "functions": ["worker"]}
    write(server, "PUT", "triggers/leap", {"spec": {**spec, "paused": True}})
    assert server.api("POST", "triggers/leap/events?position=1234", "tick").status == 202


def check_furnishings(server):
    for name in "greeter", "built", "worker":
        assert settled(server, f"functions/{name}")["status"]["conditions"][0]["status"] == "True"
    assert server.get("/greeter").text == "goodbye sesame"
    assert server.post("/built", "vendor/layer").text == "installed"
    assert server.post("/built", "made").text == "compiled"
    assert server.read("triggers/leap/history")["position"] == 1234
    assert publish(server, "again", key="once")["duplicate"]
    rival = server.api("PUT", "triggers/rival", trigger(prefix="/greeter"))
    assert refused(rival, 409, "already held")["field"] == "spec.config.prefix"

    server.cli("rollback", "greeter")
    assert server.get("/greeter").text == "hello sesame"

    assert len(server.read("dead-letters")["items"]) == 1
    server.cli("trigger", "resume", "jobs")
    assert server.api("POST", "dead-letters/replay").status == 200

    def handled():
        return {line["text"] for line in server.logs("worker")} >= {"got waiting", "got buried"}

    wait_until(handled, 30, "the queued event and the dead letter")

    server.cli("delete", "function", "greeter")
    assert server.api("GET", "triggers/greeter").status == 404
