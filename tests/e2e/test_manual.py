"""The manual's examples, typed into a shell."""

import pytest

from tests.support.docs import PAGES, run_page
from tests.support.tools import ROOT


@pytest.mark.parametrize("page", [str(page.relative_to(ROOT)) for page in PAGES if "```console\n" in page.read_text()])
def test_the_examples_run(page, tmp_path):
    assert run_page(ROOT / page, tmp_path) > 0
