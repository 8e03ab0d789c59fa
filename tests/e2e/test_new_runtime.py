"""Follows docs/new-runtime.md to the letter."""

import json
import re

import pytest

from harness import unique, write_files
from manual import commands_in, files_in

PAGE = "new-runtime.md"


def test_following_the_page_adds_perl(start_server):
    server = start_server()
    files = files_in(PAGE)
    write_files(server.home, files)
    commands = commands_in(PAGE)
    assert commands[-1][0] == ["kaon", "runtime", "test", "perl"]
    for words, output in commands:
        assert re.fullmatch(output, server.cli(*words[1:]).stdout.strip())
    assert len([line for line in files["start.pl"].splitlines() if line]) <= 105

    broken = server.write({"main.pl": "sub handler {\n  1 +* 2;\n  else\n}\n"})
    assert "main.pl line 3" in server.cli("deploy", broken, check=False).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_scripts_saved_on_windows_mean_the_same(server, encoding):
    files, namespace = files_in(PAGE), unique("ns")
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    server.cli("apply", "-f", server.write(saved) / "perl.yaml", "-n", namespace)
    stored = json.loads(server.cli("get", "runtime", "perl", "-n", namespace, "-o", "json").stdout)
    assert stored["spec"]["run"]["scripts"]["start.pl"] == files["start.pl"]


def test_a_missing_script_is_reported_with_its_line(server):
    folder = server.write({"perl.yaml": files_in(PAGE)["perl.yaml"], "start.pl": ""})
    result = server.cli("apply", "-f", folder, "-n", unique("ns"), check=False)
    assert result.returncode == 1
    assert re.search(r"perl.yaml:14: .*conformance.pl: No such file", result.stderr)
