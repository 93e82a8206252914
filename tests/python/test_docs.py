"""The manual's examples run, its links lead somewhere, and each command shows how it is used."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import doc_examples

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# Ray's examples need its tests' own network, and run there.
RUN_HERE = [p for p in PAGES if any(doc_examples.examples_of(p)) and p.name != "ray.md"]


@pytest.mark.parametrize("page", RUN_HERE, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    environment = os.environ | {"BROWSER": "true", "TMPDIR": str(tmp_path)}
    command = [sys.executable, doc_examples.__file__, page]
    assert subprocess.run(command, cwd=tmp_path, env=environment).returncode == 0


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_every_commands_help_has_an_example(cli):
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").partition("Subcommands")[2], re.M)
    assert len(commands) > 10
    assert [name for name in commands if f"  kerf {name} " not in cli(name, "--help")] == []
