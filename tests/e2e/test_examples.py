"""What `make run` does once it has built Kaon."""

import os
import re
import shlex
import subprocess

from harness import REPOSITORY, scaled, wait_until


def test_the_printed_curl_lines_work(tmp_path):
    output = tmp_path / "output"
    command = [REPOSITORY / "scripts/serve-examples", "--listen=127.0.0.1:0", "--api=127.0.0.1:0"]
    env = {**os.environ, "KAON_DATA": str(tmp_path / "data")}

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
        finally:
            server.terminate()
        assert server.wait(scaled(30)) == 0
