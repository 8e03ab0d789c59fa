"""`kaon run --watch`, with and without builds."""

from contextlib import closing
from zipfile import ZipFile

import pytest

from harness import request, wait_until, write_files
from scripted_builds import INSTALL, Gate, write_runtime
from terminal import running, url_in

WHEEL = "greeting-1-py3-none-any.whl"


def answering(text):
    return f"def handler():\n    return {text!r}\n"


def watching(server, folder):
    flags = ("--listen", "127.0.0.1:0", "-f", write_runtime(server))
    return running(server, "run", folder, "--watch", *flags)


def await_answer(printed, text):
    wait_until(lambda: request(url_in(printed), "GET", "/").text == text, 30)


@pytest.fixture
def gate():
    with closing(Gate()) as opened:
        yield opened


def test_it_follows_edits_in_the_present_folder_and_survives_errors(server):
    config = "{apiVersion: kaon/v1, kind: Config, metadata: {name: c}, spec: {data: {k: two}}}"
    folder = server.write({"fn/main.py": "broken (\n", "config.yaml": config})
    flags = ("--listen", "127.0.0.1:0", "-f", folder / "config.yaml", "--config", "c")
    with running(server, "run", "--watch", *flags, cwd=folder / "fn") as (_, printed):
        wait_until(lambda: "SyntaxError" in printed(), 30)
        write_files(folder, {"fn/main.py": answering("hello")})
        address = url_in(printed)
        assert request(address, "GET", "/").text == "hello"

        code = "def handler():\n    return open('/configs/default/c/k').read()\n"
        write_files(folder, {"fn/saved.tmp": code})
        (folder / "fn/saved.tmp").rename(folder / "fn/main.py")
        wait_until(lambda: request(address, "GET", "/").text == "two")


def write_wheel(folder):
    """A package that installs with no index."""
    files = {
        "greeting.py": "WORD = 'hi'\n",
        "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
        "greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "greeting-1.dist-info/RECORD": "",
    }
    with ZipFile(folder / WHEEL, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


def test_f33_an_edit_is_live_with_no_reinstall_and_errors_show_once(server):
    def greeting(name):
        return f"""
            import greeting
            def handler():
                print("to {name}")
                return greeting.WORD + " {name}"
        """

    def save(files):
        rounds = printed().count("Watching")
        write_files(folder, files)
        wait_until(lambda: printed().count("Watching") > rounds, 30)

    folder = server.write({"main.py": greeting("Ada"), "requirements.txt": f"./{WHEEL}\n"})
    write_wheel(folder)
    with running(server, "run", folder, "--watch", "--listen", "127.0.0.1:0") as (_, printed):
        wait_until(lambda: "Watching" in printed(), 60)
        save({"main.py": greeting("Bob")})
        assert request(url_in(printed), "GET", "/").text == "hi Bob"
        save({"main.py": "import no_such_module\n"})
        assert request(url_in(printed), "GET", "/").text == "hi Bob"

        # What the function prints comes after anything that its log held before.
        save({"main.py": greeting("Eve")})
        assert request(url_in(printed), "GET", "/").text == "hi Eve"
        wait_until(lambda: "to Eve" in printed())
        assert printed().count("ModuleNotFoundError") == 1
        assert printed().count("installing dependencies") == 1

        save({"requirements.txt": "./missing-1-py3-none-any.whl\n"})
        assert "missing-1-py3" in printed()
        assert printed().count("failed to build") == 1
        assert request(url_in(printed), "GET", "/").text == "hi Eve"


def test_a_save_during_a_build_takes_its_place(server, gate):
    folder = server.write({"main.py": answering("one"), "build.sh": gate.wait})
    with watching(server, folder) as (_, printed), gate.holding() as build:
        write_files(folder, {"main.py": answering("two"), "build.sh": ""})
        assert build.recv(1) == b""
        await_answer(printed, "two")
    assert "failed" not in printed()


def test_a_save_lets_an_installation_finish_unless_it_changes_what_is_installed(server, gate):
    folder = server.write({"main.py": answering("one"), "deps.sh": gate.wait})
    with watching(server, folder) as (_, printed):
        with gate.holding() as pointless:
            write_files(folder, {"deps.sh": f"{gate.wait}; {INSTALL}"})
            assert pointless.recv(1) == b""
        with gate.holding() as needed:
            write_files(folder, {"main.py": answering("two")})
            needed.settimeout(0.5)
            with pytest.raises(TimeoutError):
                needed.recv(1)
        await_answer(printed, "two")
    assert printed().count("installing now") == 1
