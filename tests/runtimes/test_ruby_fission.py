"""Fission's Ruby functions."""

import pytest

from routes_gateway import routes_gateway
from stand_in import FUNCTION, Runtime

pytestmark = pytest.mark.xdist_group("ruby-fission")

# The path names the case.
FILES = {
    "entry.rb": "def serve(context) = Cases.send(context.request.path[1..], context)",
    "lib/cases.rb": """
        require "net/http"
        require "vendored"

        module Cases
          class << self
            def text(_) = "café"
            def page(_) = "<html></html>"
            def number(_) = 7
            def triple(_) = [201, { "X-Kind" => "tea", "Content-Type" => "a/b" }, %w[a b]]
            def finished(_) = Rack::Response.new(["gone"], 410).finish
            def broken(_) = raise("the cause")
            def vendored(_) = VENDORED

            def describe(context)
              context.logger.debug("was called")
              request = context.request
              JSON.generate(headers: request.headers, params: request.params, rack: Rack.release,
                            path_parameters: request.path_parameters, body: request.body.read,
                            method: context.env["REQUEST_METHOD"])
            end

            def clients(_)
              kept = Net::HTTP.start("router.fission.svc") do |http|
                %w[1 2].map { http.post("/a", _1).body }
              end
              raw = TCPSocket.open("router.fission", 80) do |socket|
                socket.write("GET /b HTTP/1.1\\r\\nhost: x\\r\\nconnection: close\\r\\n\\r\\n")
                socket.read.split("\\r\\n").last
              end
              other = TCPServer.open("127.0.0.1", 0) { TCPSocket.new("127.0.0.1", _1.addr[1]) }
              JSON.generate([*kept, raw, other.class])
            end
          end
        end
        """,
    "vendor/never.rb": "raise 'vendor/ is not loaded'",
    "vendor/bundle/ruby/2.6.0/gems/vendored-1.0/lib/vendored.rb": "VENDORED = 'from the archive'",
    "Gemfile": "gem 'not-here'",
}


@pytest.fixture
def language():
    return "ruby"


@pytest.fixture(scope="module")
def function(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    runtime = Runtime("ruby", folder)
    with runtime.stack, routes_gateway(folder) as call:
        fields = {"function": {**FUNCTION, "uid": "u-1"}, "call": call, "template": True}
        assert runtime.load(FILES, style="fission", handler="serve", **fields) == {"type": "loaded"}
        yield runtime.fork()


@pytest.mark.parametrize(
    ("case", "status", "content_type", "body"),
    [
        ("text", 200, "text/plain; charset=utf-8", "café"),
        ("page", 200, "text/html; charset=utf-8", "<html></html>"),
        ("number", 200, "text/plain; charset=utf-8", "7"),
        ("triple", 201, "a/b", "ab"),
        ("finished", 410, "text/plain; charset=utf-8", "gone"),
    ],
)
def test_an_array_is_a_triple_and_all_else_a_body(function, case, status, content_type, body):
    reply = function.call("GET", f"/{case}")
    assert (reply.status, reply.headers["content-type"], reply.text) == (status, content_type, body)


def test_exceptions_give_500(function):
    reply = function.call("GET", "/broken")
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert "the cause" in reply.text


def test_the_context_has_env_a_logger_and_a_request_with_the_routers_headers(function):
    headers = ["kaon-target: /users/7?a=1", "kaon-params: userId=7", "content-type: text/plain"]
    headers += ["x-forwarded-host: shop.example.com", "x-fission-function-name: forged"]
    headers += ["kaon-trigger: users", "x-fission-params-role: admin"]
    seen = function.call("PATCH", "/describe?a=1", headers, b"tea").json()
    added = {
        "X-Fission-Function-Uid": "u-1",
        "X-Fission-Function-Name": "greet",
        "X-Fission-Function-Namespace": "shop",
        "X-Fission-Function-Resourceversion": "7",
        "X-Fission-Params-Userid": "7",
        "X-Fission-Full-Url": "/users/7?a=1",
        "X-Fission-Request-Id": function.slot.request_id,
        "Forwarded": "host=shop.example.com;",
    }
    assert seen.pop("headers").items() >= added.items()
    assert seen.pop("rack").startswith("2.")
    assert seen == {
        "params": {"a": "1", "userid": "7"},
        "path_parameters": {"userid": "7"},
        "body": "tea",
        "method": "PATCH",
    }
    assert function.wait_for_log("was called") == function.slot.request_id

    direct = function.call("GET", "/describe", ["x-fission-params-id: 7"]).json()
    assert direct["path_parameters"] == {"id": "7"}


def test_gems_that_came_in_the_archive_can_be_required(function):
    assert function.call("GET", "/vendored").text == "from the archive"


def test_clients_reach_the_router_by_fissions_names(function):
    posts = [f"POST router.fission.svc/a {n}" for n in "12"]
    assert function.call("GET", "/clients").json() == [*posts, "GET x/b ", "TCPSocket"]


def test_a_lone_file_has_any_name_and_its_handler_may_take_nothing(serve):
    runtime = serve(ruby={"user": "def handler = 'found'"}, style="fission", handler="")
    assert runtime.call().text == "found"


def test_rack_is_there_though_the_gemfile_lacks_it(serve, tmp_path):
    files = {"a.rb": "def handler = Rack::Mime.mime_type('.css')", "Gemfile": ""}
    runtime = serve(ruby=files, style="fission", handler="", dependencies=str(tmp_path))
    assert runtime.call().text == "text/css"


def test_a_missing_entrypoint_fails_the_load_and_says_what_there_is(refuse):
    message = refuse(ruby="def other = 1", style="fission", handler="go")
    assert message == "there is no method 'go'; the code has: other"
