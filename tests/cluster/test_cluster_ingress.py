"""Ingresses for http triggers, and requests through the lab's Traefik."""

import socket
import ssl
from contextlib import suppress

import pytest

import lab
from harness import scaled, unique, wait_until


class Route:
    def __init__(self, cluster, *config, function="absent"):
        self.cluster, self.name, self.function = cluster, unique("web_"), function
        self.host = f"{unique('host')}.example.com"
        self.set(f"host={self.host}", *config)
        self.collection = f"/apis/networking.k8s.io/v1/namespaces/{cluster.release.name}/ingresses"
        self.path = f"{self.collection}/{wait_until(self.status)['name']}"

    def set(self, *config):
        self.cluster.cli("trigger", "set", self.name, "--function", self.function, *config)

    def status(self):
        return self.cluster.read(f"triggers/{self.name}")["status"].get("ingress", {})

    def ingress(self):
        return lab.api("GET", self.path)

    def annotations(self):
        return self.ingress()["metadata"]["annotations"]


def get_over_tls(host, path, certificate):
    """The whole reply, or nothing until Traefik has that certificate."""
    context = ssl.create_default_context(cafile=certificate)
    with (
        suppress(ssl.SSLError),
        socket.create_connection((lab.NODE, 443), scaled(30)) as plain,
        context.wrap_socket(plain, server_hostname=host) as secure,
    ):
        secure.sendall(f"GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
        return secure.makefile().read()
    return ""


def test_a_templated_route_is_served_with_tls(cluster, tmp_path):
    function = cluster.deploy("def handler(event, context): return event.params", route=False)
    secret, certificate, key = unique("tls"), tmp_path / "crt", tmp_path / "key"
    config = ("path=/orders/{id}", "ingressClass=traefik", f"ingressTlsSecret={secret}")
    route = Route(cluster, *config, function=function)
    names = ("-subj", "/CN=test", "-addext", f"subjectAltName=DNS:{route.host}")
    files = ("-out", certificate, "-keyout", key)
    lab.run("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", *names, *files)
    cluster.kubectl("create", "secret", "tls", secret, "--cert", certificate, "--key", key)

    wait_until(lambda: '"42"' in get_over_tls(route.host, "/orders/42", certificate), 30, pause=0.1)
    assert wait_until(lambda: route.status().get("address")) == lab.NODE
    shown = cluster.cli("status", route.name).stdout
    assert f"https://{route.host}/orders/" in shown
    assert f"at {lab.NODE}" in shown


def test_it_follows_its_trigger_and_undoes_what_others_do(cluster):
    route = Route(cluster, "path=/a", "ingressAnnotations.example.com/ours=1")
    made = route.ingress()
    assert made["metadata"]["ownerReferences"][0]["name"] == f"{cluster.release.name}-router"

    backend = {"service": {"name": "other", "port": {"number": 80}}}
    annotations = {"example.com/ours": "2", "example.com/theirs": "3"}
    spec = {"rules": [{"host": "other.example.com"}], "defaultBackend": backend}
    lab.api("PATCH", route.path, {"metadata": {"annotations": annotations}, "spec": spec})
    wait_until(lambda: route.ingress()["spec"] == made["spec"])
    assert route.annotations()["example.com/ours"] == "1"

    route.set("ingress=true", "ingressAnnotations=")
    wait_until(lambda: "example.com/ours" not in route.annotations())
    assert route.annotations()["example.com/theirs"] == "3"

    lab.api("DELETE", route.path)
    assert wait_until(route.ingress)["spec"] == made["spec"]
    route.set("ingress=false")
    wait_until(lambda: not route.ingress() and not route.status())


def test_a_refusal_shows_in_status_until_it_is_mended(cluster):
    route = Route(cluster, "path=/a", "ingressAnnotations.not/a/key=1")
    assert "not/a/key" in route.status()["error"]
    assert "cannot have the Ingress" in cluster.cli("status", route.name).stdout

    route.set("ingress=true", "ingressAnnotations=")
    wait_until(lambda: "error" not in route.status())
    cluster.cli("delete", "trigger", route.name)
    wait_until(lambda: not route.ingress())


@pytest.mark.disruptive
def test_a_trigger_that_went_while_the_role_was_away_loses_its_ingress(cluster):
    kept, removed = (Route(cluster, "path=/a", "ingress=true") for _ in range(2))
    before = kept.ingress()["metadata"]["uid"]
    deployment = f"deployment/{cluster.release.name}-ingress"
    selector = "app.kubernetes.io/component=ingress"
    cluster.kubectl("scale", deployment, "--replicas=0")
    try:
        wait_until(lambda: not cluster.kubectl("get", "pods", "-l", selector).stdout, 30)
        cluster.cli("delete", "trigger", removed.name)
    finally:
        cluster.kubectl("scale", deployment, "--replicas=1")
    wait_until(lambda: not removed.ingress(), 30)
    assert kept.ingress()["metadata"]["uid"] == before
    cluster.release.wait_until_ready()
