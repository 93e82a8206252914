"""Prints the operators that models use, as the CMake variable KERF_OPERATORS takes them."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError


def nodes_within(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from nodes_within(graph.node)


def operators_of(model: onnx.ModelProto) -> set[str]:
    """Those of subgraphs and functions too. A domain comes first, as in `com.microsoft.Gelu`."""
    functions = {(function.domain, function.name) for function in model.functions}
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    return {
        node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        for node in nodes_within(nodes)
        if (node.domain, node.op_type) not in functions
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.onnx")
    operators: set[str] = set()
    for path in parser.parse_args().models:
        try:
            model = onnx.load(path, format="protobuf", load_external_data=False)
        except (OSError, DecodeError) as error:
            sys.exit(f"cannot read {path}: {error}; name ONNX files, or each stage of a pipeline")
        if not model.HasField("graph"):
            sys.exit(f"{path} has no graph; name ONNX files")
        operators |= operators_of(model)
    for name in sorted(operators):
        if re.fullmatch(r"[\w.]+", name, re.ASCII):
            print(name)
        else:
            print(f"# {name!a} is no operator of Kerf's.")


if __name__ == "__main__":
    main()
