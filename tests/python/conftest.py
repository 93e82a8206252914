import subprocess
from pathlib import Path

import pytest

import demo
import kerf
from bench.browser import WINDOW, chromium, load
from pages import Viewer


@pytest.fixture
def cli():
    """Runs the program, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        done = subprocess.run(["kerf", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def classifier(tmp_path) -> Path:
    """A residual network from `image`, [batch, 3, 96, 96], to ten scores."""
    return demo.generate_classifier(tmp_path / "classifier.onnx")


@pytest.fixture(scope="session")
def real_minilm() -> Path:
    try:
        return demo.download_minilm()
    except Exception as error:
        pytest.skip(f"NOT TESTED: {demo.MINILM} could not be downloaded: {error!r}")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Draws a model, or takes a page, and opens it. The page may neither complain nor fetch."""
    file = tmp_path / "page.html"
    complaints, requests = [], []
    permissions = ["clipboard-read", "clipboard-write"]

    def open_page(model, color_scheme="light", **options) -> Viewer:
        if isinstance(model, Path) and model.suffix == ".html":
            model.rename(file)
        else:
            kerf.view(model, file, **options)
        page.emulate_media(color_scheme=color_scheme)
        load(page, file)
        return Viewer(page)

    with browser.new_context(viewport=WINDOW, offline=True, permissions=permissions) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        context.on("request", lambda request: requests.append(request.url))
        yield open_page
    assert complaints == []
    assert set(requests) == {file.as_uri()}
