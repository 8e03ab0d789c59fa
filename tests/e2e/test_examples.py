"""Follows the README's quick start and the examples' READMEs to the letter."""

import os
import re
import shutil
import struct
import subprocess
from contextlib import contextmanager

import pytest

from harness import BINARY, REPOSITORY, scaled, wait_until
from manual import EXAMPLES, Shell, blocks_in


@contextmanager
def make_run(folder):
    """What `make run` does once it has built Kaon. Gives a shell, and the lines it suggests."""
    output = folder / "output"
    command = [REPOSITORY / "scripts/serve-examples", "--listen=127.0.0.1:0", "--api=127.0.0.1:0"]
    env = {**os.environ, "KAON_DATA": str(folder / "data"), "KAON_URL": ""}

    def suggestions():
        printed = output.read_text()
        assert server.poll() is None and "could not be deployed" not in printed, printed
        lines = re.findall(r"^  ((?:curl|build/kaon) .*)\n", printed, re.M)
        return lines if "logs send-receipt\n" in printed else None

    with output.open("w") as file:
        server = subprocess.Popen(command, env=env, stdout=file, stderr=file)
    try:
        lines = wait_until(suggestions, 60, "the lines to try")
        yield Shell(folder, env, re.search(r"http://([^/]+)", lines[0])[1]), lines
    finally:
        server.terminate()
        status = server.wait(scaled(30))
    assert status == 0, output.read_text()


def test_the_quick_start_and_the_lines_that_make_run_prints(tmp_path):
    (tmp_path / "build").symlink_to(BINARY.parent)
    start, first_function, triggers = blocks_in(REPOSITORY / "README.md", "sh")
    assert re.findall(r"^make \w+", start, re.M) == ["make run", "make test"]

    with make_run(tmp_path) as (shell, lines):
        python, node, console, fire, report, publish, receipts = lines
        assert shell.run(python) == shell.run(node) == '{"hello":"you"}'
        shell.run(fire)
        shell.expect(report, r"(?s).*To reorder on \d{4}-\d\d-\d\d: cake .*")
        shell.run(publish)
        shell.expect(receipts, r".*receipt: 2 x tea, 7\.00")

        assert '{"hello":"you"}' in shell.run(first_function)
        shell.run(triggers)
        shell.expect("kaon trigger history jobs", r"(?s).* succeeded .*")
        assert "/#ticket=" in shell.run(f"{console} --no-open")

    with make_run(tmp_path) as (shell, lines):
        assert shell.run(lines[0]) == '{"hello":"you"}'
        assert shell.run("curl localhost:8080/hello") == '{"hello":"world"}'


@pytest.fixture
def follow(module_server, tmp_path):
    """Types the commands of a folder's README in a copy of the folder, and returns the copy."""

    def follow_readme(name):
        folder = shutil.copytree(EXAMPLES / name, tmp_path / "example")
        env = {**module_server.env, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
        Shell(folder, env, module_server.listen).follow(folder / "README.md")
        module_server.check()
        return folder

    return follow_readme


def test_the_index(follow):
    follow(".")


def test_the_webhook(follow):
    follow("webhook")


def test_the_scheduled_report(follow):
    follow("scheduled-report")


def test_the_order_pipeline(follow, module_server):
    follow("order-pipeline")
    assert module_server.read("dead-letters")["items"] == []


@pytest.mark.toolchain
def test_the_thumbnailer(follow, module_server):
    folder = follow("thumbnailer")
    webp = (folder / "small.webp").read_bytes()
    assert (webp[8:16], struct.unpack("<HH", webp[26:30])) == (b"WEBPVP8 ", (64, 48))

    photo = (folder / "sample.jpg").read_bytes()
    assert module_server.post("/thumbnail?size=0", photo).status == 400
    assert module_server.post("/thumbnail", photo[:2000]).status == 400


def test_every_example_is_listed_and_has_a_test():
    tests = "".join(path.read_text() for path in (REPOSITORY / "tests/e2e").glob("test_*.py"))
    tested = set(re.findall(r'(?:follow\(|apply_example\(\w+, )"([\w/-]+)"', tests))
    tested |= {"hello/python", "hello/node"}  # by the test of `make run`
    tested |= set(re.findall(r'SCRIPT = REPOSITORY / "examples/([\w-]+)/', tests))

    groups = [EXAMPLES / "hello", EXAMPLES / "frameworks"]
    folders = [path for parent in [EXAMPLES, *groups] for path in parent.iterdir() if path.is_dir()]
    examples = {str(path.relative_to(EXAMPLES)) for path in folders if path not in groups}
    assert examples == tested

    index = (EXAMPLES / "README.md").read_text()
    assert [name for name in examples if f"]({name}" not in index] == []
