"""What the command line says to someone who mistypes, and how it looks on a terminal."""

import json
import re

import pytest
import yaml

from harness import unique, wait_until
from terminal import shown_by

COLOUR = re.compile(r"\x1b\[\d+m")
# A title, a bell, C1's CSI and NEL, and what turns the rest of a line round.
CONTROLS = "\x1b]0;title\x07\x9b\x85\u202e\u2066\u2028"
ESCAPED = r"\x1b]0;title\x07\x9b\x85\u202e\u2066\u2028"


@pytest.fixture
def shop(server):
    """A namespace with a function, a trigger and a secret."""
    namespace = unique("shop")
    code = f"def handler():\n    print({CONTROLS!r})\n    raise ValueError({CONTROLS!r})\n"
    path = server.write({"invoice.py": code}) / "invoice.py"
    server.cli("deploy", path, "-n", namespace, "--route", f"/{namespace}/日本語")
    nightly = ("nightly", "--function", "invoice", f"path=/{namespace}/e\u0301🙂")
    server.cli("trigger", "set", *nightly, "-n", namespace)
    server.cli("secret", "set", "database", "a=b", "-n", namespace)
    return namespace


def hinted(server, line, hint):
    """Tries until the hint comes, since a command does without it if the server is slow."""

    def attempt():
        result = server.cli(*line.split(), check=False)
        assert result.stdout == ""
        return hint in result.stderr and result

    return wait_until(attempt, 20, f"{hint} from {line}")


def test_a_word_from_another_tool_or_a_slip_gets_the_right_one(server):
    hints = {
        "ls": '"kaon status"',
        "stop": "SIGTERM",
        "-x status": "put the command before its flags",
        "-n shop": "a command must follow",
        "help trigger sett": 'did you mean "trigger set"',
        "help deplyo": 'did you mean "deploy"?\nSee "kaon help".',
        "get tokens": '"kaon token list"',
        "delete route a": "routes are triggers",
        "delete hello": "For example: kaon delete function hello",
        "apply app.yaml": "put -f before it",
        "call f text": "put -d before it",
        'call f --data {"a":1}': "give the body with -d",
        "deploy f.py -name f": "did you mean --name?",
        "-o jsno get functions": 'did you mean "json"?',
        "--namespace=Upper get functions": "--namespace",
        "token create a --role veiw": 'did you mean "view"?',
        "top --sort memroy": 'did you mean "memory"?',
        "keys rotate secret": 'did you mean "secrets"?',
        "completion bsah": 'did you mean "bash"?',
    }
    for line, hint in hints.items():
        result = server.cli(*line.split(), check=False)
        assert (result.returncode, result.stdout) == (2, ""), line
        assert hint in result.stderr, line


def test_a_flag_before_the_command_gives_way_to_a_later_one(server):
    """As with `alias k='kaon -n usual'`."""
    usual, other = unique("usual"), unique("other")
    server.cli("-n", usual, "config", "set", "there", "a=b", "-n", other)
    server.cli("-n", usual, "config", "set", "here", "--", "a=b")
    for namespace, name in (usual, "here"), (other, "there"):
        listed = json.loads(server.cli(f"-n{namespace}", "-ojson", "get", "configs").stdout)
        assert [item["metadata"]["name"] for item in listed["items"]] == [name]
    for words in ["help", "get"], ["trigger", "--help"], ["version"]:
        assert server.cli("-n", usual, *words).stdout == server.cli(*words).stdout


def test_a_name_that_is_not_there_gets_the_nearest_or_the_way_to_list_them(server, shop):
    folder = server.write({"report.py": "def handler(): pass\n"})
    of_functions = ["call", "call --async", "logs", "logs --build", "status", "top", "rollback"]
    of_functions += ["cancel", "canary wait", "canary abort", "get function", "delete function"]
    of_triggers = ["status", "trigger pause", "trigger fire", "trigger history", "trigger preview"]
    hints = {
        **{f"{command} invoise": 'did you mean "invoice"?' for command in of_functions},
        **{f"{command} nigthly": 'did you mean "nightly"?' for command in of_triggers},
        "deploy --name invoise": 'did you mean "invoice"?',
        "deploy --name invoice --network privte": 'did you mean "private"?',
        "deploy --name invoice --style wsig": 'did you mean "wsgi"?',
        f"deploy {folder}/reprot.py": f'did you mean "{folder}/report.py"?',
        "get secret databse": 'did you mean "database"?',
        "logs unheard-of": f'"kaon get functions -n {shop}" lists them',
    }
    for line, hint in hints.items():
        assert hinted(server, f"{line} -n {shop}", hint).returncode != 0, line

    # A slip in a filter must not read as if the namespace had none.
    for line, meant in (
        ("dead-letters list --function invoise", "invoice"),
        ("dead-letters list --trigger nigthly", "nightly"),
        ("get revisions invoise", "invoice"),
    ):
        said = hinted(server, f"{line} -n {shop}", f'did you mean "{meant}"?').stderr
        assert "found in namespace" not in said

    # The function is there, so it is not what is missing.
    assert ";" not in server.cli("call", "invoice@7", "-n", shop, check=False).stderr
    server.cli("deploy", "--name", "invoice", "--secret", "api", "--no-wait", "-n", shop)
    assert f'"kaon secret set api KEY=VALUE -n {shop}"' in server.cli("status", "-n", shop).stdout
    only = unique("only")
    server.cli("secret", "set", only, "a=b", "-n", shop)
    hinted(server, f"get secret {only}", f'use "-n {shop}"')
    assert (
        hinted(server, f"get secrets -n {unique('none')}", "-n picks a namespace").returncode == 0
    )


def test_a_hint_asks_nothing_that_the_token_may_not(server):
    namespace = unique("calls")
    token = server.cli("token", "create", "caller", "--role", "invoke", "-n", namespace).stdout
    env = {"KAON_URL": server.env.get("KAON_URL") or f"http://{server.api_address}"}
    env["KAON_TOKEN"] = token.strip()
    result = server.cli("call", "absent", "-n", namespace, env=env, check=False)
    assert 'there is no function "absent"' in result.stderr
    server.cli("config", "set", "later", "a=b", "-n", namespace)
    wait_until(lambda: "later" in server.cli("audit", "-n", namespace).stdout)
    assert "refused" not in server.cli("audit", "--token", "caller").stdout


def test_only_a_willing_terminal_gets_colour_and_columns_line_up_on_it(server, shop):
    line = ("get", "triggers", "-n", shop)
    piped = server.cli(*line, env={"TERM": "xterm", "NO_COLOR": ""}).stdout
    coloured = shown_by(server, *line, NO_COLOR="")
    assert "\x1b[1mNAME\x1b[0m" in coloured and "\x1b[32mserving\x1b[0m" in coloured
    assert "\x1b" not in piped + shown_by(server, *line, NO_COLOR="1")
    assert "\x1b" not in shown_by(server, *line, NO_COLOR="", TERM="dumb")
    assert "\x1b" not in shown_by(server, *line, "-o", "json", NO_COLOR="")
    assert shown_by(server, "nonsense", NO_COLOR="").startswith("\x1b[31mkaon:\x1b[0m unknown")

    for table in (piped, COLOUR.sub("", coloured)):
        assert "日本語" in table and "🙂" in table
        in_columns = re.sub("[日本語🙂]", "xx", table).replace("\u0301", "")
        heading, *rows = in_columns.splitlines()
        assert [row.index("serving") for row in rows] == [heading.index("STATE")] * 2


def test_help_fits_a_narrow_terminal(server):
    for words in (["help"], ["help", "deploy"]):
        shown = shown_by(server, *words, columns=64)
        assert max(map(len, shown.splitlines())) <= 64
        assert shown.split() == server.cli(*words).stdout.split()


def test_controls_are_shown_as_escapes_and_data_keeps_them(server, shop):
    def shown(*words):
        text = COLOUR.sub("", shown_by(server, *words, "-n", shop, NO_COLOR=""))
        assert not set(text) & set("\x1b\x07\x9b\x85\u202e\u2066\u2028"), words
        return text

    assert ESCAPED in shown("call", "invoice")
    wait_until(lambda: ESCAPED in shown("logs", "invoice"))
    assert ESCAPED in shown("get", CONTROLS)
    shown("status", "invoice")

    values = {"all": CONTROLS, "turned": "a\u202eb", "lines": "a\u2066\nb\n"}
    server.cli("config", "set", "odd", *(f"{k}={v}" for k, v in values.items()), "-n", shop)
    assert json.loads(shown("get", "config", "odd", "-o", "json"))["spec"]["data"] == values
    assert yaml.safe_load(shown("get", "config", "odd", "-o", "yaml"))["spec"]["data"] == values
