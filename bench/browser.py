"""The system's Chromium, headless, for the viewer's tests and its benchmark."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
WINDOW = {"width": 1440, "height": 900}


@contextmanager
def chromium() -> Iterator[Browser]:
    """$KERF_CHROMIUM names a browser that is not on the PATH."""
    program = os.environ.get("KERF_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        raise RuntimeError("there is no Chromium on the PATH; install it, or set KERF_CHROMIUM")
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        yield browser
        browser.close()


def load(page: Page, file: Path) -> float:
    """Opens one of Kerf's pages. Returns the seconds until the graph is painted."""
    page.goto(file.absolute().as_uri())
    return float(page.locator("body[data-drawn]").get_attribute("data-drawn")) / 1000
