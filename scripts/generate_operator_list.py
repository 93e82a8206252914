"""Rewrites the list at the end of docs/operators.md from the registry of the built module."""

import textwrap
from pathlib import Path

import onnx

import kerf

PAGE = Path(__file__).resolve().parent.parent / "docs/operators.md"
MARKER = "<!-- scripts/generate_operator_list.py writes the rest. -->\n"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100) + "\n"


def render_page() -> str:
    supported = kerf.supported_operators()
    standard = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas()}
    parts = [PAGE.read_text().partition(MARKER)[0] + MARKER]
    for domain in sorted({*supported, *(domain for domain, _ in standard)}):
        names = supported.get(domain, [])
        missing = sorted(name for where, name in standard if where == domain and name not in names)
        parts.append(f"## {domain or 'The default domain'}\n")
        if names:
            parts.append(paragraph(", ".join(names) + "."))
        if missing:
            parts.append(paragraph(f"Not implemented: {', '.join(missing)}."))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render_page())
