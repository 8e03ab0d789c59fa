"""Which runtime and handler `kaon deploy` tells from a source's files."""

import pytest

from harness import Server, unique

ELF = b"\x7fELF\x02\x01\x01"


@pytest.fixture(scope="module")
def server():
    """A server of their own, since none of these sources would build or load."""
    own = Server()
    try:
        yield own.start()
    finally:
        own.close()


def deploy(server, names, *flags, name=None):
    """Deploys empty files, or a mapping of them, and gives what was chosen or else the error."""
    files = dict.fromkeys(names.split(), "") if isinstance(names, str) else names
    function = name or unique()
    words = ("deploy", server.write(files), "--name", function, "--no-wait", "--no-build", *flags)
    result = server.cli(*words, check=False)
    if result.returncode:
        return result.stderr
    spec = server.read(f"functions/{function}")["spec"]
    if not name:
        server.cli("delete", "function", function)
    return spec["runtime"], spec.get("handler")


@pytest.mark.parametrize(
    ("files", "runtime", "handler"),
    [
        ("greet.py", "python", "greet.handler"),
        ("app.py requirements.txt", "python", "app.handler"),
        ("manage.py shop/wsgi.py deploy.sh", "python", "main.handler"),
        ("main.py package.json static/app.js Makefile deploy.sh", "python", "main.handler"),
        ("main.py requirements.txt index.js", "python", "main.handler"),
        ("greet.ts", "node", "greet.handler"),
        ("package.json src/server.ts vite.config.ts tools/x.py", "node", "index.handler"),
        ("greet.rb", "ruby", "greet.handler"),
        ("greet.go", "go", None),
        ("go.mod main.go Makefile cgo.c package.json tailwind.config.js", "go", None),
        ("Greet.java", "java", None),
        ("shop.jar", "java", None),
        ("pom.xml src/main/java/Greet.java package.json web/app.js mvnw.sh", "java", None),
        ("Makefile src/a.c src/b.c configure.sh", "c", None),
        ("greet.sh", "exec", None),
        ({"greet": b"\xef\xbb\xbf#!/usr/bin/perl\r\n"}, "exec", None),
        ({"greet": ELF, "README": ""}, "exec", None),
        ({"greet.py": "#!/usr/bin/python3\n"}, "python", "greet.handler"),
        ("Cargo.toml src/main.rs Makefile release.sh", "server", None),
    ],
)
def test_the_files_tell_the_runtime(server, files, runtime, handler):
    assert deploy(server, files) == (runtime, handler)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ("main.py index.js", "has files for node and python: choose with --runtime"),
        ("notes.txt", "no entry point that a runtime knows: found notes.txt"),
    ],
)
def test_files_that_do_not_tell_are_refused(server, files, reason):
    assert reason in deploy(server, files)


def test_a_named_handler_needs_a_file_only_where_nothing_else_could_supply_it(server):
    assert deploy(server, "a.go b.go", "--handler", "Create") == ("go", "Create")
    assert deploy(server, "run.sh helper.py", "--handler", "run.sh") == ("exec", "run.sh")
    assert "looked for c.py, and found a.py" in deploy(server, "a.py", "--handler", "c.run")
    packaged = "pyproject.toml src/shop/app.py"
    assert deploy(server, packaged, "--handler", "shop.app.run") == ("python", "shop.app.run")
    built = "package.json src/app.ts"
    assert deploy(server, built, "--handler", "dist/app.handler") == ("node", "dist/app.handler")


def test_an_update_keeps_what_still_fits(server):
    name = unique()
    assert deploy(server, "one.ts", name=name) == ("node", "one.handler")
    assert deploy(server, "two.ts", name=name) == ("node", "two.handler")
    assert deploy(server, "go.mod main.go web/a.js", name=name) == ("go", None)
    assert deploy(server, "app.py requirements.txt", name=name) == ("python", "app.handler")
    assert deploy(server, "main.py requirements.txt", name=name) == ("python", "main.handler")
    assert deploy(server, "main.py", "--runtime", "server", name=name) == ("server", None)
    assert deploy(server, "main.py more.py", name=name) == ("server", None)


def test_only_the_chosen_runtime_leaves_files_out(server):
    lister = "import os\ndef handler():\n    return sorted(os.listdir())\n"
    assets = {"package.json": "{}", "package-lock.json": "{}", "node_modules/chart/a.js": ""}
    name = server.deploy({"main.py": lister, **assets})
    assert "node_modules" in server.get(f"/{name}").json()
