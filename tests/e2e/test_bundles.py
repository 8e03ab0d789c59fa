"""What becomes of the files, folders and archives that people deploy."""

import gzip
import io
import os
import stat
import tarfile
import zipfile

import pytest

from harness import unique

SHOP = {
    "main.py": b"from lib.util import WORD\ndef handler(event, context):\n    return WORD\n",
    "lib/util.py": b"WORD = 'shop'\n",
}
LISTER = """
    import os
    def handler(event, context):
        return sorted(os.path.join(folder, name)[2:] for folder, _, names in os.walk(".")
                      for name in names if "__pycache__" not in folder or name == "stale.pyc")
"""


def make_zip(files, system=3, **options):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, **options) as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.compress_type = system, zipfile.ZIP_DEFLATED
            mode, data = content if isinstance(content, tuple) else (0, content)
            entry.external_attr = mode << 16
            archive.writestr(entry, data)
    return out.getvalue()


def make_tar(*entries, compression=""):
    """Each entry is a name and its bytes, or a name and a dict of TarInfo's attributes."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for name, content in entries:
            entry = tarfile.TarInfo(name)
            entry.mtime, entry.uid = 1_900_000_000, 1234
            if isinstance(content, dict):
                for attribute, value in content.items():
                    setattr(entry, attribute, value)
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": target}


def deploy_archive(server, name, content, *flags, check=True):
    function = unique()
    path = server.write({name: content}) / name
    flags = ("--name", function, "--route", f"/{function}", *flags)
    return function, server.cli("deploy", path, *flags, check=check)


def digest_of(server, function):
    return server.read(f"functions/{function}")["spec"]["source"]["digest"]


def uploaded_digest(server, content):
    reply = server.api("POST", "bundles", content)
    assert reply.status == 201, reply
    return reply.json()["digest"]


def wrapped(files, folder="shop-main/"):
    return {folder + name: content for name, content in files.items()}


def from_windows(files):
    return make_zip({name.replace("/", "\\"): data for name, data in files.items()}, system=0)


def test_the_same_files_have_one_digest_however_they_come(server):
    mac_clutter = {"__MACOSX/shop-main/._main.py": b"x", "shop-main/.DS_Store": b"x"}
    archives = [
        make_zip(SHOP),
        make_zip(dict(reversed(SHOP.items()))),
        make_zip({"shop-main/": b"", **wrapped(SHOP), **mac_clutter}),
        from_windows({"shop/lib/": b"", **wrapped(SHOP, "shop/")}),
        make_tar((".", {"type": tarfile.DIRTYPE}), *wrapped(SHOP, "./").items()),
        *(make_tar(*wrapped(SHOP).items(), compression=kind) for kind in ("", "gz", "bz2", "xz")),
    ]
    expected = digest_of(server, server.deploy(SHOP, "--no-wait"))
    assert [uploaded_digest(server, archive) for archive in archives] == [expected] * len(archives)
    assert uploaded_digest(server, server.api("GET", f"bundles/{expected}").body) == expected


@pytest.mark.parametrize(
    "archive", [make_zip(wrapped(SHOP)), from_windows(SHOP)], ids=["wrapped", "windows"]
)
def test_f11_zips_run_with_their_sibling_imports(server, archive):
    """A zip that wraps everything in one folder, and one with backslashes in its names."""
    function, _ = deploy_archive(server, "shop.zip", archive)
    assert server.get(f"/{function}").text == "shop"


def test_f11_a_missing_entry_point_is_reported_with_the_files_found(server):
    archive = make_zip(wrapped({"app.py": b"", "lib/util.py": b""}))
    function, result = deploy_archive(server, "shop.zip", archive, check=False)
    assert result.returncode == 1
    assert "main.py" in result.stderr
    assert "app.py, lib/util.py" in result.stderr
    assert "readyRevision" not in server.read(f"functions/{function}")["status"]


def test_names_in_any_encoding_become_utf8(server):
    def with_raw_name(name):
        placeholder = "X" * len(name)
        return make_zip({**SHOP, placeholder: b"1"}, system=0).replace(placeholder.encode(), name)

    expected = digest_of(server, server.deploy({**SHOP, "größe.txt": b"1"}, "--no-wait"))
    for archive in (
        make_zip({**SHOP, "größe.txt": b"1"}),
        with_raw_name("größe.txt".encode()),
        with_raw_name("größe.txt".encode("cp437")),
        make_tar(*SHOP.items(), ("größe.txt", b"1")),
    ):
        assert uploaded_digest(server, archive) == expected


def test_execute_bits_and_inward_links_reach_the_function(server):
    code = b"import subprocess\ndef handler():\n    return subprocess.check_output('./bin/run')\n"
    files = {
        "main.py": code,
        "tool": (stat.S_IFREG | 0o700, b"#!/bin/sh\necho ran\n"),
        "bin/run": (stat.S_IFLNK | 0o777, b"../tool"),
    }
    function, _ = deploy_archive(server, "tool.zip", make_zip(files))
    assert server.get(f"/{function}").text == "ran\n"


def test_a_hard_link_is_a_copy(server):
    linked = make_tar(("a", b"same"), ("b", link("a", tarfile.LNKTYPE)))
    assert uploaded_digest(server, linked) == uploaded_digest(
        server, make_zip({"a": b"same", "b": b"same"})
    )


@pytest.mark.parametrize("stored", [0, 100, 2**16])
def test_a_sparse_file_keeps_the_hole_at_its_end(server, stored):
    """As `tar --sparse` writes it: the data, and a map of where that goes."""
    size, data = 200_000, b"x" * stored
    entry = tarfile.TarInfo("table")
    entry.size = stored
    entry.pax_headers = {"GNU.sparse.size": str(size), "GNU.sparse.map": f"0,{stored},{size},0"}
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.PAX_FORMAT) as archive:
        archive.addfile(entry, io.BytesIO(data))

    whole = make_tar(("table", data.ljust(size, b"\0")))
    assert uploaded_digest(server, out.getvalue()) == uploaded_digest(server, whole)


def test_a_gzip_may_have_several_members_and_padding(server):
    tar = make_tar(MAIN, NOISE)
    pieces = gzip.compress(tar[:70_000]) + gzip.compress(tar[70_000:]) + bytes(1000)
    assert uploaded_digest(server, pieces) == uploaded_digest(server, tar)


def test_kaonignore_and_the_defaults_hold_for_folders_and_archives(server):
    files = {
        ".kaonignore": "\ufeff*.log\r\n!keep.log\r\n/tests/\r\ndocs/**/*.png\r\n".encode(),
        "lib/.kaonignore": b"local.txt\n",
        **dict.fromkeys(["a.log", "lib/b.log", "tests/t.py", "docs/x/y.png", "lib/local.txt"], b""),
        **dict.fromkeys([".git/config", "__pycache__/stale.pyc", ".DS_Store", "lib/._a"], b""),
        **dict.fromkeys(["env/pyvenv.cfg", "env/lib/big.py"], b""),
    }
    kept = dict.fromkeys(["keep.log", "lib/tests/t.py", "local.txt", "docs/a.md"], b"")
    folder = server.write({**files, **kept, "main.py": LISTER})
    (folder / "env/python").symlink_to("/usr/bin/python3")
    function = unique()
    server.cli("deploy", folder, "--name", function, "--route", f"/{function}")
    assert server.get(f"/{function}").json() == sorted([*kept, "main.py"])

    archive = make_zip(wrapped({**files, **kept, "main.py": (folder / "main.py").read_bytes()}))
    assert uploaded_digest(server, archive) == digest_of(server, function)


def encrypted_zip():
    data = bytearray(make_zip({"main.py": b"pass" * 10}))
    data[6] |= 1
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def damaged_zip():
    return make_zip({"main.py": os.urandom(100) + b"MARK"}, compresslevel=0).replace(
        b"MARK", b"mark"
    )


def damaged_gzip():
    tar = make_tar(("main.py", b"MARK"))
    return gzip.compress(tar, compresslevel=0, mtime=0).replace(b"MARK", b"mark")


MAIN = ("main.py", b"pass\n")
NOISE = ("noise", os.urandom(200_000))
BAD_ARCHIVES = {
    "parent": (make_tar(MAIN, ("a/../../evil", b"x")), "a/../../evil leads outside"),
    "parent-windows": (from_windows({"../evil": b"x"}), "../evil leads outside"),
    "absolute": (make_tar(MAIN, ("/evil", b"x")), "/evil is an absolute path"),
    "drive": (from_windows({"C:/evil": b"x"}), "C:/evil is an absolute path"),
    "link-out": (make_tar(MAIN, ("up", link("../x"))), "the link up leads outside"),
    "link-absolute": (make_tar(MAIN, ("up", link("/x"))), "the link up leads outside"),
    "link-out-of-wrapping": (make_tar(("w/a", b""), ("w/up", link("../w/a"))), "link up leads"),
    "hard-link-out": (make_tar(MAIN, ("h", link("../x", tarfile.LNKTYPE))), "link h leads outside"),
    "through-link": (make_tar(("d", link(".")), ("d/evil", b"x")), "d/evil would be written"),
    "device": (make_tar(MAIN, ("null", {"type": tarfile.CHRTYPE})), "null is a device"),
    "twice": (make_tar(MAIN, MAIN), "main.py appears twice"),
    "deep": (make_tar(MAIN, ("d/" * 70 + "f", b"")), "folders deep"),
    "cut-zip": (make_zip(dict([MAIN, NOISE]))[:-30], "truncated"),
    "cut-tar": (make_tar(MAIN, NOISE)[:100_000], "truncated or damaged in noise"),
    "cut-tar-between-entries": (make_tar(MAIN, NOISE)[:1024], "truncated or damaged after main.py"),
    "cut-gzip": (make_tar(MAIN, NOISE, compression="gz")[:150_000], "truncated"),
    "damaged": (damaged_zip(), "damaged in main.py"),
    "damaged-gzip": (damaged_gzip(), "damaged (gzip: incorrect data check)"),
    "encrypted": (encrypted_zip(), "main.py is encrypted"),
    "not-an-archive": (b"<html>Not Found</html>", "not a zip or tar"),
    "only-clutter": (make_zip({".DS_Store": b"x", "empty/": b""}), "empty"),
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_by_name_and_changes_nothing(server, case):
    content, reason = BAD_ARCHIVES[case]
    function, result = deploy_archive(server, "bad.zip", content, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert reason in result.stderr
    assert server.api("GET", f"functions/{function}").status == 404
    assert server.api("GET", f"triggers/{function}").status == 404

    reply = server.api("POST", "bundles", content)
    assert 400 <= reply.status < 500
    assert reason in reply.json()["detail"]


def test_limits_count_what_an_archive_really_holds(start_server):
    server = start_server({"maxBundle": "1Mi", "maxBundleFiles": 10})
    bomb = make_zip({"main.py": b"", "zeros": bytes(20 << 20)})
    understated = bomb.replace((20 << 20).to_bytes(4, "little"), (5).to_bytes(4, "little"))
    copies = [(f"copy{i}", link("big", tarfile.LNKTYPE)) for i in range(3)]
    repeats = [("d", {"type": tarfile.DIRTYPE})] * 5000
    for content, reason in [
        (bomb, "limit of 1Mi unpacked (maxBundle), at zeros"),
        (understated, "zeros"),
        (make_tar(("big", bytes(400_000)), *copies), "maxBundle"),
        (make_zip({f"f{i}": b"" for i in range(11)}), "limit of 10 files"),
        (make_tar(MAIN, *repeats, compression="gz"), "headers are larger"),
    ]:
        assert reason in deploy_archive(server, "big.zip", content, check=False)[1].stderr
        assert reason in server.api("POST", "bundles", content).json()["detail"]
    assert server.read("functions")["items"] == []
    assert uploaded_digest(server, make_zip({"exactly": bytes(1 << 20)}))


def test_a_folder_with_a_link_that_leads_out_is_refused(server):
    folder = server.write(SHOP)
    (folder / "shared").symlink_to("../elsewhere")
    result = server.cli("deploy", folder, check=False)
    assert result.returncode == 1
    assert "the link shared leads outside" in result.stderr
