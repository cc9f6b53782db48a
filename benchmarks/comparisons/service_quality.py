"""Whether a promised precision holds on test rows."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastbayes as fb

from .results import record
from .text_quality import Texts, available_sets

_PROMISES = 0.8, 0.9


def _promise_cells(training: Texts, test: Texts, promise: float) -> str:
    with warnings.catch_warnings(action="ignore"):
        model = fb.TextClassifier(fb.BinaryRelevance(min_precision=promise)).fit(*training)
    threshold = model.threshold_[0]
    if threshold == 1:
        return "cannot be kept"
    probabilities = model.predict_proba_above(test[0], threshold)
    curve = fb.metrics.threshold_curve(test[1], probabilities, [threshold], labels=model.classes_)
    return " / ".join(f"{100 * shares[0]:.1f}" for shares in curve[1:])


def _promise_rows() -> Iterator[dict[str, Any]]:
    for name, training, test in available_sets():
        yield {"cells": [name, *(_promise_cells(training, test, promise) for promise in _PROMISES)]}


def record_service(folder: Path) -> None:
    columns = ["Precision / recall / rows tagged", *(f"`min_precision={promise}`" for promise in _PROMISES)]
    record("promises", columns, _promise_rows(), folder)
