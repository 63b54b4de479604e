"""Opening a page in a real browser."""

import contextlib
import shutil
from pathlib import Path

import pytest


@contextlib.contextmanager
def opened(path):
    """Yield the page. A message on the console or a request for anything else fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda request: _opens_a_file(request) or faults.append(request.url))
        page.goto(Path(path).resolve().as_uri())
        yield page
        browser.close()
    assert not faults


def _opens_a_file(request):
    return request.is_navigation_request() and request.url.startswith("file:")
