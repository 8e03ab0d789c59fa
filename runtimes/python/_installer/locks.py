"""Reads lock files, so that pip keeps to them too, and both tools use the machine's index."""

from __future__ import annotations

from collections import Counter
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from _installer import sources, toml
from _installer.needs import BuildError, Needs, name_of

Package = dict[str, Any]
Route = frozenset[str]  # the markers on one way from the project to a package: all must hold


def read_poetry(needs: Needs) -> None:
    """Pins the versions. One that the lock holds several of is left to pyproject.toml."""
    packages = toml.read("poetry.lock").get("package", [])
    counts = Counter(package["name"] for package in packages)
    for package in packages:
        from_index = package.get("source", {}).get("type", "legacy") == "legacy"
        if from_index and counts[package["name"]] == 1:
            needs.constraints.append(f"{package['name']}=={package['version']}")


def read_uv(needs: Needs, project: str, listed: list[str]) -> None:
    """Adds what the project needs to run: no development group, and none of its extras."""
    lock = toml.read("uv.lock")
    if lock.get("version") != 1:
        raise BuildError("uv.lock is of an unknown version; `uv export` a requirements.txt")
    packages = lock.get("package", [])
    root = packages[_find(packages, {"name": name_of(project)})]
    recorded = {need["name"] for need in root.get("metadata", {}).get("requires-dist", [])}
    if missing := set(map(name_of, listed)) - recorded:
        raise BuildError(f"uv.lock lacks {', '.join(sorted(missing))}; run `uv lock`")

    needs.locked = True
    for index, routes in sorted(_find_routes(packages, root).items()):
        if packages[index] is not root and "virtual" not in packages[index]["source"]:
            needs.requirements.append(_requirement(needs, packages[index], routes))


def _find(packages: list[Package], wanted: Package) -> int:
    """A dependency has a version and a source only where its name is not enough."""
    keys = [key for key in ("name", "version", "source") if key in wanted]
    for index, package in enumerate(packages):
        if all(package.get(key) == wanted[key] for key in keys):
            return index
    raise BuildError(f"uv.lock lacks {wanted['name']}; run `uv lock`")


def _find_routes(packages: list[Package], root: Package) -> dict[int, list[Route]]:
    """The ways to each package that is needed, by its index."""
    found: dict[tuple[int, str], list[Route]] = {}  # by package and extra
    pending: list[tuple[Package, Route]] = [(d, Route()) for d in root.get("dependencies", [])]
    for dependency, before in pending:
        route = before | {dependency["marker"]} if "marker" in dependency else before
        index = _find(packages, dependency)
        package = packages[index]
        groups = {"": package.get("dependencies", []), **package.get("optional-dependencies", {})}
        for extra in "", *dependency.get("extra", []):
            known = found.setdefault((index, extra), [])
            if not any(other <= route for other in known):
                known.append(route)
                pending += [(further, route) for further in groups.get(extra, [])]
    return {index: routes for (index, extra), routes in found.items() if not extra}


def _requirement(needs: Needs, package: Package, routes: list[Route]) -> str:
    source = package["source"]
    url = sources.url(needs, _split_git(source["git"]) if "git" in source else source, "uv.lock")
    line = f"{package['name']} @ {url}" if url else f"{package['name']}=={package['version']}"
    if all(routes):
        ways = (" and ".join(f"({marker})" for marker in sorted(route)) for route in routes)
        line += " ; " + " or ".join(ways)
    files = [*package.get("wheels", []), package.get("sdist", {})]
    hashes = [file["hash"] for file in files if "hash" in file]
    return line + "".join(f" --hash={digest}" for digest in hashes)


def _split_git(url: str) -> dict[str, str]:
    """The lock writes URL?subdirectory=FOLDER&tag=TAG#COMMIT."""
    parts = urlsplit(url)
    return {**dict(parse_qsl(parts.query)), "git": url.split("#")[0].split("?")[0], "rev": parts[4]}
