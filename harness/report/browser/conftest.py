"""A report's page in Chromium, as the tests drive it."""

import chromium
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, run, address=""):
        self.browser.get("about:blank")
        self.browser.get(f"{(run.out / 'report.html').as_uri()}#{address}")

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        """Waits for it, since a link's view is drawn after the click returns."""
        return WebDriverWait(self.browser, 60, 0.05).until(lambda _: self.all(selector))[0]

    def texts(self, selector):
        return [" ".join(element.text.split()) for element in self.all(selector)]

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, text):
        for _ in range(40):
            self.press(Keys.TAB)
            if text in self.browser.switch_to.active_element.accessible_name:
                return
        pytest.fail(f"Tab does not reach {text}")


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as started:
        yield started


@pytest.fixture
def page(browser):
    chromium.set_screen(browser, 1200, 900)
    yield Page(browser)
    # A script error would show here, and so would a request that the page's policy blocked.
    assert browser.get_log("browser") == []
