"""TLS and HTTP/2 on both listeners, with the clients that people use."""

import hashlib
import json
import os
import random
import signal
import ssl
import subprocess
from contextlib import ExitStack, closing

import pytest
from h2.errors import ErrorCodes
from hyperframe.frame import GoAwayFrame, HeadersFrame

from h2_support import Client
from harness import is_alive, request, scaled, wait_until
from tls_support import RSA, Authority, TlsServer, dial, https

MIB = 1024 * 1024

FUNCTION = """
    import hashlib

    def pieces(count, fails):
        yield from (bytes([i]) * 65536 for i in range(count))
        if fails:
            raise RuntimeError("broke off")

    def handler(event, context):
        if "pieces" in event.query:
            return pieces(int(event.query["pieces"]), "fails" in event.query)
        return {"headers": dict(event.headers), "sum": hashlib.sha256(event.body).hexdigest()}
"""


def pieces(count):
    return b"".join(bytes([i]) * 65536 for i in range(count))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def renewed(authority):
    """As Kubernetes mounts a Secret: the files are reached through a link to their folder."""
    live = authority.folder / "live"
    publish(live, authority.issue("before", "renewed.example.com"))
    return live


def publish(live, pair):
    folder = live.with_name(pair.cert.stem)
    folder.mkdir()
    (folder / "tls.crt").write_bytes(pair.cert.read_bytes())
    (folder / "tls.key").write_bytes(pair.key.read_bytes())
    live.with_name("next").symlink_to(folder)
    live.with_name("next").replace(live)


@pytest.fixture(scope="module")
def secure_server(authority, renewed):
    pairs = [
        authority.issue("first"),
        authority.issue("wildcard", "*.example.com"),
        authority.issue("exact", "app.example.com"),
        authority.issue("exact-rsa", "app.example.com", key=RSA),
    ]
    windows = pairs[1].cert
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n"))
    certificates = [pair.setting for pair in pairs]
    certificates.append({"cert": f"{renewed}/tls.crt", "key": f"{renewed}/tls.key"})
    with closing(TlsServer({"tls": {"certificates": certificates}, "maxBody": "4Mi"})) as server:
        server.start().deploy(FUNCTION, "--max", 2, name="fn")
        yield server


@pytest.fixture
def server(secure_server):
    yield secure_server
    print(secure_server.log())
    secure_server.check()


@pytest.fixture
def client(server, authority):
    with Client(server.listen, authority.context("h2")) as made:
        assert made.socket.selected_alpn_protocol() == "h2"
        yield made


def run(*command):
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, check=True, timeout=scaled(60)).stdout


def label_of(address, context, name):
    with dial(address, context, name) as connection:
        return connection.getpeercert()["subject"][0][0][1]


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_curl_reaches_both_listeners(server, authority, tmp_path, version):
    def curl(url, *flags):
        flags += ("--noproxy", "*", "--cacert", authority.file, f"--http{version}")
        shown = run("curl", "-sS", "-w", "\n%{http_version} %{http_code}", *flags, url)
        body, _, outcome = shown.rpartition(b"\n")
        assert outcome.split()[0].decode() == version
        return int(outcome.split()[1]), body

    upload = random.randbytes(3 * MIB)
    (tmp_path / "upload").write_bytes(upload)
    status, body = curl(f"https://{server.listen}/fn", "--data-binary", f"@{tmp_path}/upload")
    assert (status, json.loads(body)["sum"]) == (200, hashlib.sha256(upload).hexdigest())
    assert json.loads(body)["headers"]["x-forwarded-proto"] == "https"
    assert curl(f"https://{server.listen}/fn?pieces=100") == (200, pieces(100))
    assert curl(f"https://{server.listen}/none", "--data-binary", f"@{tmp_path}/upload")[0] == 404

    assert b"<title>" in curl(f"https://{server.api_port}/", "--compressed")[1]
    functions = f"https://{server.api_port}/v1/namespaces/default/functions"
    assert curl(functions)[0] == 401
    status, body = curl(functions, "--oauth2-bearer", server.token)
    assert (status, json.loads(body)["items"][0]["metadata"]["name"]) == (200, "fn")
    _, body = curl(f"{functions}/fn/invoke", "--oauth2-bearer", server.token)
    assert json.loads(body)["headers"]["x-forwarded-proto"] == "https"


def test_h2load_loses_no_call_on_either_listener(server):
    token = f"--header=authorization: Bearer {server.token}"
    for url in (f"https://{server.listen}/fn", f"https://{server.api_port}/v1/server"):
        report = run("h2load", "-n600", "-c3", "-m20", token, url).decode()
        assert "Application protocol: h2" in report
        assert "status codes: 600 2xx" in report, report


def test_it_says_https_and_refuses_plain_http_clearly(server):
    assert f"on https://{server.listen} and the API on https://{server.api_port}" in server.log()
    assert f"https://{server.listen}/fn" in server.cli("status", "fn").stdout
    assert server.cli("console", "--no-open").stdout.startswith("https://localhost:")
    for address in (server.listen, server.api_port):
        reply = request(address, "GET", "/v1/server")
        assert (reply.status, "use https://" in reply.json()["detail"]) == (400, True)
        with Client(address) as plain:
            assert plain.call("GET", "/v1/server").status == 400


def test_the_name_chooses_the_certificate(server, authority):
    context = authority.context()
    for address in (server.listen, server.api_port):
        assert label_of(address, context, "127.0.0.1") == "first"
        assert label_of(address, context, "APP.example.com") == "exact"
        assert label_of(address, context, "other.example.com") == "wildcard"
    context.check_hostname = False
    assert label_of(server.listen, context, "too.deep.example.com") == "first"

    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE+aRSA+AESGCM")
    assert label_of(server.listen, context, "app.example.com") == "exact-rsa"
    context.set_ciphers("kRSA")
    with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"):
        dial(server.listen, context, "app.example.com")


def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(server, authority, renewed):
    def labels():
        addresses = (server.listen, server.api_port)
        return {label_of(at, authority.context(), "renewed.example.com") for at in addresses}

    assert labels() == {"before"}
    with closing(https(server.listen, authority)) as kept:
        kept.connect()
        kept.request("GET", "/none")
        kept.getresponse().read()
        publish(renewed, authority.issue("after", "renewed.example.com"))
        wait_until(lambda: labels() == {"after"}, pause=0.1)
        kept.request("GET", "/fn")
        assert kept.getresponse().status == 200

    half = authority.issue("half", "renewed.example.com")
    half.cert.write_bytes(half.cert.read_bytes()[:-200])
    publish(renewed, half)
    wait_until(lambda: server.log().count("cut short or damaged; the certificate from before") == 2)
    assert labels() == {"after"}


def test_serve_says_what_is_wrong_before_it_starts(server, authority):
    def refusal(*flags):
        folder = server.home / "unused"
        result = server.cli(
            "serve", "--data", folder, "--listen", "127.0.0.1:0", *flags, check=False
        )
        assert result.returncode != 0
        assert not folder.exists()
        return result.stderr

    one, other = authority.issue("one"), authority.issue("other")
    locked = authority.folder / "locked.key"
    run("openssl", "pkey", "-in", one.key, "-aes128", "-passout", "pass:word", "-out", locked)
    assert "go together" in refusal("--tls-cert", one.cert)
    for cert, key, cause in [
        (one.cert, "absent.key", f"{server.home}/absent.key: No such file"),
        (one.key, one.cert, "holds no certificate"),
        (one.cert, one.cert, "holds no whole private key"),
        (one.cert, other.key, "is not that of the first certificate"),
        (one.cert, locked, "needs a passphrase"),
    ]:
        assert cause in refusal("--api", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key)

    only_public = {"tls": {"certificates": [one.setting], "listeners": ["public"]}}
    settings = server.write({"settings.json": json.dumps(only_public)}) / "settings.json"
    for address in (":0", "0.0.0.0:0", "[::]:0"):
        assert "--allow-plain-api" in refusal("--api", address)
    assert "--allow-plain-api" in refusal("--api", ":0", "--settings", settings)


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, for a network of its own")
def test_tokens_in_the_clear_must_be_asked_for(server):
    """In a network of its own, so that nobody can reach it."""

    def log_of_start(*flags):
        flags += ("--data", server.home / "plain", "--api-only", "--invoke", ":0")
        command = ["unshare", "--net", server.binary, "serve", *flags]
        log = ""
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                while "serving only the API, on http://" not in log:
                    line = process.stderr.readline()
                    assert line, log
                    log += line
                return log
            finally:
                process.terminate()
                process.communicate()

    warning = "takes tokens in the clear"
    assert warning in log_of_start("--api", f"unix:{server.home}/plain.sock")
    assert warning not in log_of_start("--api", ":0", "--allow-plain-api")
    assert warning not in server.log()


def test_a_function_cannot_tell_http2(client):
    cookies = [("cookie", "a=1"), ("x-mine", "yes"), ("cookie", "b=2"), ("host", "test")]
    upload = random.randbytes(MIB)
    for body, length in [(None, []), (b"", []), (upload, []), (b"abc", [("content-length", "3")])]:
        answer = client.call("POST", "/fn", *cookies, *length, body=body)
        seen = answer.json()
        assert seen["sum"] == hashlib.sha256(body or b"").hexdigest()
        assert (seen["headers"]["cookie"], seen["headers"]["host"]) == ("a=1; b=2", "test")
        assert len(answer.headers["kaon-request-id"]) == 32

    head = client.call("HEAD", "/fn")
    assert (head.status, head.body, int(head.headers["content-length"]) > 0) == (200, b"", True)

    stream = client.ask("POST", "/fn", ("expect", "100-continue"), end=False)
    client.until(lambda: client.answers[stream].continued)
    client.h2.send_data(stream, b"late")
    client.h2.send_headers(stream, [("x-trailer", "dropped")], end_stream=True)
    client.flush()
    assert client.answer(stream).json()["sum"] == hashlib.sha256(b"late").hexdigest()


def test_streams_share_a_connection_and_fail_alone(client):
    broken = client.ask("GET", "/fn?pieces=2&fails")
    large = [client.ask("GET", f"/fn?pieces={count}") for count in (20, 21, 22)]
    cancelled = client.ask("GET", "/fn?pieces=200")
    client.until(lambda: client.answers[cancelled].body)
    client.h2.reset_stream(cancelled, ErrorCodes.CANCEL)
    client.flush()

    assert [client.answer(stream).body for stream in large] == [pieces(n) for n in (20, 21, 22)]
    answer = client.answer(broken)
    assert (answer.ended, answer.reset) == (False, ErrorCodes.INTERNAL_ERROR)
    assert client.call("GET", "/fn").status == 200


def test_http2_is_as_strict_as_http1(client):
    for method, path, *headers in [
        ("GET", "/fn", ("transfer-encoding", "chunked")),
        ("GET", "/fn", ("x", "a\r\nkaon-caller: b")),
        ("GET", "/fn", ("x y", "a")),
        ("GET", "/fn", ("X-Upper", "a")),
        ("GET", "/fn", ("content-length", "5")),
        ("GET", "/fn HTTP/1.1\r\nx: y"),
        ("GET /other", "/fn"),
        ("GET", "http://other/fn"),
    ]:
        assert client.call(method, path, *headers).reset == ErrorCodes.PROTOCOL_ERROR, headers

    assert client.call("GET", "/fn", ("host", "another")).status == 400
    assert client.call("GET", "/fn#part").status == 400
    assert client.call("WHATEVER", "/fn").status == 501
    assert client.call("GET", "/fn", *[("x", "y")] * 201).status == 431
    assert client.call("GET", "/fn", *[("x", "y" * 2000)] * 40).status == 431
    large = client.ask("POST", "/fn", ("content-length", str(5 * MIB)), end=False)
    assert client.answer(large).headers["kaon-error"] == "too-large"
    assert client.call("GET", "/fn").status == 200


def test_the_api_writes_and_watches_over_http2(server, authority):
    token = ("authorization", f"Bearer {server.token}")
    secret = {"apiVersion": "kaon/v1", "kind": "Config", "metadata": {"name": "over-h2"}}
    with Client(server.api_port, authority.context("h2")) as client:
        watch = client.ask("GET", "/v1/namespaces/default/configs?watch=true", token)
        client.until(lambda: client.answers[watch].status)
        body = json.dumps(secret | {"spec": {"data": {"a": "b"}}}).encode()
        kind = ("content-type", "application/json")
        made = client.call("PUT", "/v1/namespaces/default/configs/over-h2", token, kind, body=body)
        assert made.status == 201, made.body
        client.until(lambda: b"over-h2" in client.answers[watch].body)


def status_after_goaway(client):
    """Reads until the server closes the connection."""
    frames = list(client.frames())
    assert {frame.error_code for frame in frames if isinstance(frame, GoAwayFrame)} == {0}
    assert any("END_STREAM" in frame.flags for frame in frames)
    (head,) = (frame for frame in frames if isinstance(frame, HeadersFrame))
    return int(dict(client.h2.decoder.decode(head.data))[":status"])


def test_sighup_loses_no_open_connection_and_takes_new_certificates(server, authority):
    """Changes the server's certificates, so it comes last."""
    token = ("authorization", f"Bearer {server.token}")
    config = {"apiVersion": "kaon/v1", "kind": "Config", "metadata": {"name": "across"}}
    body = json.dumps(config | {"spec": {"data": {"a": "b"}}}).encode()
    headers = token, ("content-type", "application/json"), ("expect", "100-continue")
    calls = {
        server.listen: ("POST", "/fn", 200),
        server.api_port: ("PUT", "/v1/namespaces/default/configs/across", 201),
    }
    old = [pid for pid, role in server.roles().items() if role.startswith(("router", "controller"))]

    with ExitStack() as stack:
        idle, busy = {}, {}
        for address, (method, path, _) in calls.items():
            idle[address] = stack.enter_context(closing(https(address, authority)))
            idle[address].request("GET", "/readyz")
            idle[address].getresponse().read()
            busy[address] = stack.enter_context(Client(address, authority.context("h2")))
            busy[address].ask(method, path, *headers, end=False)
            busy[address].until(lambda at=address: busy[at].answers[1].continued)

        settings = {"tls": {"certificates": [authority.issue("reloaded").setting]}}
        (server.home / "settings.json").write_text(json.dumps(settings))
        server.send(signal.SIGHUP)
        wait_until(lambda: "upgraded to version" in server.log(), 60, "the upgrade")

        for address, (_, _, status) in calls.items():
            busy[address].send(1, body)
            assert status_after_goaway(busy[address]) == status

        for address, path in (server.listen, "/fn"), (server.api_port, "/v1/server"):
            idle[address].request("GET", path, headers=dict([token]))
            assert idle[address].getresponse().status == 200

    wait_until(lambda: not any(map(is_alive, old)), 30, "the old roles to end")
    assert {label_of(at, authority.context(), "localhost") for at in calls} == {"reloaded"}
