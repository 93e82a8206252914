"""Builds a small model, and then an edited copy of it while a session runs the first."""

import numpy as np

import kerf

editor = kerf.ModelEditor()
x = editor.add_input("x", "float32", ["batch", 2])
product = editor.add_node("MatMul", [x, [[1.0, 0.0], [0.0, -1.0]]])
editor.add_output(editor.add_node("Relu", [product], "y", name="activate"))
model = editor.build()
first = kerf.InferenceSession(model)

copy = kerf.ModelEditor(model)
copy.replace_node("activate", "LeakyRelu", alpha=0.5)
copy.set_metadata("activation", "leaky")
second = kerf.InferenceSession(copy.build())

for session in first, second:
    (y,) = session.run(None, {"x": np.array([[3, 4]], np.float32)})
    print(f"{y[0, 0]:g} {y[0, 1]:g}")
