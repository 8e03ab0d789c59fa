"""Tickets and sessions, and `kaon console`, which hands a ticket to a browser."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from api_support import HELLO, data, refused, stream, write
from harness import request, unique, wait_until

NO_BROWSER = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}


def ask(server, token, method, path, body=None):
    return request(server.api_address, method, path, body, {"Authorization": f"Bearer {token}"})


def made(server, token, path):
    reply = ask(server, token, "POST", path)
    assert (reply.status, reply.headers["Cache-Control"]) == (201, "no-store"), reply
    return reply.json()


def sign_in(server, token):
    return made(server, made(server, token, "/v1/tickets")["ticket"], "/v1/sessions")["token"]


def new_token(server, namespace, role, **more):
    order = {"name": "maker", "role": role, **more}
    return write(server, "POST", f"/v1/namespaces/{namespace}/tokens", order)


def test_a_ticket_starts_one_session_and_does_nothing_else(server):
    ticket = made(server, server.token, "/v1/tickets")["ticket"]
    for method, path in ("GET", "/v1/identity"), ("POST", "/v1/tickets"):
        refused(ask(server, ticket, method, path), 401)
    refused(ask(server, ticket.replace("ticket", "session"), "GET", "/v1/identity"), 401)

    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda _: ask(server, ticket, "POST", "/v1/sessions"), range(4))
        first, *others = sorted(replies, key=lambda reply: reply.status)
    for reply in others:
        refused(reply, 401, "has been used", "kaon console")
    life = datetime.fromisoformat(first.json()["expiresAt"]) - datetime.now(UTC)
    assert timedelta(hours=11) < life < timedelta(hours=12, minutes=1)
    for path in "/v1/tickets", "/v1/sessions":
        refused(ask(server, first.json()["token"], "POST", path), 403, "cannot start another")


def test_a_session_acts_as_its_maker_until_either_is_ended(server):
    namespace = unique("ns")
    space = f"/v1/namespaces/{namespace}"
    maker = new_token(server, namespace, "deploy", expiresIn="1h")
    one, other = sign_in(server, maker["token"]), sign_in(server, maker["token"])

    identity = ask(server, one, "GET", "/v1/identity").json()
    assert identity == {key: maker[key] for key in ("name", "role", "namespace", "expires")}
    assert ask(server, one, "PUT", f"{space}/configs/c", data(a="1")).status == 201
    refused(ask(server, one, "GET", "/v1/namespaces/default/configs"), 403, "only for namespace")
    refused(ask(server, one, "GET", f"{space}/tokens"), 403, "needs admin")

    def authors():
        records = server.read(f"{space}/audit")["items"]
        return [record["token"] for record in records if record["method"] == "PUT"]

    assert wait_until(authors) == ["maker"]

    with stream(server, f"{space}/configs?watch=true", one) as changes:
        assert ask(server, one, "DELETE", "/v1/sessions/current").status == 204
        assert not list(changes)
    refused(ask(server, one, "GET", "/v1/identity"), 401, "has ended")

    with stream(server, f"{space}/configs?watch=true", other) as changes:
        write(server, "DELETE", f"{space}/tokens/maker")
        assert not list(changes)
    new_token(server, namespace, "admin")  # A namesake does not bring it back.
    refused(ask(server, other, "GET", "/v1/identity"), 401, "revoked")


def test_a_restart_keeps_sessions_and_revives_nothing(module_server):
    server = module_server
    ticket = made(server, server.token, "/v1/tickets")["ticket"]
    kept = made(server, ticket, "/v1/sessions")["token"]
    ended = made(server, server.token, "/v1/sessions")["token"]
    assert ask(server, ended, "DELETE", "/v1/sessions/current").status == 204
    server.stop()
    server.start()
    assert ask(server, kept, "GET", "/v1/identity").json()["name"] == "admin.token"
    refused(ask(server, ended, "GET", "/v1/identity"), 401, "has ended")
    refused(ask(server, ticket, "POST", "/v1/sessions"), 401)


def test_the_command_prints_a_link_that_signs_in_and_opens_it(server):
    name = server.deploy(HELLO, route=False)
    browser = server.write({"browser": '#!/bin/sh\necho "$1" >"$0.opened"\n'}) / "browser"
    browser.chmod(0o755)
    opened = browser.with_suffix(".opened")

    assert server.cli("console", "--no-open", env={"BROWSER": str(browser)}).stdout
    link = server.cli("console", name, env={"BROWSER": f"no-such-browser:{browser}"}).stdout
    wait_until(lambda: opened.exists() and opened.read_text() == link)

    address = urlsplit(link.strip())
    assert request(address.netloc, "GET", address.path).status == 200
    fields = parse_qs(address.fragment)
    assert fields["next"] == [f"/functions/default/{name}"]
    assert made(server, fields["ticket"][0], "/v1/sessions")["token"]

    missing = server.cli("console", unique(), env=NO_BROWSER, check=False)
    assert (missing.returncode, missing.stdout) == (1, "")


def test_the_command_finds_an_address_that_a_browser_can_use(module_server):
    server = module_server
    port = server.api_address.rpartition(":")[2]
    over_ssh = server.cli("console", env=NO_BROWSER | {"SSH_CONNECTION": "a connection"})
    assert over_ssh.stdout.startswith(f"http://127.0.0.1:{port}/#ticket=")
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in over_ssh.stderr

    for url, origin in (
        (f"http://localhost:{port}/", f"http://localhost:{port}"),
        (f"unix:{server.data}/run/api.sock", f"http://127.0.0.1:{port}"),
    ):
        remote = server.cli(
            "console", env=NO_BROWSER | {"KAON_URL": url, "KAON_TOKEN": server.token}
        )
        assert remote.stdout.startswith(f"{origin}/#ticket=")
