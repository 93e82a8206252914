"""Using the viewer's pages as a person would."""

import json
import re
from pathlib import Path

from playwright.sync_api import Locator, Page

CASES = Path(__file__).parent.parent / "cases"

# The middle of the visible line, in the window's pixels.
POINT_ON_EDGE = """(edge) => {
  const path = edge.querySelector(".line");
  const middle = path.getPointAtLength(path.getTotalLength() / 2);
  const { x, y } = middle.matrixTransform(path.getScreenCTM());
  return [x, y];
}"""


def case(name: str) -> Path:
    return CASES / name / "model.onnx"


def data_of(html: str) -> dict:
    return json.loads(re.search(r'id="data">(.*?)</script>', html).group(1))


class Viewer:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.panel = page.locator("#panel")

    def _named(self, kind: str, name: str) -> Locator:
        escaped = "".join(f"\\{ord(letter):06x}" for letter in name)
        return self.page.locator(f'{kind}[data-name="{escaped}"]')

    def box(self, name: str) -> Locator:
        return self._named(".box", name)

    def edge(self, name: str) -> Locator:
        return self._named(".edge", name)

    def names(self, selector: str) -> list[str]:
        return self.page.locator(selector).evaluate_all("(all) => all.map((e) => e.dataset.name)")

    def click_edge(self, name: str, *, shift: bool = False) -> None:
        self.press("0")
        point = self.edge(name).first.evaluate(POINT_ON_EDGE)
        if shift:
            self.page.keyboard.down("Shift")
        self.page.mouse.click(*point)
        self.page.keyboard.up("Shift")

    def search(self, text: str) -> None:
        self.press("/")
        self.page.keyboard.insert_text(text)
        self.press("Enter")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def section(self, title: str) -> Locator:
        return self.panel.get_by_label(title, exact=True)

    def property(self, label: str, within: Locator | None = None) -> str:
        return (within or self.panel).locator(f'dt:text-is("{label}") + dd').first.text_content()

    def copy_command(self) -> str:
        self.button("Copy the command").click()
        self.button("Copied").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def fill_of(self, name: str) -> str:
        return self.box(name).locator(".header").evaluate("(e) => getComputedStyle(e).fill")

    def is_in_view(self, element: Locator) -> bool:
        window, own = self.page.locator("#graph").bounding_box(), element.bounding_box()
        return all(
            window[start] <= own[start] and own[start] + own[size] <= window[start] + window[size]
            for start, size in (("x", "width"), ("y", "height"))
        )
