"""Cuts YOLOv5s into its backbone and its head, and runs a stream of frames through the two.

Usage: python yolo_backbone_and_head.py yolov5s.onnx FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import kerf

END_OF_BACKBONE = "/stage5/stage5.2/join/join.2/Mul_output_0"


def cut(model: Path, folder: Path) -> kerf.Stages:
    """The two earlier feature maps that the head reads cross the cut by themselves."""
    return kerf.split(model, folder, at=[END_OF_BACKBONE])


def main(model: Path, folder: Path) -> None:
    backbone, _ = cut(model, folder)
    for tensor in backbone.outputs:
        print("Crosses:", tensor.name, tensor.shape)

    session = kerf.InferenceSession(folder, kerf.SessionOptions(check_digests=True))
    random = np.random.default_rng(0)
    frames = ({"images": random.random((1, 3, 640, 640), np.float32)} for _ in range(4))
    for number, (boxes,) in enumerate(session.run_stream(None, frames)):
        print(f"Frame {number}: the best of {boxes.shape[1]} boxes has {boxes[..., 4].max():.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
