"""The third-party trigger type of docs/new-trigger.md, which knows only the public API."""

import os
import subprocess
import sys

import pytest

from harness import REPOSITORY, unique, wait_until

SCRIPT = REPOSITORY / "examples/folder-trigger/folder_trigger.py"


@pytest.fixture(scope="module")
def root(module_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    url = "http://" + module_server.api_address.removeprefix("http://")
    env = {**os.environ, "KAON_URL": url, "KAON_TOKEN": module_server.token}
    with subprocess.Popen([sys.executable, "-I", "-S", SCRIPT, folder], env=env) as controller:
        try:
            wait_until(lambda: module_server.api("GET", "triggertypes/folder").status == 200)
            yield folder
        finally:
            controller.terminate()


@pytest.fixture
def inbox(root):
    folder = root / unique("inbox")
    folder.mkdir()
    return folder


def drop(folder, name, content):
    (folder / ".new").write_bytes(content)
    (folder / ".new").rename(folder / name)


def test_files_become_events_and_are_then_removed(workbench, inbox):
    function = workbench.function()
    workbench.trigger("folder", [f"folder={inbox.name}", "suffix=.csv"], function)
    drop(inbox, "notes.txt", b"not this")
    drop(inbox, "café 100%.csv", b"a,b\xff")

    [call] = function.wait_for(1)
    assert (call.body, call.subject, call.type) == (b"a,b\xff", "café 100%.csv", "example.folder")
    assert call.headers["content-type"] == "text/csv"
    wait_until(lambda: os.listdir(inbox) == ["notes.txt"])


def test_a_file_sent_twice_is_one_event(workbench, root, inbox):
    """As after a crash between the sending and the removal."""
    function = workbench.function()
    workbench.trigger("folder", [f"folder={inbox.name}"], function)
    original = root / unique("original")
    original.write_bytes(b"1")
    for _ in range(2):
        os.link(original, inbox / "order")
        wait_until(lambda: not os.listdir(inbox))
    drop(inbox, "order", b"2")

    function.wait_for_numbers([1, 2])
    assert sorted(function.numbers()) == [1, 2]


def test_a_refused_file_holds_up_no_other(workbench, inbox):
    function = workbench.function()
    trigger = workbench.trigger("folder", [f"folder={inbox.name}"], function)
    drop(inbox, "a-large-one", bytes(9 << 20))
    drop(inbox, "b", b"1")
    function.wait_for_numbers([1])
    trigger.wait_for_state("disconnected", saying="a-large-one")


def test_status_follows_the_folder_and_a_pause(workbench, inbox):
    inbox.rmdir()
    trigger = workbench.trigger("folder", [f"folder={inbox.name}"], workbench.function(), state="")
    trigger.wait_for_state("disconnected", saying="No such file")
    inbox.mkdir()
    assert trigger.wait_for_state("connected") == ""

    workbench.server.cli("trigger", "pause", trigger.name)
    trigger.wait_for_state("paused")


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (["suffix=.csv"], "folder: is required"),
        (["folder=a/b"], "must be one folder's name"),
        (["folder=a", "sufix=.csv"], "suffix"),
    ],
)
@pytest.mark.usefixtures("root")
def test_its_description_checks_triggers(module_server, config, reason):
    command = ["trigger", "set", unique(), "--type", "folder", "--function", "any", *config]
    result = module_server.cli(*command, check=False)
    assert result.returncode != 0
    assert reason in result.stderr


@pytest.mark.usefixtures("root")
def test_its_description_is_its_help(module_server):
    text = module_server.cli("trigger", "set", "--type", "folder", "--help").stdout
    assert "Takes only files whose names end so" in text
    assert "folder=inbox suffix=.csv" in text
