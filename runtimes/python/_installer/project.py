"""Reads pyproject.toml. Its dependencies are installed; its own code runs from the source."""

from __future__ import annotations

import functools
import os
import re
import sys
from pathlib import Path
from typing import Any

from _installer import locks, poetry, sources, toml
from _installer.needs import BuildError, Needs, name_of

FILE = "pyproject.toml"
REQUIREMENT = re.compile(r"\s*([\w.-]+\s*(?:\[([^]]*)])?)([^;]*)(;.*)?", re.DOTALL)


@functools.cache
def _table(*keys: str) -> Any:
    if not keys:
        return toml.read(FILE) if os.path.exists(FILE) else {}
    table = _table(*keys[:-1]).get(keys[-1], {})
    if not isinstance(table, dict):
        raise BuildError(f"{FILE}: {'.'.join(keys)} should be a table")
    return table


def lists_dependencies() -> bool:
    """False if only the project's build back end can tell what they are."""
    if _table("tool", "poetry"):
        return True
    return bool(_table("project")) and "dependencies" not in _table("project").get("dynamic", [])


def read(needs: Needs) -> None:
    if not _table("project") and not _table("tool", "poetry"):
        return  # it holds only the settings of tools
    _check_python()
    if os.path.exists("uv.lock"):
        locks.read_uv(needs, _table("project").get("name", ""), _listed([]))
        _add_indexes(needs)
    elif lists_dependencies():
        add_dependencies(needs, [])
    else:
        needs.requirements.append(needs.add_input(".", FILE))


def add_dependencies(needs: Needs, extras: list[str]) -> None:
    needs.requirements += [_with_source(needs, requirement) for requirement in _listed(extras)]
    if "dependencies" not in _table("project"):
        needs.requirements += poetry.requirements(needs, _table("tool", "poetry", "dependencies"))
    _add_indexes(needs)
    if os.path.exists("poetry.lock"):
        locks.read_poetry(needs)


def _add_indexes(needs: Needs) -> None:
    """Not those that a lock names: they may be its author's mirrors, out of reach here."""
    uv = _table("tool", "uv")
    indexes = [*_table("tool", "poetry").get("source", []), *uv.get("index", [])]
    needs.extra_indexes += [index["url"] for index in indexes if "url" in index]
    needs.extra_indexes += uv.get("extra-index-url", [])


def describe_in(packages: Path) -> None:
    """Lets the code ask importlib.metadata about its own project, as if that were installed."""
    facts = {**_table("tool", "poetry"), **_table("project")}
    name = name_of(facts.get("name", "")).replace("-", "_")
    if not name or any(packages.glob(f"{name}-*.dist-info")):
        return
    version = re.sub(r"[^\w.!+]", "_", str(facts.get("version", "0")))
    folder = packages / f"{name}-{version}.dist-info"
    folder.mkdir(parents=True)
    text = f"Metadata-Version: 2.1\nName: {facts['name']}\nVersion: {facts.get('version', 0)}\n"
    (folder / "METADATA").write_text(text, "utf-8")


def _listed(extras: list[str]) -> list[str]:
    optional = _table("project", "optional-dependencies")
    if unknown := set(extras) - set(optional):
        raise BuildError(f"{FILE} has no optional dependencies named {', '.join(sorted(unknown))}")
    groups = [_table("project").get("dependencies", []), *(optional[extra] for extra in extras)]
    for group in groups:
        if not isinstance(group, list) or not all(isinstance(item, str) for item in group):
            raise BuildError(f'{FILE}: dependencies should be a list such as ["flask>=3"]')
    return [requirement for group in groups for requirement in group]


def _with_source(needs: Needs, requirement: str) -> str:
    """A package that the project takes from elsewhere must not be taken from the index."""
    match = REQUIREMENT.fullmatch(requirement)
    if not match:
        raise BuildError(f"{FILE}: {requirement!r} is not a requirement")
    name, _, version, marker = match.groups("")
    by_name = {name_of(key): value for key, value in _table("tool", "uv", "sources").items()}
    source = by_name.get(name_of(name), {})
    if local := re.fullmatch(
        r"\s*@\s*(?:file:(?:///\$\{PROJECT_ROOT}/)?|\{root:uri}/)(.*)", version
    ):
        source = {"path": local[1].strip()}
    if isinstance(source, list) or source.get("workspace"):
        raise BuildError(f"{FILE}: the source of {name} needs a uv.lock; run `uv lock`")
    url = sources.url(needs, source, FILE)
    return f"{name} @ {url} {marker}".strip() if url else requirement


def _check_python() -> None:
    wanted = _table("project").get("requires-python", "")
    oldest = re.search(r"[>~=]=\s*(\d+)\.(\d+)", wanted)
    if oldest and sys.version_info < (int(oldest[1]), int(oldest[2])):
        print(f"warning: {FILE} asks for Python {wanted}, and this runtime's is older")
