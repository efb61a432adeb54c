"""One way to work the review page, in Chromium and in Firefox."""

import shutil
import time

from review_cases import address, download, trusted_lines, write_page

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


class Reviewer:
    def rows(self, selector):
        return self.run(f"[...document.querySelectorAll('{selector}')].map((row) => +row.dataset.row)")

    def text(self, selector):
        return self.run(f"document.querySelector('{selector}').textContent")

    def show(self, findings, folder="out", view="suspects"):
        write_page(findings, folder)
        self.open(folder, view)

    def open(self, folder="out", view="suspects"):
        self.visit("about:blank")
        self.visit(address(folder, view))

    def wait_for(self, expression):
        deadline = time.monotonic() + 120
        while not self.run(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.1)


class Chromium(Reviewer):
    def __init__(self, page):
        self.page = page

    def visit(self, url):
        self.page.goto(url)

    def type(self, keys):
        for key in keys:
            self.page.keyboard.press({"\n": "Enter", "\b": "Backspace"}.get(key, key))

    def click(self, selector):
        self.page.click(selector)

    def run(self, expression):
        return self.page.evaluate(expression)

    def download(self):
        return download(self.page)

    def double_click(self, selector):
        self.page.dblclick(selector)

    def choose(self, selector, value):
        self.page.focus(selector)
        self.page.select_option(selector, value)


class Firefox(Reviewer):
    """Playwright drives only its own build of Firefox, so this uses Mozilla's Marionette."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def visit(self, url):
        self.driver.navigate(url)

    def type(self, keys):
        webdriver_keys = keys.replace("\n", "\ue006").replace("\b", "\ue003")
        self.driver.actions.sequence("key", "keyboard").send_keys(webdriver_keys).perform()

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def download(self):
        self.type("d")
        deadline = time.monotonic() + 60
        while not (files := [each for each in self.downloads.glob("trusted*.csv") if each.stat().st_size]):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        files[0].replace("trusted.csv")
        return trusted_lines()

    def double_click(self, selector):
        node, mouse = self.driver.find_element("css selector", selector), {"pointerType": "mouse"}
        self.driver.actions.sequence("pointer", "mouse", mouse).click(node).click().perform()

    def choose(self, selector, value):
        self.click(f"{selector} option[value='{value}']")
