"""What `make run` does once it has built Kaon."""

import os
import re
import shlex
import subprocess

from harness import REPOSITORY, scaled, wait_until


def try_the_triggers(printed, env):
    def run(line):
        return subprocess.check_output(line, shell=True, cwd=REPOSITORY, env=env, text=True)

    history, publish, logs = re.findall(r"build/kaon .*", printed)
    tick = run("build/kaon trigger fire tick").strip()
    wait_until(lambda: re.search(rf"(succeeded|skipped) .* {tick}", run(history)), what="the tick")

    before = run(logs).count("receipt: 2 x tea, 7.00")
    run(publish)
    wait_until(lambda: run(logs).count("receipt: 2 x tea, 7.00") == before + 1, what="a receipt")
    run("""build/kaon publish orders -d '{"item": "soup"}'""")
    listed = wait_until(lambda: run("build/kaon dead-letters list"), what="a dead letter")
    letter = listed.splitlines()[1].split()[0]
    assert "\n  KeyError: 'soup'\n" in run(f"build/kaon dead-letters show {letter}")
    run("build/kaon dead-letters purge --all")


def test_the_printed_lines_work(tmp_path):
    output = tmp_path / "output"
    command = [REPOSITORY / "scripts/serve-examples", "--listen=127.0.0.1:0", "--api=127.0.0.1:0"]
    env = {**os.environ, "KAON_DATA": str(tmp_path / "data"), "KAON_URL": ""}

    def curl_lines():
        assert server.poll() is None, output.read_text()
        return re.findall(r"curl 'http.*hello-.*'", output.read_text())

    for _ in "first run", "the same data again":
        with output.open("w") as file:
            server = subprocess.Popen(command, env=env, stdout=file, stderr=file)
        try:
            lines = wait_until(curl_lines, 60)
            replies = [subprocess.check_output([*shlex.split(x), "--noproxy", "*"]) for x in lines]
            assert replies == [b'{"hello":"you"}'] * 2
            try_the_triggers(output.read_text(), env)
        finally:
            server.terminate()
        assert server.wait(scaled(30)) == 0
