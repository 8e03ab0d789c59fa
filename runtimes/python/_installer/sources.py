"""Packages that come from no index. uv and Poetry describe them with the same keys."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from _installer.needs import Needs


def url(needs: Needs, source: dict[str, Any], place: str) -> str | None:
    """What follows the @ of a requirement. None for a package from an index."""
    inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    if path := _first(source, "path", "directory", "editable"):
        return Path(needs.add_input(path, place)).absolute().as_uri()
    if "git" in source:
        commit = _first(source, "rev", "tag", "branch")
        repository = source["git"].removeprefix("git+")
        if "://" not in repository:  # git@host:owner/name
            repository = "ssh://" + repository.replace(":", "/", 1)
        return f"git+{repository}{'@' + commit if commit else ''}{inside}"
    return f"{source['url']}{inside}" if "url" in source else None


def _first(source: dict[str, Any], *keys: str) -> str | None:
    return next((source[key] for key in keys if isinstance(source.get(key), str)), None)
