"""Real Python projects, with packages from the machine's index."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import REPOSITORY, Server, unique
from manual import apply_example

pytestmark = pytest.mark.toolchain

WITH_PIP = ["--build-env", "KAON_INSTALLER=pip"]

DJANGO = {
    "requirements.txt": "django>=4.2",
    "manage.py": "if __name__ == '__main__': print('this is for the command line')",
    "shop/__init__.py": "",
    "shop/settings.py": """
        SECRET_KEY = "for a test"
        ALLOWED_HOSTS = ["127.0.0.1"]
        ROOT_URLCONF = "shop.urls"
        MIDDLEWARE = ["django.middleware.common.CommonMiddleware"]
        """,
    "shop/urls.py": """
        from django.http import JsonResponse, StreamingHttpResponse
        from django.urls import path

        def order(request, item):
            return JsonResponse({"item": item, "count": request.POST["count"]})

        urlpatterns = [
            path("orders/<item>/", order),
            path("count", lambda request: StreamingHttpResponse(map(str, range(3)))),
        ]
        """,
    **{
        f"shop/{style}.py": f"""
            import os
            from django.core.{style} import get_{style}_application
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
            application = get_{style}_application()
            """
        for style in ("wsgi", "asgi")
    },
}


@pytest.fixture(scope="module")
def shared_server():
    """Takes the place of the usual one, and has the test tools' uv on its PATH."""
    uv = Path(sys.executable).with_name("uv")
    assert uv.exists(), "scripts/install-tools test installs uv"
    # This checkout may be under /tmp, which no sandbox is shown.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as tools:
        shutil.copy(uv, tools)
        server = Server(env={"PATH": f"{os.environ['PATH']}:{tools}"})
        try:
            yield server.start()
        finally:
            server.close()


def build_of(server, name):
    revision = server.read(f"functions/{name}")["status"]["readyRevision"]
    return server.read(f"revisions/{name}@{revision}")["status"]["build"]


def build_log(server, name):
    return server.cli("logs", name, "--build").stdout


def test_f12_numpy_imports_and_an_edit_of_the_code_installs_nothing(server):
    code = "import numpy\ndef handler(): return numpy.arange(4) * {}"
    files = {"requirements.txt": "numpy", "main.py": code.format(1)}
    name = server.deploy(files)
    assert server.get(f"/{name}").json() == [0, 1, 2, 3]
    assert "with uv" in build_log(server, name)
    first = build_of(server, name)["dependencies"]

    server.deploy({**files, "main.py": code.format(2)}, name=name)
    assert server.get(f"/{name}").json() == [0, 2, 4, 6]
    assert build_of(server, name)["dependencies"] == {**first, "cached": True}


@pytest.mark.parametrize(
    ("flags", "words"),
    [(WITH_PIP, "No matching distribution found for flask==0.0.0"), ([], "no version of flask")],
)
def test_an_unknown_package_fails_with_the_tool_s_words(server, flags, words):
    name = server.deploy("def handler(): return 'old'")
    source = server.write({"requirements.txt": "flask==0.0.0", "main.py": "def handler(): pass"})
    result = server.cli("deploy", source, "--name", name, *flags, check=False)
    assert result.returncode == 1
    assert words in " ".join(result.stderr.split())
    assert server.get(f"/{name}").text == "old"


def test_flask(server):
    apply_example(server, "frameworks/flask")
    hello = server.get("/python-flask/?name=you").json()
    assert hello == {"hello": "you", "more": "/python-flask/about"}
    assert server.get(hello["more"]).json() == {"function": "python-flask", "revision": 1}
    assert server.get("/python-flask/nowhere").status == 404


def test_fastapi(server):
    apply_example(server, "frameworks/fastapi")
    reply = server.post("/python-fastapi/quotes", {"item": "tea", "count": 2})
    assert reply.json() == {"item": "tea", "total": 6}
    assert reply.headers["kaon-start"] == "fork"
    assert server.post("/python-fastapi/quotes", {"count": "many"}).status == 422
    assert "/python-fastapi/openapi.json" in server.get("/python-fastapi/docs").text

    example = REPOSITORY / "examples/frameworks/fastapi"
    files = {path.name: path.read_text() for path in example.glob("*.*") if path.is_file()}
    files["main.py"] = files["main.py"].replace('{"price": 3}', '{"price": 3 / 0}')
    result = server.cli("deploy", server.write(files), "--name", "python-fastapi", check=False)
    assert "startup failed" in result.stderr and "ZeroDivisionError" in result.stderr
    assert server.post("/python-fastapi/quotes", {"item": "tea"}).json()["total"] == 3


def test_django_in_both_styles(server):
    name, source = unique(), server.write(DJANGO)
    flags = ["--name", name, "--route", f"/{name}", "--env", f"SCRIPT_NAME=/{name}"]
    assert "--style wsgi" in server.cli("deploy", source, *flags, check=False).stderr
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for style in "wsgi", "asgi":
        server.cli("deploy", source, *flags, "--style", style)
        reply = server.post(f"/{name}/orders/caf%C3%A9/", "count=2", headers=form)
        assert reply.json() == {"item": "café", "count": "2"}
        assert server.get(f"/{name}/orders/tea").headers["location"] == f"/{name}/orders/tea/"
        assert server.get(f"/{name}/count").text == "012"

    broken = server.write({**DJANGO, "shop/urls.py": "urlpatterns = ["})
    assert 'urls.py", line 1' in server.cli("deploy", broken, *flags, check=False).stderr


def test_a_runtime_can_name_another_interpreter(server):
    """The distribution's Python, which is marked as externally managed."""
    python = "/usr/bin/python3"
    copy = server.cli("get", "runtime", "python", "-o", "yaml").stdout
    copy = copy.replace("name: python\n", "name: system-python\n")
    copy = copy.replace("- python3\n", f"- {python}\n")
    server.cli("apply", "-f", server.write({"copy.yaml": copy}) / "copy.yaml")
    plain = server.deploy({"main.py": "def handler(): pass"})
    assert server.read(f"functions/{plain}")["spec"]["runtime"] == "python"

    files = {
        "requirements.txt": "markupsafe\npygments",
        "versions.py": """
            import markupsafe._speedups, subprocess, sys
            def handler():
                return [sys.version, subprocess.check_output(["pygmentize", "-V"], text=True)]
            """,
    }
    name = server.deploy(files, "--runtime", "system-python", *WITH_PIP)
    version, program = server.get(f"/{name}").json()
    expected = subprocess.check_output([python, "-c", "import sys; print(sys.version)"], text=True)
    assert version == expected.strip()
    assert program.startswith("Pygments version")
    assert f"with pip for Python {version.split()[0]}" in build_log(server, name)
