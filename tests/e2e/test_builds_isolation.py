"""A build is user code: it sees what it is given, within limits, and its secrets stay with it."""

import base64
import os
import socket
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from build_support import WAIT, Project, await_tidiness, building_server, make_wheel
from harness import read_proc, request, unique, write_files
from machine import USERS, has_cgroups, processes_running, user_id

TOKEN = "s3cr3t-t0ken/of+the-test"


@pytest.fixture(scope="module")
def site():
    env = {
        "TEST_INDEX": "https://ci:url%2Fpassword1@index.test/simple",
        "https_proxy": "http://proxy.test:3128",
        "UNRELATED": "of the server",
    }
    with ExitStack() as stack:
        home, lasting, passing = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kaon-", dir=parent)))
            for parent in ("/var/tmp", "/var/tmp", "/tmp")
        )
        settings = f"_authToken=file-token-123\ncafile={lasting}/ca.pem\n"
        write_files(home, {".config/tool/settings": settings, ".ssh/id": "private"})
        write_files(lasting, {"ca.pem": "authority\n", "beside": ""})
        write_files(passing, {"own.conf": "own\n"})
        (lasting / "ca.pem").chmod(0o600)
        env.update(HOME=str(home), TEST_ROOT="/", TEST_HOME=str(home))
        env.update(TEST_CONFIG=f"{passing}/own.conf", TEST_BESIDE=f"under{lasting}")
        yield stack.enter_context(building_server(env=env))


def secret(server, **values):
    name = unique("secret")
    server.cli("secret", "set", name, *(f"{key}={value}" for key, value in values.items()))
    return name


@pytest.mark.sandbox
@pytest.mark.parametrize("user", USERS, ids=user_id)
def test_a_build_sees_only_its_own_and_keeps_to_its_limits(user):
    with building_server(user=user, env={"UNRELATED": "of the server"}) as server:
        project = Project(server)
        look = f"""
            env | cut -d = -f 1 > variables
            find /secrets /configs -type f > secrets
            for path in {server.data} {server.home} /var/lib vendor/a; do
                if [ -e $path ]; then echo $path; fi
            done > visible
            for path in /usr /etc /kaon/runtime vendor . $HOME $TMPDIR $KAON_CACHE; do
                if touch $path/probe 2> /dev/null; then echo $path; fi
            done > writable
            grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | cut -f 2 > powers
        """
        files = {"install.sh": "mkdir vendor; touch vendor/a", "compile.sh": look}
        project.deploy(files, "--env", "AT_RUN_TIME=1", "--secret", secret(server, KEY="value"))

        variables = set(project.read("variables").split())
        assert not variables & {"UNRELATED", "AT_RUN_TIME", "KEY", "KAON_DATA"}
        assert project.read("secrets") == ""
        assert project.read("visible").split() == ["vendor/a"]
        writable = [".", "/kaon/build/home", "/tmp", "/kaon/build/cache"]
        assert project.read("writable").split() == writable
        assert project.read("powers").split() == ["0" * 16, "1", "2"]

        hog = "python3 -c \"b'x' * (200 << 20)\""
        message = project.fail({"compile.sh": hog}, "--build-memory", "64Mi")
        assert ("its 64Mi of memory" if has_cgroups(server) else "MemoryError") in message
        await_tidiness(server)


def test_under_root_each_namespace_builds_as_a_user_of_its_own(site):
    projects = [Project(site, unique("ns")).submit({"compile.sh": WAIT}) for _ in range(2)]
    for project in projects:
        project.await_gate()
    statuses = [
        read_proc(pid, "status") for pid in processes_running(site, "sh", "-e", "compile.sh")
    ]
    users = {int(status.split("Uid:")[1].split()[0]) for status in statuses if status}
    for project in projects:
        project.open_gate()

    if os.geteuid() == 0:
        assert len(users) == 2
        assert min(users) >= 0x7FF00000
    else:
        assert users == {os.geteuid()}


def test_a_build_works_without_isolation():
    with building_server({"isolation": "none"}) as server:
        project = Project(server)
        install = 'mkdir "$KAON_DEPENDENCIES"; echo a > vendor/a; touch "$KAON_CACHE/b" "$HOME/c"'
        compile_ = 'cat vendor/a "$KAON_FILES"/secrets/default/*/N > made; ls "$KAON_CACHE" >> made'
        files = {"install.sh": install, "compile.sh": compile_}
        project.deploy(files, "--build-secret", secret(server, N="1"))
        assert project.read("made") == "a\n1b\n"
        assert project.read("vendor/a") == "a\n"
        await_tidiness(server)


def test_a_private_build_does_not_reach_the_hosts_ports(site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        connect = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) == 0)"
        files = {"compile.sh": f'python3 -c "{connect}" > reached'}
        for network, expected in (("none", "True\n"), ("private", "False\n")):
            project = Project(site)
            project.deploy(files, "--network", network)
            assert project.read("reached") == expected


def test_the_machines_settings_reach_a_build_and_their_credentials_not_its_log(site):
    project = Project(site)
    script = """
        echo "$https_proxy $TEST_INDEX" url/pass"word1"
        cat ~/.config/tool/settings "$TEST_CONFIG" "${TEST_BESIDE#under}/ca.pem"
        ls "${TEST_BESIDE#under}/beside" "$TEST_HOME" /var/lib 2> /dev/null || echo no more
    """
    project.deploy({"compile.sh": script})
    log = project.log()
    assert log[1] == "http://proxy.test:3128 https://ci:***@index.test/simple ***"
    assert log[2] == "_authToken=***"
    assert log[4:] == ["own", "authority", "no more"]

    message = project.fail({"compile.sh": "cp ~/.config/tool/settings copy"})
    assert "copy holds a value from the server's" in message


def test_a_secret_reaches_the_build_but_not_its_log_however_it_is_written(site):
    project = Project(site)
    name = secret(site, TOKEN=TOKEN, **{"key.pem": "first line\nsecond line\n"})
    script = f"""
        echo "a $TOKEN b"
        cat /secrets/default/{name}/key.pem
        printf 'c {TOKEN[:9]}'; sleep 0.7; echo '{TOKEN[9:]} d'
        head -c 8190 /dev/zero | tr '\\0' x; echo "$TOKEN"
        printf %s "$TOKEN" | base64
        printf 'denied: %s' "$TOKEN"; exit 1
    """
    message = project.fail({"compile.sh": script}, "--build-secret", name)
    assert message.endswith("\ndenied: ***")
    text = "".join(project.log()[1:-1]).replace("x", "")
    assert text == "".join(["a *** b", "***", "***", "c *** d", "***", "***", "denied: ***"])


@pytest.mark.parametrize("step", ["install.sh", "compile.sh"])
def test_an_output_that_holds_a_secret_is_refused(site, step):
    project = Project(site)
    name = secret(site, TOKEN=TOKEN, USER="production", PIN="1234", URL="https://index.test/a")
    harmless = 'mkdir vendor; echo "$USER $PIN $URL" > vendor/notes\n'
    project.deploy({step: harmless}, "--build-secret", name)

    leak = '(head -c 65530 /dev/zero; echo "$TOKEN") > vendor/config'
    message = project.fail({step: harmless + leak})
    assert f'vendor/config holds a value from the key TOKEN of the secret "{name}"' in message
    assert not any(TOKEN.encode() in path.read_bytes() for path in site.data.glob("bundles/*.tar"))


def test_a_missing_secret_is_named(site):
    message = Project(site).fail({"compile.sh": "true"}, "--build-secret", "absent")
    assert 'the secret "absent" does not exist' in message


# F13


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


@contextmanager
def serving(answer):
    """Serves on loopback. answer(path, headers) gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self.path, self.headers)
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


@pytest.mark.toolchain
def test_f13_pip_reaches_a_private_index_through_a_proxy_with_a_token(start_server):
    token, password = "pypi-t0ken-0f-the-test", "pr0xy-password"
    wheel = "inhouse-1.0-py3-none-any.whl"
    pages = {"/simple/inhouse/": f'<a href="/{wheel}">{wheel}</a>'.encode()}
    pages[f"/{wheel}"] = make_wheel()

    def index(path, headers):
        if headers["Authorization"] != basic(f"__token__:{token}") or not headers["Via"]:
            return 401, b""
        return (200, pages[path]) if path in pages else (404, b"")

    def proxy(url, headers):
        if headers["Proxy-Authorization"] != basic(f"ci:{password}"):
            return 407, b""
        if not url.startswith(f"http://{index_address}/"):
            return 403, b""
        passed = {"Via": "1.0 proxy", "Authorization": headers.get("Authorization", "")}
        reply = request(index_address, "GET", url.split(index_address)[1], headers=passed)
        return reply.status, reply.body

    with serving(index) as index_address, serving(proxy) as proxy_address:
        env = {
            "http_proxy": f"http://ci:{password}@{proxy_address}",
            "no_proxy": "",
            "NO_PROXY": "",
        }
        server = start_server(env={**env, "PIP_FIND_LINKS": "", "PIP_VERBOSE": "1"})
        url = f"http://__token__:{token}@{index_address}/simple"
        server.cli("secret", "set", "index", f"PIP_INDEX_URL={url}")
        code = "import inhouse\ndef handler(event, context): return inhouse.ANSWER"
        files = {"main.py": code, "requirements.txt": "inhouse\n"}
        name = server.deploy(files, "--build-secret", "index")

    assert server.get(f"/{name}").text == "from the private index"
    log = server.cli("logs", name, "--build").stdout
    assert "inhouse" in log
    kept = [path for folder in ("bundles", "logs") for path in (server.data / folder).rglob("*")]
    for contents in [log.encode(), *(path.read_bytes() for path in kept if path.is_file())]:
        assert token.encode() not in contents
        assert password.encode() not in contents
