"""Splits model.onnx, runs the stages on input.raw, and writes output.raw and a page."""

import numpy as np

import kerf

kerf.split("model.onnx", "stages", parts=3)
image = np.fromfile("input.raw", np.float32).reshape(1, 3, 640, 640)
kerf.InferenceSession("stages").run(None, {"images": image})[0].tofile("output.raw")
kerf.view("stages", "page.html")
