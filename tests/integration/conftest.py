import shutil
import socket
from pathlib import Path

import pytest
from reviewers import FIREFOX, Chromium, Firefox

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """One window for all the tests of a file: a new one costs more than a test does."""
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])
        context = chromium.new_context(offline=True)
        context.new_page()  # Keeps the window open between tests.
        yield context


@pytest.fixture
def page(browser):
    """Fails a test whose page raises an error, opens an alert or asks for any other file."""
    faults = []
    page = browser.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith("data:") or "review.html" in r.url or faults.append(r))
    yield page
    page.evaluate("location.protocol === 'file:' && localStorage.clear()")
    for tab in browser.pages[1:]:
        tab.close()
    assert not faults


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not FIREFOX:
        pytest.skip("firefox is not on PATH")
    from marionette_driver.marionette import Marionette

    tmp_path = tmp_path_factory.mktemp("firefox")
    downloads = tmp_path / "downloads"
    downloads.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    driver = Marionette(
        bin=str(Path(FIREFOX).resolve()), port=port, headless=True, prefs=preferences, workspace=str(tmp_path)
    )
    try:
        driver.start_session()
        yield Firefox(driver, downloads)
    finally:
        driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def reviewer(request):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return Chromium(request.getfixturevalue("page"))
