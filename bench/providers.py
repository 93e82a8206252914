"""Times other providers beside Kerf's own kernels and ONNX Runtime, in float32 and in 8 bits."""

import sys
from collections.abc import Sequence
from pathlib import Path

import kerf
from bench import models, precision, tables
from bench.measure import REFERENCE
from bench.workloads import SUITES

MODELS = tuple(SUITES["headline"])


def describe_pieces(path: Path, provider: str) -> list[str]:
    """How many pieces the provider gets, and its share of the arithmetic."""
    options = kerf.SessionOptions(strict_providers=True)
    partition = kerf.info(path, options=options, providers=[provider])["partition"]
    flops = [(p["flops"], p["provider"] == partition["providers"][0]) for p in partition["pieces"]]
    own = [count for count, is_own in flops if is_own]
    return [str(len(own)), f"{sum(own) / sum(count for count, _ in flops):.0%}"]


def run_suite(
    names: Sequence[str], providers: Sequence[str], threads: Sequence[int], seconds: float
) -> None:
    paths = models.exported(names)
    files = [(name, name, path) for name, path in paths.items()]
    files += [
        (f"{name}, 8 bits", name, precision.quantized(name, path))
        for name, path in paths.items()
        if name in precision.STATIC
    ]
    columns = ["Kerf's CPU", "ONNX Runtime"]
    for provider in providers:
        columns += [provider, "Ratio", "Pieces", "Compute", "Difference, %"]
    for count in threads:
        tables.print_heading(f"Latency on {count} threads, in ms", columns)
        for title, name, path in files:
            print(f"{title} on {count}...", file=sys.stderr)
            runners = {"kerf": ("kerf", path), REFERENCE: (REFERENCE, path)}
            for provider in providers:
                settings = {"providers": [provider], "strict_providers": True}
                runners[provider] = ("kerf", path, settings)
            outcomes = precision.side_by_side(name, runners, count, seconds)
            own = outcomes["kerf"]
            cells = [
                title,
                *(tables.format_value(outcomes[e].latency) for e in ("kerf", REFERENCE)),
            ]
            for provider in providers:
                other = outcomes[provider]
                cells += [tables.format_value(other.latency), f"{other.latency / own.latency:.2f}"]
                cells += describe_pieces(path, provider)
                cells += [tables.format_value(precision.mean_error(own.result, other.result))]
            tables.print_row(cells)
