"""Call each way of scoring that a model has."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes.text.classifier import TextClassifier
from fastbayes.text.explaining import strongest_words

_OF_X_ALONE = (
    "predict_labels",
    "predict_proba",
    "predict_joint_log_proba",
    "predict_set_proba",
    "predict_cycles",
    "predict_risk",
    "decision_function",
    "mahalanobis",
)


def score_in_every_way(model: Model, X: Any) -> None:
    model.predict(X)
    for method in _OF_X_ALONE:
        if hasattr(model, method):
            getattr(model, method)(X)
    target = model.state_.target
    labels = target.labels()
    mask = sp.eye_array(len(X) if isinstance(X, list) else X.shape[0], len(labels), format="csr")
    # All labels, and a threshold of 0, reach the kernels that serve the rows which a shortcut skips.
    calls: list[Callable[[], object]] = [
        lambda: model.select(X),
        lambda: model.select(X, 1),
        lambda: model.select(X, len(labels)),
        lambda: model.select(X, threshold=0.0),
        lambda: model.select(X, 1, allowed=labels[:1]),
        lambda: model.select(X, 1, allowed=mask),
        lambda: model.predict_with_top_k(X, 5),
        lambda: model.predict_proba_above(X, 0.0),
    ]
    if hasattr(model, "explain"):
        calls.append(lambda: model.explain(X, (0, labels[0]) if target.kind == "multidimensional" else labels[0]))
    if isinstance(model, TextClassifier):
        calls.append(lambda: _explain_in_words(model, X))
    for call in calls:
        with suppress(ValueError):  # not every model has each
            call()


def _explain_in_words(model: TextClassifier, X: list[str]) -> None:
    model.state_.check_explainable()
    strongest_words(model.estimator_, X, model.select(X, 1), 1)
