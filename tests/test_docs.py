"""The manual: its examples run, its links lead somewhere, and its generated pages are fresh."""

import re
import runpy

import pytest

from tests.support.docs import run_page
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("specs/*.md"), *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if "```console\n" in p.read_text()], ids=name)
def test_the_examples_run(page, tmp_path):
    assert run_page(page, tmp_path) > 0


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{name(page)}: {file}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name(page) for page in PAGES[1:] if f"({name(page)}" not in readme] == []


def test_the_generated_pages_are_fresh():
    pages = runpy.run_path(ROOT / "docs/reference/generate.py")["pages"]()
    stale = [file for file, text in pages.items() if (ROOT / "docs/reference" / file).read_text() != text]
    assert stale == [], "run `make docs`"
