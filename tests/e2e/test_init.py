"""`kaon init`, and the starters that it writes."""

import shlex

import pytest

from harness import REPOSITORY, unique

BUILT_IN = sorted(path.parent.name for path in REPOSITORY.glob("runtimes/*/runtime.yaml"))
BUILT_IN.remove("image")  # It runs no code of ours.
COMPILED = {"c", "go", "java", "server"}


def files_below(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize(
    "runtime",
    [pytest.param(name, marks=[pytest.mark.toolchain] * (name in COMPILED)) for name in BUILT_IN],
)
def test_a_starter_deploys_with_no_flags_and_answers(server, runtime):
    name = unique()
    server.cli("init", runtime, name)
    server.cli("deploy", name, timeout=280)
    assert server.read(f"functions/{name}")["spec"]["runtime"] == runtime
    assert "hello" in server.cli("call", name).stdout.lower()
    server.cli("delete", "function", name)


def test_it_needs_no_server_and_says_what_comes_next(server):
    folder = server.home / unique() / "Ada's function"
    result = server.cli("init", "python", folder, env={"KAON_DATA": str(server.home / "absent")})
    assert sorted(result.stdout.splitlines()) == sorted(
        str(folder / name) for name in files_below(folder)
    )
    assert (folder / "main.py").read_text() == (
        REPOSITORY / "runtimes/python/starter/main.py"
    ).read_text()
    assert shlex.split(result.stderr.splitlines()[-1]) == ["kaon", "run", str(folder), "--watch"]


def test_it_writes_nothing_if_one_file_is_in_the_way(server):
    folder = server.write({"kaon.d.ts": "mine"})
    before = files_below(folder)
    result = server.cli("init", "node", folder, check=False)
    assert result.returncode == 1
    assert "kaon.d.ts exists already" in result.stderr
    assert files_below(folder) == before


@pytest.mark.parametrize(
    ("runtime", "hint"), [("pyhton", '"python"'), ("../cobol", "node, python")]
)
def test_an_unknown_runtime_gets_a_hint(server, runtime, hint):
    result = server.cli("init", runtime, unique(), check=False)
    assert result.returncode == 2
    assert hint in result.stderr
