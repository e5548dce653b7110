"""Opens a report in Chromium and fails unless it shows as it should. Usage: check_report.py REPORT [PICTURE]"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

# The labels that stick out of their chart, where they would be cut off.
CLIPPED = """() => [...document.querySelectorAll('svg text')].filter(label => {
    const [own, chart] = [label, label.ownerSVGElement].map(element => element.getBoundingClientRect());
    return own.left < chart.left - 1 || own.right > chart.right + 1 || own.bottom > chart.bottom + 1;
}).map(label => label.textContent)"""


def faults(page: Page, report: Path) -> list[str]:
    found: list[str] = []
    page.on("request", lambda request: None if request.url == report.as_uri() else found.append(f"loads {request.url}"))
    page.on("console", lambda message: found.append(f"console: {message.text}"))
    page.goto(report.as_uri())
    if page.locator("script, img, iframe, a").count():
        found.append("a name from a file has become markup")
    charts = [chart.bounding_box() for chart in page.locator("svg").all()]
    if not charts or not all(box and box["height"] > 50 for box in charts):
        found.append("a chart is missing or has no height")
    for width in (390, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append(f"the page scrolls sideways at {width} pixels")
        if any((row.bounding_box() or {"height": 0})["height"] > 60 for row in page.locator("tbody tr").all()):
            found.append(f"a table's row is folded at {width} pixels")
        found += [f"the label {label} is cut off at {width} pixels" for label in page.evaluate(CLIPPED)]
    return found


def main(report: str, picture: str | None = None) -> None:
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        found = faults(page, Path(report).resolve())
        if picture:
            page.screenshot(path=picture, full_page=True)
    if found:
        sys.exit("\n".join(f"{report}: {fault}" for fault in found))


if __name__ == "__main__":
    main(*sys.argv[1:])
