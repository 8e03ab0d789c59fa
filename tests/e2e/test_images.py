"""Ready-made images on one machine, which stores them as a cluster does but cannot run them."""

import pytest

from harness import unique

IMAGE = "registry.example.com:5000/shop/bill:1.2"
HELLO = "def handler(event, context):\n    return 'hello'"


def spec_of(server, name):
    return server.read(f"functions/{name}")["spec"]


def test_a_deploy_says_that_it_needs_kubernetes_and_the_code_serves_on(server):
    name = server.deploy(HELLO, "--build-env", "A=1")
    result = server.cli("deploy", "--name", name, "--image", IMAGE, check=False)
    assert result.returncode == 1
    assert "needs Kubernetes" in result.stderr
    assert spec_of(server, name) == {"runtime": "image", "source": {"image": IMAGE}}
    assert server.get(f"/{name}").body == b"hello"
    assert IMAGE in server.cli("get", "revisions").stdout

    server.cli("deploy", server.write({"main.py": HELLO}), "--name", name)
    assert spec_of(server, name)["runtime"] == "python"
    server.cli("rollback", name, "2", check=False)
    assert spec_of(server, name) == {"runtime": "image", "source": {"image": IMAGE}}


def test_what_is_not_named_stays(server):
    name = unique()
    words = ("--port", "80", "--command", "serve", "--arg=-v", "--arg=-v", "--no-wait")
    server.cli("deploy", "--image", f"example.com/{name}:1", *words)
    server.cli("deploy", "--image", f"example.com/{name}:2", "--unset", "command", "--no-wait")
    server.cli("deploy", "--name", name, "--port", "81", "--no-wait")
    source = {"image": f"example.com/{name}:2", "port": 81, "args": ["-v", "-v"]}
    assert spec_of(server, name)["source"] == source

    (signature,) = server.read(f"revisions/{name}@3")["status"]["signatures"]
    assert f"\nruntime image\nimage example.com/{name}:2\nport 81\n" in signature["manifest"]


def test_a_manifest_needs_no_runtime(server):
    name = unique()
    text = f"apiVersion: kaon/v1\nkind: Function\nmetadata: {{name: {name}}}\nspec:\n  source: "
    folder = server.write({"one.yaml": text + "{image: bill}", "two.yaml": text + "{image: till}"})
    applied = server.cli("apply", "-f", folder / "one.yaml", check=False)
    assert "needs Kubernetes" in applied.stdout + applied.stderr
    assert spec_of(server, name)["runtime"] == "image"
    assert "till" in server.cli("diff", "-f", folder / "two.yaml", check=False).stdout


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--image Bill", "--image: must be an image's name"),
        ("--image https://example.com/bill", "not a URL"),
        ("--image bill --port 70000", "--port: must be"),
        ("--image bill --port 8471", "which Kaon uses"),
        ("--image bill --handler main.run", "--handler: is only for code"),
        ("--image bill --env PORT=1", "is set from the image's port"),
        ("--image bill --runtime python", "runtime python runs code"),
        ("PATH --image bill", "does not go with a PATH"),
        ("PATH --runtime image", "runtime image runs ready-made images"),
    ],
)
def test_mistakes_are_named(server, words, complaint):
    name, path = unique(), server.write({"main.py": HELLO})
    given = (path if word == "PATH" else word for word in words.split())
    assert complaint in server.cli("deploy", "--name", name, *given, check=False).stderr
    assert server.api("GET", f"functions/{name}").status == 404


def test_a_sidecar_needs_a_cluster(server):
    name, source = unique("runtime"), server.write({"main.py": ""})
    spec = {"run": {"command": ["true"], "sidecar": {"image": "example.com/environment:1"}}}
    made = {"apiVersion": "kaon/v1", "kind": "Runtime", "metadata": {"name": name}, "spec": spec}
    assert server.api("POST", "runtimes", made).status == 201
    result = server.cli("deploy", source, "--name", name, "--runtime", name, check=False)
    assert "example.com/environment:1, which needs Kubernetes" in result.stderr
    for kind in ("functions", "runtimes"):
        assert server.api("DELETE", f"{kind}/{name}").status < 300
