"""`kaon kubeless`, and Kubeless's objects, on a server. Each test has a namespace of its own."""

import json
import re

import pytest
import yaml

from brokers.nats import Nats
from file_server import FileServer
from guard_support import basic
from harness import unique, wait_until
from manual import commands_in, files_in
from test_source_parts import tar_of, zip_of

pytestmark = pytest.mark.toolchain

ECHO = """\
import json, os

def echo(event, context):
    request, data = event["extensions"]["request"], event["data"]
    seen = {key: value for key, value in event.items() if key.startswith("event-")}
    seen.update(method=request.method, path=request.path, topic=request.get_header("event-topic"))
    seen["data"] = f"bytes {data.decode()}" if isinstance(data, bytes) else data
    print(json.dumps(seen))
    return seen

def look(event, context):
    files = sorted(name for name in os.listdir("/kubeless") if name[0] not in "._")
    secret = os.path.exists("/db/password") and open("/db/password").read()
    return {"files": files, "env": dict(os.environ), "secret": secret}

def hang(event, context):
    __import__("time").sleep(60)
"""
OBJECT, OTHER = "application/json", "application/x-www-form-urlencoded"


class Kubeless:
    def __init__(self, server):
        self.server, self.namespace = server, unique("ns")
        self.folder = server.write({"source.txt": ECHO})

    def __call__(self, line, *more, **options):
        return self.server.cli("kubeless", *line.split(), *more, "-n", self.namespace, **options)

    def refusal(self, line, *more):
        result = self(line, *more, check=False)
        assert result.returncode == 1
        return result.stderr

    def deploy(self, name, *flags):
        line = f"function deploy {name} -r python3.7 --handler my-shop.echo -f"
        return self(line, self.folder / "source.txt", *flags)

    def call(self, name, *flags):
        return json.loads(self(f"function call {name}", *flags).stdout)

    def rows(self, line):
        return [row.split() for row in self(line).stdout.splitlines()[1:]]

    def native(self, path):
        return self.server.read(f"/v1/namespaces/{self.namespace}/{path}")

    def events(self, name, count, source):
        """Waits until the function has logged so many from that event-namespace."""

        def logged():
            lines = self(f"function logs {name}").stdout.splitlines()
            found = [json.loads(line) for line in lines if f'"{source}.kubeless.io"' in line]
            return len(found) >= count and found

        return wait_until(logged, 30, f"{count} events in the log of {name}", pause=0.1)


@pytest.fixture
def kubeless(server):
    return Kubeless(server)


@pytest.fixture(scope="module")
def shop(shared_server):
    """A namespace with the functions a and b, of one team."""
    made = Kubeless(shared_server)
    for name in "ab":
        made.deploy(name, "--label", "team:shop")
    return made


def test_call_posts_data_and_otherwise_gets(shop):
    seen = shop.call("a", "-d", '{"n": 1}')
    assert (seen["method"], seen["data"], seen["event-type"]) == ("POST", {"n": 1}, OBJECT)
    assert seen["event-namespace"] == "cli.kubeless.io"
    assert seen["event-time"].endswith("Z")

    array = shop.call("a", "--data", "[1]")
    assert (array["data"], array["event-type"]) == ("bytes [1]", OTHER)
    assert array["event-id"] != seen["event-id"]
    assert shop.call("a")["method"] == "GET"
    assert shop("function call a").stdout.endswith("}\n")


def test_list_and_describe(shop):
    row = [shop.namespace, "my-shop.echo", "python3.7", "-", "1/1", "READY"]
    assert shop.rows("function ls") == [["a", *row], ["b", *row]]
    assert shop.rows("function list b") == [["b", *row]]
    assert "my-shop.echo" in shop("function describe a").stdout
    labels = json.loads(shop("function describe a --out json").stdout)["metadata"]["labels"]
    assert labels == {"created-by": "kubeless", "function": "a", "team": "shop"}
    assert "python" in shop("get-server-config").stdout
    assert "get-server-config  List" in shop("--help").stdout


def test_top_counts_each_functions_calls(shop):
    def calls():
        rows = json.loads(shop("function top -o json").stdout)
        return {row["function"]: row.get("total_calls", 0) for row in rows}

    before = calls()
    shop.call("b")
    wait_until(lambda: calls() == {"a": before["a"], "b": before["b"] + 1}, pause=0.1)
    [(*cells, total, mean, _)] = shop.rows("function stats -f b")
    assert cells == ["b", shop.namespace, "-", str(before["b"] + 1), "0"]
    assert 0 < float(mean) <= float(total)


def test_http_triggers(shop):
    path, host = shop.namespace, f"{shop.namespace}.example.com"
    shop(f"trigger http create web --function-name a --path {path}")
    assert shop.server.request("DELETE", f"/{path}").json()["path"] == "/"
    assert shop.server.get(f"/{path}/more").json()["event-id"] is None
    assert "b.localhost" in shop(f"trigger http create too --function-name b --path {path}").stderr

    shop(f"trigger http update web --hostname {host}")
    assert shop.rows("trigger http ls web") == [["web", shop.namespace, "a", host, f"/{path}"]]
    assert shop.server.get(f"/{path}").status == 404
    assert shop.server.get(f"/{path}", headers={"Host": host}).status == 200

    users = "auth=ann:$1$salt$HnUQUEGBz8FTpzRqUtS5V."
    shop.server.cli("secret", "set", "users", users, "-n", shop.namespace)
    shop("trigger http update web --basic-auth-secret users --cors-enable")
    refused = shop.server.get(f"/{path}", headers={"Host": host})
    assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (401, "*")
    known = {"Host": host, **basic("ann", "pass:wörd")}
    assert shop.server.get(f"/{path}", headers=known).status == 200
    for name in ("web", "too"):
        shop(f"trigger http delete {name}")
    assert shop.server.get(f"/{path}", headers={"Host": host}).status == 404


def test_cronjob_triggers(shop):
    shop("trigger cronjob create tick --function a --schedule", "@every 1s")
    tick = shop.events("a", 1, "cronjobtrigger")[0]
    assert tick["method"] == "GET"
    assert tick["event-id"]
    assert tick["event-time"]

    shop("trigger cronjob update tick --function b --payload", '{"n": []}')

    # A tick from before the update may still reach b.
    def with_payload():
        return [each for each in shop.events("b", 1, "cronjobtrigger") if each["data"] == {"n": []}]

    tick = wait_until(with_payload, 30, "a tick with the payload")[0]
    shop("trigger cronjob delete tick")
    assert (tick["method"], tick["event-type"]) == ("POST", OBJECT)


def test_with_no_broker_kafka_triggers_meet_topic_publish_in_the_built_in_queue(shop):
    shop("topic create orders")
    shop("trigger kafka create all --trigger-topic other --function-selector team=none")
    shop("trigger kafka update all --function-selector created-by=kubeless,team=shop")
    shop("trigger kafka update all --trigger-topic orders")
    assert "orders" in shop("topic ls").stdout.split()
    for data in ('{"n": 1}', "[1]", "words"):
        shop("topic publish --topic orders --data", data)

    for name in "ab":
        events = shop.events(name, 3, "kafkatriggers")
        assert {(str(each["data"]), each["event-type"], each["topic"]) for each in events} == {
            ("{'n': 1}", OBJECT, "orders"),
            ("bytes [1]", OTHER, "orders"),
            ("bytes words", OTHER, "orders"),
        }
    shop("trigger kafka delete all")
    assert shop.rows("trigger kafka list") == []


def test_nats_triggers_with_and_without_a_server(shop):
    shop("trigger nats create near --trigger-topic news --function-selector function=a")
    shop("trigger nats publish --topic news --message near")
    assert shop.events("a", 1, "natstriggers")[0]["data"] == "bytes near"
    shop("trigger nats delete near")

    with Nats() as nats:
        create = "trigger nats create far --trigger-topic old --function-selector function=b"
        shop(create, "--nats-servers", f"127.0.0.1:{nats.port}")
        shop("trigger nats update far --trigger-topic news")
        wait_until(lambda: nats.subscribers("news"), 30, "the subscription")
        nats.announce("news", [b'{"n": 1}'])
        shop("trigger nats publish --topic news --message handed")
        events = shop.events("b", 2, "natstriggers")
        shop("trigger nats delete far")
    assert {str(each["data"]) for each in events} == {"{'n': 1}", "bytes handed"}


def test_deploy_then_update_one_thing_at_a_time(kubeless):
    kubeless.server.cli("secret", "set", "db", "password=tea", "-n", kubeless.namespace)
    flags = (
        "--env A:1,B=x:y,C --secrets db --memory 128Mi --timeout 90 --port 8081 --schedule @yearly"
    )
    assert "python3.7" in kubeless.deploy("shop", *flags.split()).stderr
    assert kubeless.rows("trigger cronjob ls") == [["shop", kubeless.namespace, "@yearly", "shop"]]
    assert "already exists" in kubeless.refusal("function deploy shop")

    (kubeless.folder / "source.txt").unlink()
    (kubeless.folder / "deps").write_bytes(b"\xef\xbb\xbf# nothing\r\n")
    kubeless("function update shop --handler moved.look -d", kubeless.folder / "deps")
    seen = kubeless.call("shop")
    assert (seen["files"], seen["secret"]) == (["moved.py", "requirements.txt"], "tea")
    expected = {"A": "1", "B": "x:y", "C": "", "FUNC_RUNTIME": "python3.7", "FUNC_PORT": "8081"}
    assert seen["env"].items() >= expected.items()

    kubeless("autoscale create shop --min 1 --max 2 --metric qps --value 5")
    assert kubeless.rows("autoscale ls") == [["shop", kubeless.namespace, "1", "2", "rps"]]
    kubeless("autoscale delete shop")
    spec = kubeless.native("functions/shop")["spec"]
    assert (spec["memory"], spec["timeout"], spec.get("scale")) == ("128Mi", "90s", None)

    kubeless("function update shop --handler moved.hang --timeout 1")
    assert "Request timeout exceeded" in kubeless.refusal("function call shop")
    kubeless("function delete shop")
    assert kubeless.native("functions")["items"] == kubeless.native("triggers")["items"] == []


def test_code_that_does_not_load_is_stored_and_says_why(kubeless):
    assert "absent" in kubeless.deploy("shop", "--handler", "shop.absent").stderr
    assert kubeless.rows("function ls")[0][-3:] == ["0/1", "NOT", "READY"]
    kubeless("function update shop --handler shop.echo")
    assert kubeless.rows("function ls")[0][-2:] == ["1/1", "READY"]
    kubeless("function delete shop")


def test_update_keeps_the_runtime_that_was_chosen(kubeless):
    runtime = kubeless.server.read("runtimes/python") | {"metadata": {"name": "other"}}
    kubeless.server.cli("apply", "-f", "-", "-n", kubeless.namespace, stdin=json.dumps(runtime))
    kubeless.deploy("shop", "--runtime-for", "python3.7=other")
    kubeless("function update shop --label a=b")
    assert kubeless.native("functions/shop")["spec"]["runtime"] == "other"
    kubeless("function delete shop")


def test_archives_from_a_url_or_a_file(kubeless):
    with FileServer({"/a.zip?raw=true": zip_of({"shop.py": ECHO, "other.py": ECHO})}) as web:
        kubeless(
            "function deploy shop -r python --handler shop.look -f", f"{web.url}/a.zip?raw=true"
        )
    kubeless("function update shop --handler other.look")
    assert kubeless.call("shop")["files"] == ["other.py", "shop.py"]

    (kubeless.folder / "a.tar.xz").write_bytes(tar_of({"other.py": ECHO}, "xz"))
    kubeless("function update shop -f", kubeless.folder / "a.tar.xz")
    assert kubeless.call("shop")["files"] == ["other.py"]


def test_applying_twice_or_what_convert_prints_changes_nothing(kubeless):
    printed = [
        kubeless.deploy("shop", "--dryrun", "--schedule", "@yearly").stdout,
        kubeless(
            f"trigger http create shop --function-name shop --path {unique()} --dryrun"
        ).stdout,
        kubeless(
            "trigger kafka create shop --function-selector a=b --trigger-topic a --dryrun"
        ).stdout,
    ]
    manifest = "---\n".join(printed)
    assert next(yaml.safe_load_all(manifest))["spec"]["function"] == ECHO

    def apply(text):
        output = kubeless.server.cli("apply", "-f", "-", stdin=text).stdout
        return output.count("created"), output.count("unchanged")

    assert apply(manifest) == (4, 0)
    assert apply(manifest) == (0, 4)
    assert apply(kubeless.server.cli("convert", "-f", "-", stdin=manifest).stdout) == (0, 4)
    assert apply(kubeless("function ls -o yaml").stdout) == (0, 1)
    assert kubeless.call("shop")["method"] == "GET"
    kubeless("function delete shop")
    kubeless("trigger kafka delete shop")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("function deploy a -r python", "--handler is required"),
        ("function deploy a -r python --handler a.b -f absent.py", "absent.py"),
        ("function deploy a --headless", "--headless is not supported"),
        ("function update absent", "not found"),
        ("function call absent", "absent"),
        ("function top -f absent", "not found"),
        ("trigger http create a --function-name absent", "absent"),
        ("trigger cronjob create a --function a --schedule @daily --payload {", "must be JSON"),
        ("trigger kafka create a --trigger-topic a --function-selector a!=b", "only KEY=VALUE"),
        ("trigger kafka create a --trigger-topic a", "--function-selector is required"),
        ("topic publish --topic a", "--data is required"),
    ],
)
def test_refusals(kubeless, line, complaint):
    assert complaint in kubeless.refusal(line)


def test_the_manuals_first_commands(kubeless):
    page = "migrating/kubeless.md"
    folder = kubeless.server.write(files_in(page))
    commands = commands_in(page)
    assert commands
    for typed, output in commands:
        words = [folder / word if word.endswith(".py") else word for word in typed[2:]]
        assert re.fullmatch(output, kubeless("", *words).stdout.strip())
