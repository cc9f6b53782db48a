"""Whether a promised precision holds on test rows, and how good a tag is that starts late."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastbayes as fb

from .results import record
from .text_quality import Texts, available_sets

_PROMISES = 0.8, 0.9
_N_LATE_TAGS = 10
_N_SHUFFLES = 3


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


def _f1s(model: fb.TextClassifier, test: Texts, late: set[Any]) -> tuple[float, float]:
    """Return the mean F1 of the late tags, and the micro-F1 of all others."""
    predicted = model.predict_labels(test[0])

    def report(keep: Any) -> fb.metrics.Report:
        return fb.metrics.report(*([set(filter(keep, row)) for row in rows] for rows in (test[1], predicted)))

    return 100 * report(late.__contains__).macro_f1, 100 * report(lambda tag: tag not in late).micro_f1


def _late_f1s(training: Texts, test: Texts, seed: int) -> list[tuple[float, float]]:
    order = np.random.default_rng(seed).permutation(len(training[0]))
    texts, tags = ([column[row] for row in order] for column in training)
    late = {tag for tag, _ in Counter(tag for row in tags for tag in row).most_common(_N_LATE_TAGS)}
    start = len(texts) * 9 // 10
    earlier = texts[:start], [set(row) - late for row in tags[:start]]
    recent = texts[start:], tags[start:]
    models = [
        fb.TextClassifier().partial_fit(*earlier).partial_fit(*recent),
        fb.TextClassifier().partial_fit(*earlier).partial_fit(*recent, new_labels="from_now"),
        fb.TextClassifier().fit(*recent),
        fb.TextClassifier().fit(texts, tags),
    ]
    return [_f1s(model, test, late) for model in models]


def _late_rows() -> Iterator[dict[str, Any]]:
    for name, training, test in available_sets(["cooking", "tate"]):
        means = np.mean([_late_f1s(training, test, seed) for seed in range(_N_SHUFFLES)], axis=0)
        yield {"cells": [name, *(f"{late:.1f} / {others:.1f}" for late, others in means)]}


def record_service(folder: Path) -> None:
    columns = ["Precision / recall / rows tagged", *(f"`min_precision={promise}`" for promise in _PROMISES)]
    record("promises", columns, _promise_rows(), folder)
    columns = [
        "Late tags / other tags",
        '`"absent_before"`',
        '`"from_now"`',
        "The last tenth alone",
        "All rows labelled",
    ]
    record("late_tags", columns, _late_rows(), folder)
