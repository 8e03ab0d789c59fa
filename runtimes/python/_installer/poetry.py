"""Turns [tool.poetry.dependencies] into standard requirements."""

from __future__ import annotations

import os
import re
from typing import Any

from _installer import sources
from _installer.needs import BuildError, Needs

CLAUSE = re.compile(r"(\^|~=?|[<>!=]=?)?\s*(\d[\w.*+!-]*)")


def requirements(needs: Needs, dependencies: dict[str, Any]) -> list[str]:
    found = []
    for name, value in dependencies.items():
        for choice in value if isinstance(value, list) else [value]:
            details = choice if isinstance(choice, dict) else {"version": choice}
            if name != "python" and not details.get("optional"):
                found.append(_requirement(needs, name, details))
    return found


def _requirement(needs: Needs, name: str, details: dict[str, Any]) -> str:
    version = str(details.get("version", "*"))
    if url := sources.url(needs, details, "pyproject.toml"):
        wanted = f" @ {url} "
    elif "|" not in version:
        wanted = ",".join(operator + number for operator, number in _clauses(version))
    elif os.path.exists("poetry.lock"):
        wanted = ""
    else:
        raise BuildError(f"pyproject.toml: {name} = {version!r} needs a poetry.lock to choose")
    extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
    marker = " and ".join(f"({condition})" for condition in _conditions(details))
    return f"{name}{extras}{wanted}" + (f"; {marker}" if marker else "")


def _conditions(details: dict[str, Any]) -> list[str]:
    conditions = [details["markers"]] if "markers" in details else []
    if "platform" in details:
        conditions.append(f"sys_platform == '{details['platform']}'")
    ranges = [_clauses(choice) for choice in re.split(r"\|+", details.get("python", ""))]
    if all(ranges):
        conditions.append(" or ".join(" and ".join(map(_python_is, each)) for each in ranges))
    return conditions


def _python_is(clause: tuple[str, str]) -> str:
    operator, number = clause
    variable = "python_version" if number.count(".") < 2 else "python_full_version"
    return f"{variable} {operator} '{number}'"


def _clauses(constraint: str) -> list[tuple[str, str]]:
    clauses = []
    for operator, number in CLAUSE.findall(constraint):
        if operator in ("^", "~"):
            clauses += [(">=", number), ("<", _ceiling(operator, number))]
        else:
            clauses.append(("==" if operator in ("", "=") else operator, number))
    return clauses


def _ceiling(operator: str, number: str) -> str:
    """^ keeps the first part that is not 0, and ~ the first two."""
    parts = [int(part) for part in re.split(r"[^\d.]", number)[0].split(".") if part]
    last = len(parts) - 1
    if operator == "^":
        kept = next((index for index, part in enumerate(parts) if part), last)
    else:
        kept = min(1, last)
    return ".".join(map(str, [*parts[:kept], parts[kept] + 1]))
