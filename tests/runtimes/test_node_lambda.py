"""What is Node's own in the `lambda` style: test_lambda.py has the events and the replies."""

import json

import pytest


@pytest.fixture
def language():
    return "node"


@pytest.mark.parametrize(
    ("handler", "files"),
    [
        ("", {"index.mjs": "export const handler = await (async () => 'found');", "a.js": ""}),
        ("", {"hello.js": "exports.lambdaHandler = async () => 'found';"}),
        ("v1.0/app.api.get", {"v1.0/app.js": "exports.api = { get: async () => 'found' };"}),
    ],
)
def test_the_handler_is_found(serve, handler, files):
    assert serve(node=files, style="lambda", handler=handler).call().text == '"found"'


def test_the_context_describes_the_call(serve):
    source = "exports.handler = async (e, c) => ({ ...c, left: c.getRemainingTimeInMillis() });"
    runtime = serve(node=source, style="lambda", env={"AWS_REGION": "eu-west-1"})
    context = json.loads(runtime.call().text)
    assert 0 < context.pop("left") <= 30000
    assert context.pop("logStreamName").endswith("[$LATEST]" + "7".zfill(32))
    assert context == {
        "awsRequestId": runtime.slot.request_id,
        "callbackWaitsForEmptyEventLoop": True,
        "functionName": "greet",
        "functionVersion": "$LATEST",
        "invokedFunctionArn": "arn:aws:lambda:eu-west-1:000000000000:function:greet",
        "logGroupName": "/aws/lambda/greet",
        "memoryLimitInMB": "256",
    }


def test_a_handler_ends_its_call_in_any_of_lambdas_ways(serve):
    source = """
        const zlib = require("zlib");
        const cases = {
          callback: (context, callback) => zlib.gzip("a", () => callback(null, "zipped")),
          waits(context, callback) {
            const steps = ["called back"];
            setTimeout(() => steps.push("finished"), 20);
            callback(null, steps);
          },
          silent: () => setTimeout(() => {}, 1),
          succeed: (context) => setTimeout(() => context.succeed(1), 1),
          done: (context) => context.done(null, 2),
          error: (context, callback) => callback(new Error("called back")),
          fail: (context) => context.fail("failed"),
          thrown: () => setTimeout(() => { throw new Error("thrown"); }, 1),
          impatient(context, callback) {
            context.callbackWaitsForEmptyEventLoop = false;
            setInterval(() => {}, 1000);
            callback(null, 3);
          },
        };
        exports.handler = (event, context, callback) =>
          cases[event.rawPath.slice(1)](context, callback);
    """
    runtime = serve(node=source, style="lambda")
    for name, message in {"error": "called back", "fail": "failed", "thrown": "thrown"}.items():
        reply = runtime.call("GET", f"/{name}")
        assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
        assert message in reply.text
    for name, result in {
        "callback": "zipped",
        "waits": ["called back", "finished"],
        "silent": None,
        "succeed": 1,
        "done": 2,
        "impatient": 3,
    }.items():
        assert json.loads(runtime.call("GET", f"/{name}").text) == result


def test_a_plain_function_may_return_its_result(serve):
    runtime = serve(node="exports.handler = () => ({ statusCode: 201 });", style="lambda")
    assert runtime.call().status == 201
