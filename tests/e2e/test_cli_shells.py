"""The man pages, and completion in the real shells."""

import os
import pty
import re
import signal
import socket
import subprocess
from contextlib import suppress

import pytest

from harness import BINARY, REPOSITORY, scaled, unique, wait_until, write_files

# Each sets up completion, and makes Ctrl-T save the line as it stands and clear it.
SHELLS = {
    "bash": (
        ["bash", "--rcfile", ".bashrc", "-i"],
        ".bashrc",
        """
        source <(kaon completion bash)
        bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='
        PS1='ready> '
        """,
    ),
    "zsh": (
        ["zsh", "-d", "-i"],
        ".zshrc",
        """
        mkdir functions && kaon completion zsh >functions/_kaon
        fpath=(~/functions $fpath)
        autoload -U compinit && compinit -u -D
        save() { print -r -- $BUFFER >>lines; BUFFER= }
        zle -N save && bindkey -e && bindkey '^T' save
        PS1='ready> '
        """,
    ),
    "fish": (
        ["fish", "--no-config", "--init-command", "source config.fish", "-i"],
        "config.fish",
        """
        kaon completion fish | source
        bind \\t complete
        bind \\ct 'commandline >>lines; commandline ""'
        function fish_prompt; echo 'ready> '; end
        """,
    ),
}


def run(*args, **options):
    return subprocess.run(args, capture_output=True, text=True, check=True, **options).stdout


def test_every_command_has_a_clean_man_page_with_all_its_flags(tmp_path):
    run(BINARY, "man-pages", REPOSITORY / "docs/settings.md", tmp_path, tmp_path)
    pages = sorted(tmp_path.iterdir())
    commands = re.findall(r"^  (\S+(?: \S+)?)  ", run(BINARY, "help"), re.M)
    names = [f"kaon-{command.replace(' ', '-')}" for command in commands]
    expected = {"kaon.1", "kaon-settings.5", *(f"{name}.1" for name in names)}
    assert {page.name for page in pages} == expected
    assert run("mandoc", "-Tlint", "-Wwarning", *pages) == ""

    def read(page):
        return re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=200", tmp_path / page))

    assert re.findall(r"^ +(kaon-\S+)\(1\)$", read("kaon.1"), re.M) == names
    for command in ("deploy", "trigger set", "call"):
        page = read(f"kaon-{command.replace(' ', '-')}.1")
        text = run(BINARY, *command.split(), "--help")
        assert set(re.findall(r"--[a-z-]+", text)) == set(re.findall(r"--[a-z-]+", page))
        assert text.splitlines()[-1].strip() in page

    source = (REPOSITORY / "src/model/settings.c").read_text()
    table = source.split("struct schema fields[]")[1].split("\n};")[0]
    keys = set(re.findall(r'^    \{"(\w+)"', table, re.M)) - {"kubernetes"}  # the chart's own
    settings = read("kaon-settings.5")
    assert keys and keys <= set(re.findall(r"^ {5,7}(\w+)", settings, re.M))
    assert "maxBody (default: 32Mi)" in settings and "](" not in settings


@pytest.fixture(scope="module")
def shop(shared_server):
    namespace = unique("shop")
    path = shared_server.write({"invoice.py": "def handler(): pass\n"}) / "invoice.py"
    shared_server.cli("deploy", path, "--route", f"/{namespace}", "-n", namespace)
    shared_server.cli("secret", "set", "database", "a=b", "-n", namespace)
    return namespace


def offers(server, line, **options):
    printed = server.cli("complete", "--", *line.split(" "), **options).stdout
    return " ".join(offer.split("\t")[0] for offer in printed.splitlines())


def test_what_is_offered_follows_from_the_line(server, shop):
    expected = {
        "ro": "words rollback",
        "topics ": "words list purge",
        "help topics p": "words purge",
        "logs --f": "words --follow",
        "get functions -o ": "words json yaml",
        "get functions --output=y": "words --output=yaml",
        "-o ": "words json yaml",
        "-o json topics ": "words list purge",
        "-n a get functions -o ": "words json yaml",
        "deploy ": "files",
        "deploy --route ": "words",
        "serve --data ": "folders",
        "init pyt": "words python",
        "get conf": "words configs",
        "trigger set new --type cron time": "words timezone=",
        "nonsense ": "words",
        "logs --nonsense ": "words",
        f"-n {shop} call ": "words invoice",
        f"-n {shop} deploy --secret ": "words database",
        f"-n {shop} delete secret a ": "words database",
        f"rollback invoice -n {shop} ": "words 1",
        f"trigger set invoice -n {shop} strip": "words stripPrefix=",
        f"status -n {shop}": f"words {shop}",
    }
    for line, words in expected.items():
        # A server that is slow to answer is given up on.
        wait_until(lambda line=line, words=words: offers(server, line) == words, 30, line)


def test_a_silent_or_absent_server_only_leaves_out_its_names(server, tmp_path):
    assert offers(server, f"call --data {tmp_path} ") == "words"
    assert offers(server, f"trigger set a --data {tmp_path} --type cr") == "words cron"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"KAON_URL": f"http://127.0.0.1:{silent.getsockname()[1]}", "KAON_TOKEN": "any"}
        assert offers(server, "call ", env=env, timeout=20) == "words"


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(server, shop, shell, tmp_path):
    command, file, setup = SHELLS[shell]
    write_files(tmp_path, {file: setup, "lines": "", "report.py": "", "store/a": "", "stone": ""})
    env = {**server.env, "HOME": str(tmp_path), "ZDOTDIR": str(tmp_path), "TERM": "xterm"}
    env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
    env["PATH"] = f"{server.binary.parent}:{env['PATH']}"
    expected = {
        "kaon dep": "kaon deploy ",
        "kaon trigger hi": "kaon trigger history ",
        "kaon call a -d '{\"b\": 1}' --asy": "kaon call a -d '{\"b\": 1}' --async ",
        "kaon deploy --network=pr": "kaon deploy --network=private ",
        "kaon deploy rep": "kaon deploy report.py ",
        "kaon serve --settings=rep": "kaon serve --settings=report.py ",
        "kaon serve --data sto": "kaon serve --data store/",
        "kaon trigger set a --type=cron sched": "kaon trigger set a --type=cron schedule=",
        f"kaon -n {shop} logs inv": f"kaon -n {shop} logs invoice ",
    }

    screen, device = pty.openpty()
    os.set_blocking(screen, False)
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=device,
        stdout=device,
        stderr=device,
        env=env,
        cwd=tmp_path,
    )
    shown = bytearray()

    def read():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return shown

    def saved():
        read()
        return (tmp_path / "lines").read_text().splitlines()

    def completed(typed):
        count = len(saved())
        os.write(screen, f"{typed}\t\x14".encode())
        return wait_until(lambda: saved()[count:], 30, typed)[0]

    try:
        wait_until(lambda: b"ready>" in read(), 60, "the prompt")
        for typed, line in expected.items():
            # Again if need be, since a server that is slow to answer is given up on.
            wait_until(lambda typed=typed, line=line: completed(typed) == line, 30, line)
    finally:
        print(shown.decode(errors="replace")[-2000:], saved()[-3:])
        process.send_signal(signal.SIGKILL)
        process.wait(scaled(30))
        os.close(device)
        os.close(screen)
