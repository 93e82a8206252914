"""Fit ensembles of 200 trees to seeded data of 30 features, and export them.

python export_trees.py OUT_DIR NAME ...
"""

import sys
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

ENSEMBLES = {
    "random_forest": RandomForestClassifier(200, max_depth=12, random_state=0),
    "boosted_trees": GradientBoostingRegressor(
        n_estimators=200, max_depth=6, max_features="sqrt", random_state=0
    ),
}


def export(name: str, path: Path) -> None:
    random = np.random.default_rng(0)
    rows = random.standard_normal((2000, 30), np.float32)
    scores = np.tanh(rows @ random.standard_normal((30, 3)) / 4)
    ensemble = ENSEMBLES[name]
    classifies = is_classifier(ensemble)
    ensemble.fit(rows, scores.argmax(1) if classifies else scores.prod(1))
    model = to_onnx(ensemble, rows[:1], options={"zipmap": False} if classifies else None)
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(model.SerializeToString())
    unfinished.replace(path)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        export(name, Path(sys.argv[1], f"{name}.onnx"))
