"""The dependencies step, with no sandbox, against an index that is a folder of made-up wheels."""

import hashlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness import write_files
from stand_in import RUNTIMES, command_for

pytestmark = pytest.mark.toolchain

PYTHON = command_for("python")[0]
UV = Path(sys.executable).with_name("uv")
PROJECT = '[project]\nname = "My.Shop"\nversion = "2.5"\n'

# A build back end that needs nothing from an index.
BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/local-1-py3-none-any.whl", "w") as wheel:
        wheel.write("local.py")
        metadata = "Metadata-Version: 2.1\\nName: local\\nVersion: 1"
        wheel.writestr("local-1.dist-info/METADATA", metadata)
        wheel.writestr("local-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("local-1.dist-info/RECORD", "")
    return "local-1-py3-none-any.whl"
"""
LOCAL_PACKAGE = {
    "libs/local/pyproject.toml": """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
        """,
    "libs/local/backend.py": BACKEND,
    "libs/local/local.py": "word = 'old'",
}

# With -S there is no installed pip. This takes away ensurepip's too.
WITHOUT_PIP = """
import pathlib, runpy, sys
pathlib.Path.glob = lambda *_: []
runpy.run_path(sys.argv[-1], run_name="__main__")
"""


def make_wheel(folder, name, version, needs=(), files=None):
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    contents = {
        f"{name}.py": "def main(): import hooked; print(hooked.word)",
        f"{info}/METADATA": "\n".join(metadata + [f"Requires-Dist: {need}" for need in needs]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        **(files or {}),
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for inner, text in contents.items():
            wheel.writestr(inner, text)
    return path


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    for version in "1.0", "1.5", "2.0":
        make_wheel(folder / "leaf", "leaf", version)
        make_wheel(folder / "stem", "stem", version, ["leaf"])
    tool = {
        "tool-1.dist-info/entry_points.txt": "[console_scripts]\nsay = tool:main\n",
        "tool.pth": "hooks",
        "hooks/hooked.py": "word = 'hooked'",
    }
    make_wheel(folder / "tool", "tool", "1", files=tool)
    for package in folder.iterdir():
        links = [f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in package.iterdir()]
        (package / "index.html").write_text("<!DOCTYPE html>" + "".join(links))
    return folder


def digest(index, name, version):
    wheel = index / name / f"{name}-{version}-py3-none-any.whl"
    return "sha256:" + hashlib.sha256(wheel.read_bytes()).hexdigest()


class Builder:
    """Its machine has told only pip where the index is."""

    def __init__(self, folder, index, tool):
        self.folder, self.tool = folder, tool
        self.root = folder / "function"
        self.layer = self.root / ".packages"
        settings = f"[global]\nrequire-virtualenv = true\n[install]\nindex_url = {index.as_uri()}"
        write_files(folder, {".config/pip/pip.conf": settings, "bin/.keep": ""})
        if tool == "uv":
            assert UV.exists(), "scripts/install-tools test installs uv"
            (folder / "bin/uv").symlink_to(UV)

    def run(self, files, python=(PYTHON,), **env):
        subprocess.run(["rm", "-rf", self.root], check=True)
        write_files(self.root, files)
        places = {"HOME": "", "KAON_CACHE": "cache", "KAON_INPUTS": "inputs", "PATH": "bin"}
        env |= {name: self.folder / place for name, place in places.items()}
        return subprocess.run(
            [*python, "-I", "-B", "-u", RUNTIMES / "python/install.py"],
            cwd=self.root,
            env={**env, "KAON_DEPENDENCIES": self.layer},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    def install(self, files, **options):
        """Returns what is in the layer, as NAME-VERSION."""
        result = self.run(files, **options)
        assert result.returncode == 0, result.stdout
        found = {path.stem for path in self.layer.glob("lib/*/*/*.dist-info")}
        assert not found - {"my_shop-2.5"} or f"with {self.tool}" in result.stdout
        return found

    def refuse(self, files, **options):
        result = self.run(files, **options)
        assert result.returncode == 1 and "Traceback" not in result.stdout, result.stdout
        return result.stdout

    def inputs(self):
        return (self.folder / "inputs").read_text().splitlines()


@pytest.fixture
def language():
    return "python"


@pytest.fixture(params=["pip", "uv"])
def either(request, tmp_path, index):
    return Builder(tmp_path, index, request.param)


@pytest.fixture
def quick(tmp_path, index):
    """For what is decided before a tool runs."""
    return Builder(tmp_path, index, "uv")


def test_requirements_as_windows_saves_them_lead_to_other_files(either):
    make_wheel(either.folder, "extra", "3")
    wheel = (either.folder / "extra-3-py3-none-any.whl").read_bytes()
    files = {
        "requirements.txt": "-r more\\base.txt  # é\r\n.\\my wheels\\extra-3-py3-none-any.whl\r\n",
        "more/base.txt": "-c pins.txt\r\nstem \\\r\n  <2\r\n".encode("utf-8-sig"),
        "more/pins.txt": "# café\nleaf==1.0".encode("cp1252"),
        "my wheels/extra-3-py3-none-any.whl": wheel,
    }
    files["requirements.txt"] = files["requirements.txt"].encode("utf-16")
    assert either.install(files) == {"stem-1.5", "leaf-1.0", "extra-3"}
    assert either.inputs() == ["more/base.txt", "more/pins.txt", *list(files)[3:]]


def test_a_local_package_is_copied_in_and_never_stale(either):
    for word in "old", "new":
        files = {**LOCAL_PACKAGE, "libs/local/local.py": word, "requirements.txt": "-e libs/local"}
        assert either.install(files) == {"local-1"}
        assert [path.read_text() for path in either.layer.rglob("local.py")] == [word]
    assert either.inputs() == ["libs/local"]
    assert not list(either.layer.rglob("direct_url.json"))


def test_hashes_are_checked(either, index):
    line = "leaf==1.0 \\\n    --hash={}\n"
    assert either.install({"requirements.txt": line.format(digest(index, "leaf", "1.0"))})
    wrong = {"requirements.txt": line.format(digest(index, "leaf", "2.0"))}
    assert "hash" in either.refuse(wrong).lower()


def test_an_index_in_the_requirements_beats_the_machine_s(quick, index):
    files = {"requirements.txt": f"--index-url {index.as_uri()}\nleaf"}
    assert quick.install(files, PIP_INDEX_URL=(index / "none").as_uri()) == {"leaf-2.0"}


def test_pip_s_variables_reach_uv(quick, tmp_path):
    make_wheel(tmp_path / "wheels", "leaf", "0.1")
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{tmp_path}/missing {tmp_path}/wheels"}
    assert quick.install({"requirements.txt": "leaf"}, **variables) == {"leaf-0.1"}


def test_the_layer_serves_imports_hooks_and_programs(either, serve, tmp_path):
    either.install({"requirements.txt": "tool"})
    [source] = either.layer.rglob("hooked.py")
    source.write_text("word = 'compiled again'")
    os.utime(source, (0, 0))
    cache = tmp_path / "compile-cache"
    handler = """
        import hooked, subprocess
        def handler(): return [hooked.word, subprocess.check_output("say", text=True)]
        """
    write_files(either.root, {"main.py": handler})
    runtime = serve({}, root=str(either.root), dependencies=str(either.layer), cacheTo=str(cache))
    assert runtime.call().json() == ["hooked", "hooked\n"]
    assert b"main.py" in cache.read_bytes()
    assert b"hooked.py" not in cache.read_bytes()


def test_a_python_without_pip_names_the_package_to_install(tmp_path, index):
    write_files(tmp_path, {"bare.py": WITHOUT_PIP})
    builder = Builder(tmp_path, index, "pip")
    python = [PYTHON, "-S", "-B", tmp_path / "bare.py"]
    assert "python3-pip" in builder.refuse({"requirements.txt": "leaf"}, python=python)


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({"pyproject.toml": "[tool.ruff]\nline-length = 100"}, set()),
        ({"requirements.txt": "# nothing yet\n"}, set()),
        ({"pyproject.toml": PROJECT}, {"my_shop-2.5"}),
        (
            {"pyproject.toml": f'{PROJECT}dependencies = ["leaf<2"]'.encode("utf-16")},
            {"my_shop-2.5", "leaf-1.5"},
        ),
        (
            {
                "pyproject.toml": f'{PROJECT}optional-dependencies.web = ["leaf"]',
                "requirements.txt": "-e .[web]",
            },
            {"my_shop-2.5", "leaf-2.0"},
        ),
        (
            {
                "pyproject.toml": """
                    [tool.poetry.dependencies]
                    python = "^3.9"
                    stem = [{version = "^1.0", python = ">=3.9"}, {version = "2", python = "~2.7"}]
                    tool = {version = "*", optional = true}
                    """,
                "poetry.lock": '[[package]]\nname = "leaf"\nversion = "1.0"',
            },
            {"stem-1.5", "leaf-1.0"},
        ),
    ],
)
def test_a_project_s_dependencies_are_installed_without_its_code(quick, files, installed):
    assert quick.install(files) == installed
    assert quick.inputs() == []
    assert quick.layer.exists() == bool(installed)


def test_a_package_with_a_source_of_its_own_comes_from_there(quick):
    project = f'{PROJECT}dependencies = ["local"]\n[tool.uv.sources]\nlocal.path = "libs/local"'
    assert "local-1" in quick.install({**LOCAL_PACKAGE, "pyproject.toml": project})
    assert quick.inputs() == ["libs/local"]


def test_a_uv_lock_is_kept_to(either, index):
    project = f"""{PROJECT}requires-python = ">=3.9"
        dependencies = ["stem>=1", "tool; sys_platform == 'win32'"]
        [dependency-groups]
        dev = ["tool"]
        """
    write_files(either.folder / "draft", {"pyproject.toml": project})
    command = [UV, "lock", "--no-cache", "--python", PYTHON, "--default-index", index.as_uri()]
    command += ["--upgrade-package=stem==1.0", "--upgrade-package=leaf==1.5"]
    subprocess.run(command, cwd=either.folder / "draft", env={}, check=True)
    files = {"pyproject.toml": project, "uv.lock": (either.folder / "draft/uv.lock").read_bytes()}
    assert either.install(files) == {"my_shop-2.5", "stem-1.0", "leaf-1.5"}

    files["pyproject.toml"] = project.replace('"stem>=1"', '"stem>=1", "leaf"')
    assert "uv.lock lacks leaf; run `uv lock`" in either.refuse(files)


def test_a_uv_lock_may_use_an_index_of_the_project(either, tmp_path):
    make_wheel(tmp_path / "private/own", "own", "3.0")
    (tmp_path / "private/own/index.html").write_text('<a href="own-3.0-py3-none-any.whl">own</a>')
    project = f"""{PROJECT}requires-python = ">=3.9"
        dependencies = ["own"]
        [[tool.uv.index]]
        url = "{(tmp_path / "private").as_uri()}"
        """
    write_files(either.folder / "draft", {"pyproject.toml": project})
    command = [UV, "lock", "--no-cache", "--offline", "--python", PYTHON]
    subprocess.run(command, cwd=either.folder / "draft", env={}, check=True)
    files = {"pyproject.toml": project, "uv.lock": (either.folder / "draft/uv.lock").read_bytes()}
    assert either.install(files) == {"my_shop-2.5", "own-3.0"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"requirements.txt": "leaf\n-r gone.txt"},
            "requirements.txt, line 2: there is no gone.txt",
        ),
        (
            {"requirements.txt": "-e ../shared"},
            "line 1: ../shared is outside the function's folder",
        ),
        ({"pyproject.toml": "[project]\nname = shop"}, "pyproject.toml: Invalid value (at line 2"),
        ({"pyproject.toml": f'{PROJECT}dependencies = "leaf"'}, "should be a list"),
    ],
)
def test_a_fault_in_a_file_is_named(quick, files, cause):
    assert cause in quick.refuse(files)
