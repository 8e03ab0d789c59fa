"""What only Ruby has: its kinds of handler, its way of forking, and Rack."""

import http.client
import os
import signal

import pytest

PID = "def handler = Process.pid\n"


@pytest.fixture
def language():
    return "ruby"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("def handler(context:, event:) = event.path + context.namespace", "handler"),
        ("def self.run(*all) = all[0].path + all[1].namespace", "run"),
        ("module Shop; def self.bill(e, c = nil) = e.path + c.namespace; end", "Shop::bill"),
        ("BILL = ->(event) { event.path + 'shop' }", "BILL"),
    ],
)
def test_kinds_of_handler(serve, source, name):
    assert serve(ruby=source, handler=f"main.{name}").call().text == "/shop"


def test_a_handler_that_needs_too_much_is_refused(refuse):
    assert "main.rb:2: the handler needs 3" in refuse(ruby="nil\ndef handler(a, b, c) = 1")


def test_files_structs_and_other_encodings(serve):
    runtime = serve(
        ruby="""
        def handler(event)
          return File.open(__FILE__, "rb") if event.path == "/file"
          return Struct.new(:a).new(1) if event.path == "/struct"
          "é".encode("ISO-8859-1")
        end
        """
    )
    assert runtime.call("GET", "/file").body == (runtime.root / "main.rb").read_bytes()
    assert runtime.call("GET", "/struct").json() == {"a": 1}
    assert runtime.call().text == "é"


def test_any_error_is_reported_with_its_cause(serve):
    runtime = serve(
        ruby="""
        def deep = deep
        def handler(event)
          deep if event.path == "/deep"
          Integer("x")
        rescue ArgumentError
          raise "é \\xff"
        end
        """
    )
    assert "SystemStackError" in runtime.call("GET", "/deep").text
    trace = runtime.call().text
    assert "RuntimeError: é \ufffd" in trace
    assert "caused by ArgumentError" in trace


@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_instance_has_its_own_session_cgroup_and_log(serve, tmp_path, concurrency):
    source = "puts 'loading'\ndef handler = (p(1); system('echo child'); GC.start; Process.pid)"
    template = serve(ruby=source, template=True, concurrency=concurrency)
    with (tmp_path / "tasks").open("w") as tasks:
        child = template.fork(cgroup_files=[tasks])
    assert child.call().json() == child.pid == os.getsid(child.pid)
    assert (tmp_path / "tasks").read_text() == "0"
    assert template.log() == [(None, "loading")]
    assert child.log() == [(child.slot.request_id, "1"), (None, "child")]
    child.slot.socket.close()
    assert child.connect().call().status == 200


def test_many_forks_may_be_waiting_and_every_exit_is_reported(serve):
    template = serve(ruby=PID, template=True)
    children = {f"i{n}": template.ask_for_fork(f"i{n}") for n in range(20)}
    pids = {template.receive_started(): template.sender for _ in children}
    assert {name: child.call().json() for name, child in children.items()} == pids
    for pid in pids.values():
        os.kill(pid, signal.SIGKILL)
    exits = [template.receive() for _ in children]
    assert {e["instance"]: e["status"] for e in exits} == dict.fromkeys(pids, signal.SIGKILL)


def test_instances_share_no_random_state_or_file_offset(serve, tmp_path):
    source = """
        require "securerandom"
        require "timeout"
        srand(1)
        HIDDEN = { deep: [Random.new, Class.new(Random).new(1)] }
        FILE = File.open("data").tap { _1.sysread(1) }
        Timeout.timeout(5) { Thread.new { rand }.join }
        Timeout.timeout(5) { :over_before_its_thread_begins }
        def handler
          [FILE.sysread(2), rand, *HIDDEN[:deep].map(&:rand), SecureRandom.rand]
        end
        """
    files = {"main.rb": source, "data": "abcdefg"}
    template = serve(ruby=files, template=True, cacheTo=str(tmp_path / "cache"))
    one, two = template.fork("one"), template.fork("two")
    replies = [child.call().json() for child in (one, two, one)]
    assert [text for text, *_ in replies] == ["bc", "bc", "de"]
    assert len({draw for _, *draws in replies for draw in draws}) == 12


@pytest.mark.parametrize(
    ("leftover", "reason"),
    [
        ("Thread.new { sleep }", "1 thread"),
        ("spawn('sleep', '2')", "child process"),
        ("PAIR = UNIXSocket.pair", "connection"),
        ("OUT = File.open('out', 'a')", "/out open for writing"),
        ("PIPE = IO.pipe", "pipe"),
    ],
)
def test_unsafe_code_is_served_without_forking(start, leftover, reason):
    runtime = start()
    assert reason in runtime.load(f"{leftover}\n{PID}", template=True)["unforkable"]
    assert runtime.call().json() == runtime.process.pid


RACK_APP = """
    APP = lambda do |env|
      text = { "content-type" => "text/plain" }
      case (path = env["PATH_INFO"])
      when "/two" then [200, text.merge("Set-Cookie" => "a=1\\nb=2"), ["é", "\\xff".b]]
      when "/three" then [200, text.merge("set-cookie" => %w[a=1 b=2]), ["é", "\\xff".b]]
      when "/call" then [200, text, ->(stream) { (stream << "got " << stream.read).close }]
      when "/framed"
        [200, { "Transfer-Encoding" => "chunked" }, ["1\\r\\na\\r\\n0\\r\\n\\r\\n"]]
      when "/fail" then raise "broken"
      when "/each", "/late"
        body = Enumerator.new { |out| out << "a" << "b"; raise "late" if path == "/late" }
        body.define_singleton_method(:close) { puts "closed" }
        [201, text.merge("content-length" => "2"), body]
      else
        seen = env.select { |_, value| value.is_a?(String) }
        seen.update(input: env["rack.input"].read, id: env["kaon.context"].request_id)
        [200, text, [JSON.generate(seen.merge(mode: ENV["RACK_ENV"]))]]
      end
    end
    """


def test_rack_replies_of_both_versions(serve):
    runtime = serve(ruby=RACK_APP, style="rack")
    for path in "/two", "/three":
        reply = runtime.call("GET", path)
        assert (reply.headers.get_all("set-cookie"), reply.body) == (
            ["a=1", "b=2"],
            b"\xc3\xa9\xff",
        )
    assert runtime.call("POST", "/call", body=b"it").text == "got it"
    assert runtime.call("GET", "/framed").text == "a"
    assert runtime.call("HEAD", "/each").headers["content-length"] == "2"
    assert runtime.call("GET", "/each").text == "ab"
    assert runtime.call("GET", "/fail").headers["kaon-failure"] == "handler"
    assert [text for _, text in runtime.log()].count("closed") == 2
    with pytest.raises(http.client.IncompleteRead):
        runtime.call("GET", "/late")


def test_the_rack_environment_passes_racks_own_check(serve):
    rackup = "\ufeffrequire_relative 'app'\r\nuse Rack::Lint\r\nmap('/in') { run APP }\r\n"
    files = {"config.ru": rackup.encode(), "app.rb": RACK_APP}
    runtime = serve(ruby=files, style="rack", template=True).fork()
    headers = ["content-type: a/b", "x-a: 1", "x-a: 2", "x_a: forged", "x-forwarded-proto: https"]
    seen = runtime.call("PUT", "/in/a%20b?q=1", headers, b"body").json()
    expected = {
        "REQUEST_METHOD": "PUT",
        "SCRIPT_NAME": "/in",
        "PATH_INFO": "/a%20b",
        "QUERY_STRING": "q=1",
        "SERVER_NAME": "test",
        "SERVER_PORT": "443",
        "CONTENT_TYPE": "a/b",
        "CONTENT_LENGTH": "4",
        "HTTP_X_A": "1, 2",
        "rack.url_scheme": "https",
        "input": "body",
        "id": runtime.slot.request_id,
        "mode": "production",
    }
    assert {name: seen[name] for name in expected} == expected


def test_config_ru_needs_no_rack_gem(serve):
    rackup = """
        Suffix = Struct.new(:app, :text) do
          def call(env) = app.call(env).tap { _1.last << text }
        end
        use Suffix, "!"
        use Suffix, "?"
        run { [200, {}, [defined?(Rack).inspect]] }
        """
    files = {"config.ru": rackup, "Gemfile": ""}  # which hides the machine's gems
    assert serve(ruby=files, style="rack").call().text == "nil?!"


def test_the_wrong_style_is_told_the_right_one(refuse):
    assert "--style event" in refuse(ruby="def handler(event, context) = 1", style="rack")
    assert "--style rack" in refuse(ruby=RACK_APP)
    assert "--style rack" in refuse(ruby={"config.ru": "run APP", "main.rb": ""})
