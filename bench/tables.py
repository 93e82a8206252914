"""Prints figures as tables in Markdown."""

import statistics
from collections.abc import Mapping, Sequence

from bench.engines import TITLES

Rows = Mapping[str, Mapping[str, float]]
"""One quantity, by workload and by engine. An engine that cannot run a workload is missing."""


def print_row(cells: Sequence[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n{title}\n")
    print_row(["Model", *columns])
    print_row(["---", *["---:"] * len(columns)])


def format_value(value: float | None) -> str:
    """With three figures or so, and no exponent."""
    if value is None:
        return "-"
    return f"{value:.{1 if value >= 10 else 2 if value >= 1 else 3 if value >= 0.1 else 4}f}"


def print_values(title: str, rows: Rows, engines: Sequence[str]) -> None:
    print_heading(title, [TITLES[engine] for engine in engines])
    for name, row in rows.items():
        print_row([name, *(format_value(row.get(engine)) for engine in engines)])


def ratios_to_kerf(rows: Rows, peers: Sequence[str]) -> dict[str, float]:
    """By workload, the least value of these peers as a multiple of Kerf's."""
    return {
        name: min(values) / row["kerf"]
        for name, row in rows.items()
        if (values := [row[peer] for peer in peers if peer in row])
    }


def print_comparison(title: str, rows: Rows, engines: Sequence[str]) -> None:
    """Each engine's value, and as a multiple of Kerf's, each peer's and the better one's."""
    peers = [engine for engine in engines if engine != "kerf"]
    columns = {TITLES[peer]: ratios_to_kerf(rows, [peer]) for peer in peers}
    if len(peers) > 1:
        columns["Better peer"] = ratios_to_kerf(rows, peers)
    print_heading(title, [*(TITLES[e] for e in engines), *(f"{c} / Kerf" for c in columns)])
    for name, row in rows.items():
        ratios = [f"{column[name]:.2f}" if name in column else "-" for column in columns.values()]
        print_row([name, *(format_value(row.get(engine)) for engine in engines), *ratios])
    means = [
        f"**{statistics.geometric_mean(column.values()):.2f}**" if column else "-"
        for column in columns.values()
    ]
    print_row(["Geometric mean", *[""] * len(engines), *means])


def print_table(title: str, rows: Rows, ratios: Mapping[str, tuple[str, str]]) -> None:
    """The rows' own columns, and then ratios of two of those, with their geometric means."""
    if not rows:
        return
    columns = list(next(iter(rows.values())))
    print_heading(title, [*columns, *ratios])
    quotients = {name: [row[a] / row[b] for a, b in ratios.values()] for name, row in rows.items()}
    for name, row in rows.items():
        print_row([name, *map(format_value, row.values()), *(f"{q:.2f}" for q in quotients[name])])
    if ratios and len(rows) > 1:
        means = map(statistics.geometric_mean, zip(*quotients.values(), strict=True))
        print_row(["Geometric mean", *[""] * len(columns), *(f"**{mean:.2f}**" for mean in means)])
