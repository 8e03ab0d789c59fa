"""A Function's source.parts, as kaon apply and kaon diff gather them."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

import pytest

from file_server import FileServer
from harness import unique

MAIN = "def handler(event, context): return 'hi'\n"


def zip_of(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def tar_of(files, compression):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def checksum(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def function(name, source):
    spec = {"runtime": "python", "source": source, "build": {"skip": True}}
    return {"apiVersion": "kaon/v1", "kind": "Function", "metadata": {"name": name}, "spec": spec}


def test_parts_make_the_same_bundle_as_a_folder_of_their_files(server):
    name, zipped = unique(), zip_of({"wrapped/a.txt": "a", "__MACOSX/._a.txt": ""})
    packings = ("", "gz", "bz2", "xz")
    tars = {f"tar{packing}.txt": packing for packing in packings}
    whole = {"main.py": MAIN, "lib/run": "#!", "wrapped/a.txt": "a", "raw.zip": zipped, **tars}
    whole |= {"deep/plain": b"\0\xff", "replaced": "new", "empty": ""}
    folder = server.write(
        {f"whole/{path}": content for path, content in whole.items()}
        | {"top/main.py": MAIN, "top/replaced": "old", "tools/run": "#!", "tools/.DS_Store": ""}
    )
    for program in ("whole/lib/run", "tools/run"):
        (folder / program).chmod(0o755)

    with FileServer({"/moved": "/download", "/download": zipped}) as web:
        parts = [
            {"name": ".", "path": "top"},
            {"name": "lib", "path": "./tools"},
            {"name": "x", "url": f"{web.url}/moved", "checksum": checksum(zipped), "unpack": True},
            {"name": "raw.zip", "base64": encoded(zipped)},
            {"name": "deep/plain", "base64": encoded(b"\0\xff"), "unpack": True},
            {"name": "replaced", "inline": "new"},
            {"name": "empty", "inline": ""},
        ] + [
            {"name": ".", "base64": encoded(tar_of({path: packing}, packing)), "unpack": True}
            for path, packing in tars.items()
        ]
        (folder / "parts.json").write_text(json.dumps(function(name, {"parts": parts})))
        assert "created" in server.cli("apply", "-f", folder / "parts.json").stdout
        assert "unchanged" in server.cli("apply", "-f", folder / "parts.json").stdout

    (folder / "whole.json").write_text(json.dumps(function(name, {"path": "whole"})))
    assert server.cli("diff", "-f", folder / "whole.json").stdout == ""


@pytest.mark.parametrize(
    ("part", "complaint"),
    [
        ({"inline": "a", "checksum": checksum(b"b")}, f"its checksum is {checksum(b'a')}, not"),
        ({"url": "WEB/absent?token=hidden"}, "/absent: the server answered 404"),
        ({"url": "WEB/circle"}, "redirects"),
        ({"url": "ftp://example.com/a"}, "must start with http"),
        ({"path": "absent"}, "absent: cannot be opened"),
        ({"base64": "a b"}, "must be base64"),
        ({"inline": "a", "path": "b"}, "exactly one of path, inline, base64 and url"),
        ({"inline": "a", "name": "../a"}, "leads outside"),
        ({"inline": "a", "name": ".", "unpack": True}, "not a zip or tar"),
        ({"base64": encoded(zip_of({"a": "a"})[:-30]), "unpack": True}, "truncated"),
        ({"base64": encoded(zip_of({"../a": "a"})), "unpack": True}, "leads outside"),
    ],
)
def test_a_bad_part_is_named_and_nothing_is_stored(server, part, complaint):
    name = unique()
    parts = [{"name": "main.py", "inline": MAIN}, {"name": "other", **part}]
    with FileServer({"/circle": "/circle"}) as web:
        manifest = json.dumps(function(name, {"parts": parts})).replace("WEB", web.url)
        result = server.cli("apply", "-f", "-", stdin=manifest, check=False)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert "hidden" not in result.stderr
    assert server.api("GET", f"functions/{name}").status == 404


def test_a_download_stops_at_the_limit_of_a_bundle(start_server):
    server = start_server(settings={"maxBundle": "1Mi"})
    with FileServer({"/large": bytes(2 << 20)}) as web:
        manifest = function("large", {"parts": [{"name": "main.py", "url": f"{web.url}/large"}]})
        result = server.cli("apply", "-f", "-", stdin=json.dumps(manifest), check=False)
    assert "/large: it is larger than the limit of 1Mi" in result.stderr


def test_the_api_refuses_parts(server):
    manifest = function(unique(), {"parts": [{"name": "main.py", "inline": MAIN}]})
    assert "only kaon apply" in server.api("POST", "functions", manifest).json()["detail"]
