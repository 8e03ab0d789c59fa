"""From the source in the working folder to the layer in $KAON_DEPENDENCIES."""

from __future__ import annotations

import compileall
import contextlib
import os
import shutil
import sys
from pathlib import Path
from py_compile import PycInvalidationMode

from _installer import project, requirements, tools
from _installer.needs import BuildError, Needs, name_of, read_text
from _kaon.layer import packages_in

MAX_COMPILERS = 4
# They say where a package came from, which may hold a token, and when.
NOTES = ["*.dist-info/direct_url.json", "*.dist-info/uv_cache.json", ".lock"]
NO_LIBRARIES = (
    "could not install {names}, for the reason above. The server fetches them once, from the"
    " index that its own pip settings name, such as PIP_INDEX_URL"
)


def main() -> None:
    try:
        if sys.argv[1:] == ["libraries"]:
            build_libraries(os.environ["KAON_STYLE"], Path(os.environ["KAON_LIBRARIES"]))
        elif sys.argv[1:] == ["bytecode"]:
            for folder in filter(Path.is_dir, Path.cwd().iterdir()):
                compile_all(folder)
        elif sys.argv[1:2] == ["pip"]:
            tools.become_pip(sys.argv[2:])
        else:
            build(Path(os.environ["KAON_DEPENDENCIES"]))
    except BuildError as error:
        sys.exit(f"error: {error}")


def build(layer: Path) -> None:
    for settings in filter(Path.is_file, map(Path, ["pyproject.toml", "uv.toml"])):
        settings.write_text(read_text(str(settings)), "utf-8")  # uv takes nothing else
    shutil.rmtree(layer, ignore_errors=True)  # the source may have come with one
    needs = Needs()
    if os.path.exists("requirements.txt"):
        requirements.read("requirements.txt", needs)
    if not needs.files and not needs.requirements:
        project.read(needs)
    Path(os.environ["KAON_INPUTS"]).write_text("".join(f"{p}\n" for p in sorted(needs.inputs)))

    packages = Path(packages_in(str(layer)))
    if needs.files or needs.requirements:
        tools.install(needs, packages)
        tidy(layer, packages)
        compile_all(packages)
    else:
        print("There are no packages to install")
    with contextlib.suppress(BuildError):  # beside a requirements.txt, it need not be readable
        project.describe_in(packages)


def build_libraries(style: str, packages: Path) -> None:
    wanted = Path(os.environ["KAON_RUNTIME"], "libraries", f"{style}.txt")
    if not wanted.exists():
        return
    try:
        tools.install(Needs(files=[str(wanted)]), packages)
    except SystemExit:
        lines = (line.partition("#")[0].strip() for line in read_text(str(wanted)).splitlines())
        names = ", ".join(name_of(line) for line in lines if line)
        raise BuildError(NO_LIBRARIES.format(names=names)) from None
    shutil.rmtree(packages / "bin", ignore_errors=True)
    tidy(packages, packages)
    compile_all(packages)


def tidy(layer: Path, packages: Path) -> None:
    packages.mkdir(parents=True, exist_ok=True)
    for pattern in NOTES:
        for note in packages.glob(pattern):
            note.unlink()
    if (packages / "bin").is_dir():
        shutil.move(packages / "bin", layer / "bin")


def compile_all(packages: Path) -> None:
    """Files lose their times in a bundle, and never change there, so nothing is to be checked.

    A file that does not compile is no error: packages ship templates, and code for other versions.
    """
    compileall.compile_dir(
        packages,
        force=True,
        quiet=2,
        workers=min(len(os.sched_getaffinity(0)), MAX_COMPILERS),
        invalidation_mode=PycInvalidationMode.UNCHECKED_HASH,
    )
