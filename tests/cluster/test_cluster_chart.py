"""The Helm chart: what it renders, what its roles may do, and what it leaves behind."""

import json
import socket
import ssl

import pytest
import yaml

import lab
from harness import REPOSITORY, scaled, unique, wait_until
from release import CHART

# Making certificates takes most of a render's time.
OWN_CERTIFICATES = {"etcd": {"existingSecret": "own-etcd"}, "nats": {"existingSecret": "own-nats"}}


def template(values, check=True):
    words = ("helm", "template", "k", CHART, "--namespace", "home", "-f", "-")
    return lab.run(*words, stdin=json.dumps({**OWN_CERTIFICATES, **values}), check=check)


def render(**values):
    """Objects by KIND/NAME."""
    found = filter(None, yaml.load_all(template(values).stdout, yaml.CSafeLoader))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in found}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def flags_of(workload):
    return dict(word.partition("=")[::2] for word in pod_of(workload)["containers"][0]["args"])


@pytest.fixture(scope="module")
def usual():
    return render()


def test_helm_finds_no_fault():
    lab.run("helm", "lint", "--strict", CHART)


def test_the_chart_has_the_programs_version_and_trigger_types(usual):
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert f"version: '{version}'" in (REPOSITORY / "meson.build").read_text()
    types = {path.parent.name for path in REPOSITORY.glob("src/triggers/*/main.c")}
    deployed = {name for name in usual if name.startswith("Deployment/k-trigger-")}
    assert deployed == {f"Deployment/k-trigger-{name}" for name in types}


def test_trigger_controllers_get_the_settings_for_logs_and_traces():
    tracing = {"endpoint": "http://collector:4318", "sampleRatio": 0.1}
    found = render(settings={"logFormat": "json", "tracing": tracing}, tracingSecret="collector")

    def variables(component):
        container = pod_of(found[f"Deployment/k-{component}"])["containers"][0]
        return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}

    assert variables("trigger-queue")["KAON_LOG_FORMAT"] == "json"
    assert json.loads(variables("trigger-queue")["KAON_TRACING"]) == tracing
    for component in "trigger-queue", "router", "controller":
        headers = variables(component)["OTEL_EXPORTER_OTLP_HEADERS"]
        assert headers == {"secretKeyRef": {"name": "collector", "key": "headers"}}
    assert "OTEL_EXPORTER_OTLP_HEADERS" not in variables("builder")


def test_kubernetes_accepts_the_default_values(cluster):
    """Restricted pods too: the API server would warn of others."""
    release = cluster.release
    words = ("--set", f"functions.namespace={release.function_namespace}")
    rendered = release.helm("template", unique(), CHART, *words)
    kept = [text for text in rendered.split("\n---\n") if "\nkind: Namespace\n" not in text]
    words = ("create", "--dry-run=server", "--warnings-as-errors", "-f", "-")
    lab.run("kubectl", *words, stdin="\n---\n".join(kept))


def test_nats_is_told_the_size_of_its_volume(usual):
    assert "max_file_store: 8Gi\n" in usual["ConfigMap/k-nats"]["data"]["nats.conf"]


def test_a_second_controller_comes_with_a_shared_volume(usual):
    alone = usual["Deployment/k-controller"]["spec"]
    assert (alone["replicas"], alone["strategy"]["type"]) == (1, "Recreate")
    assert "PodDisruptionBudget/k-controller" not in usual

    shared = render(controller={"volume": {"shared": True}})
    assert shared["Deployment/k-controller"]["spec"]["replicas"] == 2
    assert shared["PersistentVolumeClaim/k-controller"]["spec"]["accessModes"] == ["ReadWriteMany"]
    assert "PodDisruptionBudget/k-controller" in shared


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"controller": {"replicas": 2}}, "needs a ReadWriteMany volume"),
        ({"functions": {"namespace": "home"}}, "must not be the release's own"),
        ({"controller": {"service": {"type": "LoadBalancer"}}}, "allowPlainApi"),
        ({"router": {"replica": 3}}, "replica"),
        ({"etcd": {"members": 2}}, "members"),
        ({"nats": {"volume": {"size": "1.5Gi"}}}, "size"),
        ({"etcd": {"external": {"endpoints": ["https://a:2379"]}}}, "endpoints"),
    ],
)
def test_bad_values_are_refused(values, reason):
    result = template(values, check=False)
    assert result.returncode == 1
    assert reason in result.stderr


def test_certificates_go_to_the_roles_that_serve_them():
    found = render(tls={"secrets": ["site"]}, controller={"service": {"type": "LoadBalancer"}})
    settings = json.loads(found["ConfigMap/k-settings"]["data"]["settings.json"])
    pair = {"cert": "/etc/kaon/tls/site/tls.crt", "key": "/etc/kaon/tls/site/tls.key"}
    assert settings["tls"] == {"certificates": [pair], "listeners": ["public", "api"]}
    holders = {name for name, each in found.items() if '"secretName": "site"' in json.dumps(each)}
    assert holders == {"Deployment/k-controller", "Deployment/k-router"}
    mounts = pod_of(found["Deployment/k-router"])["containers"][0]["volumeMounts"]
    assert {"name": "tls-0", "mountPath": "/etc/kaon/tls/site", "readOnly": True} in mounts


def test_external_backends_and_keys_replace_the_charts_own():
    etcd = {"endpoints": ["a:2379", "b:2379"], "caSecret": "ca", "clientSecret": "me"}
    nats = {"endpoints": ["n:4222"], "replicas": 3, "credentialsSecret": "user"}
    found = render(etcd={"external": etcd}, nats={"external": nats}, existingSecret="mine")
    assert not [name for name in found if name.startswith(("StatefulSet/", "Secret/"))]

    controller = found["Deployment/k-controller"]
    flags, files = flags_of(controller), "/etc/kaon"
    assert flags["--store"] == (
        f"etcd://a:2379,b:2379/kaon?ca={files}/etcd/ca&cert={files}/etcd/cert&key={files}/etcd/key"
    )
    assert flags["--queue"] == f"nats://n:4222/kaon?replicas=3&credentials={files}/nats/credentials"
    volumes = {volume["name"]: volume for volume in pod_of(controller)["volumes"]}
    sources = volumes["etcd"]["projected"]["sources"]
    assert [source["secret"]["name"] for source in sources] == ["ca", "me", "me"]
    assert volumes["keys"]["secret"]["secretName"] == "mine"


def test_a_change_of_settings_replaces_the_roles_and_nothing_else(usual):
    changed = render(settings={"maxBundleFiles": 5000000})
    differ = {name for name in usual if usual[name] != changed[name]} - {"Secret/k-keys"}
    roles = ("controller", "router", "executor", "builder", "ingress")
    assert differ == {"ConfigMap/k-settings", *(f"Deployment/k-{role}" for role in roles)}
    assert '"maxBundleFiles": 5000000' in changed["ConfigMap/k-settings"]["data"]["settings.json"]


def test_each_role_holds_only_the_keys_and_token_that_it_needs(usual):
    pods = {name[13:]: pod_of(each) for name, each in usual.items() if "Deployment/" in name}
    for role, pod in pods.items():
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        [container] = pod["containers"]
        mounted = [volumes[mount["name"]] for mount in container["volumeMounts"]]
        sees_keys = "k-keys" in str(mounted) + str(container["env"])
        assert sees_keys == (role == "controller"), role
        if not sees_keys:
            [first] = pod["initContainers"]
            assert first["command"][1:3] == ["role-keys", role]
            given = {item["key"] for item in volumes["server-keys"]["secret"]["items"]}
            assert given == {"role.token", "admin.token"}
            assert volumes["keys"] in mounted
    with_token = {role for role, pod in pods.items() if pod["automountServiceAccountToken"]}
    assert with_token == {"executor", "builder", "ingress", "trigger-kubernetes"}


@pytest.mark.parametrize(
    ("role", "verb", "resource", "place", "allowed"),
    [
        ("executor", "create", "pods", "functions", True),
        ("executor", "create", "pods", "own", False),
        ("executor", "create", "pods/exec", "functions", False),
        ("executor", "get", "secrets", "functions", False),
        ("executor", "get", "secrets", "own", False),
        ("executor", "list", "pods", "all", False),
        ("builder", "create", "batch:jobs", "functions", True),
        ("builder", "create", "batch:jobs", "own", False),
        ("builder", "delete", "pods", "functions", False),
        ("ingress", "create", "networking.k8s.io:ingresses", "own", True),
        ("ingress", "create", "networking.k8s.io:ingresses", "functions", False),
        ("ingress", "get", "secrets", "own", False),
        ("trigger-kubernetes", "watch", "configmaps", "all", True),
        ("trigger-kubernetes", "update", "configmaps", "own", False),
        ("trigger-kubernetes", "watch", "secrets", "own", False),
        ("controller", "list", "pods", "functions", False),
        ("router", "list", "pods", "functions", False),
    ],
)
def test_a_role_may_do_only_its_job(cluster, role, verb, resource, place, allowed):
    """Asks what `kubectl auth can-i` does."""
    release = cluster.release
    namespace = {"own": release.namespace, "functions": release.function_namespace, "all": ""}
    group, _, resource = resource.rpartition(":")
    resource, _, subresource = resource.partition("/")
    asked = {"group": group, "resource": resource, "subresource": subresource, "verb": verb}
    spec = {
        "user": f"system:serviceaccount:{release.namespace}:{release.name}-{role}",
        "groups": ["system:serviceaccounts", "system:authenticated"],
        "resourceAttributes": {**asked, "namespace": namespace[place]},
    }
    review = lab.api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    assert review["status"]["allowed"] == allowed


@pytest.mark.parametrize(("backend", "port"), [("etcd", 2379), ("nats", 4222)])
def test_a_bundled_backend_refuses_a_client_with_no_certificate(cluster, backend, port):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    address = cluster.release.pods(backend)[0]["status"]["podIP"], port
    with socket.create_connection(address, scaled(10)) as plain:
        if backend == "nats":
            assert b'"tls_verify":true' in plain.recv(4096)
        refusal = pytest.raises(ssl.SSLError, match=r"(?i)certificate")
        with refusal, context.wrap_socket(plain) as connection:
            connection.recv(1)


@pytest.mark.disruptive
def test_an_upgrade_that_changes_nothing_keeps_every_key_and_pod(cluster):
    def state():
        secrets = cluster.kubectl("get", "secrets", "-l", "app.kubernetes.io/name=kaon", "-o=json")
        pods = {pod["metadata"]["uid"] for pod in cluster.release.pods()}
        return [secret["data"] for secret in json.loads(secrets.stdout)["items"]], pods

    before = state()
    assert len(before[0]) == 3
    cluster.release.upgrade()
    assert state() == before


@pytest.mark.disruptive
def test_an_uninstall_leaves_no_pod_and_a_new_install_finds_everything(cluster):
    release, secret = cluster.release, unique("secret")
    cluster.cli("secret", "set", secret, "word=kept")
    source = f"def handler():\n    return open('/secrets/default/{secret}/word').read()"
    name = cluster.deploy(source, "--secret", secret)
    values = cluster.write({"values.json": release.helm("get", "values", release.name, "-o=json")})

    def is_gone():
        pods = lab.api("GET", f"/api/v1/namespaces/{release.namespace}/pods")["items"]
        return not pods and not lab.api("GET", f"/api/v1/namespaces/{release.function_namespace}")

    release.helm("uninstall", release.name)
    try:
        wait_until(is_gone, 60, "the pods to go", pause=0.3)
    finally:
        release.install("-f", values / "values.json")
        release.wait_until_ready()
    token = cluster.token
    assert cluster.start().token == token
    assert cluster.get(f"/{name}", timeout=60).text == "kept"
