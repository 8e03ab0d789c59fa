"""The dependencies that a build installed.

They are laid out as for `pip install --user`, so that one variable shows them to any Python that
the function starts, .pth files and all.
"""

from __future__ import annotations

import posix
import sys


def packages_in(layer: str) -> str:
    threading = "t" if "t" in sys.abiflags else ""
    return f"{layer}/lib/python{sys.version_info[0]}.{sys.version_info[1]}{threading}/site-packages"


def variables(layer: str, env: dict[str, str]) -> dict[str, str]:
    """What child processes need to find the packages and their programs."""
    path = env.get("PATH") or posix.environ.get(b"PATH", b"/usr/bin:/bin").decode()
    return {"PYTHONUSERBASE": layer, "PATH": f"{layer}/bin:{path}"}


def open_to_imports(packages: str) -> None:
    if any(name.endswith(".pth") for name in posix.listdir(packages)):
        import site

        site.addsitedir(packages)
    else:
        sys.path.append(packages)
