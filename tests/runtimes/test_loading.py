"""Finding the handler, saying why it cannot load, and the compile cache."""

import re

import pytest

HELLO = {
    "python": "def handler(e, c):\n    return 'hi'\n",
    "node": "exports.handler = () => 'hi';\n",
    "ruby": "def handler(e, c)\n  'hi'\nend\n",
}
ENDING = {"python": ".py", "node": ".js", "ruby": ".rb"}
ADVICE = "Name the handler with --handler FILE.FUNCTION"


@pytest.mark.parametrize("name", ["my-fn", "my.fn.v2", "my fn", "é", "src/app", "json", "http"])
def test_any_file_name_loads(serve, language, name):
    files = {name + ENDING[language]: HELLO[language]}
    assert serve(files, files, files, handler=f"{name}.handler").call().text == "hi"


@pytest.mark.parametrize("name", ["handler", "app"])
def test_the_default_handler_is_found_in_another_usual_file(serve, language, name):
    files = {name + ENDING[language]: HELLO[language], "util" + ENDING[language]: ""}
    assert serve(files, files, files).call().text == "hi"


def test_a_file_saved_on_windows_loads(serve, language):
    files = {"a" + ENDING[language]: ("\ufeff" + HELLO[language].replace("\n", "\r\n")).encode()}
    assert serve(files, files, files, handler="a.handler").call().text == "hi"


def test_variables_and_folder_are_set_before_the_import(serve):
    runtime = serve(
        """
        import os, subprocess, time
        child = subprocess.check_output("echo $A; exec ls /dev/fd", shell=True, close_fds=False)
        seen = [os.environ["A"], os.getcwd(), time.localtime(0).tm_hour, child.decode().split()]
        def handler(): return seen
        """,
        """
        const child = require("child_process").execSync("echo $A; exec ls /dev/fd").toString();
        const lines = child.trim().split("\\n");
        const seen = [process.env.A, process.cwd(), new Date(0).getHours(), lines];
        exports.handler = () => seen;
        """,
        """
        SEEN = [ENV["A"], Dir.pwd, Time.at(0).hour, `echo $A; exec ls /dev/fd`.split]
        def handler = SEEN
        """,
        env={"A": "é", "TZ": "JST-9"},
    )
    in_child = ["é", "0", "1", "2", "3"]  # the last is the listing's own descriptor
    assert runtime.call().json() == ["é", str(runtime.root), 9, in_child]


def test_a_syntax_error_gives_file_and_line(refuse):
    message = refuse(
        {"main.py": "import helper", "helper.py": "a = 1\nb = 2\ndef (:\n"},
        {"index.js": "require('./helper')", "helper.js": "let a;\nlet b;\nlet = = 1;\n"},
        {"main.rb": "require 'helper'", "helper.rb": "a = 1\nb = 2\nc = = 3\n"},
    )
    assert "SyntaxError" in message
    assert re.search(r'helper\.(py", line |js:|rb:)3', message)


@pytest.mark.parametrize(
    ("python", "node", "ruby", "cause"),
    [
        (
            "raise ValueError('é' * 50_000)",
            "throw new Error('é'.repeat(50_000))",
            "raise 'é' * 50_000",
            "éé",
        ),
        ("import absent", "require('absent')", "require 'absent'", "absent"),
        ("exit(0)", "process.exit(0)", "exit", "exited while it was loading"),
    ],
)
def test_a_failed_import_gives_its_cause_and_line(refuse, python, node, ruby, cause):
    message = refuse(f"pass\n{python}", f"0;\n{node}", f"nil\n{ruby}")
    assert cause in message
    assert re.search(r'(main\.py", line |index\.js:|main\.rb:)2', message)


def test_a_missing_file_is_reported_with_the_files_found(refuse):
    files = {"app.txt": "", "lib/util.txt": ""}
    assert refuse(files, files, files).endswith(f"the files are: app.txt, lib/util.txt\n{ADVICE}")


def test_a_missing_function_is_reported_with_those_found(refuse):
    message = refuse(
        "handler = 1\ndef main(): pass",
        "exports.handler = 1; exports.main = () => {}",
        "handler = 1\ndef main; end",
    )
    assert "no function 'handler'" in message
    assert message.endswith(f": main\n{ADVICE}")


def test_a_handler_without_a_file_and_an_unknown_style(refuse):
    assert "FILE.FUNCTION" in refuse("", "", "", handler="handler")
    assert "no style 'baroque'" in refuse("", "", "", style="baroque")


@pytest.mark.parametrize("loaded", [False, True])
def test_the_process_ends_with_its_control_socket(start, language, loaded):
    runtime = start()
    if loaded:
        runtime.load(HELLO[language])
    runtime.control.close()
    assert runtime.process.wait(10) == 0


def with_helper(word):
    return (
        {
            "main.py": "from lib.word import handler",
            "lib/word.py": f"def handler(): return '{word}'",
        },
        {
            "index.js": "#!/usr/bin/env node\nexports.handler = require('./lib/word');",
            "lib/word.js": f"const word = '{word}'; module.exports = () => word;",
        },
        {"main.rb": "require_relative 'lib/word'", "lib/word.rb": f"def handler = '{word}'"},
    )


def test_the_cache_takes_the_place_of_compiling(serve, tmp_path):
    """A revision's source never changes. Here it does, to show which of the two ran."""
    cache = str(tmp_path / "cache")
    assert serve(*with_helper("old"), cacheTo=cache).call().text == "old"
    assert serve(*with_helper("new"), cacheFrom=cache).call().text == "old"


def test_a_damaged_cache_is_ignored(serve, tmp_path):
    cache = tmp_path / "cache"
    serve(*with_helper("old"), cacheTo=str(cache))
    whole = cache.read_bytes()
    for damaged in b"", whole[:6], whole[:30], b"x" + whole[1:], whole.replace(b"old", b"odd"):
        cache.write_bytes(damaged)
        assert serve(*with_helper("new"), cacheFrom=str(cache)).call().text == "new"


@pytest.mark.parametrize("field", ["cacheFrom", "cacheTo"])
def test_a_cache_that_cannot_be_opened_is_no_failure(serve, tmp_path, field):
    assert serve(*with_helper("hi"), **{field: str(tmp_path / "no/cache")}).call().text == "hi"
