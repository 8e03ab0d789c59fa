"""Users' tokens and `kaon login`, as a team would use them."""

import json
import os
import tarfile
from contextlib import closing

import pytest

from api_support import HELLO, refused, stream
from harness import request, unique
from tls_support import Authority, TlsServer


@pytest.fixture
def server(module_server):
    yield module_server
    module_server.check()


def create(server, role, *flags, name=None):
    words = ("token", "create", name or unique("token"), "--role", role, *flags)
    return server.cli(*words).stdout.strip()


def cli_with(server, token, *words, check=True):
    env = {"KAON_URL": f"http://{server.api_address}", "KAON_TOKEN": token}
    return server.cli(*words, env=env, check=check)


def ask(address, token, method, path, body=None):
    return request(address, method, path, body, {"Authorization": f"Bearer {token}"})


@pytest.fixture(scope="module")
def deployer(module_server):
    """A token of the namespace shop, with which the function hello has been deployed there."""
    token = create(module_server, "deploy", "-n", "shop")
    source = module_server.write({"hello.py": HELLO}) / "hello.py"
    cli_with(module_server, token, "deploy", source, "-n", "shop", "--route", "/hello")
    return token


def test_the_commands_work_with_a_token_of_one_namespace(server, deployer):
    def run(*words):
        return cli_with(server, deployer, *words, "-n", "shop").stdout

    other = server.deploy(HELLO)
    assert server.get("/hello").text == run("call", "hello").strip() == "hello"
    run("secret", "set", "db", "password=x")
    run("deploy", "--name", "hello", "--secret", "db")
    run("rollback", "hello")
    manifest = "{apiVersion: kaon/v1, kind: Trigger, metadata: {name: hi, labels: {a: b}},"
    manifest += " spec: {type: http, config: {path: /hi}, functions: [hello]}}"
    run("apply", "-f", server.write({"t.yaml": manifest}), "--prune", "--selector", "a=b")
    assert server.get("/hi").text == "hello"
    run("logs", "hello")

    status = json.loads(run("status", "-o", "json"))
    assert status["problems"] == []
    assert list(status["node"]) == ["functions"]
    assert len(status["node"]["functions"]) == 1
    assert "?" not in run("status")
    refusal = cli_with(server, deployer, "call", other, check=False)
    assert "only for namespace shop, not default" in refusal.stdout + refusal.stderr


def test_routers_check_tokens_by_themselves(server, deployer):
    path = "/v1/namespaces/shop/functions/hello/invoke"
    caller = create(server, "invoke", "-n", "shop", name="caller")
    tokens = {
        caller: 200,
        deployer: 200,
        server.token: 200,
        create(server, "invoke", "-A"): 200,
        create(server, "view", "-n", "shop"): 403,
        create(server, "admin", "-n", "bank"): 403,
        caller + "0": 401,
    }
    for address in server.invoke_address, server.api_address:
        assert {token: ask(address, token, "GET", path).status for token in tokens} == tokens
    assert cli_with(server, caller, "call", "hello", "-n", "shop").stdout.strip() == "hello"

    server.kill_role("controller")
    server.kill_role("router")
    assert ask(server.invoke_address, caller, "GET", path).status == 200
    server.cli("token", "revoke", "caller", "-n", "shop")
    refused(ask(server.invoke_address, caller, "GET", path), 401)
    refused(ask(server.api_address, caller, "GET", path), 401, "revoked")


def test_revocation_ends_watches_and_followed_logs(server, deployer):
    token = create(server, "view", "-n", "shop", name="watcher")
    space = "/v1/namespaces/shop"
    with (
        stream(server, f"{space}/configs?watch=true", token) as watch,
        stream(server, f"{space}/functions/hello/logs?follow=true", token) as logs,
        stream(server, f"{space}/configs?watch=true", deployer) as unaffected,
    ):
        server.cli("token", "revoke", "watcher", "-n", "shop")
        server.cli("config", "set", "later", "a=b", "-n", "shop")
        assert list(watch) == []
        list(logs)
        assert next(unaffected)["object"]["metadata"]["name"] == "later"


def test_expiry_ends_a_token_and_its_watch(server, deployer):
    order = {"name": "brief", "role": "deploy", "expiresIn": "1s"}
    token = server.api("POST", "/v1/namespaces/shop/tokens", order).json()["token"]

    # It returns when the watch ends. On a machine that stalls, it is refused from the start.
    watch = ask(server.api_address, token, "GET", "/v1/objects?watch=true&kinds=configs")
    assert watch.status in (200, 401)
    refused(ask(server.api_address, token, "GET", "/v1/identity"), 401, '"brief" expired at')
    path = "/v1/namespaces/shop/functions/hello/invoke"
    refused(ask(server.invoke_address, token, "GET", path), 401)
    rows = server.cli("token", "list").stdout.splitlines()
    assert ["brief", "shop", "deploy", "expired"] in [row.split()[:4] for row in rows]


def test_a_token_makes_none_that_is_wider_or_lasts_longer(server):
    maker = create(server, "admin", "-n", "bank", "--expires", "1h", name="maker")
    making = ("token", "create", "made", "--role", "view")
    for flags, reason in (
        (["-A"], "needs one for all"),
        (["-n", "shop"], "only for namespace bank"),
        (["-n", "bank", "--expires", "2h"], "cannot outlast"),
        (["-n", "bank", "--expires", "never"], "cannot outlast"),
        (["-n", "bank", "--expires", "soon"], "soon"),
    ):
        assert reason in cli_with(server, maker, *making, *flags, check=False).stderr
    cli_with(server, maker, *making, "-n", "bank")
    assert "already" in cli_with(server, maker, *making, "-n", "bank", check=False).stderr

    listed = json.loads(cli_with(server, maker, "token", "list", "-o", "json").stdout)["items"]
    by_name = {token["name"]: token for token in listed}
    assert by_name["made"]["expires"] == by_name["maker"]["expires"]
    assert by_name["made"]["createdBy"] == "maker"
    cli_with(server, maker, "token", "revoke", "maker", "-n", "bank")


def test_a_token_is_nowhere_on_disk_and_no_backup_knows_of_it(server, deployer):
    for path in [server.log_path, *server.data.glob("store.db*"), *server.data.glob("audit/*")]:
        assert deployer.removeprefix("kaon_").encode() not in path.read_bytes(), path
    server.cli("backup", "kaon.tar")
    with tarfile.open(server.home / "kaon.tar") as archive:
        parts = [archive.extractfile(member).read() for member in archive if member.isfile()]
    assert not [part for part in parts if b'"kind":"Token"' in part]


def test_login_keeps_named_servers(server, deployer, tmp_path):
    env = {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path), "KAON_DATA": ""}
    url = f"http://{server.api_address}"

    def run(*words, stdin="", check=True, **more):
        return server.cli(*words, stdin=stdin, check=check, env=env | more)

    def namespace(*words, **more):
        listed = json.loads(run("get", "functions", "-o", "json", *words, **more).stdout)
        return {item["metadata"]["namespace"] for item in listed["items"]}

    assert "refuses the token" in run("login", url, stdin="wrong\n", check=False).stderr
    # With no token to send, it connects to nothing.
    assert "anyone on the way" in run("login", "http://kaon.example.com", check=False).stderr
    assert not (tmp_path / "kaon").exists()
    run("login", url, "--name", "empty", "-n", "nothing", stdin=server.token)
    said = run("login", url, "--name", "shop", stdin=f"\ufeff{deployer}\r\n").stdout
    assert "deploy in namespace shop" in said
    assert os.stat(tmp_path / "kaon/servers.json").st_mode & 0o777 == 0o600

    assert namespace() == {"shop"}
    assert run("fission", "fn", "test", "--name", "hello").stdout.strip() == "hello"
    assert namespace("--server", "empty") == namespace(KAON_SERVER="empty") == set()
    assert "shop" not in namespace(KAON_DATA=str(server.data))
    listed = run("login").stdout
    assert ["shop", "*", url, "shop"] in [row.split() for row in listed.splitlines()]
    assert deployer not in listed + run("login", "-o", "json").stdout

    run("login", "empty")
    assert namespace() == set()
    run("logout")
    assert "no server is running" in run("status", check=False).stderr
    assert "no server is kept" in run("login", "empty", check=False).stderr
    assert namespace("--server", "shop") == {"shop"}


def test_a_private_certificate_needs_its_ca_file(tmp_path):
    authority = Authority(tmp_path)
    with closing(TlsServer({"tls": {"certificates": [authority.issue("api").setting]}})) as server:
        token = create(server.start(), "deploy", "-n", "shop")
        url = f"https://{server.api_port}"
        env = {"XDG_CONFIG_HOME": str(tmp_path), "KAON_SERVER": "127.0.0.1"}

        def log_in(*words):
            return server.cli("login", *words, stdin=token, env=env, check=False)

        assert "certificate" in log_in(url).stderr
        assert "must start with https://" in log_in(url.replace("https", "htps")).stderr
        assert "deploy in namespace shop" in log_in(url, "--ca-file", authority.file).stdout
        server.cli("config", "set", "rates", "a=b", env=env)
        variables = {"KAON_URL": url, "KAON_TOKEN": token, "KAON_CA_FILE": str(authority.file)}
        assert "rates" in server.cli("get", "configs", "-n", "shop", env=variables).stdout
