"""Ten-fold accuracy, in percent, of the models of dependent categories, beside Weka's."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import fastbayes as fb

from .public_sets import FOLDER
from .results import record

MODELS = {"Naive": fb.MixedNB(), "TAN": fb.TAN(), "AODE": fb.AODE(), "BAN": fb.BAN()}
WEKA = {  # version 3.6.14, for the first three
    "vote": (90.1, 94.9, 94.3),
    "soybean": (93.0, 95.8, 93.3),
    "kr-vs-kp": (87.9, 92.1, 91.2),
    "car": (85.5, 94.6, 91.9),
    "mushroom": (95.8, 100.0, 100.0),
}


def record_beside_weka(folder: Path) -> None:
    warnings.filterwarnings("ignore", "The least populated class")
    record("weka", ["Accuracy (Weka)", *MODELS], _beside_weka(), folder)


def _beside_weka() -> Iterator[dict[str, Any]]:
    for name, theirs in WEKA.items():
        data = fb.read(FOLDER / name / f"{name.replace('-', '.')}.arff")
        folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=5 if len(data.Y) < 1000 else 1, random_state=0)
        ours = [100 * cross_val_score(model, data.X, data.Y, cv=folds).mean() for model in MODELS.values()]
        yield {"cells": [name, *map("{:.1f} ({})".format, ours, theirs), f"{ours[-1]:.1f}"]}
