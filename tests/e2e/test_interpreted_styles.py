"""What only the whole shows of Fission's style for Python and Ruby. tests/runtimes has the rest."""

import pytest

pytestmark = pytest.mark.toolchain

CALLEE = """
    def handler(context)
      [201, {}, ["#{context.request.path} #{context.request.headers['X-Fission-Function-Name']}"]]
    end
    """
CALLER = """
    import os, requests
    from flask import request

    IMPORTER = os.getpid()

    def main():
        reply = requests.get("http://router.fission.svc" + request.args["path"])
        return {"status": reply.status_code, "text": reply.text, "forked": os.getpid() != IMPORTER}
    """


def test_a_forked_flask_function_calls_a_ruby_one_through_fissions_router(server):
    callee = server.deploy(CALLEE, "--style", "fission", file="answer.rb")
    caller = server.deploy(CALLER, "--style", "fission", file="ask.py")
    for path, seen in (f"/fission-function/{callee}/a", "/a"), (f"/{callee}/b", f"/{callee}/b"):
        reply = server.get(f"/{caller}?path={path}")
        assert reply.json() == {"status": 201, "text": f"{seen} {callee}", "forked": True}
