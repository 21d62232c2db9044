"""The manual: its links lead somewhere, and its generated pages are fresh."""

import functools
import re
import runpy

from tests.support.docs import PAGES
from tests.support.tools import ROOT
from traingen.base.diagnostics import all_rules


def name(page):
    return str(page.relative_to(ROOT))


def test_links_lead_to_a_file_and_a_heading():
    @functools.cache
    def find_anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in find_anchors(target)):
                broken.append(f"{name(page)}: {file}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page for page in PAGES[1:] if page.parent.name != "rules"]  # the index of rules leads to those
    assert [name(page) for page in pages if f"({name(page)}" not in readme] == []


def test_troubleshooting_names_only_real_rules():
    page = (ROOT / "docs/guides/troubleshooting.md").read_text()
    assert set(re.findall(r"`([a-z]+(?:-[a-z]+)+)`", page)) - all_rules().keys() == set()


def test_the_generated_pages_are_fresh():
    pages = runpy.run_path(ROOT / "docs/reference/generate.py")["pages"]()
    stale = [file for file, text in pages.items() if (ROOT / "docs/reference" / file).read_text() != text]
    assert stale == [], "run `make docs`"
