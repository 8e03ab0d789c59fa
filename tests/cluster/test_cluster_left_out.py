"""Keeps left_out.yaml in step with the tests that it names."""

import re
from fnmatch import filter as matching

from harness import REPOSITORY
from on_cluster import BY_REASON


def test_every_entry_names_something():
    names = []
    for path in REPOSITORY.glob("tests/e2e/*.py"):
        functions = re.findall(r"^def (\w+)", path.read_text(), re.MULTILINE)
        names += [path.name, *(f"{path.name}::{name}" for name in functions)]
        names += [f"fixture {name}" for name in functions]
    entries = [entry for listed in BY_REASON.values() for entry in listed]
    assert [entry for entry in entries if not matching(names, entry.partition("[")[0])] == []
