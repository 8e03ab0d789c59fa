"""What only Node has: two kinds of module, and errors that belong to no caller."""

import socket

import pytest

MODULE = '{"type": "module"}'
HANDLER = "export const handler = () => word;"


@pytest.fixture
def language():
    return "node"


@pytest.mark.parametrize(
    "files",
    [
        {"index.mjs": f"import word from './w.cjs'; {HANDLER}", "w.cjs": "module.exports = 'hi'"},
        {"index.js": f"const word = 'hi'; {HANDLER}", "package.json": MODULE},
        {"index.js": f"const word = await 'hi'; {HANDLER}", "package.json": MODULE},
        {"index.js": f"import 'node:os'; const word = 'hi'; {HANDLER}"},
        {"index.js": f"const word = await 'hi'; {HANDLER}"},
        {"index.mjs": "export default { word: 'hi', handler() { return this.word; } };"},
        {"index.js": "module.exports = () => 'hi';"},
        {"index.cjs": "exports.handler = () => 'hi';", "package.json": MODULE},
        {"app.js": "exports.handler = () => 'hi';", "package.json": '{"main": "app.js"}'},
        {
            "index.js": "exports.handler = async () => (await import('./w.mjs')).default;",
            "w.mjs": "export default 'hi';",
        },
    ],
)
def test_modules_of_both_kinds_load_with_the_cache(serve, tmp_path, files):
    for field in "cacheTo", "cacheFrom":
        assert serve(node=files, **{field: str(tmp_path / "cache")}).call().text == "hi"


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"index.mjs": "export {};\n\nlet = = 1;"}, "index.mjs:3"),
        ({"index.js": "export {};\n\nlet = = 1;"}, "index.js:3"),
        ({"index.js": "export {};\n\nlet = = 1;", "package.json": MODULE}, "index.js:3"),
        ({"index.mjs": "import './b.mjs';", "b.mjs": "0;\nlet = = 1;"}, "b.mjs:2"),
        ({"index.mjs": "0;\nimport { x } from './b.mjs';", "b.mjs": ""}, "index.mjs:2"),
        ({"index.mjs": "0;\nJSON.parse('{');"}, "index.mjs:2"),
        ({"index.js": "0;\nJSON.parse('{');"}, "index.js:2"),
    ],
)
def test_a_syntax_error_in_a_module_gives_file_and_line(refuse, tmp_path, files, place):
    assert place in refuse(node=files, cacheTo=str(tmp_path / "cache"))


def test_a_stray_exception_fails_only_its_own_call(serve):
    runtime = serve(
        node="""
        let release;
        exports.handler = ({ path }) => new Promise((resolve) => {
          if (path === "/wait") console.log("waiting"), (release = resolve);
          if (path === "/throw") setTimeout(() => { throw new Error("stray"); });
          if (path === "/reject") Promise.reject(new Error("forgotten")), setTimeout(resolve);
          if (path === "/release") resolve(release("survived"));
        });
        """,
        concurrency=2,
    )
    waiting = runtime.connect().send("GET", "/wait")
    runtime.wait_for_log("waiting")
    assert runtime.call("GET", "/throw").headers["kaon-failure"] == "handler"
    assert runtime.wait_for_log("stray") == runtime.slot.request_id
    assert runtime.call("GET", "/reject").status == 204
    runtime.wait_for_log("Unhandled rejection: Error: forgotten")
    runtime.call("GET", "/release")
    assert waiting.reply().text == "survived"


def test_a_silent_stream_is_destroyed_when_the_caller_goes(serve):
    runtime = serve(
        node="""
        exports.handler = () => {
          const stream = new (require("stream").PassThrough)();
          stream.on("close", () => console.log("closed")).write("one");
          return stream;
        };
        """
    )
    assert runtime.slot.send().begin_reply().read(3) == b"one"
    runtime.slot.socket.shutdown(socket.SHUT_WR)
    assert runtime.slot.socket.recv(100) == b""
    runtime.wait_for_log("closed")


def test_the_event_behaves_like_a_plain_object(serve):
    runtime = serve(node="exports.handler = (e) => (console.log(e), (e.path = '/new'), e)")
    assert (
        runtime.call("GET", "/?__proto__=a").json().items()
        >= {
            "path": "/new",
            "query": {"__proto__": "a"},
        }.items()
    )
    runtime.wait_for_log("method: 'GET'")


def test_the_heap_limit_is_above_any_memory_setting(serve):
    runtime = serve(node="exports.handler = () => require('v8').getHeapStatistics()")
    assert runtime.call().json()["heap_size_limit"] >= 64 << 30
