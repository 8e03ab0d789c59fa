"""What the tests of the c, exec and server runtimes share."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import unique, wait_until


def refusal(server, files, *flags, name=None):
    """What a deploy that must fail prints."""
    folder = server.write(files)
    result = server.cli("deploy", folder, "--name", name or unique(), *flags, check=False)
    assert result.returncode == 1, result
    return result.stderr


def call_inline(server, runtime, source):
    name = unique()
    function = {"apiVersion": "kaon/v1", "kind": "Function", "metadata": {"name": name}}
    function["spec"] = {"runtime": runtime, "source": {"inline": source}}
    server.cli("apply", "-f", server.write({"function.json": json.dumps(function)}))
    return server.api("GET", f"functions/{name}/invoke")


def logged(server, name, text):
    """Waits for an entry of the log that has the text."""
    return wait_until(lambda: [e for e in server.logs(name) if text in e["text"]], what=text)[0]


def at_once(count, action, threads=None):
    with ThreadPoolExecutor(threads or count) as pool:
        return list(pool.map(action, range(count)))


def as_on_windows(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)
