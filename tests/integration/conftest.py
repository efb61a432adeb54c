import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])


@pytest.fixture
def page(browser):
    """Fails a test whose page raises an error, opens an alert or asks for any other file."""
    faults = []
    with browser.new_context(offline=True) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on(
            "request", lambda r: r.url.startswith("data:") or "review.html" in r.url or faults.append(r)
        )
        yield context.new_page()
    assert not faults
