"""How the console's files are served, and what a build without them does."""

import gzip
import os
import re
import shutil
import subprocess

from api_support import refused
from harness import REPOSITORY, request


def test_the_page_and_all_that_it_loads_come_from_the_server_under_a_strict_policy(server):
    def get(path, method="GET", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return request(server.api_address, method, path, headers=headers)

    page = get("/")
    assert page.headers["Cache-Control"] == "no-cache"
    policy = dict(
        part.split(" ", 1) for part in page.headers["Content-Security-Policy"].split("; ")
    )
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["require-trusted-types-for"] == "'script'"

    types = set()
    for path in re.findall(r'(?:src|href)="([^"]+)"', page.text):
        plain = get(f"/{path}")
        types.add(plain.headers["Content-Type"].split(";")[0])
        assert "immutable" in plain.headers["Cache-Control"]
        assert plain.headers["X-Content-Type-Options"] == "nosniff"

        packed = get(f"/{path}", Accept_Encoding="br, gzip;q=0.5")
        assert gzip.decompress(packed.body) == plain.body
        assert packed.headers["ETag"] != plain.headers["ETag"]
        assert get(f"/{path}", Accept_Encoding="gzip; q=0.0").body == plain.body

        head = get(f"/{path}", "HEAD")
        assert (head.body, int(head.headers["Content-Length"])) == (b"", len(plain.body))
        assert get(f"/{path}", If_None_Match=f'"other", W/{plain.headers["ETag"]}').status == 304
        assert get(f"/{path}", If_None_Match=packed.headers["ETag"]).status == 200
    assert types == {"text/javascript", "text/css", "image/svg+xml"}

    assert "==== preact " in get("/console/licenses.txt").text
    refused(get("/console/main-gone.js"), 404, "reload")


def test_without_npm_the_build_says_so_and_embeds_nothing(tmp_path):
    console, tools = tmp_path / "console", tmp_path / "bin"
    shutil.copytree(REPOSITORY / "console", console, ignore=shutil.ignore_patterns("node_modules"))
    tools.mkdir()
    for tool in "cmp", "dirname":
        (tools / tool).symlink_to(shutil.which(tool))
    options = {"env": os.environ | {"PATH": str(tools)}, "cwd": tmp_path, "text": True}

    result = subprocess.run(
        [console / "install-libraries"], capture_output=True, check=False, **options
    )
    assert (result.returncode, "apt-get install nodejs npm" in result.stderr) == (1, True)

    subprocess.run([console / "embed", "files.c", "licenses.txt", "files.d"], check=True, **options)
    assert "console_files[] = {{0}}" in (tmp_path / "files.c").read_text()
    assert "node_modules/.installed.json" in (tmp_path / "files.d").read_text()
