"""Cuts EfficientNet-B4 after its sixth block group, halves the first part, and runs in a budget.

Usage: python efficientnet_in_half_the_memory.py efficientnet_b4.onnx FOLDER
"""

import sys
from pathlib import Path

import kerf

END_OF_SIXTH_GROUP = "/features/features.6/features.6.7/Add_output_0"
MEMORY_BUDGET = "50MB"


def cut(model: Path, folder: Path) -> kerf.Stages:
    return kerf.split(model, folder, at=[END_OF_SIXTH_GROUP], fp16=[1])


def main(model: Path, folder: Path) -> None:
    stages = cut(model, folder)
    print(f"The stages differ from the whole by {stages.report['difference']:.1e}")

    # The budget saves the memory, and the cache makes the weights that it drops cheap to load.
    options = kerf.SessionOptions(memory_budget=MEMORY_BUDGET, cache_dir=folder / "cache")
    session = kerf.InferenceSession(folder, options)
    (scores,) = session.run(None, kerf.sample_inputs(folder))
    print("The best class is", scores.argmax())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
