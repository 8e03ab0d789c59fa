"""kaon apply and kaon diff. Each test has a namespace of its own."""

import json

import pytest

from harness import unique

APP = """\
apiVersion: kaon/v1
kind: Function
metadata: {name: bill, labels: {team: shop}}
spec:
  runtime: python
  source: {path: ./bill}
  secrets: [db]
  timeout: 30s
---
apiVersion: kaon/v1
kind: Trigger
metadata: {name: bill, labels: {team: shop}}
spec:
  type: http
  config: {path: /NAMESPACE/bill}
  functions: [bill]
---
apiVersion: kaon/v1
kind: Secret
metadata: {name: db, labels: {team: shop}}
spec:
  data: {password: first-secret}
"""
BILL = """
    def handler(event, context):
        return open(f"/secrets/{context.namespace}/db/password").read()
"""


class Project:
    def __init__(self, server):
        self.server, self.namespace = server, unique("ns")
        self.folder = server.write({"bill/main.py": BILL, "bill/tsconfig.json": "{ // not YAML: ["})

    def run(self, command, text, *flags, **options):
        if not isinstance(text, str):
            text = json.dumps(text, indent=1)
        (self.folder / "app.yaml").write_text(text.replace("NAMESPACE", self.namespace))
        return self.cli(command, "-f", self.folder, *flags, **options)

    def cli(self, *args, **options):
        return self.server.cli(*args, "-n", self.namespace, **options)

    def get(self, path):
        return self.server.get(f"/{self.namespace}/{path}")

    def objects(self):
        return [
            each
            for kind in ("secrets", "configs", "functions", "triggers")
            for each in self.server.read(f"/v1/namespaces/{self.namespace}/{kind}")["items"]
        ]

    def names(self):
        return [each["metadata"]["name"] for each in self.objects()]


@pytest.fixture
def project(server):
    return Project(server)


def manifest(kind, name, spec):
    metadata = {"name": name, "labels": {"team": "shop"}}
    return {"apiVersion": "kaon/v1", "kind": kind, "metadata": metadata, "spec": spec}


def function(name, code=None, **spec):
    code = code or f"def handler():\n    return {name!r}\n"
    return manifest("Function", name, {"runtime": "python", "source": {"inline": code}, **spec})


def trigger(name, path, target):
    config = {"path": f"/NAMESPACE/{path}"}
    return manifest("Trigger", name, {"type": "http", "config": config, "functions": [target]})


def test_secrets_go_first_and_applying_twice_changes_nothing(project):
    lines = project.run("apply", APP).stdout.splitlines()
    assert lines == ["secret db created", "function bill created", "trigger bill created"]
    assert project.get("bill").text == "first-secret"

    before = project.objects()
    assert project.run("apply", APP).stdout.count("unchanged") == 3
    assert project.run("diff", APP, "--exit-code").stdout == ""
    assert project.objects() == before


def test_a_changed_secret_is_served_when_apply_returns(project):
    project.run("apply", APP)
    assert project.get("bill").text == "first-secret"
    project.run("apply", APP.replace("first-secret", "second-secret"))
    assert project.get("bill").text == "second-secret"


def test_diff_and_dry_run_change_nothing_and_show_no_secret(project):
    first = project.run("diff", APP).stdout
    assert "function bill would be created" in first
    assert project.run("apply", APP, "--dry-run").stdout.count("created (dry run)") == 3
    assert project.objects() == []

    project.run("apply", APP)
    before = project.objects()
    (project.folder / "bill/new.py").write_text("")
    changed = APP.replace("30s", "10s").replace("first-secret", "second-secret")
    result = project.run("diff", changed, "--exit-code", check=False)
    assert result.returncode == 1
    assert "- spec.timeout: 30s\n+ spec.timeout: 10s\n" in result.stdout
    assert "+ spec.source.digest: sha256:" in result.stdout
    assert "secret db would be updated\n~ values change" in result.stdout
    assert "trigger" not in result.stdout
    assert "-secret" not in first + result.stdout + result.stderr
    assert project.objects() == before


@pytest.mark.parametrize(
    ("old", "new", "line", "reason"),
    [
        ("timeout:", "timeuot:", 8, 'did you mean "timeout"'),
        ("30s", "soon", 8, "function bill: spec.timeout"),
        ("runtime: python", "runtime: cobol", 5, 'unknown runtime "cobol"'),
        ("./bill", "./gone", 6, "No such file"),
        ("kind: Trigger", "kind: Triger", 11, 'did you mean "Trigger"'),
        ("/NAMESPACE/bill", '"/{a"', 15, "trigger bill"),
        ("name: db,", "name: db, namespace: elsewhere,", 20, "--namespace"),
        ("  secrets", "\tsecrets", 7, "app.yaml"),
    ],
)
def test_a_fault_is_reported_with_its_line_and_nothing_is_written(project, old, new, line, reason):
    result = project.run("apply", APP.replace(old, new), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"app.yaml:{line}: " in result.stderr
    assert reason in result.stderr
    assert project.objects() == []


def test_f32_one_rejected_manifest_of_five_fails_the_command(project):
    """The command exits non-zero, names the object and the reason, and applies none."""
    five = [*map(function, "abcd"), function("greedy", memory="lots")]
    result = project.run("apply", five, check=False)
    assert result.returncode == 1
    assert "function greedy: spec.memory" in result.stderr
    assert project.objects() == []


def test_f32_one_function_of_five_that_does_not_load_fails_the_command(project):
    """The command names the object and the reason, each time, and the others are served."""
    five = [*map(function, "abcd"), function("broken", "import no_such_module\n")]
    for _ in range(2):
        result = project.run("apply", five, check=False)
        assert result.returncode == 1
        assert "function broken: revision 1 failed to load" in result.stderr
        assert "no_such_module" in result.stderr
    assert project.cli("call", "d").stdout == "d"


def test_manifests_that_clash_with_each_other_are_refused(project):
    result = project.run("apply", [trigger("a", "x", "f"), trigger("b", "x", "f")], check=False)
    assert "trigger b: the route" in result.stderr
    result = project.run("apply", [function("a"), function("a")], check=False)
    assert "is declared already, at" in result.stderr
    assert project.objects() == []


def test_triggers_can_swap_routes_and_be_renamed(project):
    functions = [function("a"), function("b")]
    project.run("apply", [*functions, trigger("a", "x", "a"), trigger("b", "y", "b")])
    project.run("apply", [*functions, trigger("a", "y", "a"), trigger("b", "x", "b")])
    assert (project.get("x").text, project.get("y").text) == ("b", "a")
    project.run("apply", [*functions, trigger("new", "x", "a")], "--prune", "-l", "team=shop")
    assert (project.get("x").text, project.get("y").status) == ("a", 404)


def test_prune_deletes_only_what_the_selector_picks(project):
    project.run("apply", [function("keep"), function("drop")])
    project.cli("config", "set", "unlabelled", "a=b")
    prune = ("--prune", "--selector", "team=shop")

    assert project.run("apply", [function("keep")], "--prune", check=False).returncode == 2
    assert project.run("apply", "# nothing", *prune, check=False).returncode == 1
    assert project.run("apply", [function("keep", "syntax error")], *prune, check=False).returncode
    assert (
        "function drop would be deleted" in project.run("diff", [function("keep")], *prune).stdout
    )
    assert project.names() == ["unlabelled", "drop", "keep"]

    assert "function drop deleted" in project.run("apply", [function("keep")], *prune).stdout
    assert project.names() == ["unlabelled", "keep"]


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_what_get_prints_can_be_applied(project, form):
    project.run("apply", APP)
    for kind in ("functions", "triggers", "secrets"):
        printed = project.cli("get", kind, "-o", form).stdout
        assert project.cli("apply", "-f", "-", stdin=printed).stdout.endswith(" unchanged\n")
    assert project.get("bill").text == "first-secret"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_means_the_same(project, encoding):
    project.run("apply", APP)
    path = project.folder / "app.yaml"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert project.cli("apply", "-f", path).stdout.count("unchanged") == 3


def test_a_runtime_and_its_function_can_come_together(project):
    runtime = project.server.read("runtimes/python")["spec"] | {"pool": {"min": 0, "max": 1}}
    project.run("apply", [function("f", runtime="mine"), manifest("Runtime", "mine", runtime)])
    assert project.cli("call", "f").stdout == "f"


def test_more_objects_than_a_page_holds(project):
    configs = [manifest("Config", f"c{i}", {"data": {"n": str(i)}}) for i in range(1100)]
    assert project.run("apply", configs).stdout.count("created") == 1100
    assert len(project.cli("get", "configs").stdout.splitlines()) == 1101
    pruned = project.run("apply", configs[:1], "--prune", "-l", "team=shop")
    assert pruned.stdout.count("deleted") == 1099
