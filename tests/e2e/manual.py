"""Reads the files and commands that the manual gives, and types them as a reader would."""

from __future__ import annotations

import re
import shlex
import subprocess
import time

from harness import REPOSITORY, SANITIZER_REPORT, scaled

EXAMPLES = REPOSITORY / "examples"

# These show what happens in the background, so a reader who sees nothing yet types them again.
LOOKS_AGAIN = ("kaon logs", "kaon trigger history", "kaon dead-letters list")


def _page(name) -> str:
    """Name is relative to docs/, or a whole path."""
    return (REPOSITORY / "docs" / name).read_text()


def blocks_in(page, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", _page(page), re.M | re.S)


def files_in(page: str) -> dict[str, str]:
    """Each block of code that follows a line with only its file's name."""
    return dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```$", _page(page), re.M | re.S))


def steps_in(page) -> list[tuple[str, str]]:
    """Each command in a console block, and a pattern for what it prints.

    `...` stands for any lines if it is a line of its own, and otherwise for a part of one."""
    console = "".join(blocks_in(page, "console"))
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", console, re.M)
    return [(command, _pattern(output)) for command, output in steps]


def _pattern(output: str) -> str:
    def exact_lines(text):
        return ".*".join(map(re.escape, text.split("...")))

    parts = re.split(r"\n?^\.\.\.$\n?", output.strip(), flags=re.M)
    return "(?s:.*)".join(map(exact_lines, parts))


def commands_in(page: str) -> list[tuple[list[str], str]]:
    """The same as words, for a page whose commands need no shell."""
    return [(shlex.split(command), pattern) for command, pattern in steps_in(page)]


def apply_example(server, folder, timeout=240):
    server.cli("apply", "-f", EXAMPLES / folder, timeout=timeout)


class Shell:
    """Runs commands in a folder, with the variables that earlier ones have set.

    Where the manual has the default address, the test's own server stands in."""

    def __init__(self, folder, env, address):
        self.folder, self.address = folder, address
        self.env = {**env, "no_proxy": "*", "BROWSER": "true"}

    def run(self, command: str) -> str:
        """Returns what it printed on stdout. It must succeed."""
        command = command.replace("localhost:8080", self.address)
        assert not re.search(r":80[89]0\b", command), f"not the test's server: {command}"
        script = f"set -ae -o pipefail\n{command}\nprintf '\\0'; env -0"
        result = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=scaled(240),
            check=False,
        )
        assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        output, *variables, _ = result.stdout.split("\0")
        self.env = dict(variable.split("=", 1) for variable in variables)
        return output.strip()

    def expect(self, command: str, pattern: str) -> None:
        deadline = time.monotonic() + scaled(30)
        while not re.fullmatch(pattern, output := self.run(command)):
            may_change = any(words in command for words in LOOKS_AGAIN)
            assert may_change and time.monotonic() < deadline, f"{command} printed:\n{output}"
            time.sleep(scaled(0.1))

    def follow(self, page) -> None:
        steps = steps_in(page)
        assert steps, f"{page} has no commands"
        for command, pattern in steps:
            self.expect(command, pattern)
