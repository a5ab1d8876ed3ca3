"""A real browser for the tests of pages."""

import shutil
from pathlib import Path

import pytest

import causalgauge as cg

LAPTOP = {"width": 1280, "height": 800}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a page, or a result's. Any error, dialog or request for another file fails the test."""
    pages, trouble = [], []

    def open_page(result, viewport=LAPTOP, command=None, **settings):
        path = tmp_path / f"{len(pages)}.html"
        if isinstance(result, Path):
            path = result
        else:
            cg.write_report(result, path, command=command, n_jobs=1)
        page = browser.new_page(viewport=viewport, **settings)
        page.set_default_timeout(20_000)
        pages.append(page)
        for event in ("pageerror", "console"):
            page.on(event, trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
