"""What `kaon convert` makes of Kubeless's objects. No server takes part."""

import hashlib
import json
import os
import subprocess

import pytest
import yaml

from harness import BINARY, SANITIZER_REPORT, scaled

CODE = "def greet(event, context): return 'hi'\n"
CHECKSUM = f"sha256:{hashlib.sha256(CODE.encode()).hexdigest()}"


def kubeless(kind, spec, name="one", **metadata):
    metadata["name"] = name
    return {"apiVersion": "kubeless.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}


def function(**spec):
    spec = {key.replace("_", "-"): value for key, value in spec.items()}
    usual = {"runtime": "python", "handler": "shop.greet", "function": CODE}
    return kubeless("Function", usual | spec)


def pod(**spec):
    return {"spec": {"template": {"spec": spec}}}


def route(**spec):
    spec = {key.replace("_", "-"): value for key, value in spec.items()}
    return kubeless("HTTPTrigger", {"function-name": "shop", **spec})


def subscription(kind="KafkaTrigger", **labels):
    return kubeless(kind, {"topic": "orders", "functionSelector": {"matchLabels": labels}})


def run(text, *flags):
    env = {key: value for key, value in os.environ.items() if not key.startswith("KAON_")}
    command = [BINARY, "convert", "-f", "-", *flags]
    options = {"env": env, "timeout": scaled(30), "capture_output": True}
    result = subprocess.run(command, input=text.encode(), check=False, **options)
    assert not SANITIZER_REPORT.search(result.stderr.decode())
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def convert(*objects, flags=()):
    """The native objects, and the remarks."""
    status, output, remarks = run(yaml.safe_dump_all(objects), *flags)
    assert status == 0, remarks
    return [each for each in yaml.safe_load_all(output) if each], remarks


def spec_of(foreign, *flags):
    (native,), remarks = convert(foreign, flags=flags)
    return native["spec"], remarks


def test_text_is_saved_under_the_handlers_module_and_has_180_seconds():
    (native,), remarks = convert(function(checksum=CHECKSUM))
    assert native["spec"] == {
        "runtime": "python",
        "style": "kubeless",
        "handler": "shop.greet",
        "source": {"parts": [{"name": "shop.py", "inline": CODE, "checksum": CHECKSUM}]},
        "timeout": "180s",
        "env": {"FUNC_RUNTIME": "python"},
    }
    assert (
        CODE not in json.loads(native["metadata"]["annotations"]["kaon/original"])["spec"].values()
    )
    assert remarks == ""


@pytest.mark.parametrize(
    ("theirs", "ours", "files"),
    [
        ("python3.7", "python", ["shop.py", "requirements.txt"]),
        ("nodejs14", "node", ["shop.js", "package.json"]),
        ("nodejs_distroless8", "node", ["shop.js", "package.json"]),
        ("ruby2.4", "ruby", ["shop.rb", "Gemfile"]),
        ("go1.14", "go", ["shop.go", "go.mod"]),
    ],
)
def test_a_runtime_maps_with_a_notice_and_names_the_file_of_deps(theirs, ours, files):
    spec, remarks = spec_of(function(runtime=theirs, deps="module shop\n", timeout="7"))
    assert (spec["runtime"], spec["env"]["FUNC_RUNTIME"], spec["timeout"]) == (ours, theirs, "7s")
    assert [part["name"] for part in spec["source"]["parts"]] == files
    assert theirs in remarks


@pytest.mark.parametrize(
    ("content_type", "content", "part", "builds"),
    [
        ("base64", "aG\nk=\n", {"name": "shop.py", "base64": "aGk="}, True),
        (
            "url",
            "https://example.com/a\n",
            {"name": "shop.py", "url": "https://example.com/a"},
            True,
        ),
        ("base64+zip", "aGk=", {"name": ".", "base64": "aGk=", "unpack": True}, False),
        (
            "base64+compressedtar+deps",
            "aGk=",
            {"name": ".", "base64": "aGk=", "unpack": True},
            True,
        ),
        (
            "url+zip+deps",
            "http://example.com",
            {"name": ".", "url": "http://example.com", "unpack": True},
            True,
        ),
    ],
)
def test_content_types(content_type, content, part, builds):
    spec, remarks = spec_of(function(function_content_type=content_type, function=content))
    assert spec["source"]["parts"] == [part]
    assert ("build" not in spec, remarks) == (builds, "")


def test_a_deployment_gives_variables_limits_secrets_and_instances():
    container = {
        "name": "",
        "imagePullPolicy": "Always",
        "env": [{"name": "TOWN", "value": "Oslo"}, {"name": "NPM_SCOPE", "value": "shop"}],
        "resources": {"limits": {"memory": "128Mi", "cpu": "500m"}},
        "volumeMounts": [{"name": "a", "mountPath": "/db"}, {"name": "b", "mountPath": "/keys"}],
    }
    volumes = [{"name": "a", "secret": {"secretName": "db"}}]
    volumes += [{"name": "b", "secret": {"secretName": "tls"}}]
    deployment = pod(containers=[container], volumes=volumes)
    deployment["spec"]["replicas"] = 2
    spec, remarks = spec_of(function(deployment=deployment))
    assert spec["env"] == {"TOWN": "Oslo", "NPM_SCOPE": "shop", "FUNC_RUNTIME": "python"}
    assert spec["build"] == {"env": {"NPM_SCOPE": "shop"}}
    assert (spec["memory"], spec["cpu"], spec["scale"]) == ("128Mi", "500m", {"min": 2})
    assert (spec["secrets"], spec["links"]) == (["db", "tls"], {"/keys": "/secrets/default/tls"})
    assert remarks == ""


def test_the_defaults_that_kubeless_writes_out_ask_for_nothing():
    nothing = {"cpu": "0", "memory": "0"}
    container = {"name": "", "resources": {"limits": nothing, "requests": nothing}}
    deployment = pod(containers=[container]) | {"metadata": {"creationTimestamp": None}}
    port = {"name": "http-function-port", "port": 8080, "protocol": "TCP", "targetPort": 8080}
    service = {"ports": [port], "selector": {"function": "one"}, "type": "ClusterIP"}
    autoscaler = {
        "spec": {"maxReplicas": 0, "scaleTargetRef": {"kind": "", "name": ""}},
        "status": {"conditions": None, "currentReplicas": 0},
    }
    whole = function(deps="", deployment=deployment, service=service)
    whole["spec"]["horizontalPodAutoscaler"] = autoscaler
    assert spec_of(whole) == spec_of(function())


def test_an_autoscaler_bounds_instances_and_may_follow_calls_a_second():
    calls = {"type": "Object", "object": {"metricName": "function_calls", "targetValue": "2k"}}
    autoscaler = {"spec": {"maxReplicas": 3, "metrics": [calls]}}
    spec, remarks = spec_of(function(horizontalPodAutoscaler=autoscaler))
    assert (spec["scale"], remarks) == ({"min": 1, "max": 3, "metric": "rps", "target": 2000}, "")


def test_an_image_with_no_code_is_run_as_it_is():
    deployment = pod(containers=[{"image": "example.com/shop:1"}])
    service = {"ports": [{"port": 8080, "targetPort": 3000}]}
    spec, _ = spec_of(function(function=None, deployment=deployment, service=service))
    assert spec["source"] == {"image": "example.com/shop:1", "port": 3000}
    assert spec["env"] == {
        "MOD_NAME": "shop",
        "FUNC_HANDLER": "greet",
        "FUNC_TIMEOUT": "180",
        "FUNC_RUNTIME": "python",
        "FUNC_PORT": "3000",
    }


@pytest.mark.parametrize(
    ("foreign", "field"),
    [
        (function(service={"type": "NodePort"}), "spec.service.type"),
        (function(service={"clusterIP": "None"}), "spec.service.clusterIP"),
        (function(service={"ports": [{"port": 9090}]}), "spec.service.ports.0.port"),
        (function(deployment=pod(nodeSelector={"disk": "ssd"})), "nodeSelector"),
        (function(deployment=pod(containers=[{"image": "example.com/a"}])), "containers.0.image"),
        (function(runtime="go1.10", deps="[[constraint]]"), "spec.deps"),
        (function(function_content_type="text+zip+deps", deps="six"), "spec.deps"),
        (
            function(
                horizontalPodAutoscaler={
                    "spec": {"maxReplicas": 2, "metrics": [{"type": "Resource"}]}
                }
            ),
            "metrics.0",
        ),
        (route(tls_secret="shop"), "spec.tls-secret"),
    ],
)
def test_what_is_not_honoured_is_named(foreign, field):
    _, remarks = convert(foreign)
    assert any(field in line and "not honoured" in line for line in remarks.splitlines()), remarks


@pytest.mark.parametrize(
    ("foreign", "complaint"),
    [
        (function(handler="greet"), "exactly one dot"),
        (function(handler="a.b.c"), "exactly one dot"),
        (function(runtime="php7.2"), "--runtime-for php7.2=RUNTIME"),
        (function(function=None), "spec.function: is required"),
        (function(function_content_type="rar"), "must be text, base64 or url"),
        (function(function_content_type="base64", function="?"), "must be base64"),
        (function(checksum="md5:0"), "spec.checksum"),
        (function(timeout="soon"), "spec.timeout"),
        (route(path="api(/|$)(.*)"), "plain prefix"),
        (route(function_name=None), "spec.function-name: is required"),
        (kubeless("CronJobTrigger", {"function-name": "shop"}), "spec.schedule: is required"),
        (
            kubeless(
                "NATSTrigger",
                {
                    "topic": "a",
                    "functionSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]},
                },
            ),
            "only In with one value",
        ),
    ],
)
def test_faults(foreign, complaint):
    status, output, remarks = run(yaml.safe_dump(foreign))
    assert (status, output) == (1, "")
    assert complaint in remarks


@pytest.mark.parametrize(("path", "prefix"), [("a/b", "/a/b"), ("/a/", "/a"), (None, "/")])
def test_a_route_is_a_stripped_prefix_for_any_method(path, prefix):
    spec, remarks = spec_of(route(path=path, gateway="nginx", tls=False))
    config = {"prefix": prefix, "stripPrefix": True}
    assert (spec, remarks) == ({"type": "http", "functions": ["shop"], "config": config}, "")


def test_a_route_with_a_host_asks_for_an_ingress():
    foreign = route(host_name="example.com", gateway="traefik", tls=True)
    foreign["metadata"]["annotations"] = {"cert-manager.io/issuer": "shop"}
    assert spec_of(foreign)[0]["config"] == {
        "prefix": "/",
        "stripPrefix": True,
        "host": "example.com",
        "ingress": True,
        "ingressClass": "traefik",
        "ingressTlsSecret": "one-tls",
        "ingressAnnotations": {"cert-manager.io/issuer": "shop", "kubernetes.io/tls-acme": "true"},
    }


def annotated_route(annotations, **spec):
    foreign = route(host_name="example.com", **spec)
    foreign["metadata"]["annotations"] = {
        f"nginx.ingress.kubernetes.io/{key}": value for key, value in annotations.items()
    }
    return foreign


def test_basic_authentication_becomes_the_routes_own():
    annotations = {"auth-type": "basic", "auth-secret": "users", "auth-realm": "Shop"}
    for foreign in (route(basic_auth_secret="users"), annotated_route(annotations)):
        spec, remarks = spec_of(foreign)
        assert (spec["config"]["auth"], spec["secret"], remarks) == ("basic", "users", "")
        assert not {"paused", "ingressAnnotations"} & {*spec, *spec["config"]}


def test_a_route_that_asks_for_another_guard_is_never_open():
    for foreign in (
        annotated_route({"auth-url": "http://a"}),
        annotated_route({"auth-type": "digest", "auth-secret": "users"}),
        annotated_route({"auth-type": "basic", "auth-secret": "elsewhere/users"}),
        annotated_route({"whitelist-source-range": "10.0.0.0/8"}, basic_auth_secret="users"),
    ):
        spec, remarks = spec_of(foreign)
        assert spec["paused"]
        assert "no such guard" in remarks


def test_cors_becomes_the_routes_own():
    spec, remarks = spec_of(route(cors_enable=True))
    assert spec["config"] == {"prefix": "/", "stripPrefix": True, "corsOrigins": ["*"]}
    assert remarks == ""

    annotations = {
        "enable-cors": "true",
        "cors-allow-origin": "https://a.example.com, https://*.example.org",
        "cors-allow-methods": "GET, PUT",
        "cors-max-age": "600",
    }
    config = spec_of(annotated_route(annotations))[0]["config"]
    assert {key: value for key, value in config.items() if "cors" in key or "Annot" in key} == {
        "corsOrigins": ["https://a.example.com", "https://*.example.org"],
        "corsMethods": ["GET", "PUT"],
        "corsCredentials": True,
        "corsMaxAge": "600s",
    }


def test_cron_posts_its_payload_or_gets_without_one():
    plain = {"function-name": "shop", "schedule": "@every 1h30m"}
    spec, _ = spec_of(kubeless("CronJobTrigger", plain))
    assert spec["config"] == {"schedule": "@every 1h30m"}
    assert spec["delivery"]["request"]["method"] == "GET"

    spec, _ = spec_of(kubeless("CronJobTrigger", plain | {"payload": {"a": [], "b": 0.1}}))
    assert spec["config"]["payload"] == '{"a":[],"b":0.1}'
    assert "method" not in spec["delivery"]["request"]


def test_kafka_keeps_its_consumer_group_and_never_retries():
    spec, _ = spec_of(subscription(function="shop"), "--kafka-brokers", "a:1,b:2")
    assert (spec["type"], spec["functions"], spec["delivery"]["retries"]) == ("kafka", ["shop"], 0)
    assert (spec["config"]["group"], spec["config"]["start"]) == (
        "default_one_shop_orders",
        "latest",
    )
    assert "replyTopic" not in spec["delivery"]


def test_a_selector_may_match_several():
    spec, remarks = spec_of(subscription(team="shop"), "--kafka-brokers", "a:1")
    assert spec["selector"] == {"team": "shop"}
    assert "new consumer group" in remarks

    other = kubeless("Function", function()["spec"], "other", labels={"function": "shop"})
    natives, _ = convert(other, subscription(function="shop"), flags=["--kafka-brokers", "a:1"])
    assert natives[1]["spec"]["selector"] == {"function": "shop"}
    assert spec_of(subscription())[0]["selector"] == {"kaon/imported-from": "kubeless"}


def test_nats_reads_a_core_subject():
    spec, _ = spec_of(subscription("NATSTrigger", team="shop"), "--nats-servers", "a:1")
    assert (spec["type"], spec["config"]["mode"]) == ("nats", "core")


def test_triggers_of_different_kinds_may_share_a_name():
    cron = kubeless("CronJobTrigger", {"function-name": "one", "schedule": "* * * * *"})
    natives, _ = convert(route(), cron, subscription(), subscription("NATSTrigger"))
    names = [native["metadata"]["name"] for native in natives]
    assert names == ["one", "one-cronjob", "one-kafka", "one-nats"]


def test_a_manifest_as_windows_saves_it_gives_the_same_objects():
    clean = yaml.safe_dump(function(checksum=CHECKSUM, timeout="7"), default_style="|")
    assert run(f"\ufeff# a comment\n---\n{clean}---\n".replace("\n", "\r\n")) == run(clean)
    assert run(json.dumps(function(checksum=CHECKSUM, timeout=7)))[1].count("7s") == 1
