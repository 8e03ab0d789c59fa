"""What Fission's and Kubernetes's objects become, through `kaon convert`, which needs no server."""

import json
import re
import subprocess

import pytest

from fission_specs import (
    archive,
    deployment_config,
    environment,
    fission,
    function,
    kubernetes,
    local,
    package,
    route,
    saved,
    trigger,
)
from harness import BINARY, write_files

CODE = package(deployment={"type": "literal", "literal": "cGFzcwo="})


class Converted:
    def __init__(self, folder, *args, status=0):
        done = subprocess.run(
            [BINARY, "convert", "-o", "json", *args],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        self.text, self.remarks = done.stdout, done.stderr
        self.objects = json.loads(done.stdout or "[]")

    def all(self, kind):
        return {o["metadata"]["name"]: o for o in self.objects if o["kind"] == kind}

    def spec(self, kind, name="hello"):
        return self.all(kind)[name]["spec"]

    def parts(self, name="hello"):
        return self.spec("Function", name)["source"]["parts"]

    def warned(self):
        return set(re.findall(r"warning: [^:]+: ([^:]+):", self.remarks))


@pytest.fixture
def convert(tmp_path):
    def run(*objects, files=None, flags=(), status=0):
        write_files(tmp_path, {"specs/all.yaml": saved(*objects), **(files or {})})
        return Converted(tmp_path, "-f", "specs", *flags, status=status)

    return run


def test_python_that_may_take_websockets_is_told_how_they_share_an_instance(convert):
    container = {"env": [{"name": "WSGI_FRAMEWORK", "value": "GEVENT"}]}
    gevent = environment()
    gevent["spec"]["runtime"]["container"] = container
    assert "raise requestsPerPod" in convert(gevent, CODE, function()).remarks
    assert "WebSocket" not in convert(gevent, CODE, function(requestsPerPod=50)).remarks


# Reading


def test_what_the_command_line_saves_converts_without_a_remark(convert):
    made = convert(
        deployment_config("u-1"),
        environment(),
        CODE,
        function(concurrency=500, requestsPerPod=1),
        route(relativeurl="/hello"),
    )
    assert made.remarks == ""
    spec = made.spec("Function")
    assert (spec["runtime"], spec["style"], spec["build"]) == ("python", "fission", {"skip": True})
    assert (spec["timeout"], spec["loadTimeout"]) == ("60s", "120s")
    assert spec["scale"] == {"idle": "120s", "max": 500, "concurrency": 1}
    for metadata in (o["metadata"] for o in made.objects):
        assert metadata["labels"] == {"kaon/imported-from": "fission", "kaon/fission-uid": "u-1"}
        assert metadata["annotations"]["fission-name"] == "shop"
        assert metadata["annotations"]["fission-uid"] == "u-1"


def test_specs_are_read_recursively_but_for_what_specignore_names(convert):
    files = {
        "specs/README": "kind: prose: [",
        "specs/.specignore": b"\xef\xbb\xbf# drafts\r\nold/\r\n*.draft.yaml\r\n",
        "specs/routes/deep/a.yml": saved(route("a", relativeurl="/a")),
        "specs/routes/b.draft.yaml": "kind: [",
        "specs/old/c.yaml": saved(route("c", relativeurl="/c")),
    }
    assert set(convert(route(relativeurl="/"), files=files).all("Trigger")) == {"hello", "a"}


def test_however_specs_are_saved_they_give_the_same_objects(convert, tmp_path):
    objects = [environment(), CODE, function(concurrency=7, onceOnly=True, functionTimeout=9)]
    clean = convert(*objects).objects
    text = saved(*objects).decode()
    pruned = re.sub(r"(?m)^ *(secrets|configmaps|creationTimestamp|imagepullsecret):.*\n", "", text)
    for variant in (
        "\ufeff# A comment\n---\n---\n" + text.replace("\n", "\r\n") + "---\r\n",
        re.sub(r"(?m): (\d+|true|false)$", r': "\1"', text),
        text.replace("concurrency", "Concurrency").replace("InvokeStrategy", "invokestrategy"),
        pruned,
        json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent="\t"),
    ):
        (tmp_path / "specs/all.yaml").write_bytes(variant.encode())
        assert Converted(tmp_path, "-f", "specs").objects == clean, variant


def test_unknown_keys_and_kinds_are_named_at_their_lines(convert, tmp_path):
    others = [fission(k, "x", {"a": 1}) for k in ("CanaryConfig", "FunctionAlias", "Workflow")]
    service = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "db"}}
    pod = {"tolerations": [{"key": "gpu"}]}
    made = convert(environment(), CODE, function(colour="red", podspec=pod), *others, service)
    assert made.warned() == {"spec.colour", "spec.podspec.tolerations", "kind"}
    for kind in ("CanaryConfig", "FunctionAlias", "Workflow", "Deployment"):
        assert f"warning: {kind} " in made.remarks
    assert made.remarks.count("kaon deploy --canary") == 1
    line = (tmp_path / "specs/all.yaml").read_text().splitlines().index("  colour: red") + 1
    assert f"specs/all.yaml:{line}: warning: Function hello: spec.colour" in made.remarks


@pytest.mark.parametrize(
    ("objects", "saying"),
    [
        ([CODE, function(functionTimeout="soon")], "spec.functionTimeout: must be a whole number"),
        ([CODE, function(secrets="db")], "spec.secrets: must be a list"),
        ([CODE, function(resources={"limits": {"memory": "1Ki"}})], "resources.limits.memory"),
        ([CODE, function(strategy={"ExecutorType": "vm"})], "must be poolmgr"),
        ([CODE, function(), function()], "declared already"),
        ([CODE, function(env="mine")], "--runtime-for mine=RUNTIME"),
        ([function()], "there is no Package code"),
        ([package(source=local("gone"))], "no ArchiveUploadSpec is named gone"),
        ([archive("a", "*.py"), package(source=local("a"))], "matches no file"),
        ([package(deployment={"type": "oci", "oci": {"image": "a/b"}})], "OCI"),
        ([package(deployment={"literal": "!"})], "must be base64"),
        ([package(source={"literal": "eA=="}, buildcmd="make; ls")], "without a shell"),
        ([trigger("KubernetesWatchTrigger", "w", type="node")], "must be pod"),
        ([route()], "spec.relativeurl: is required"),
    ],
)
def test_a_fault_has_a_line_and_nothing_is_printed(convert, objects, saying):
    made = convert(environment(), *objects, status=1)
    assert re.search(rf"specs/all.yaml:\d+: .*{re.escape(saying)}", made.remarks), made.remarks
    assert made.text == ""


def test_a_native_object_with_a_wrong_api_version_is_still_a_fault(convert):
    made = convert(kubernetes("Secret", "db", spec={"data": {"a": "b"}}), status=1)
    assert "apiVersion" in made.remarks


def test_names_that_are_not_valid_here_or_are_taken_are_changed(convert):
    made = convert(
        environment(),
        CODE,
        function("a.b"),
        function("a-b"),
        route("same", "a.b", relativeurl="/"),
        trigger("TimeTrigger", "same", cron="@daily"),
    )
    (renamed,) = set(made.all("Function")) - {"a-b"}
    assert made.spec("Trigger", "same")["functions"] == [renamed]
    assert made.spec("Trigger", "same-timer")["type"] == "cron"
    assert renamed in made.remarks


# Environments


@pytest.mark.parametrize(
    ("image", "runtime", "style", "file", "remark"),
    [
        ("fission/python-env:1.4", "python", "fission", "main.py", ""),
        ("fission/python-fastapi-env", "python", "fission-fastapi", "main.py", ""),
        ("fission/node-env-16", "node", "fission", "main.js", "notice"),
        ("localhost:5000/go-env-1.16:latest", "go", "fission", "main.go", "notice"),
        ("fission/ruby-env", "ruby", "fission", "main.rb", ""),
        ("fission/binary-env", "exec", "fission", "main", ""),
        ("example.com/nodejs-chrome", "node", "fission", "main.js", "warning"),
    ],
)
def test_the_image_chooses_the_runtime(convert, image, runtime, style, file, remark):
    made = convert(environment(image=image), CODE, function())
    spec = made.spec("Function")
    assert (spec["runtime"], spec["style"], made.parts()[0]["name"]) == (runtime, style, file)
    assert remark in made.remarks and bool(remark) == bool(made.remarks)


@pytest.mark.parametrize("name", ["py", "runner", "example.com/runner", "example.com/runner:2"])
def test_a_flag_overrides_the_image(convert, name):
    objects = environment(image="example.com/runner:2"), CODE, function()
    made = convert(*objects, flags=["--runtime-for", f"{name}=ruby"])
    assert (made.spec("Function")["runtime"], made.all("Runtime")) == ("ruby", {})


def test_an_image_that_tells_of_no_language_is_run_itself(convert):
    runtime = {"image": "example.com/jvm-env", "container": {"env": [{"name": "A", "value": "1"}]}}
    builder = {"image": "example.com/jvm-builder", "command": "build"}
    own = environment(runtime=runtime, builder=builder, version=2, poolsize=9, keeparchive=True)
    made = convert(own, CODE, function())
    spec = made.spec("Runtime", made.spec("Function")["runtime"])
    assert spec["run"]["command"][1] == "--version=2"
    assert spec["run"]["sidecar"]["image"] == "example.com/jvm-env"
    assert spec["run"]["sidecar"]["env"] == {"A": "1"}
    assert spec["build"]["image"] == "example.com/jvm-builder"
    assert spec["pool"] == {"min": 3, "max": 3}, "below version 3 the pool is always 3"
    assert "unpack" not in made.parts()[0]
    assert "--runtime-for py=RUNTIME" in made.remarks


def test_an_environment_that_the_specs_lack_is_known_by_its_name(convert):
    made = convert(CODE, function(env="nodejs"))
    assert made.spec("Function")["runtime"] == "node"
    assert "there is no Environment nodejs" in made.remarks


def test_a_reference_may_lead_to_another_namespace(convert):
    elsewhere = {"name": "py", "namespace": "shared"}
    secrets = [{"name": "db", "namespace": "shared"}]
    made = convert(
        environment(namespace="shared"), CODE, function(environment=elsewhere, secrets=secrets)
    )
    assert made.spec("Function")["runtime"] == "python"
    assert made.spec("Function")["links"] == {"/secrets/shared/db": "/secrets/default/db"}
    assert made.warned() == {"spec.secrets.0.namespace"}


def test_whatever_else_is_kept_among_specs_only_gets_a_warning(convert):
    config = {"specs/fission-deployment-config.yaml": saved(deployment_config())}
    made = convert(environment(), {"kind": "Kustomization"}, {"replicas": 3}, files=config)
    assert made.remarks.count("has no apiVersion") == 2
    convert({"kind": "Function", "spec": {}}, status=1)


def test_a_function_has_its_environments_settings_under_its_own(convert):
    variables = [{"name": "A", "value": "environment"}, {"name": "B", "value": 2}]
    shared = environment(
        runtime={"image": "fission/python-env", "container": {"name": "", "env": variables}},
        resources={"limits": {"cpu": "0.5", "memory": "96Mi"}, "requests": {"cpu": "50m"}},
        poolsize=8,
        terminationGracePeriod=5,
    )
    own = function(env="py", resources={"limits": {"memory": "1e9"}})
    own["spec"]["env"] = [{"name": "A", "value": "function"}, {"name": "EMPTY"}]
    made = convert(shared, CODE, own)
    spec = made.spec("Function")
    assert spec["env"] == {"A": "function", "B": "2", "EMPTY": ""}
    assert (spec["cpu"], spec["memory"]) == ("500m", 10**9)
    assert made.warned() == {
        "spec.resources.requests.cpu",
        "spec.poolsize",
        "spec.terminationGracePeriod",
    }


def test_version_1_has_no_entry_points(convert):
    made = convert(environment(version=1), CODE, function(entrypoint="a.b"))
    assert "handler" not in made.spec("Function")
    assert made.warned() == {"spec.package.functionName"}


# Packages

TREE = dict.fromkeys(("hello/a.py", "hello/.env", "hello/lib/b.py", "hello/c.txt", "app.zip"), "")


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        (archive("a", "hello/*.py", "app.zip"), {"a.py": "hello/a.py", "app.zip": "app.zip"}),
        (archive("a", "hello/"), {"hello": "hello"}),
        (archive("a", "hello/**/*.py"), {"b.py": "hello/lib/b.py"}),
        (archive("a", "hello/c.txt"), {"c.txt.py": "hello/c.txt"}),
        (
            archive("a", "*", rootdir="hello", exclude=["*.txt"]),
            {name: f"hello/{name}" for name in (".env", "a.py", "c.txt", "lib")},
        ),
    ],
)
def test_each_match_lands_at_the_root_under_its_base_name(convert, spec, paths):
    made = convert(environment(), spec, package(deployment=local("a")), function(), files=TREE)
    assert {part["name"]: part["path"] for part in made.parts()} == paths
    assert made.warned() == ({"exclude"} if "exclude" in spec else set())


def test_a_single_file_is_used_raw_and_globs_start_beside_the_specs(convert, tmp_path):
    objects = environment(), archive("a", "*.zip"), package(source=local("a")), function()
    files = {"deploy/x/all.yaml": saved(*objects)}
    files["deploy/fission-deployment-config.yaml"] = saved(deployment_config())
    write_files(tmp_path, TREE | files)
    for folder, given, path in (
        (".", "deploy/", "app.zip"),
        (".", ".", "app.zip"),
        (".", "deploy/x/all.yaml", "app.zip"),
        ("deploy", ".", "../app.zip"),
        ("hello", tmp_path / "deploy", f"{tmp_path}/app.zip"),
    ):
        (part,) = Converted(tmp_path / folder, "-f", given).parts()
        assert (part["path"], part["unpack"]) == (path, True)


def test_a_url_has_its_checksum(convert):
    checksum = {"type": "sha256", "sum": "ab" * 32}
    remote = package(deployment={"url": "https://example.com/a.zip", "checksum": checksum})
    made = convert(environment(), remote, function())
    assert made.parts()[0]["url"] == "https://example.com/a.zip"
    assert (made.parts()[0]["checksum"], made.remarks) == ("sha256:" + "ab" * 32, "")


@pytest.mark.parametrize(
    ("of_package", "of_environment", "command"),
    [("./build.sh", "make", "./build.sh"), ("", "make", "make"), ("build", "make", None)],
)
def test_the_build_command_is_the_packages_or_else_the_environments(
    convert, of_package, of_environment, command
):
    builder = {"command": of_environment, "container": {"env": [{"name": "A", "value": "b"}]}}
    source = package(source={"literal": "eA=="}, buildcmd=of_package)
    build = convert(environment(builder=builder), source, function()).spec("Function")["build"]
    assert build == {"env": {"A": "b"} | ({"FISSION_BUILD_COMMAND": command} if command else {})}


# Functions


def test_each_executor_scales_by_its_own_fields(convert):
    deployed = {"ExecutorType": "newdeploy", "MinScale": 2, "MaxScale": 6, "TargetCPUPercent": 80}
    pod = {"containers": [{"image": "example.com/web:1", "ports": [{"containerPort": 3000}]}]}
    made = convert(
        environment(),
        CODE,
        function("pool", concurrency=4, requestsPerPod=5, retainPods=2, idletimeout=30),
        function("once", onceOnly=True, functionTimeout=7, strategy={"SpecializationTimeout": 8}),
        function("deployed", strategy=deployed, concurrency=500, requestsPerPod=1),
        function("image", "", "", strategy={"ExecutorType": "container"}, podspec=pod),
    )
    scales = {name: o["spec"]["scale"] for name, o in made.all("Function").items()}
    assert scales["pool"] == {"min": 2, "max": 4, "concurrency": 5, "idle": "30s"}
    assert scales["deployed"] == {"min": 2, "max": 6, "idle": "120s"}
    once = made.spec("Function", "once")
    assert (once["timeout"], once["loadTimeout"]) == ("7s", "8s")
    assert made.spec("Function", "image")["source"] == {"image": "example.com/web:1", "port": 3000}
    assert made.warned() == {
        "spec.onceOnly",
        "spec.InvokeStrategy.ExecutionStrategy.TargetCPUPercent",
    }


def test_secrets_and_config_maps_are_mounted_or_become_variables(convert):
    own = function(
        secrets=[{"name": "db", "mountPath": "database"}],
        configmaps=[{"name": "plain", "namespace": "default"}],
        envFrom=[{"prefix": "X_", "configMapRef": {"name": "plain"}}],
        podspec={
            "containers": [{"volumeMounts": [{"name": "v", "mountPath": "/data/"}]}],
            "volumes": [{"name": "v", "secret": {"secretName": "keys"}}],
        },
    )
    own["spec"]["env"] = [
        {"name": "ONE", "valueFrom": {"configMapKeyRef": {"name": "plain", "key": "a"}}},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "a"}}},
    ]
    made = convert(environment(), CODE, own, kubernetes("ConfigMap", "plain", data={"a": 1}))
    spec = made.spec("Function")
    assert (set(spec["secrets"]), spec["configs"]) == ({"db", "keys"}, ["plain"])
    assert spec["links"] == {
        "/secrets/database": "/secrets/default/db",
        "/data": "/secrets/default/keys",
    }
    assert spec["env"] == {"X_a": "1", "ONE": "1"}
    assert made.warned() == {"spec.env.1.valueFrom.secretKeyRef"}


def test_a_secrets_values_are_decoded_and_kept_nowhere_else(convert):
    data = {"user": "YWRt\naW4=", "raw": "/wA=", "both": "b2xk", "empty": ""}
    secret = kubernetes("Secret", "db", type="Opaque", data=data, stringData={"both": "hunter2"})
    secret["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)
    }
    made = convert(secret, kubernetes("ConfigMap", "db", binaryData={"raw": "/wA="}))
    assert made.spec("Secret", "db") == {
        "data": {"user": "admin", "both": "hunter2", "empty": ""},
        "binaryData": {"raw": "/wA="},
    }
    assert made.spec("Config", "db")["binaryData"] == {"raw": "/wA="}
    metadata = json.dumps(made.all("Secret")["db"]["metadata"])
    assert not re.search("hunter2|YWRt|admin", metadata) and made.remarks == ""


# Triggers


def test_routes(convert):
    paths = {
        "/a/{id}/": "/a/{id}/",
        "b": "/b",
        "/c/{id:[0-9]{2,3}}": "/c/{id:[0-9]{2,3}}",
        r"/d/{file:[a-z\.\/]+}": r"/d/{file...:[a-z\.\/]+}",
        "/e/{rest:.*}": "/e/{rest...:.*}",
        "/f/{one:[^/]+}": "/f/{one:[^/]+}",
        "/g h/100%": "/g%20h/100%25",
    }
    weights = {"type": "function-weights", "name": "", "functionweights": {"a": 90, "b": "10"}}
    ingress = {"host": "*", "path": "/in", "tls": "cert", "annotations": {"a/b": "c"}}
    made = convert(
        *(route(f"r{i}", relativeurl=url) for i, url in enumerate(paths)),
        route("prefix", prefix="/api", relativeurl="/api", method="post", host="example.com:81"),
        route("kept", prefix="/kept", keepPrefix=True, functionref=weights),
        route("in", relativeurl="/in", createingress=True, ingressconfig=ingress),
    )
    for i, path in enumerate(paths.values()):
        config = {"path": path, "stripPrefix": True, "methods": ["GET"]}
        assert made.spec("Trigger", f"r{i}")["config"] == config
    assert made.spec("Trigger", "prefix")["config"] == {
        "prefix": "/api",
        "stripPrefix": True,
        "methods": ["GET", "POST"],
        "host": "example.com:81",
    }
    assert made.spec("Trigger", "kept")["config"]["stripPrefix"] is False
    assert made.spec("Trigger", "kept")["split"] == {"a": 90, "b": 10}
    config = made.spec("Trigger", "in")["config"]
    assert (config["ingress"], config["ingressTlsSecret"]) == (True, "cert")
    assert (config["ingressAnnotations"], made.remarks) == ({"a/b": "c"}, "")


def test_what_a_route_cannot_have_is_named(convert):
    made = convert(
        route("dead", relativeurl="/a", methods=None),
        route("cors", relativeurl="/b", corsConfig={"allowCredentials": True}),
        route("part", relativeurl="/v{n:[0-9]}.json"),
    )
    assert set(made.all("Trigger")) == {"cors", "part"}
    assert made.spec("Trigger", "part")["config"]["path"] == r"/{segment1:v(?:[0-9])\.json}"
    assert made.warned() == {"spec.methods", "spec.corsConfig", "spec.relativeurl"}


def test_cors(convert):
    cors = {
        "allowOrigins": ["https://app.example.com"],
        "allowMethods": ["GET", "PUT"],
        "allowHeaders": ["Authorization"],
        "exposeHeaders": ["ETag"],
        "allowCredentials": True,
        "maxAge": "1h30m",
    }
    made = convert(
        route("full", relativeurl="/a", corsConfig=cors),
        route("any", relativeurl="/b", corsConfig={"allowOrigins": ["*"]}),
    )

    def rules(name):
        return {k: v for k, v in made.spec("Trigger", name)["config"].items() if "cors" in k}

    names = ["Origins", "Methods", "Headers", "Expose", "Credentials", "MaxAge"]
    assert rules("full") == {f"cors{n}": v for n, v in zip(names, cors.values(), strict=True)}
    assert (rules("any"), made.remarks) == ({"corsOrigins": ["*"], "corsHeaders": ["Accept"]}, "")


def test_timers_and_watches(convert):
    made = convert(
        trigger("TimeTrigger", "t", cron="TZ=Asia/Tokyo 0 0 9 * * ?", method="GET", subpath="a"),
        trigger("KubernetesWatchTrigger", "w", type="JOB", labelselector={"a": "b"}),
    )
    timer, watch = made.spec("Trigger", "t"), made.spec("Trigger", "w")
    assert timer["config"] == {"schedule": "TZ=Asia/Tokyo 0 0 9 * * ?", "missed": "skip"}
    headers = {"X-Fission-Timer-Name": "t", "Content-Type": ""}
    request = {"method": "GET", "path": "/a", "headers": headers}
    assert timer["delivery"] == {"retries": 0, "request": request}
    assert watch["config"] == {"kind": "Job", "apiVersion": "batch/v1", "namespace": "default"}
    assert watch["delivery"]["request"]["headers"] == {
        "X-Kubernetes-Event-Type": "{ce-change}",
        "X-Kubernetes-Object-Type": "Job",
    }
    assert made.warned() == {"spec.labelselector"}


def queue(name, kind, **spec):
    usual = {"topic": "in", "mqtkind": "keda", "cooldownPeriod": 300, "maxReplicaCount": 100}
    return trigger("MessageQueueTrigger", name, messageQueueType=kind, **(usual | spec))


def test_each_queue_reaches_its_broker(convert):
    kafka = {"bootstrapServers": "a:1,b:2", "consumerGroup": "g", "topic": "in", "tls": "enable"}
    made = convert(
        kubernetes("Secret", "login", stringData={"sasl": "scram_sha512"}),
        queue("own", "kafka", mqtkind="fission"),
        queue("kafka", "kafka", metadata=kafka, secret="login", pollingInterval=5),
        queue("amqp", "rabbitmq", metadata={"host": "amqp://me:p%40ss@mq:1/v", "queueName": "q"}),
        queue("redis", "redis", metadata={"address": "r:1", "listName": "l"}),
        queue("nats", "nats-jetstream", metadata={"natsServer": "nats://n:1", "stream": "s"}),
        *(queue(k, k) for k in ("stan", "aws-sqs-queue", "aws-kinesis-stream", "gcp-pubsub")),
        flags=["--kafka-brokers", "k:1"],
    )
    assert {name: o["spec"]["config"] for name, o in made.all("Trigger").items()} == {
        "own": {"brokers": "k:1", "topic": "in"},
        "kafka": {
            "brokers": "a:1,b:2",
            "topic": "in",
            "group": "g",
            "tls": True,
            "saslMechanism": "SCRAM-SHA-512",
        },
        "amqp": {"server": "mq:1", "vhost": "v", "queue": "q"},
        "redis": {"server": "r:1", "topic": "l", "mode": "list"},
        "nats": {"servers": "n:1", "topic": "in", "stream": "s"},
    }
    login = made.spec("Secret", made.spec("Trigger", "amqp")["secret"])
    assert login["data"] == {"username": "me", "password": "p@ss"}
    assert "p%40ss" not in made.text
    assert made.warned() == {"spec.messageQueueType", "spec.pollingInterval"}


def test_the_two_kinds_of_queue_deliver_differently(convert):
    topics = {"respTopic": "out", "errorTopic": "bad", "maxRetries": 2, "contentType": "text/csv"}
    made = convert(
        queue("own", "kafka", mqtkind="fission", **topics), queue("k", "kafka", **topics)
    )
    own, keda = (made.spec("Trigger", name)["delivery"] for name in ("own", "k"))
    assert made.spec("Trigger", "own")["type"] == "queue" and "--kafka-brokers" in made.remarks
    for delivery in (own, keda):
        assert (delivery["retries"], delivery["maxBackoff"]) == (2, "1ms")
        assert (delivery["replyTopic"], delivery["deadLetterTopic"]) == ("out", "bad")
    assert (own["successStatuses"], "successStatuses" in keda) == ([200], False)
    assert own["request"]["headers"] == {
        "Content-Type": "text/csv",
        "X-Fission-MQTrigger-Topic": "in",
        "X-Fission-MQTrigger-RespTopic": "out",
        "X-Fission-MQTrigger-ErrorTopic": "bad",
    }
    assert keda["request"]["headers"] == {
        "Content-Type": "text/csv",
        "KEDA-Topic": "in",
        "KEDA-Response-Topic": "out",
        "KEDA-Error-Topic": "bad",
        "KEDA-Source-Name": "k",
    }
    assert own["deadLetterFormat"]["body"] == "request returned failure: {status}"
    assert set(own["deadLetterFormat"]["headers"]) == {"MessageSource", "RecycleCounter"}
    shape = json.loads(re.sub(r"\{json:\w+\}", "0", keda["deadLetterFormat"]["body"]))
    assert {key: set(value) for key, value in shape.items()} == {
        "FunctionHTTPRequest": {"Message", "HTTPEndpoint", "Headers"},
        "FunctionHTTPResponse": {"ResponseBody", "StatusCode", "ErrorString"},
    }
