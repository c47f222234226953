"""Takes a picture of one view of a report.html."""

import argparse
from pathlib import Path

import chromium


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--view", default="overview", help="the address after #")
    parser.add_argument("--size", nargs=2, type=int, default=[1060, 640], metavar=("W", "H"))
    parser.add_argument("--scheme", choices=["light", "dark"], default="light")
    arguments = parser.parse_args()
    with chromium.start() as browser:
        width, height = arguments.size
        chromium.set_screen(browser, width, height, arguments.scheme)
        browser.get(f"{arguments.page.resolve().as_uri()}#{arguments.view}")
        arguments.picture.write_bytes(browser.get_screenshot_as_png())


if __name__ == "__main__":
    main()
