"""The manual holds together: its links lead somewhere, and the files that it names exist."""

import re
import runpy

from harness import REPOSITORY

README = REPOSITORY / "README.md"
CONTRIBUTING = REPOSITORY / "CONTRIBUTING.md"
PAGES = [
    README,
    CONTRIBUTING,
    *sorted(REPOSITORY.glob("docs/**/*.md")),
    REPOSITORY / "examples/README.md",
    *sorted(REPOSITORY.glob("examples/*/README.md")),
]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """Those that GitHub makes of the headings, which it numbers if they repeat."""
    made = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = [name, *(f"{name}-{number}" for number in range(1, len(made) + 1))]
        made.append(next(anchor for anchor in repeats if anchor not in made))
    return made


def links(page):
    """The file and the anchor of each link that stays within the repository."""
    outside_code = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", outside_code):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page.relative_to(REPOSITORY)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_links_stay_within_what_is_installed():
    installed = runpy.run_path(str(REPOSITORY / "scripts/install"))["MANUAL"]
    outside = [
        f"{page.name}: {target.name}"
        for page in PAGES
        for target, _ in links(page)
        if not any(target.is_relative_to((REPOSITORY / name).resolve()) for name in installed)
    ]
    assert outside == []


def test_the_readme_leads_to_every_page():
    """Languages and trigger types are listed by the pages of their topics."""
    lists = [README, REPOSITORY / "docs/functions.md", REPOSITORY / "docs/triggers.md"]
    listed = {target for page in lists for target, _ in links(page)}
    assert [page.name for page in REPOSITORY.glob("docs/**/*.md") if page not in listed] == []


def test_the_source_files_that_it_names_exist():
    # Users' projects have a src/ too, so there only C is taken to be ours.
    path = r"`((?:tests|scripts|deploy|console|runtimes)/[a-z0-9_./-]*|src/[a-z_/]+\.[ch])`"
    missing = [
        f"{page.name}: {name}"
        for page in PAGES
        for name in re.findall(path, prose(page))
        if not (REPOSITORY / name).exists()
    ]
    assert missing == []


def test_the_map_has_every_folder_of_the_source():
    folders = {path.name for path in (REPOSITORY / "src").iterdir() if path.is_dir()}
    assert set(re.findall(r"`src/(\w+)`", CONTRIBUTING.read_text())) == folders


def test_includes_keep_to_the_map():
    """A library uses those above it, and a process only libraries. The CLI starts them all."""
    table = CONTRIBUTING.read_text().split("| library | holds |")[1].split("\n\n")[0]
    libraries = re.findall(r"^\| `src/(\w+)`", table, re.M)
    strays = []
    for path in REPOSITORY.glob("src/*/**/*.[ch]"):
        folder = path.relative_to(REPOSITORY).parts[1]
        allowed = libraries[: libraries.index(folder)] if folder in libraries else libraries
        used = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.M))
        if folder != "cli":
            strays += [f"{folder}/{path.name}: {name}" for name in used - {folder, *allowed}]
    assert strays == []
