"""A folder of Fission's specs on a server. Its functions are shell scripts, which need no build."""

import json
import socket

import pytest

from fission_specs import (
    archive,
    deployment_config,
    environment,
    function,
    kubernetes,
    local,
    package,
    route,
    saved,
    trigger,
)
from harness import unique, wait_until

ECHO = """\
    #!/bin/sh
    printenv REQUEST_URI GREETING HTTP_X-FISSION-PARAMS-REST HTTP_X-FISSION-FULL-URL
    cat /secrets/database/password /userfunc/deployarchive/notes/a.txt
"""
SINK = """\
    #!/bin/sh
    body=$(cat)
    test "$body" != refuse || exit 1
    echo "got [$body] $(printenv HTTP_X-FISSION-TIMER-NAME HTTP_KEDA-TOPIC)" >&2
    printf 'seen'
"""


def binary(greeting="hello"):
    container = {"env": [{"name": "GREETING", "value": greeting}]}
    return environment("sh", runtime={"image": "fission/binary-env", "container": container})


class App:
    def __init__(self, server):
        self.server, self.namespace = server, unique("ns")
        self.folder = server.write(
            {
                "src/echo.sh": ECHO,
                "src/sink.sh": SINK,
                "src/notes/a.txt": "note",
                "specs/README": "",
            }
        )
        self.code = [archive("all", "src/*"), package(env="sh", deployment=local("all"))]

    def cli(self, *args, **options):
        return self.server.cli(*args, "-n", self.namespace, **options)

    def save(self, *objects):
        (self.folder / "specs/all.yaml").write_bytes(saved(*objects))
        return self.folder / "specs"

    def apply(self, *objects, flags=(), **options):
        return self.cli("apply", "-f", self.save(*objects), *flags, **options)

    def names(self, kind):
        listed = self.server.read(f"/v1/namespaces/{self.namespace}/{kind}")
        return {item["metadata"]["name"] for item in listed["items"]}

    def log(self, name):
        return self.cli("logs", name).stdout


@pytest.fixture
def app(server):
    made = App(server)
    yield made
    for name in made.names("triggers"):
        made.cli("delete", "trigger", name)


def test_specs_answer_and_neither_they_nor_their_conversion_change_anything_again(app, server):
    base = f"/{app.namespace}"
    secrets = [{"name": "db", "mountPath": "database"}]
    objects = [
        deployment_config(),
        binary(),
        *app.code,
        function(env="sh", entrypoint="echo.sh", secrets=secrets),
        kubernetes("Secret", "db", stringData={"password": "open\n"}),
        route("files", relativeurl=base + "/files/{rest:.+}"),
        route("api", prefix=base + "/api"),
        route("kept", prefix=base + "/kept", keepPrefix=True),
    ]
    assert "warning" not in app.apply(*objects).stderr
    seen = server.get(f"{base}/files/a/b?q=1").text.split("\n")
    assert seen == ["/?q=1", "hello", "a/b", f"{base}/files/a/b?q=1", "open", "note"]
    assert server.get(f"{base}/api/x").text.startswith("/x\n")
    assert server.get(f"{base}/kept/x").text.startswith(f"{base}/kept/x\n")
    assert server.get(f"{base}/apix").status == 404
    assert server.post(f"{base}/api").status == 405

    converted = app.folder / "converted.yaml"
    converted.write_text(app.cli("convert", "-f", app.folder / "specs").stdout)
    for given in (app.folder / "specs", converted):
        lines = app.cli("apply", "-f", given).stdout.splitlines()
        assert len(lines) == 7 and all(line.endswith(" unchanged") for line in lines), lines
    app.cli("diff", "-f", app.folder / "specs", "--exit-code")

    # A route that has lost its methods goes.
    app.apply(route("api", prefix=base + "/api", methods=[]))
    assert app.names("triggers") == {"files", "kept"}


def test_objects_refer_to_those_of_earlier_applies(app):
    custom = binary()
    custom["spec"]["runtime"]["image"] = "example.com/runner"
    custom["spec"]["version"] = 1  # whose entry points count only for several files
    app.apply(custom, *app.code, flags=["--runtime-for", "sh=exec"])
    (app.folder / "src").rename(app.folder / "moved")
    (app.folder / "src").mkdir()
    app.apply(function(env="sh", entrypoint="sink.sh"))
    assert app.cli("call", "hello").stdout == "seen"

    (app.folder / "src/new.sh").write_text("printenv GREETING\n")
    assert "function hello updated" in app.apply(*app.code).stdout
    assert "function hello updated" in app.apply(binary("again")).stdout
    assert app.cli("call", "hello").stdout == "again\n"


def test_a_route_joins_its_function_and_a_secret_may_come_last(app, server):
    stray = route(relativeurl=f"/{app.namespace}")
    stray["metadata"]["namespace"] = "elsewhere"
    secrets = [{"name": "db", "mountPath": "database"}]
    objects = [binary(), *app.code, function(env="sh", entrypoint="echo.sh", secrets=secrets)]
    first = app.apply(*objects, stray, check=False)
    assert "the trigger joins it" in first.stderr and '"db" does not exist' in first.stderr

    late = app.apply(kubernetes("Secret", "db", stringData={"password": "open"}))
    assert "tried again: ready" in late.stderr
    assert server.get(f"/{app.namespace}").text.endswith("opennote")
    assert "trigger hello unchanged" in app.apply(*objects, stray).stdout


def test_a_flag_settles_a_stored_environment_whose_image_tells_nothing(app):
    app.apply(environment("sh", "example.com/runner"), *app.code)
    own = function(env="sh", entrypoint="sink.sh")
    assert "created" in app.apply(own, flags=["--runtime-for", "sh=exec", "--dry-run"]).stdout


def test_a_queue_keeps_what_its_secret_said_when_that_is_not_given_again(app, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"amqp://me:pw@127.0.0.1:{closed.getsockname()[1]}/v"
        fields = {"messageQueueType": "rabbitmq", "mqtkind": "keda", "topic": "q", "secret": "mq"}
        queue = trigger("MessageQueueTrigger", "in", **fields)
        app.apply(kubernetes("Secret", "mq", stringData={"host": host}), queue)
        again = app.apply(queue).stdout.splitlines()
    assert again == ["secret in-login unchanged", "trigger in unchanged"]


def test_pruning_by_uid_takes_a_function_whose_package_stays(app):
    common = [deployment_config("u-1"), binary(), *app.code]
    app.apply(*common, function(env="sh", entrypoint="sink.sh"))
    app.apply(*common, flags=["--prune", "--selector", "kaon/fission-uid=u-1"])
    assert app.names("functions") == set()


def test_the_server_takes_every_form_of_schedule_broker_and_watch(app):
    schedules = ["*/5 * * * * *", "0,30 9-17 ? JAN MON", "CRON_TZ=Asia/Tokyo 0 9 * * 0"]
    schedules += ["TZ=UTC @midnight", "@annually", "@every 1h30m"]
    brokers = {
        "kafka": {"bootstrapServers": "127.0.0.1:1,127.0.0.1:2", "consumerGroup": "g"},
        "redis": {"address": "127.0.0.1:1", "listName": "l", "databaseIndex": "2"},
        "nats-jetstream": {"natsServer": "nats://127.0.0.1:1", "stream": "s", "consumer": "c"},
    }
    common = {"mqtkind": "keda", "topic": "in", "respTopic": "out", "errorTopic": "bad"}
    objects = [trigger("TimeTrigger", f"t{i}", cron=cron) for i, cron in enumerate(schedules)]
    for kind, metadata in brokers.items():
        fields = common | {"messageQueueType": kind, "metadata": metadata}
        objects.append(trigger("MessageQueueTrigger", kind, **fields))
    for kind in ("pod", "Service", "replicationcontroller", "job"):
        objects.append(trigger("KubernetesWatchTrigger", kind.lower(), type=kind))
    tried = app.apply(*objects, flags=["--dry-run"])
    assert tried.stdout.count(" created") == len(objects)
    remarks = tried.stderr.splitlines()
    assert len(remarks) == len(objects) and all("no Function hello" in line for line in remarks)


def test_what_the_server_refuses_is_shown_at_the_foreign_field(app):
    refused = app.apply(trigger("TimeTrigger", "t", cron="61 * * * *"), check=False)
    lines = (app.folder / "specs/all.yaml").read_text().splitlines()
    line = next(i for i, text in enumerate(lines, 1) if "cron" in text)
    assert refused.returncode == 1
    assert f"all.yaml:{line}: trigger t: " in refused.stderr and "spec.cron" in refused.stderr


def test_timers_and_queues_call_as_fission_does(app):
    queue = {"messageQueueType": "kafka", "mqtkind": "keda", "target": "sink"}
    app.apply(
        binary(),
        *app.code,
        function("sink", env="sh", entrypoint="sink.sh"),
        trigger("TimeTrigger", "tick", "sink", cron="@every 1s"),
        trigger(
            "MessageQueueTrigger", "in", topic="in", respTopic="out", errorTopic="bad", **queue
        ),
        trigger("MessageQueueTrigger", "out", topic="out", **queue),
        trigger("MessageQueueTrigger", "bad", topic="bad", **queue),
    )
    app.cli("publish", "in", "-d", "accept")
    app.cli("publish", "in", "-d", "refuse")
    wanted = ("got [] tick", "got [accept] in", "got [seen] out", "}}] bad")
    wait_until(lambda: all(map(app.log("sink").__contains__, wanted)), 60, pause=0.3)
    (line,) = {
        line[line.index("{") : -len("] bad")]
        for line in app.log("sink").splitlines()
        if line.endswith("] bad")
    }
    letter = json.loads(line)
    assert letter["FunctionHTTPRequest"]["Message"] == "refuse"
    assert letter["FunctionHTTPResponse"]["StatusCode"] == 500
