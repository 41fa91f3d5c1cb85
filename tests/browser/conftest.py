"""The built site, open in Chromium. `make docs browser` builds it and runs these tests."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SITE = Path(__file__).resolve().parents[2] / "docs/_build/html"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Site:
    """One tab, which has no network and fails a test on any error of a script."""

    root = SITE

    def __init__(self, tab):
        self.tab, self.errors = tab, []
        tab.on("pageerror", lambda error: self.errors.append(str(error)))
        tab.on("requestfailed", lambda request: self.errors.append(request.url))

    def pages(self, pattern="*/**/*.html"):
        found = [page.relative_to(SITE).as_posix() for page in sorted(SITE.glob(pattern))]
        assert found
        return [page for page in found if not page.startswith("_")]

    def open(self, page, width=1280):
        self.tab.set_viewport_size({"width": width, "height": 900})
        self.tab.goto(f"{SITE.as_uri()}/{page}")
        return self.tab


@pytest.fixture(scope="session")
def tab():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    executable = next(filter(None, map(shutil.which, names)), None)
    assert executable, "install Chromium, or give its path in CHROMIUM"
    assert (SITE / "index.html").exists(), "build the site first: make docs"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield Site(browser.new_context(offline=True).new_page())
        browser.close()


@pytest.fixture
def site(tab):
    tab.errors.clear()
    yield tab
    assert tab.errors == []
