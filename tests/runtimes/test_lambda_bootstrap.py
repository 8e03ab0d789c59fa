"""The Lambda Runtime API, as a `bootstrap` sees it. Events and replies are in test_lambda.py."""

import json
import subprocess
import sys

import pytest

from harness import wait_until
from stand_in import Runtime

# Runs the event, which is a line of shell.
SHELL = """
#!/bin/sh
set -euo pipefail
api=http://$AWS_LAMBDA_RUNTIME_API/2018-06-01/runtime
post() { curl -sS -o /dev/null -w '%{http_code}\\n' --data-binary @- "$api/$1" "${@:2}"; }
answer() { post "invocation/$id/response" "$@"; }
eval "${INIT:-}"
while true; do
  event=$(curl -sS -D "$TMPDIR/head$$" "$api/invocation/next")
  id=$(sed -n 's/^Lambda-Runtime-Aws-Request-Id: \\(.*\\)\\r/\\1/p' "$TMPDIR/head$$")
  eval "${event:1:-1}"
done
"""


@pytest.fixture
def language():
    return "exec"


def load(runtime, files=None, **fields):
    return runtime.load(
        files or {"bootstrap": SHELL}, **{"style": "lambda", "handler": "", **fields}
    )


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    runtime = Runtime("exec", tmp_path_factory.mktemp("lambda"))
    with runtime.stack:
        assert load(runtime) == {"type": "loaded"}
        yield runtime


def run(slot, line):
    return slot.call("POST", "/", ["kaon-attempt: 1"], line.encode())


def failure_of(reply):
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    return reply.text


def test_next_gives_the_deadline_and_a_response_gets_202(shell):
    reply = run(shell, "echo status $(grep Deadline $TMPDIR/head$$ | answer)")
    assert reply.text.split() == ["Lambda-Runtime-Deadline-Ms:", str(shell.slot.deadline)]
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert shell.wait_for_log("status 202") == shell.slot.request_id


def test_an_error_gets_202_and_shows_its_type_message_and_stack(shell):
    stack = ["  at one", {"path": "main.go", "line": 7, "label": "two"}]
    error = {"errorType": "Empty", "errorMessage": "no stock", "stackTrace": stack}
    (shell.folder / "error").write_text(json.dumps(error))
    reply = run(shell, "echo error $(post invocation/$id/error <$TMPDIR/error)")
    assert failure_of(reply) == "Empty: no stock\n  at one\n  main.go:7: two\n"
    shell.wait_for_log("error 202")
    typed = "post invocation/$id/error -H Lambda-Runtime-Function-Error-Type:Odd.Type </dev/null"
    assert failure_of(run(shell, typed)) == "Odd.Type\n"


def test_what_is_out_of_turn_or_unknown_is_refused(shell):
    paths = "invocation/other/response init/error invocation/$id/more ../../2020-01-01/extension"
    reply = run(shell, f"for path in {paths}; do echo | post $path; done | answer")
    assert reply.text.split() == ["400", "403", "404", "404"]
    assert run(shell, "echo 1 | answer; echo twice $(echo 2 | answer)").text == "1\n"
    shell.wait_for_log("twice 400")
    assert "without answering this one" in failure_of(run(shell, ":"))


def test_a_crash_fails_the_call_and_the_next_starts_it_again(shell):
    first = run(shell, "echo $$ | answer").json()
    assert run(shell, "echo $$ | answer").json() == first
    expected = "last words\nbootstrap exited with status 3 during the invocation\n"
    assert failure_of(run(shell, "echo last words >&2; exit 3")) == expected
    assert "it may have run out of memory" in failure_of(run(shell, "kill -9 $$"))
    second = run(shell, "echo $$ | answer; exit").json()
    assert len({first, second, run(shell, "echo $$ | answer").json()}) == 3


def test_a_large_response_passes_up_to_the_limit(shell):
    chunked = "head -c 7M /dev/zero | answer -H Transfer-Encoding:chunked -H Expect:100-continue"
    assert run(shell, chunked).body == bytes(7 << 20)
    reply = run(shell, "echo large $(head -c 65M /dev/zero | answer)")
    assert "more than the limit of 64 MiB" in failure_of(reply)
    shell.wait_for_log("large 413")


def test_a_function_urls_stream_begins_with_its_head(shell):
    (shell.folder / "stream").write_bytes(
        b'{"statusCode":201,"cookies":["a=1"]}' + bytes(8) + b"hi"
    )
    kind = "Content-Type:application/vnd.awslambda.http-integration-response"
    reply = run(shell, f"answer -H {kind} <$TMPDIR/stream")
    assert (reply.status, reply.headers["set-cookie"], reply.text) == (201, "a=1", "hi")


def test_each_slot_has_a_program_of_its_own(start):
    runtime = start()
    assert load(runtime, concurrency=2) == {"type": "loaded"}
    waiting = b"until [ -e $TMPDIR/go ]; do sleep 0.01; done; echo $$ | answer"
    first = runtime.connect().send("POST", "/", ["kaon-attempt: 1"], waiting)
    assert run(runtime, "touch $TMPDIR/go; echo $$ | answer").json() != first.reply().json()


@pytest.mark.parametrize(
    ("init", "timeout", "message"),
    [
        (
            """echo '{"errorType": "Bad", "errorMessage": "no table"}' | post init/error""",
            60000,
            "bootstrap failed to initialize: Bad: no table",
        ),
        ("echo why >&2; exit 2", 60000, "status 2 before it asked for an invocation\nwhy\n"),
        ("sleep 60", 100, "did not ask for an invocation within its loadTimeout"),
    ],
)
def test_a_program_that_does_not_start_fails_the_load(start, init, timeout, message):
    assert message in load(start(), env={"INIT": init}, loadTimeout=timeout)["message"]


def test_without_a_bootstrap_the_handler_names_the_program(start):
    files = {"main": SHELL, "other": "#!/bin/sh\n"}
    assert "named bootstrap, and found main, other" in load(start(), files)["message"]
    assert load(start(), files, handler="main") == {"type": "loaded"}


@pytest.mark.toolchain
def test_the_official_python_client(start):
    runtime = start()
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
    subprocess.run([*install, runtime.root, "awslambdaric==4.2.3"], check=True)
    files = {
        "bootstrap": f'#!/bin/sh\nexec {sys.executable} -m awslambdaric "$_HANDLER"\n',
        "app.py": """
            def handler(event, context):
                print("serving")
                assert context.get_remaining_time_in_millis() > 0
                body = f"{context.function_name} {context.aws_request_id} {event['body']}"
                return {"statusCode": 201, "body": body}
            """,
    }
    assert load(runtime, files, handler="app.handler") == {"type": "loaded"}
    failure = failure_of(runtime.call())
    assert "KeyError: 'body'" in failure
    assert 'app.py", line 4' in failure
    text = "é" * (1 << 20)
    reply = runtime.call("POST", "/", [], text.encode())
    assert (reply.status, reply.text) == (201, f"greet {runtime.slot.request_id} {text}")
    wait_until(lambda: (runtime.slot.request_id, "serving") in runtime.log(), what="the log")

    message = load(start(), files, handler="gone.handler")["message"]
    assert "failed to initialize: Runtime.ImportModuleError" in message
