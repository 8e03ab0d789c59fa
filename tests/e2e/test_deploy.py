"""Deploying, updating and rolling back, as seen by callers."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import unique, wait_until

MAIN = "import helper\ndef handler():\n    return helper.VERSION\n"
BROKEN = "def handler():\n    x = 1\n    return (x +* 2)\n"


def answering(text):
    return f"def handler():\n    return {text!r}\n"


def deploy_text(server, name, text, *flags, **options):
    return server.cli("deploy", server.write({"main.py": text}), "--name", name, *flags, **options)


def spec_of(server, name):
    return server.read(f"functions/{name}")["spec"]


@contextmanager
def callers(server, name, count):
    """Keeps count clients calling, and yields the list that their replies go to."""
    replies, stop = [], threading.Event()

    def call():
        while not stop.is_set():
            replies.append(server.get(f"/{name}"))

    with ThreadPoolExecutor(count) as pool:
        clients = [pool.submit(call) for _ in range(count)]
        try:
            wait_until(lambda: len(replies) >= count)
            yield replies
        finally:
            stop.set()
        for client in clients:
            client.result()


def test_a_file_is_served_at_the_url_that_deploy_prints(server):
    stem = unique()
    path = server.write({f"My {stem}.py": answering("hi")}) / f"My {stem}.py"
    result = server.cli("deploy", path, "--route", f"/{stem}")
    assert result.stdout.splitlines() == [
        f"function my-{stem} created: revision 1 is ready",
        f"http://{server.public}/{stem}",
    ]
    assert server.request("PUT", f"/{stem}/below").text == "hi"
    assert "unchanged: revision 1" in server.cli("deploy", path, "--route", f"/{stem}").stdout


def test_node_starts_from_the_main_of_package_json(server):
    files = {
        "package.json": b'\xef\xbb\xbf{"main": "./lib/app.js"}\r\n',
        "lib/app.js": "exports.handler = () => 'from main';",
    }
    name = server.deploy(files)
    assert server.get(f"/{name}").text == "from main"


def test_new_files_may_bring_another_entry_point_or_language(server):
    name = server.deploy(answering("one"), file="hello.py")
    server.deploy({"main.py": answering("two"), "README": ""}, name=name)
    assert server.get(f"/{name}").text == "two"
    server.deploy("exports.handler = () => 'three';", name=name, file="hello.js")
    assert server.get(f"/{name}").text == "three"


def test_a_chosen_handler_stays(server):
    files = {"main.py": answering("usual"), "app.py": "def run():\n    return 'chosen'\n"}
    name = server.deploy(files, "--handler", "app.run")
    server.deploy({**files, "more.txt": ""}, name=name)
    assert server.get(f"/{name}").text == "chosen"
    assert "app.py, and" in deploy_text(server, name, answering("x"), check=False).stderr
    deploy_text(server, name, answering("usual"), "--unset", "handler")
    assert server.get(f"/{name}").text == "usual"


@pytest.mark.parametrize("way", ["command", "manifest"])
def test_f07_a_changed_helper_is_served_once_the_deploy_returns(start_server, way):
    """Only a helper file of a warm function changes; every router answers with it at once."""
    server = start_server({"routers": 2})
    manifest = """
        apiVersion: kaon/v1
        kind: Function
        metadata: {name: shop}
        spec: {runtime: python, source: {path: ./shop}}
    """
    folder = server.write({"shop/main.py": MAIN, "app.yaml": manifest})
    server.cli("trigger", "set", "shop", "--function", "shop", "path=/shop")
    for version in ("v1", "v2", "v3"):
        (folder / "shop/helper.py").write_text(f"VERSION = {version!r}\n")
        server.cli(*(["deploy", folder / "shop"] if way == "command" else ["apply", "-f", folder]))
        assert {server.get("/shop").text for _ in range(20)} == {version}


def test_f08_no_call_fails_while_ten_updates_land(server):
    """Twenty clients call in a loop, and each call ends on the code that it began with."""
    main = """
        import time, helper
        def handler():
            time.sleep(0.02)
            return [helper.VERSION, open("helper.py").read()]
    """
    name = server.deploy({"main.py": main, "helper.py": "VERSION = 0"}, "--max", 4)
    with callers(server, name, 20) as replies:
        for version in range(1, 11):
            server.deploy({"main.py": main, "helper.py": f"VERSION = {version}"}, name=name)
            assert server.get(f"/{name}").json()[0] == version
    assert [reply for reply in replies if reply.status != 200] == []
    assert all(text == f"VERSION = {version}" for version, text in (r.json() for r in replies))


def test_f09_a_syntax_error_fails_the_deploy_and_the_old_code_serves(server):
    """The error shows file and line, and repeated tries leave no instances behind."""
    name = server.deploy(answering("good"))
    for _ in range(3):
        result = deploy_text(server, name, BROKEN, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert 'main.py", line 3' in result.stderr
        assert "Revision 1 is still serving" in result.stderr
        assert server.get(f"/{name}").text == "good"
    activity = server.activity(name)
    assert {each["revision"] for each in activity["instances"] + activity["frozen"]} == {1}
    assert 'main.py", line 3' in server.cli("status", name).stdout


@pytest.mark.parametrize("kind", ["secret", "config"])
def test_f10_a_changed_value_is_seen_without_a_redeploy_or_a_failed_call(server, kind):
    """A warm function that read the value when it loaded has the new one when `set` returns."""
    values = unique()
    server.cli(kind, "set", values, "key=old", "other=kept")
    code = f"""
        VALUES = [open("/{kind}s/default/{values}/" + key).read() for key in ("key", "other")]
        def handler():
            return VALUES
    """
    name = server.deploy(code, f"--{kind}", values, "--max", 3)
    with callers(server, name, 4) as replies:
        server.cli(kind, "set", values, "key=new")
        assert [server.get(f"/{name}").json() for _ in range(10)] == [["new", "kept"]] * 10
    assert {reply.status for reply in replies} == {200}
    assert server.read(f"functions/{name}")["status"]["latestRevision"] == 1


def test_a_value_that_breaks_loading_is_reported_and_the_old_instances_serve(server):
    config = unique()
    server.cli("config", "set", config, "n=1")
    code = f"N = int(open('/configs/default/{config}/n').read())\ndef handler():\n    return N\n"
    name = server.deploy(code, "--config", config)
    assert server.get(f"/{name}").text == "1"

    result = server.cli("config", "set", config, "n=many", check=False)
    assert result.returncode == 1
    assert "ValueError" in result.stderr
    assert "ValueError" in server.activity(name)["replaceError"]
    assert server.get(f"/{name}").text == "1"
    server.cli("config", "set", config, "n=2")
    assert "replaceError" not in server.activity(name)
    assert server.get(f"/{name}").text == "2"


def test_rollback_makes_a_new_revision_from_an_old_one(server):
    name = server.deploy(answering("one"))
    server.deploy(answering("two"), name=name)
    server.deploy(answering("three"), name=name)
    assert "revision 4 is ready" in server.cli("rollback", name).stdout
    assert server.get(f"/{name}").text == "two"
    server.cli("rollback", name, f"{name}@1")
    assert server.get(f"/{name}").text == "one"
    assert server.cli("call", f"{name}@3").stdout == "three"

    assert server.cli("rollback", name, 99, check=False).returncode == 1
    assert server.cli("rollback", name, "last", check=False).returncode == 2
    rows = server.cli("get", "revisions", name).stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [f"{name}@{number}" for number in range(1, 6)]


def test_every_flag_reaches_its_field_and_stays(server):
    name = server.deploy(
        answering("hi"),
        *("--env", "A=1=2", "--label", "team=shop", "--timeout", "5s", "--memory", "128Mi"),
        *("--cpu", "0.5", "--network", "none", "--concurrency", 2, "--min", 0, "--max", 3),
        *("--idle", "1m", "--queue", 7, "--queue-timeout", "9s", "--load-timeout", "20s"),
        *("--processes", 32, "--metric", "rps", "--target", 50, "--no-fork", "--style", "event"),
    )
    server.cli("deploy", "--name", name, "--env", "B=007", "--max", 4, "--unset", "timeout")
    spec = spec_of(server, name)
    del spec["source"]
    assert spec == {
        "runtime": "python",
        "handler": "main.handler",
        "style": "event",
        "fork": False,
        "env": {"A": "1=2", "B": "007"},
        "memory": "128Mi",
        "cpu": 0.5,
        "network": "none",
        "queueTimeout": "9s",
        "loadTimeout": "20s",
        "processes": 32,
        "scale": {
            "concurrency": 2,
            "min": 0,
            "max": 4,
            "idle": "1m",
            "queue": 7,
            "metric": "rps",
            "target": 50,
        },
    }
    listed = json.loads(server.cli("get", "functions", "-l", "team=shop", "-o", "json").stdout)
    assert name in [function["metadata"]["name"] for function in listed["items"]]


def test_a_route_moves_and_goes(server):
    name = server.deploy(answering("hi"))
    server.cli("deploy", "--name", name, "--route", f"/moved/{name}")
    assert (server.get(f"/{name}").status, server.get(f"/moved/{name}").status) == (404, 200)
    removal = server.cli("deploy", "--name", name, "--unset", "route")
    assert f"trigger {name} deleted" in removal.stdout
    assert server.get(f"/moved/{name}").status == 404
    assert server.cli("call", name).stdout == "hi"


@pytest.mark.parametrize(
    ("flags", "status", "reason"),
    [
        (["--timeout", "soon"], 2, "--timeout"),
        (["--min", "5", "--max", "2"], 2, "--min"),
        (["--env", "NOVALUE"], 2, "KEY=VALUE"),
        (["--unset", "memroy"], 2, 'did you mean "memory"'),
        (["--runtime", "pyhton"], 1, 'did you mean "python"'),
        (["--style", "baroque"], 1, "baroque"),
        (["--route", "/a/{b"], 1, "/a/{b"),
    ],
)
def test_a_bad_flag_changes_nothing(server, flags, status, reason):
    name = server.deploy(answering("old"))
    before = server.read(f"functions/{name}"), server.read(f"triggers/{name}")
    result = deploy_text(server, name, answering("new"), *flags, check=False)
    assert result.returncode == status
    assert reason in result.stderr
    assert (server.read(f"functions/{name}"), server.read(f"triggers/{name}")) == before


def test_a_route_that_is_taken_leaves_no_function(server):
    holder, name = server.deploy(answering("first")), unique()
    result = deploy_text(
        server, name, answering("x"), "--route", f"/{holder}", "-n", "other", check=False
    )
    assert result.returncode == 1
    assert holder in result.stderr
    assert server.api("GET", f"/v1/namespaces/other/functions/{name}").status == 404


def test_a_deploy_outlasts_a_restart_of_the_controller(start_server):
    server = start_server()
    folder = server.write({"main.py": "import time\ntime.sleep(1)\n" + answering("late")})
    with server.spawn("deploy", folder, "--name", "slow", "--route", "/slow") as deploy:
        wait_until(lambda: server.api("GET", "triggers/slow").status == 200)
        server.kill_role("controller")
        assert "revision 1 is ready" in deploy.stdout.read()
    assert deploy.returncode == 0
    assert server.get("/slow").text == "late"
