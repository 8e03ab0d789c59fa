"""Random queries and bodies come back as they were, through the styles of other platforms.

Each function answers with the query's `q`, a NUL and the body. Some styles hand out no query.
"""

import random
from urllib.parse import quote

import pytest

from harness import REPOSITORY
from python_libraries import python_libraries
from round_trips import LINES, REQUESTS, SEED, WORDS, cut, make_body, text

GATEWAY_IN_PYTHON = r"""
import base64

def handler(event, context):
    body = event.get("body", "")
    body = base64.b64decode(body) if event["isBase64Encoded"] else body.encode()
    whole = event["queryStringParameters"]["q"].encode() + b"\0" + body
    return {"statusCode": 200, "isBase64Encoded": True, "body": base64.b64encode(whole).decode()}
"""
BOOTSTRAP = f"""#!/usr/bin/python3 -S
import http.client, json, os
{GATEWAY_IN_PYTHON}
api = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
while True:
    api.request("GET", "/2018-06-01/runtime/invocation/next")
    call = api.getresponse()
    path = f"/2018-06-01/runtime/invocation/{{call.headers['Lambda-Runtime-Aws-Request-Id']}}"
    api.request("POST", f"{{path}}/response", json.dumps(handler(json.load(call), None)).encode())
    api.getresponse().read()
"""

MIRRORS = {
    ("python", "lambda"): GATEWAY_IN_PYTHON,
    ("python", "fission"): r"""
        from flask import request

        def handler():
            return request.args["q"].encode() + b"\0" + request.get_data()
        """,
    ("python", "fission-fastapi"): r"""
        from fastapi import Request, Response

        async def handler(request: Request):
            return Response(request.query_params["q"].encode() + b"\0" + await request.body())
        """,
    ("python", "kubeless"): r"""
        def handler(event, context):
            query = event["extensions"]["request"].query.q
            return query.encode() + b"\0" + (event["data"] or b"")
        """,
    ("node", "lambda"): r"""
        exports.handler = async ({ queryStringParameters: { q }, body, isBase64Encoded }) => {
          const bytes = Buffer.from(body ?? "", isBase64Encoded ? "base64" : "utf8");
          const whole = Buffer.concat([Buffer.from(`${q}\0`), bytes]);
          return { statusCode: 200, isBase64Encoded: true, body: whole.toString("base64") };
        };
        """,
    ("node", "fission"): r"""
        exports.handler = async ({ request: { query, body } }) =>
          ({ status: 200, body: Buffer.concat([Buffer.from(`${query.q}\0`), body]) });
        """,
    ("node", "kubeless"): r"""
        exports.handler = ({ extensions: { request, response } }) => {
          response.end(Buffer.concat([Buffer.from(`${request.query.q}\0`), request.body]));
        };
        """,
    ("ruby", "fission"): r"""
        def handler(context)
          [200, {}, [context.request.GET["q"].b, "\0", context.request.body.read]]
        end
        """,
    ("ruby", "kubeless"): r"""
        def handler(event, context) = ["\0", event[:data]]
        """,
    ("exec", "lambda"): {"bootstrap": BOOTSTRAP},
    ("exec", "fission"): r"printf '\0'; cat",
}
WITHOUT_QUERY = {("ruby", "kubeless"), ("exec", "fission")}


def fields_for(language, style):
    if language == "python" and style != "lambda":
        return {"libraries": python_libraries(style)}
    if language == "node" and style != "lambda":
        return {"libraries": str((REPOSITORY / "build/node-libraries" / style).resolve())}
    return {"handler": ""} if style == "fission" else {}


def frame(rng, body):
    """One of the router's two ways: a header, and what follows the head."""
    if not body or rng.random() < 0.5:
        return f"content-length: {len(body)}", body
    chunks = (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in cut(rng, body, 12))
    return "transfer-encoding: chunked", b"".join(chunks) + b"0\r\n\r\n"


@pytest.mark.toolchain
@pytest.mark.parametrize(("language", "style"), MIRRORS)
def test_random_requests_come_back_as_they_were(start, language, style):
    runtime = start()
    answer = runtime.load(MIRRORS[language, style], style=style, **fields_for(language, style))
    assert answer == {"type": "loaded"}, answer

    rng, slot = random.Random(SEED), runtime.slot
    for number in range(REQUESTS):
        query, body = text(rng, WORDS + LINES), make_body(rng)
        framing, framed = frame(rng, body)
        headers = ["kaon-trigger: web", "content-type: application/octet-stream", framing]
        request = slot.head("POST", f"/?q={quote(query, safe='')}", headers) + framed
        for piece in cut(rng, request, rng.choice([0, 6])):
            slot.socket.sendall(piece)

        reply, which = slot.reply(), f"request {number} of KAON_TEST_SEED={SEED}"
        assert reply.status == 200, (which, reply)
        seen, echoed = reply.body.split(b"\0", 1)
        assert seen.decode() == ("" if (language, style) in WITHOUT_QUERY else query), which
        is_same = echoed == body  # pytest would take long to show how they differ
        assert is_same, f"{which}: {len(echoed)} bytes came back for {len(body)}"
