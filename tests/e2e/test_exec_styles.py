"""Fission's binary functions and Lambda's bootstraps, where only a whole server shows enough."""

import io
import json
import os
import zipfile

import pytest

from harness import unique
from native_support import as_on_windows

BOOTSTRAP = """\
#!/bin/sh
set -euo pipefail
api=http://$AWS_LAMBDA_RUNTIME_API/2018-06-01/runtime/invocation
source "$LAMBDA_TASK_ROOT/${_HANDLER%.*}.sh"
while true; do
  event=$(curl -sS -D /tmp/head "$api/next")
  id=$(grep -i request-id /tmp/head | tr -d '[:space:]' | cut -d: -f2)
  "${_HANDLER#*.}" "$event" | curl -sS -o /dev/null --data-binary @- "$api/$id/response"
done
"""
HANDLER = """\
mirror() {
  printf '["%s", "%s", %s]' "$PWD $LAMBDA_TASK_ROOT" "$(readlink /proc/self/ns/net)" "$1"
}
"""


@pytest.fixture(scope="module")
def mirror(shared_server):
    """Deployed from a zip that was made on Windows, beside a file that speaks for Python."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("bootstrap", as_on_windows(BOOTSTRAP))
        files.writestr("code.sh", as_on_windows(HANDLER))
        files.writestr("main.py", "")
    path, name = shared_server.write({"f.zip": archive.getvalue()}) / "f.zip", unique()
    flags = ["--style", "lambda", "--handler", "code.mirror", "--name", name]
    shared_server.cli("deploy", path, *flags)
    route = f"path=/{name}/{{id:[0-9]+}}/{{more...}}"
    shared_server.cli("trigger", "set", name, "--function", name, route)
    return name


def test_a_route_gives_a_bootstrap_a_gateway_event(server, mirror):
    places, _, event = server.get(f"/{mirror}/7/a/b").json()
    assert places == "/function /var/task"
    assert event["routeKey"] == f"GET /{mirror}/{{id}}/{{more+}}"
    assert event["pathParameters"] == {"id": "7", "more": "a/b"}


def test_a_call_with_json_gives_it_that_even_from_the_queue(server, mirror):
    assert json.loads(server.cli("call", mirror, "-d", '{"a": 1}').stdout)[2] == {"a": 1}
    ticket = server.cli("call", mirror, "--async", "-d", "text").stdout.strip()
    assert json.loads(server.cli("result", ticket, "--wait").stdout)[2] == "text"


def test_its_runtime_api_is_in_a_network_of_its_own(server, mirror):
    theirs = server.get(f"/{mirror}/7/a").json()[1]
    assert theirs.startswith("net:")
    assert theirs != os.readlink("/proc/self/ns/net")


def test_a_binary_function_has_its_paths_and_reaches_the_router(server):
    callee = server.deploy('echo "$REQUEST_URI $(cat)"', "--style", "fission", file="callee.sh")
    script = f"""
        #!/bin/sh
        /userfunc/deployarchive/part.sh
        curl -sS -d sent 'http://router.fission.svc/{callee}?a=1'
        wget -qO- http://router.fission.svc.cluster.local/fission-function/{callee}/below
        """
    files = {"entry.sh": script, "part.sh": "#!/bin/sh\necho part\n"}
    caller = server.deploy(
        files, "--style", "fission", "--handler", "entry.sh", "--network", "none"
    )
    assert server.get(f"/{caller}").text == f"part\n/{callee}?a=1 sent\n/below \n"
