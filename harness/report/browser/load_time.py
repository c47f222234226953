"""Measures how long each view of a report.html takes to open."""

import argparse
import json
import statistics
from pathlib import Path

import chromium

ROUNDS = 7
# The second frame starts once the first, which holds the view, has been drawn.
TIME_WHEN_DRAWN = """
const done = arguments[0];
requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now())));
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that a run wrote")
    folder = parser.parse_args().folder.resolve()
    page = folder / "report.html"
    results = json.loads((folder / "report.json").read_text())["results"]
    count = len(results)
    views = ["overview", "matrix", "results", "backends"]
    if any("view" in result for result in results):
        views.append("model")
    print(f"{count} results, {page.stat().st_size / 1e6:.1f} MB, {ROUNDS} loads of each view")
    with chromium.start() as browser:
        chromium.set_screen(browser, 1280, 900)
        for view in views:
            times = []
            for _ in range(ROUNDS):
                browser.get("about:blank")
                browser.get(f"{page.as_uri()}#{view}")
                times.append(browser.execute_async_script(TIME_WHEN_DRAWN))
            print(
                f"{view:10} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms"
            )


if __name__ == "__main__":
    main()
