"""What only Python has: one name space for all modules, and a costly standard library."""

import ast

import pytest

from stand_in import RUNTIMES


@pytest.fixture
def language():
    return "python"


def test_hello_runs_without_threads_or_heavy_modules(serve):
    runtime = serve(
        """
        import posix, sys
        def handler(event, context):
            print(event.query, event.headers, event.data)
            return [len(posix.listdir("/proc/self/task")), list(sys.modules)]
        """
    )
    reply = runtime.call("POST", "/?a=%20", ["content-type: application/json"], b"{}")
    threads, modules = reply.json()
    assert threads == 1
    assert not {"collections", "enum", "json", "os", "re", "socket", "typing"} & set(modules)
    assert not {"kaon", "_kaon.applications", "_kaon.calls", "_kaon.layer"} & set(modules)


def test_files_named_like_standard_modules_break_nothing(serve):
    names = ["email", "json", "logging", "random", "re", "select", "traceback", "server", "logs"]
    files = {f"{name}.py": f"own = '{name}'" for name in names}
    files["queue/__init__.py"] = "from queue.inner import own"
    files["queue/inner.py"] = "own = 'queue'"
    files["html/page.txt"] = "only data"
    files["main.py"] = f"""
        import {", ".join(names)}, html, http.client, tempfile
        from queue import own
        async def handler(event, context):
            context.logger.info(html.escape(tempfile.mktemp()))
            return [event.data, own] + [module.own for module in ({", ".join(names)})]
        """
    runtime = serve(files)
    json = ["content-type: application/json"]
    assert runtime.call("POST", "/", json, b" 1").json() == [1, "queue", *names]
    assert runtime.call("POST", "/", json, b"{").status == 400


def test_a_file_can_import_the_standard_module_of_its_own_name(serve):
    files = {"random.py": "import random\ndef handler(): return random.randint(4, 4)"}
    assert serve(files, handler="random.handler").call().json() == 4


@pytest.mark.parametrize("handler", ["app.web.handler", "app/web.handler", "app.handler"])
def test_a_handler_in_a_package_is_imported_once(serve, handler):
    files = {
        "app/__init__.py": "from .web import handler",
        "app/web.py": "from .word import word\nprint('once')\ndef handler(): return word",
        "app/word.py": "word = 'hi'",
    }
    runtime = serve(files, handler=handler)
    assert runtime.call().text == "hi"
    assert runtime.log() == [(None, "once")]


def test_pythonpath_adds_folders(serve):
    files = {"main.py": "from word import handler", "vendor/word.py": "def handler(): return 'hi'"}
    assert serve(files, env={"PYTHONPATH": "vendor"}).call().text == "hi"


def test_a_handler_that_needs_more_arguments_fails_to_load(refuse):
    assert "line 1: handler needs 3 arguments" in refuse("def handler(a, b, c): pass")


def test_common_values_have_a_json_form(serve):
    runtime = serve(
        """
        import dataclasses, datetime, decimal
        @dataclasses.dataclass
        class Bill:
            day: datetime.date
            total: decimal.Decimal
        def handler(): return Bill(datetime.date(2020, 1, 2), decimal.Decimal("1.10"))
        """
    )
    assert runtime.call().json() == {"day": "2020-01-02", "total": "1.10"}


def test_multiprocessing_can_spawn(serve):
    runtime = serve(
        """
        import multiprocessing
        def double(n): return 2 * n
        def handler():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.map(double, [1, 2])
        """
    )
    assert runtime.call().json() == [2, 4]


def test_an_open_file_is_streamed(serve):
    runtime = serve({"main.py": "def handler(): return open('big', 'rb')", "big": b"x" * 200_000})
    assert runtime.call().body == b"x" * 200_000


def test_a_default_socket_timeout_leaves_idle_connections_alone(serve):
    runtime = serve("import socket\nsocket.setdefaulttimeout(1e-6)\ndef handler(): return 'hi'")
    assert [runtime.call().text for _ in range(20)] == ["hi"] * 20


@pytest.mark.parametrize("concurrency", [1, 2])
def test_async_calls_share_one_event_loop(serve, concurrency):
    runtime = serve(
        """
        import asyncio
        loops = set()
        async def handler():
            loops.add(asyncio.get_running_loop())
            return len(loops)
        """,
        concurrency=concurrency,
    )
    for _ in range(3):
        slot = runtime.connect()
        assert slot.call().json() == 1
        slot.socket.close()


@pytest.mark.parametrize("handler", ["shop.web.handler", "src/shop/web.handler"])
def test_a_project_with_a_src_folder_imports_from_there(serve, handler):
    files = {"pyproject.toml": "", "src/shop/web.py": "import shop\ndef handler(): return __name__"}
    assert serve(files, handler=handler).call().text == "shop.web"


def test_packages_for_another_python_are_refused(refuse, tmp_path):
    (tmp_path / "lib/python2.7/site-packages").mkdir(parents=True)
    assert "--reinstall" in refuse("def handler(): pass", dependencies=str(tmp_path))


def test_the_stubs_describe_the_real_classes(serve):
    runtime = serve(
        """
        import kaon
        def handler(event: kaon.Event, context: kaon.Context):
            form = event.data
            samples = [event, context, context.response(), form, event.headers, form["file"]]
            samples += [kaon.BadRequest(), kaon.CallError("", 400, None, b"")]
            assert {type(s) for s in samples} == {v for n, v in vars(kaon).items() if n[0] != "_"}
            return {type(sample).__name__: describe(sample) for sample in samples}

        def describe(sample):
            base = Exception if isinstance(sample, Exception) else dict
            names = set(dir(sample)) - set(dir(base))
            return {n: kind(getattr(sample, n)) for n in names if not n.startswith("_")}

        def kind(value):
            if code := getattr(value, "__code__", None):
                return ", ".join(code.co_varnames[: code.co_argcount])
            return "None" if value is None else type(value).__name__
        """
    )
    form = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n\r\n--x--'
    real = runtime.call("POST", "/", ["content-type: multipart/form-data; boundary=x"], form).json()
    declared = declarations(RUNTIMES / "python/starter/kaon.pyi")
    declared["Headers"] |= declared["Fields"]
    for sender_only in "allows_body", "head":
        del real["Response"][sender_only]

    assert {c: set(names) for c, names in real.items()} == {c: set(n) for c, n in declared.items()}
    for name, members in real.items():
        for member, kind in members.items():
            assert {kind, "Any", "object"} & declared[name][member], f"{name}.{member} is {kind}"


def declarations(stubs):
    """By class and member: the names of the types that it may have, or a method's parameters."""

    def describe(node):
        if isinstance(node, ast.FunctionDef) and not node.decorator_list:
            return node.name, {", ".join(parameter.arg for parameter in node.args.args)}
        is_field = isinstance(node, ast.AnnAssign)
        name, types = (node.target.id, node.annotation) if is_field else (node.name, node.returns)
        return name, {choice.partition("[")[0] for choice in ast.unparse(types).split(" | ")}

    def members(nodes):
        found = (describe(node) for node in nodes if not isinstance(node, ast.Expr))
        return {name: kinds for name, kinds in found if not name.startswith("_")}

    classes = [node for node in ast.parse(stubs.read_text()).body if isinstance(node, ast.ClassDef)]
    return {node.name: members(node.body) for node in classes}


def test_the_default_handler_is_found_in_a_package(serve, refuse):
    files = {
        "pyproject.toml": "",
        "src/shop/__init__.py": "",
        "src/shop/main.py": "from .words import WORD\ndef handler(): return WORD",
        "src/shop/words.py": "WORD = 'hi'",
    }
    assert serve(files).call().text == "hi"
    message = refuse({**files, "src/shop/words.py": "pass\n1 / 0"})
    assert 'words.py", line 2' in message
    assert "there is no main.py" not in message
