"""Chromium, as found on the PATH."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH; .ci/services installs it")
    playwright.expect.set_options(timeout=90_000)
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


@contextmanager
def watched_page(browser, url, path="/", **options):
    """Fails at the end if a script threw, the content policy was broken, or anything was asked of another server."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options}) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = (url, f"blob:{url}", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url + path)
        yield page
    assert not faults
