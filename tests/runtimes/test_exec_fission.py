"""The exec runtime as Fission's binary environment."""

from pathlib import Path

import pytest

from stand_in import FUNCTION, Runtime

LOADED = {"type": "loaded"}


@pytest.fixture
def language():
    return "exec"


def load(runtime, files, handler="", **fields):
    function = {**FUNCTION, "uid": "u-1"}
    return runtime.load(files, style="fission", handler=handler, function=function, **fields)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a line of shell in the function."""
    runtime = Runtime("exec", tmp_path_factory.mktemp("binary"))

    def run(line, method="GET", target="/", headers=(), body=None):
        return runtime.call(method, target, [f"run: {line}", *headers], body)

    with runtime.stack:
        files = {"entry.sh": '#!/bin/sh -e\neval "$HTTP_RUN"\n', "tool": "#!/bin/sh\necho tool\n"}
        assert load(runtime, files, "entry.sh") == LOADED
        (runtime.root / "tool").chmod(0o755)
        yield run


def test_the_body_is_on_stdin_and_stdout_is_the_200_body(run):
    reply = run("echo noise >&2; tr a-z A-Z", "POST", body=b"quiet")
    assert (reply.status, reply.text) == (200, "QUIET")
    assert (run("true").status, run("echo 'Status: 404' >&3; true").status) == (200, 200)


def test_a_non_zero_exit_gives_500_even_after_slow_and_long_output(run):
    reply = run("head -c 2M /dev/zero; sleep 0.15; exit 3")
    assert (reply.status, reply.text) == (500, "entry.sh exited with status 3\n")


def test_variables_keep_their_hyphens(run):
    headers = ["x-two: first", "x-two: second", "proxy: elsewhere", "x-forwarded-host: example.com"]
    headers += [
        "kaon-trigger: users",
        "kaon-params: userId=a%0Ab",
        "kaon-target: /u/a?q=1",
        "x-fission-params-own: forged",
    ]
    reply = run("env", "PUT", "/?q=1", [*headers, "x-fission-function-name: forged"], b"abc")
    env = dict(line.split("=", 1) for line in reply.text.splitlines())
    assert (env["REQUEST_METHOD"], env["REQUEST_URI"], env["CONTENT_LENGTH"]) == (
        "PUT",
        "/?q=1",
        "3",
    )
    assert len(env.pop("HTTP_X-FISSION-REQUEST-ID")) == 32
    assert {name[5:]: value for name, value in env.items() if name.startswith("HTTP_")} == {
        "RUN": "env",
        "CONTENT-LENGTH": "3",
        "X-TWO": "first",
        "X-FORWARDED-HOST": "example.com",
        "FORWARDED": "host=example.com;",
        "X-FISSION-PARAMS-USERID": "a b",
        "X-FISSION-FULL-URL": "/u/a?q=1",
        "X-FISSION-FUNCTION-UID": "u-1",
        "X-FISSION-FUNCTION-NAME": "greet",
        "X-FISSION-FUNCTION-NAMESPACE": "shop",
        "X-FISSION-FUNCTION-RESOURCEVERSION": "7",
    }


def test_a_direct_call_may_bring_route_variables(run):
    assert (
        run("printenv HTTP_X-FISSION-PARAMS-ID", headers=["x-fission-params-id: 7"]).text == "7\n"
    )


def test_a_script_has_busyboxs_syntax_no_options_and_its_folder_on_the_path(run):
    assert run("false; [[ a == a ]] && echo -e 'a\\tb' && tool").text == "a\tb\ntool\n"


def test_the_type_is_told_from_the_output(run):
    outputs = {"hi": "text/plain", "\\n<HTML>": "text/html", "\\x89PNG": "image/png"}
    for output, kind in outputs.items():
        assert run(f"printf '{output}'").headers.get_content_type() == kind


@pytest.mark.parametrize(
    ("files", "entrypoint"),
    [
        ({"any name.txt": "echo right"}, "ignored.sh"),
        ({"main.sh": "echo wrong", "bin/job": "echo right"}, "bin/job"),
        ({"main.sh": "echo right", "other.sh": "echo wrong"}, ""),
        ({"job": "#!/usr/bin/env perl\nprint qq(right\\n)"}, ""),
    ],
)
def test_the_entrypoint_is_a_file_name(start, files, entrypoint):
    runtime = start()
    assert load(runtime, files, entrypoint) == LOADED
    assert runtime.call().text == "right\n"


def test_a_native_executable_needs_no_execute_bit(start):
    runtime = start()
    assert load(runtime, {"copy": Path("/bin/cat").read_bytes()}) == LOADED
    assert runtime.call("POST", body=b"\xff\x00").body == b"\xff\x00"


def test_a_missing_entrypoint_fails_the_load(start):
    message = load(start(), {"a.sh": "", "b.sh": ""}, "echo hi")["message"]
    assert message == "the entry point echo hi is not a file of the function, which has a.sh, b.sh"
