"""Headless Chromium, for report.html's tests, its benchmark and its screenshot."""

import os
import shutil

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

BROWSER = shutil.which("chromium")
DRIVER = shutil.which("chromedriver")
MISSING = "No Chromium: install Debian's chromium and chromium-driver"


def is_installed() -> bool:
    return BROWSER is not None and DRIVER is not None


def start() -> Chrome:
    if BROWSER is None or DRIVER is None:
        raise SystemExit(MISSING)
    options = ChromeOptions()
    options.binary_location = BROWSER
    options.add_argument("--headless")
    options.add_argument("--disable-dev-shm-usage")
    # The page needs no network, so the browser gets none.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        # Chromium's sandbox refuses to start as root, which is who runs a CI container.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given both paths, Selenium downloads nothing.
    return Chrome(options=options, service=ChromeService(DRIVER))


def set_screen(browser: Chrome, width: int, height: int, scheme: str = "light") -> None:
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    feature = {"name": "prefers-color-scheme", "value": scheme}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
