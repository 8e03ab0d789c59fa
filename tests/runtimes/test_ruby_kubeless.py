"""Kubeless's Ruby functions."""

import time

import pytest

from stand_in import FUNCTION, Runtime

pytestmark = pytest.mark.xdist_group("ruby-kubeless")

# A header names the case.
CASES = """
    require_relative "helper"

    def run(event, context) = send(event[:extensions][:request].env["HTTP_CASE"], event, context)

    def data(event, _) = JSON.generate([event[:data]])
    def attributes(event, _) = event.except(:data, :extensions).transform_keys(&:inspect).to_json
    def about(_, given) = [given[:timeout], given, ENV.select { _1 =~ /^(FUNC|MOD)_/ }].to_json
    def pieces(*) = ["a", HELPER]
    def nothing(*) = nil
    def triple(*) = [404, { "X-Kind" => "tea" }, "gone"]
    def mapping(*) = { a: 1 }
    def broken(*) = raise("the cause")
    def slow(*) = sleep(60)

    def request(event, _)
      request = event[:extensions][:request]
      JSON.generate([request.class, request.request_method, request.fullpath, request.body.read])
    end
    """
JSON = "content-type: application/json"


@pytest.fixture
def language():
    return "ruby"


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    runtime = Runtime("ruby", tmp_path_factory.mktemp("cases"))
    files = {"shop.rb": CASES, "helper.rb": "HELPER = 'b'"}
    fields = {"function": {**FUNCTION, "timeout": 25000}, "env": {"FUNC_RUNTIME": "ruby2.4"}}
    with runtime.stack:
        answer = runtime.load(files, style="kubeless", handler="shop.run", template=True, **fields)
        assert answer == {"type": "loaded"}
        instance = runtime.fork()

        def call(case, *headers, method="POST", body=None):
            return instance.call(method, "/path?query", [f"case: {case}", *headers], body)

        yield call


def test_data_is_parsed_for_exactly_json_and_is_otherwise_a_string(call):
    assert call("data", JSON, body=b'{"a": 1}').json() == [{"a": 1}]
    assert call("data", f"{JSON}; charset=utf-8", body=b"{}").json() == ["{}"]
    form = "content-type: application/x-www-form-urlencoded"
    assert call("data", form, body="100% café".encode()).json() == ["100% café"]
    assert call("data", JSON, method="GET").json() == [""]
    assert call("data", JSON, body=b"{").status == 400


def test_attributes_have_symbol_keys_and_come_from_headers(call):
    names = ["event-id", "event-type", "event-time", "event-namespace"]
    assert call("attributes").json() == {f':"{name}"': None for name in names}
    assert list(call("attributes", *(f"{name}: {name}" for name in names)).json().values()) == names
    native = call("attributes", "ce-id: a%20b", "ce-time: now", JSON)
    assert list(native.json().values()) == ["a b", "application/json", "now", None]


def test_the_context_and_the_variables(call):
    timeout, context, variables = call("about").json()
    assert timeout == "25"
    assert context == {
        "function-name": "run",
        "timeout": "25",
        "runtime": None,
        "memory-limit": None,
    }
    assert variables == {
        "MOD_NAME": "shop",
        "FUNC_HANDLER": "run",
        "FUNC_TIMEOUT": "25",
        "FUNC_RUNTIME": "ruby2.4",
        "FUNC_MEMORY_LIMIT": "268435456",
        "FUNC_PORT": "8080",
    }


def test_the_request_is_sinatras_without_path_or_query_and_has_two_methods(call):
    assert call("request", body=b"tea").json() == ["Sinatra::Request", "POST", "/", "tea"]
    assert call("request", method="GET").json()[1] == "GET"
    assert call("request", method="PUT").status == 405


@pytest.mark.parametrize(("case", "body"), [("pieces", "ab"), ("nothing", ""), ("triple", "gone")])
def test_of_the_result_only_the_body_is_kept(call, case, body):
    reply = call(case)
    assert (reply.status, reply.headers["x-kind"], reply.text) == (200, None, body)


@pytest.mark.parametrize(("case", "cause"), [("broken", "the cause"), ("mapping", "Hash")])
def test_errors_give_500(call, case, cause):
    reply = call(case)
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert cause in reply.text


def test_the_deadline_answers_408(call):
    assert call("slow", f"kaon-deadline: {int(time.time() * 1000) + 300}").status == 408
    assert call("nothing").status == 200


def test_a_lone_files_only_handler_is_found_and_held_to_func_timeout(serve):
    files = {"other.rb": "\ufeffdef nap(event, context) = sleep(60)\r\n".encode()}
    runtime = serve(ruby=files, style="kubeless", env={"FUNC_TIMEOUT": "0.1"})
    assert runtime.call().status == 408


def test_a_missing_method_fails_the_load_and_says_what_there_is(refuse):
    message = refuse(ruby="def other(a, b) = 1", style="kubeless", handler="main.go")
    assert message == "there is no method 'go'; the code has: other"
