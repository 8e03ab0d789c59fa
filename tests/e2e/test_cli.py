"""The commands other than deploy and apply, and what all commands share."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess

import pytest

from harness import BINARY, descendants, is_alive, request, scaled, unique, wait_until, write_files
from terminal import running, url_in

HELLO = "def handler():\n    return 'hello'\n"
ECHO = """
    def handler(event):
        return {"method": event.method, "path": event.path, "query": dict(event.query),
                "body": event.body.decode("latin-1"), "headers": dict(event.headers)}
"""
ESCAPE = "\x1b]0;title\x07\x9b"
COMMANDS = [
    *("init", "serve", "run", "deploy", "call", "console", "result", "logs", "status", "top"),
    *("rollback", "cancel", "canary wait", "canary promote", "canary abort", "canary retry"),
    *("trigger set", "trigger types", "trigger preview", "trigger pause", "trigger resume"),
    *("trigger fire", "trigger history", "publish", "topics list", "topics purge"),
    *("dead-letters list", "dead-letters show", "dead-letters replay", "dead-letters purge"),
    *("secret set", "config set", "get", "apply", "diff", "convert", "delete"),
    *("login", "logout", "token create", "token list", "token revoke", "audit"),
    *("backup", "restore", "keys list", "keys rotate", "gc"),
    *("runtime test", "doctor", "help", "completion", "version"),
]


def kaon(*args, **options):
    return subprocess.run([BINARY, *args], capture_output=True, text=True, check=False, **options)


def example_of(command):
    return shlex.split(kaon(*command.split(), "--help").stdout.split("Example:\n")[1])[1:]


# Help and usage


def test_help_lists_every_command_with_an_example_of_its_own():
    assert re.findall(r"^  (\S+(?: \S+)?)  ", kaon("help").stdout, re.M) == COMMANDS
    for command in COMMANDS:
        assert " ".join(example_of(command)).startswith(command)
        assert kaon("help", *command.split()).stdout == kaon(*command.split(), "-h").stdout
    assert kaon("secret", "--help").stdout == kaon("help", "secret").stdout != ""
    group = kaon("topics", "--help").stdout
    assert group == kaon("help", "topics").stdout
    assert re.findall(r"^  (\S+ \S+)  ", group, re.M) == ["topics list", "topics purge"]


def test_the_examples_work(start_server):
    server = start_server()
    config = "{apiVersion: kaon/v1, kind: Config, metadata: {name: a, labels: {team: shop}}}"
    write_files(server.home, {"hello.py": HELLO, "app.yaml": config})
    # Those of init and of these need more, and are run where their commands are tested.
    for command in COMMANDS[3:]:
        if command in ("result", "cancel", "dead-letters show", "runtime test", "restore"):
            continue
        if command.split()[0] in ("canary", "login", "logout", "doctor", "top", "console"):
            continue
        if command == "rollback":
            server.cli("deploy", "--name", "hello", "--env", "SECOND=revision")
        server.cli(*example_of(command))

    with running(server, *example_of("run"), "--listen", "127.0.0.1:0") as (_, printed):
        assert request(url_in(printed), "GET", "/").text == "hello"
    serve = [re.sub(r":\d+$", ":0", word) for word in example_of("serve")]
    with running(server, *serve, "--data", server.home / "second") as (_, printed):
        wait_until(lambda: "serving functions on" in printed(), 30)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("deplyo", 'did you mean "deploy"'),
        ("secret list", '"kaon get secrets"'),
        ("deploy --rout /a", "did you mean --route"),
        ("deploy", "PATH"),
        ("get functoins", 'did you mean "functions"'),
        ("get functions -o xml", "json or yaml"),
        ("get function ../x", "not a valid name"),
        ("get functions -n Upper", "--namespace"),
        ("call", "too few arguments"),
        ("call f -H nonsense", "Name: value"),
        ("logs f --since yesterday", "duration"),
        ("trigger set t path=/a", "--function"),
        ("trigger pasue t", 'did you mean "trigger pause"'),
        ("trigger set t --function f --selector a=b", "only one of"),
        ("trigger set t --split f", "FUNCTION[@REV]=WEIGHT"),
        ("trigger set t --function f --unset retires", 'did you mean "retries"'),
        ("trigger set t --type queue topic=t --function f --retries many", "--retries"),
        ("trigger preview 30 2 1 1 1", "quotes"),
        ("trigger preview @daily --timezone Mars/Olympus", "Mars/Olympus"),
        ("trigger preview @daily --from 2027-02-30", "--from"),
        ("trigger preview @daily --count 0", "--count"),
        ("trigger preview @dialy", "@dialy"),
        ("publish orders", "-d"),
        ("publish a/b -d x", "topic"),
        ("publish orders -d x --delay soon", "--delay"),
        ("publish orders -d x --idempotency-key=", "--idempotency-key"),
        ("call f --delay 1s", "needs --async"),
        ("topics", "kaon topics list|purge"),
        ("dead-letters purge", "--all"),
        ("dead-letters purge --trigger=", "--trigger"),
        ("dead-letters replay 1 --all", "either ids"),
        ("apply", "-f"),
        ("logs f 3", "--build"),
        ("logs f last --build", "not a revision number"),
        ("runtime list", '"kaon get runtimes"'),
        ("delete revision f@1", "read-only"),
        ("serve --isolation some", "namespaces or none"),
    ],
)
def test_wrong_usage_exits_with_2_and_a_hint(server, line, hint):
    result = server.cli(*line.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr


# Finding the server


def test_an_absent_server_is_said_plainly(start_server, tmp_path):
    stopped = start_server()
    stopped.kill()
    for folder in (tmp_path, stopped.data):
        result = stopped.cli("status", "--data", folder, check=False)
        assert result.returncode == 1
        assert f"no server is running on the data folder {folder}" in result.stderr


def test_a_remote_server_is_named_by_variables_and_needs_no_proxy_on_loopback(server, tmp_path):
    env = {"KAON_URL": f"http://{server.api_address}/", "KAON_DATA": str(tmp_path)}
    env["http_proxy"] = env["all_proxy"] = "unknown-scheme://"
    assert "python" in server.cli("get", "runtimes", env={**env, "KAON_TOKEN": server.token}).stdout
    assert "KAON_TOKEN" in server.cli("get", "runtimes", env=env, check=False).stderr
    refused = server.cli("get", "runtimes", env={**env, "KAON_TOKEN": "wrong"}, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "refuses $KAON_TOKEN" in refused.stderr


@pytest.mark.parametrize("command", [("status",), ("deploy", "--name", "any")])
def test_the_public_address_is_not_taken_for_the_api(server, command):
    env = {"KAON_URL": f"http://{server.listen}", "KAON_TOKEN": server.token}
    result = server.cli(*command, env=env, check=False)
    assert result.returncode == 1
    assert "names the address that serves functions" in result.stderr


# call


def test_call_sends_what_it_is_given(server):
    name = server.deploy(ECHO, route=False)

    def seen(*args, **options):
        return json.loads(server.cli("call", *args, **options).stdout)

    assert seen(name)["method"] == "GET"
    posted = seen(name, "-d", '{"a": 1}')
    assert (posted["method"], posted["headers"]["content-type"]) == ("POST", "application/json")
    assert server.token not in json.dumps(posted)

    put = seen(f"{name}/a/b?q=x y", "-X", "put", "-H", "X-One: 1", "-d", "@-", stdin="text")
    assert (put["method"], put["path"], put["query"]) == ("PUT", "/a/b", {"q": "x y"})
    assert (put["body"], put["headers"]["x-one"]) == ("text", "1")

    data = bytes(range(256)) * 8000
    path = server.write({"data": data}) / "data"
    assert seen(name, "-d", f"@{path}")["body"].encode("latin-1") == data


def test_call_fails_from_400_and_shows_a_handlers_trace(server):
    name = server.deploy("""
        def handler(event, context):
            return context.response("the body", int(event.body))
    """)
    for status, expected in ((201, 0), (302, 0), (404, 1), (500, 1)):
        result = server.cli("call", name, "-d", status, check=False)
        assert (result.returncode, result.stdout) == (expected, "the body")

    result = server.cli("call", name, "-d", "no number", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert 'main.py", line 2' in result.stderr
    assert "ValueError" in result.stderr
    assert "absent" in server.cli("call", "absent", check=False).stderr


def test_call_prints_a_stream_as_it_comes(server):
    name = server.deploy("import time\ndef handler():\n    yield 'first'\n    time.sleep(25)\n")
    with running(server, "call", name) as (process, printed):
        wait_until(lambda: printed() == "first")
        assert process.poll() is None


def test_control_characters_never_reach_a_terminal(server):
    code = f"def handler():\n    print({ESCAPE!r})\n    return {ESCAPE!r} + 'é'\n"
    name = server.deploy(code, "--env", f"A={ESCAPE}")
    assert server.cli("call", name).stdout == ESCAPE + "é"
    wait_until(lambda: server.logs(name))

    ours, theirs = pty.openpty()
    subprocess.run([server.binary, "call", name], stdout=theirs, env=server.env, check=True)
    shown = os.read(ours, 1000).decode()
    os.close(ours)
    os.close(theirs)
    assert shown.startswith(r"\x1b]0;title\x07\x9bé")

    as_json = server.cli("get", "function", name, "-o", "json").stdout
    assert json.loads(as_json)["spec"]["env"]["A"] == ESCAPE
    as_yaml = server.cli("get", "function", name, "-o", "yaml").stdout
    printed = as_json + as_yaml + server.cli("logs", name).stdout + kaon(ESCAPE).stderr
    assert not set(printed) & set("\x1b\x07\x9b")


# logs


def test_logs_are_picked_by_request_time_and_count(server):
    name = server.deploy("def handler(event):\n    print('said', event.body.decode())\n")
    ids = [server.post(f"/{name}", word).headers["Kaon-Request-Id"] for word in ("one", "two")]
    wait_until(lambda: "said two" in server.cli("logs", name, "--since", "1h").stdout)

    line = server.cli("logs", name, "--request", ids[0]).stdout
    assert re.fullmatch(rf"\d{{4}}-\S+Z @1 {ids[0]} said one\n", line)
    assert (
        json.loads(server.cli("logs", name, "--tail", 1, "-o", "json").stdout)["text"] == "said two"
    )
    assert server.cli("logs", name, "--since", "2999-01-01T00:00:00Z").stdout == ""
    assert server.cli("logs", "absent", check=False).returncode == 1


def test_following_and_watching_outlast_the_controller(start_server):
    server = start_server()
    name = server.deploy("def handler(event):\n    print(event.body.decode())\n")
    with (
        running(server, "logs", name, "-f") as (_, logged),
        running(server, "get", "configs", "--watch", "-o", "json") as (_, watched),
    ):
        for word in ("before", "after"):
            server.post(f"/{name}", word)
            server.cli("config", "set", word, "a=b")
            wait_until(lambda word=word: word in logged() and word in watched())
            server.kill_role("controller")
        server.cli("delete", "config", "before")
        wait_until(lambda: "DELETED" in watched())
        events = [json.loads(line) for line in watched().splitlines() if line.startswith("{")]
        assert events[-1]["object"]["metadata"]["name"] == "before"
        assert logged().count("before") == logged().count("after") == 1


# trigger, secret, config, get, delete


def test_trigger_set_changes_only_what_it_names(server):
    name, trigger = server.deploy(ECHO, route=False), unique()
    server.cli("trigger", "set", trigger, "--function", name, f"path=/{name}", "methods=GET,PUT")
    assert [server.request(m, f"/{name}").status for m in ("PUT", "POST")] == [200, 405]
    assert server.get(f"/{name}/below").status == 404

    server.cli("trigger", "set", trigger, f"prefix=/{name}", "stripPrefix=true")
    assert server.get(f"/{name}/below").json()["path"] == "/below"
    assert server.post(f"/{name}").status == 405
    server.cli("trigger", "set", trigger, "methods=")
    assert server.post(f"/{name}").status == 200

    assert "methods" in server.cli("trigger", "set", trigger, "method=GET", check=False).stderr
    server.cli("delete", "trigger", trigger)
    assert server.get(f"/{name}").status == 404


def test_secret_values_arrive_exactly_and_are_never_shown(server):
    secret, data = unique(), bytes(range(256))
    path = server.write({"key.bin": data}) / "key.bin"
    server.cli("secret", "set", secret, "word=hunter2", "gone=1", "key=text", "empty=")
    server.cli("secret", "set", secret, "--from-file", f"key={path}", "--unset", "gone")
    server.cli("secret", "set", secret, "--from-file", "piped=-", stdin="line\n")
    code = f"""
        import pathlib
        def handler():
            files = pathlib.Path("/secrets/default/{secret}").iterdir()
            return {{file.name: file.read_bytes().decode("latin-1") for file in files}}
    """
    name = server.deploy(code, "--secret", secret)
    expected = {"word": "hunter2", "key": data.decode("latin-1"), "piped": "line\n", "empty": ""}
    assert server.get(f"/{name}").json() == expected

    for args in (
        ["get", "secrets"],
        ["get", "secret", secret, "-o", "yaml"],
        ["secret", "set", secret, "hunter2"],
        ["secret", "set", "word=hunter2"],
    ):
        result = server.cli(*args, check=False)
        assert "hunter2" not in result.stdout + result.stderr


def test_tables_line_up(server):
    namespace = unique()
    for name, path in (("a", "関数"), ("longer-name", "b")):
        server.cli(
            "-n", namespace, "trigger", "set", name, "--function=f", f"path=/{namespace}/{path}"
        )
    heading, wide, plain = server.cli("get", "triggers", "-n", namespace).stdout.splitlines()
    assert heading.split() == ["NAME", "TYPE", "SOURCE", "TARGETS", "STATE", "LAG", "AGE"]
    assert heading.index("TARGETS") == plain.index(" f ") + 1 == wide.index(" f ") + 3


def test_deleting_a_function_takes_its_route(server):
    name = server.deploy(HELLO)
    result = server.cli("delete", "functions", "absent", name, check=False)
    assert (result.returncode, result.stdout) == (1, f"function {name} deleted\n")
    assert server.get(f"/{name}").status == 404
    assert server.api("GET", f"triggers/{name}").status == 404


# status


def test_status_says_what_is_missing(server):
    namespace = unique()
    folder = server.write({"main.py": HELLO})
    flags = ("--name", "needy", "-n", namespace)
    assert "db" in server.cli("deploy", folder, "--secret", "db", *flags, check=False).stderr
    server.cli(
        "trigger", "set", "stray", "--function", "nobody", f"path=/{namespace}", "-n", namespace
    )

    text = server.cli("status", "-n", namespace).stdout
    assert "function needy needs the secret db, which does not exist" in text
    assert "trigger stray calls the function nobody, which does not exist" in text

    server.cli("secret", "set", "db", "a=b", "-n", namespace)
    server.cli("deploy", *flags)
    report = json.loads(server.cli("status", "needy", "-n", namespace, "-o", "json").stdout)
    assert (report["state"], report["problems"]) == ("ready", [])


def test_status_shows_instances_decisions_and_starts(server):
    name = server.deploy(HELLO, "--min", 2)
    wait_until(lambda: len(server.activity(name)["starts"]) >= 2)
    text = server.cli("status", name).stdout
    activity = server.activity(name)
    assert f"http://{server.public}/{name}" in text
    assert "Instances:" in text
    assert activity["decisions"][0]["reason"] in text
    assert re.search(
        rf"{activity['starts'][0]['kind']} .*{activity['starts'][0]['phases'][0]['name']} \d", text
    )
    assert "(template)" in text
    server.cli("deploy", "--name", name, "--min", 0, "--max", 1)
    assert "0 to 1 instance," in server.cli("status", name).stdout
    server.cli("delete", "function", name)


def test_status_says_when_the_executor_is_away(start_server):
    server = start_server()
    executor = server.role_pid("executor")
    os.kill(executor, signal.SIGSTOP)
    try:
        assert "the executor is not answering" in server.cli("status").stdout
    finally:
        os.kill(executor, signal.SIGCONT)


# run


@pytest.fixture
def scratch(server, tmp_path, monkeypatch):
    """The folder in which `kaon run` keeps its server."""
    monkeypatch.setitem(server.env, "TMPDIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_run_leaves_nothing_behind(server, scratch, how):
    folder = server.write({"main.py": "def handler():\n    print('called')\n    return 'hi'\n"})
    with running(server, "run", folder, "--listen", "127.0.0.1:0") as (process, printed):
        assert request(url_in(printed), "GET", "/any/path").text == "hi"
        wait_until(lambda: "called" in printed())
        family = descendants(process.pid)
        os.killpg(process.pid, how)
        assert process.wait(scaled(30)) == (-how if how == signal.SIGKILL else 0)
        wait_until(lambda: not any(map(is_alive, family)) and not list(scratch.iterdir()))


def test_run_fails_with_the_reason_and_cleans_up(server, scratch):
    folder = server.write({"main.py": "import no_such_module\n"})
    for address, reason in (("127.0.0.1:0", "no_such_module"), (server.listen, "already in use")):
        result = server.cli("run", folder, "--listen", address, check=False)
        assert result.returncode == 1
        assert reason in result.stderr
        assert list(scratch.iterdir()) == []
