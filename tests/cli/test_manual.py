"""The manual as a whole: its length, and that every pointer into it leads somewhere."""

import re

import pytest
from executable import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def links_of(page):
    """Each link's file, and its anchor if it has one."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in links]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_it_is_under_16000_words():
    assert sum(len(page.read_text().split()) for page in MANUAL) < 16_000


def test_the_readme_links_to_every_page():
    assert set(MANUAL[1:]) <= {file for file, _ in links_of(MANUAL[0])}


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), f"{file.name} has no #{anchor}"


def test_the_sources_name_only_pages_that_exist():
    folders = ["cmake", "containers", "kernels", "python", "scripts", "src", "tests"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    # That script cites other projects' pages.
    files = [file for file in files if "published_layouts" not in file.name and file.suffix != ".pyc"]
    named = {(name.decode(), file) for file in files for name in re.findall(rb"docs/[\w-]+\.md", file.read_bytes())}
    assert named
    assert [(name, file) for name, file in named if not (ROOT / name).exists()] == []
