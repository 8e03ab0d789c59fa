"""What http triggers and trigger controllers have for a cluster, as far as one machine shows it."""

import os
import socket
import subprocess
from contextlib import suppress

from harness import BINARY, request, scaled, unique, wait_until


def test_the_keys_for_an_ingress_change_no_route(server):
    function = server.deploy("def handler(event, context): return 'hi'", route=False)
    name, path = unique("web"), f"/{unique()}"

    def config_after(*words):
        server.cli("trigger", "set", name, "--function", function, *words)
        return server.read(f"triggers/{name}")["spec"]["config"]

    config_after(f"path={path}", "ingressAnnotations.example.com/a=1,2=3")
    config = config_after("ingressClass=nginx", "ingressAnnotations.b=true")
    assert config["ingressAnnotations"] == {"example.com/a": "1,2=3", "b": "true"}
    assert server.get(path).text == "hi"
    rival = ("trigger", "set", unique(), "--function", function, f"path={path}", "ingress=true")
    assert "already held" in server.cli(*rival, check=False).stderr

    anew = config_after("--unset", "ingressAnnotations", "ingressAnnotations.c=d")
    assert anew["ingressAnnotations"] == {"c": "d"}
    assert "ingressAnnotations" not in config_after("ingressAnnotations.c=")
    refused = server.cli("trigger", "set", name, "ingressTlsSecret=No_Good", check=False)
    assert "must be the name of a Kubernetes Secret" in refused.stderr


def test_a_controller_is_alive_but_not_ready_before_its_server():
    with socket.socket() as absent, socket.socket() as probes:
        for reserved in (absent, probes):
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probes.getsockname()[1]}"
        url = f"http://localhost:{absent.getsockname()[1]}"
        env = {**os.environ, "KAON_URL": url, "KAON_TOKEN": "t", "KAON_PROBES": address}

        def is_alive():
            with suppress(ConnectionError):
                return request(address, "GET", "/healthz").status == 200

        with subprocess.Popen([BINARY.with_name("kaon-trigger-queue")], env=env) as process:
            try:
                wait_until(is_alive)
                assert request(address, "GET", "/readyz").status == 503
                assert request(address, "GET", "/metrics").status == 404
            finally:
                process.terminate()
            assert process.wait(scaled(10)) == 0
